// Package threshold owns the pass-or-fail conditions that a user sets on a run,
// such as "p95 < 500ms": their syntax, and which steps they judge. It is pure,
// and knows only the result's types.
package threshold

import (
	"math"
	"time"
)

// Threshold is one parsed condition.
type Threshold struct {
	// Text is the condition as the user wrote it.
	Text string
	// Request is the name of the request that it judges; empty means all.
	Request string
	// Gauge is the name of the gauge that it judges, if it is of that kind.
	Gauge string
	// Window is the length of the stretches of a step that must each meet it;
	// 0 when the step is judged whole.
	Window time.Duration

	kind      Kind
	statistic string
	quantile  float64
	operator  string
	// bound is in unit. A growth's unit is for so many seconds.
	bound, seconds float64
	unit           string
}

// Kind says what a threshold is about.
type Kind string

// The kinds of threshold.
const (
	Latency    Kind = "latency"
	Failures   Kind = "failures" // failed and dropped
	Throughput Kind = "throughput"
	Gauge      Kind = "gauge" // its value and its growth
	Statements Kind = "statements"
)

// The statistics whose names are not those of a percentile or of their kind.
const (
	mean    = "mean"
	highest = "max"
	failed  = "failed"
	dropped = "dropped"
	growth  = "growth"
)

// Kind says what the threshold is about.
func (t Threshold) Kind() Kind { return t.kind }

// Statistic is what it bounds, however that was spelled: a percentile such as
// "p95" or "p99.9", "mean", "max", "failed", "dropped", "throughput", "gauge",
// "growth" or "statements".
func (t Threshold) Statistic() string { return t.statistic }

// Bound is in the unit of its readings.
func (t Threshold) Bound() float64 { return t.bound }

// Quantile gives 0.95 for p95 and 1 for max. No other statistic has one.
func (t Threshold) Quantile() (q float64, ok bool) { return t.quantile, t.quantile > 0 }

// leastSample is the fewest requests of which a window's mean, median or share is taken.
const leastSample = 20

// LeastRequests is how many requests a window needs to have the statistic: with
// fewer than 100, a p99 is only the slowest of them.
func (t Threshold) LeastRequests() int64 {
	switch {
	case t.quantile > 0 && t.quantile < 1:
		return max(leastSample, int64(math.Ceil(1/(1-t.quantile)-1e-6)))
	case t.statistic == mean, t.unit == "%":
		return leastSample
	case t.kind == Throughput:
		return 0
	default:
		return 1
	}
}

// BrokenByWait reports whether requests that have waited so long for any answer break it.
func (t Threshold) BrokenByWait(wait time.Duration) bool {
	return t.kind == Latency && t.operator[0] != '>' && float64(wait)/float64(time.Millisecond) > t.bound
}

// Worse reports whether a is nearer to breaking the threshold than b, or further past it.
func (t Threshold) Worse(a, b Reading) bool {
	switch {
	case a.Missing != "" || b.Missing != "":
		return b.Missing == ""
	case t.operator[0] == '<':
		return a.Value > b.Value
	case t.operator[0] == '>':
		return a.Value < b.Value
	default:
		return math.Abs(a.Value-t.bound) > math.Abs(b.Value-t.bound)
	}
}

func (t Threshold) holds(value float64) bool {
	switch t.operator {
	case "<":
		return value < t.bound
	case "<=":
		return value <= t.bound
	case ">":
		return value > t.bound
	case ">=":
		return value >= t.bound
	default:
		return value == t.bound
	}
}
