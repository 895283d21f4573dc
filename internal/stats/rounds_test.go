package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The orders that --try uses: A is a round without the change, and B one with it.
var orders = []string{"ABBAABBAABBA", "AABBBAABBBAA", "AAABBBBBBAAA"}

// gains counts the runs of four trials in which any is called a gain.
func gains(order string, gain float64, noise func(random *rand.Rand) func(round int) float64) (share float64) {
	const runs, trials = 600, 4
	random := rand.New(rand.NewPCG(1, 2))
	for range runs {
		called := false
		for range trials {
			r, next := Rounds{Level: PerTest(Alpha, trials), MinNoise: 0.01}, noise(random)
			for i, arm := range order {
				value := 100 * math.Exp(next(i))
				if arm == 'B' {
					value *= gain
				}
				r.Values, r.Changed = append(r.Values, value), append(r.Changed, arm == 'B')
			}
			effect, margin, ok := r.Effect()
			called = called || ok && effect > margin
		}
		if called {
			share += 1.0 / runs
		}
	}
	return share
}

func drifting(white, memory, shock, slope float64) func(*rand.Rand) func(int) float64 {
	return func(random *rand.Rand) func(int) float64 {
		var level float64
		return func(round int) float64 {
			level = memory*level + shock*random.NormFloat64()
			return level + white*random.NormFloat64() + slope*float64(round)
		}
	}
}

func TestNoiseWithDriftIsCalledAGainNoMoreOftenThanStated(t *testing.T) {
	noises := map[string]func(*rand.Rand) func(int) float64{
		"independent": drifting(0.1, 0, 0, 0), "a random walk": drifting(0, 1, 0.1, 0), "both": drifting(0.05, 1, 0.05, 0),
		"fading": drifting(0, 0.7, 0.1, 0), "a steady rise": drifting(0.03, 0, 0, 0.05), "a steady fall": drifting(0.03, 0, 0, -0.05),
		"warming up": func(random *rand.Rand) func(int) float64 {
			return func(round int) float64 { return -0.5*math.Exp(-float64(round)/3) + 0.03*random.NormFloat64() }
		},
		"stalls": func(random *rand.Rand) func(int) float64 {
			return func(int) float64 { return 0.03*random.NormFloat64() - 0.7*math.Floor(random.Float64()+0.1) }
		},
	}
	for _, order := range orders {
		for name, noise := range noises {
			share := gains(order, 1, noise)
			if t.Logf("%s, %s: %.3f", order, name, share); share > Alpha {
				t.Errorf("%s, %s: %.1f%% of the runs called noise a gain", order, name, 100*share)
			}
		}
	}
}

func TestARealGainIsFoundInEveryOrder(t *testing.T) {
	for _, order := range orders {
		if share := gains(order, 1.4, drifting(0.03, 1, 0.02, 0)); share < 0.99 {
			t.Errorf("%s found a gain of 40%% in %.0f%% of the runs", order, 100*share)
		}
	}
	if _, _, ok := (Rounds{Values: []float64{1, 9, 9}, Changed: []bool{false, true, true}}).Effect(); ok {
		t.Error("three rounds gave an interval")
	}
}
