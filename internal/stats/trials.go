package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// welchFrom is the fewest trials that can afford Welch's test every time.
	welchFrom = 4
	// unequalLevel is the level at which two variances are taken to differ.
	unequalLevel = 0.1
	// maxRepeats is the most that it is sensible to ask of anyone.
	maxRepeats = 50
	// zeroShare stands in for a trial of 0, as a part of the baseline's median.
	zeroShare = 1e-3
)

// Trials compares a variant's repeated trials with the baseline's.
//
// The test is Welch's t on the logarithms of just these two. With two or three
// trials a side that could hardly find anything, so it is then Student's, which
// is exact for a variant that changes nothing, unless one side is plainly the
// noisier. Pooling the noise of all variants was rejected: one erratic variant
// would hide the others' gains, and be taken for steadier than it is. Rank
// tests were too: with three trials a side, no result at all reaches 5%.
type Trials struct {
	Baseline, Variant []float64
	// Level is this test's chance of calling noise a change; see PerTest.
	Level float64
	// MinNoise is the least relative deviation that a trial is believed to
	// have. A few trials can agree exactly by luck, or because they are counts.
	MinNoise float64
}

// Change returns the change between the medians. It is unbounded unless each
// side has two trials, and zero unless the baseline's median is positive.
func (t Trials) Change() Change {
	base := Median(t.Baseline)
	if base <= 0 || len(t.Variant) == 0 {
		return Change{}
	}
	value := Median(t.Variant)/base - 1
	if len(t.Baseline) < 2 || len(t.Variant) < 2 {
		return Change{Value: value}
	}
	a, b := t.sample(t.Baseline), t.sample(t.Variant)
	return bounded(value, b.mean-a.mean, margin(a, b, t.Level))
}

// RepeatsToSettle returns how many trials a side would make a change of this
// size and noise significant. It returns 0 if it already is, if its noise is
// unknown, or if that would take more than is sensible.
func (t Trials) RepeatsToSettle() int {
	change := t.Change()
	if !change.Bounded || change.Significant() {
		return 0
	}
	a, b := t.sample(t.Baseline), t.sample(t.Variant)
	effect := min(math.Abs(b.mean-a.mean), math.Abs(math.Log1p(change.Value)))
	for repeats := min(len(t.Baseline), len(t.Variant)) + 1; repeats <= maxRepeats; repeats++ {
		a.count, b.count = float64(repeats), float64(repeats)
		if effect > margin(a, b, t.Level) {
			return repeats
		}
	}
	return 0
}

// sample sums up the logarithms of one side's trials.
type sample struct{ count, mean, variance float64 }

func (t Trials) sample(values []float64) sample {
	least := zeroShare * Median(t.Baseline)
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(max(value, least))
	}
	mean, variance := stat.MeanVariance(logs, nil)
	const tiny = 1e-12 // keeps the ratio of two variances defined
	return sample{float64(len(values)), mean, max(variance, t.MinNoise*t.MinNoise, tiny)}
}

// margin returns half the width of the interval of the difference of two means.
func margin(a, b sample, level float64) float64 {
	errorA, errorB := a.variance/a.count, b.variance/b.count
	degrees := a.count + b.count - 2
	below := distuv.F{D1: a.count - 1, D2: b.count - 1}.CDF(a.variance / b.variance)
	if a.count != b.count || a.count >= welchFrom || min(below, 1-below) < unequalLevel/2 {
		degrees = welchDegrees(errorA, a.count-1, errorB, b.count-1)
	}
	return critical(level, degrees) * math.Sqrt(errorA+errorB)
}
