package stats

import "math"

// Rounds compares rounds with a change to rounds without it, which were measured
// one after another in any order.
//
// Neighbouring rounds are not independent: a machine drifts. So the noise is
// taken from the differences between neighbours, less the effect, and is charged
// as whichever would mislead this order more: independent noise, or a random
// walk. That bounds any mixture of the two. An order that alternates is as good
// as a paired test, and one long block pays for the drift that it could hide. A
// t-test of two samples was rejected: it takes the drift between long blocks for
// a change.
type Rounds struct {
	// Values are positive, and in the order of time. Changed says which had the change.
	Values  []float64
	Changed []bool
	// Level and MinNoise are as in Trials.
	Level, MinNoise float64
}

// minRounds is the fewest that say anything of their own noise.
const minRounds = 6

// Effect returns the logarithm of the ratio of the two sides' geometric means,
// and half the width of its interval. It is not ok with too few rounds.
func (r Rounds) Effect() (logRatio, margin float64, ok bool) {
	var with, without float64
	for _, changed := range r.Changed {
		if changed {
			with++
		} else {
			without++
		}
	}
	if with < 2 || without < 2 || len(r.Values) < minRounds {
		return 0, 0, false
	}
	// The effect's variance is the mean square difference times one of these.
	var independent, walk, running float64
	for i, value := range r.Values {
		weight := -1 / without
		if r.Changed[i] {
			weight = 1 / with
		}
		logRatio += weight * math.Log(value)
		running += weight
		independent, walk = independent+weight*weight/2, walk+running*running
	}
	residual := func(i int) float64 {
		if r.Changed[i] {
			return math.Log(r.Values[i]) - logRatio
		}
		return math.Log(r.Values[i])
	}
	var squares float64
	for i := 1; i < len(r.Values); i++ {
		difference := residual(i) - residual(i-1)
		squares += difference * difference
	}
	free := float64(len(r.Values) - 2)
	meanSquare := max(squares/free, 2*r.MinNoise*r.MinNoise)
	// Neighbouring differences share a round, which leaves two thirds of their freedom.
	return logRatio, critical(r.Level, 2*free/3) * math.Sqrt(meanSquare*max(independent, walk)), true
}
