package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// Slope fits a line to three points or more by least squares. With independent
// errors, the true slope is further off than margin with a chance of level.
func Slope(x, y []float64, level float64) (slope, margin float64) {
	intercept, slope := stat.LinearRegression(x, y, nil, false)
	var squares float64
	for i := range x {
		off := y[i] - intercept - slope*x[i]
		squares += off * off
	}
	n := float64(len(x))
	return slope, critical(level, n-2) * math.Sqrt(squares/(n-2)/((n-1)*stat.Variance(x, nil)))
}
