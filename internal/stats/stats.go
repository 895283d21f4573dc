// Package stats owns the statistics that tell a change from noise. It works on
// ratios, by way of logarithms, because the noise of a throughput or a latency
// grows with its size. It is pure, and imports no other part of the tool.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the accepted chance of calling noise a change, over all the tests
// of one report together.
const Alpha = 0.05

// PerTest returns the level for each of several tests that keeps them to alpha
// together. This is Šidák's correction, which also holds for two-sided tests
// that share a baseline.
func PerTest(alpha float64, tests int) float64 {
	return 1 - math.Pow(1-alpha, 1/float64(max(1, tests)))
}

// Change is a relative difference from a baseline: 0.09 is +9%.
type Change struct {
	Value float64
	// Low and High bound Value, if Bounded. They are not when the data say
	// nothing about their own noise.
	Low, High float64
	Bounded   bool
}

// Significant reports whether the interval excludes "no change".
func (c Change) Significant() bool { return c.Bounded && (c.Low > 0 || c.High < 0) }

// Median returns the middle value, or the mean of the middle two; 0 for none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// bounded returns value with the interval logRatio ± margin, stretched where
// need be to include value.
func bounded(value, logRatio, margin float64) Change {
	const widest = 20 // keeps the bounds finite, which JSON needs
	return Change{
		Value: value, Bounded: true,
		Low:  min(value, math.Expm1(logRatio-margin)),
		High: max(value, math.Expm1(min(widest, logRatio+margin))),
	}
}

// critical returns the two-sided critical value of Student's t.
func critical(level, degrees float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(1 - level/2)
}

// welchDegrees returns the degrees of freedom of the sum of two variances.
func welchDegrees(a, degreesA, b, degreesB float64) float64 {
	return (a + b) * (a + b) / (a*a/degreesA + b*b/degreesB)
}
