package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

const (
	// maxBatches is how many batches a long series is cut into. Few, long
	// batches are nearly independent even when neighbouring slices are not.
	maxBatches = 10
	// maxCorrelation caps an estimate that a short series makes poorly.
	maxCorrelation = 0.6
	// priorDegrees is the weight of Series.UsualNoise, in degrees of freedom.
	priorDegrees = 3
	// driftBias is set by simulation, for series whose neighbours correlate by up to 0.85.
	driftBias = 2
)

// Series is a figure from a single run, with the evidence of its noise.
type Series struct {
	// Value is the figure over the whole run.
	Value float64
	// Slices is the figure in consecutive slices of time of about equal length.
	Slices []float64
	// UsualNoise is the relative deviation expected of a batch of slices. It
	// raises the estimate from a few that happen to agree, and never lowers one.
	UsualNoise float64
	// MinError is the least relative standard error that Value is believed to have.
	MinError float64
}

// CompareSeries returns the change from before to after, with its interval at
// the given level. It is zero unless before is positive.
func CompareSeries(before, after Series, level float64) Change {
	if before.Value <= 0 {
		return Change{}
	}
	ratio := after.Value / before.Value
	a, degreesA := before.squaredError()
	b, degreesB := after.squaredError()
	margin := critical(level, welchDegrees(a, degreesA, b, degreesB)) * math.Sqrt(a+b)
	return bounded(ratio-1, math.Log(max(ratio, zeroShare)), margin)
}

// squaredError estimates the squared relative standard error of Value by the
// method of batch means, widened for what correlation the batches still have.
func (s Series) squaredError() (squared, degrees float64) {
	batches := batchMeans(s.Slices)
	count := float64(max(1, len(batches)))
	variance, correlation := 0.0, 0.0
	if len(batches) > 1 {
		if mean, spread := stat.MeanVariance(batches, nil); mean > 0 && spread > 0 {
			variance = spread / (mean * mean)
			correlation = min(max(0, lagOne(batches, mean)), maxCorrelation)
		}
	}
	degrees = priorDegrees + count - 1
	variance = max(variance, (priorDegrees*s.UsualNoise*s.UsualNoise+(count-1)*variance)/degrees)
	squared = variance / count * (1 + correlation) / (1 - correlation)
	return max(squared, s.MinError*s.MinError, 1e-12), degrees
}

func batchMeans(values []float64) []float64 {
	means := make([]float64, min(len(values), maxBatches))
	for i := range means {
		means[i] = stat.Mean(values[i*len(values)/len(means):(i+1)*len(values)/len(means)], nil)
	}
	return means
}

// lagOne returns the correlation of each value with the next, corrected for
// the estimate's downward bias in a short series.
func lagOne(values []float64, mean float64) float64 {
	var products, squares float64
	for i, value := range values {
		squares += (value - mean) * (value - mean)
		if i > 0 {
			products += (value - mean) * (values[i-1] - mean)
		}
	}
	r := products / squares
	return r + (1+3*r)/float64(len(values))
}

// Drift returns the relative deviation of the slow part of some series' noise,
// which a longer run would not average away: the median of their logarithms'
// covariances two slices apart. One short series tells it poorly, but those of
// one run share its causes. Series with too few positive slices are left out.
func Drift(series [][]float64) float64 {
	const lag, minSlices = 2, 8
	var covariances []float64
	for _, values := range series {
		var logs []float64
		for _, value := range values {
			if value > 0 {
				logs = append(logs, math.Log(value))
			}
		}
		if len(logs) < minSlices {
			continue
		}
		mean, products := stat.Mean(logs, nil), 0.0
		for i := lag; i < len(logs); i++ {
			products += (logs[i] - mean) * (logs[i-lag] - mean)
		}
		// Measuring from its own mean takes away a part of the variance, more the slower the noise.
		covariances = append(covariances, driftBias*products/float64(len(logs)-lag))
	}
	return math.Sqrt(max(Median(covariances), 0))
}
