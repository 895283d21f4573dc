package result

import (
	"cmp"
	"slices"
)

// Threshold is the outcome of one of the user's pass-or-fail conditions.
type Threshold struct {
	Text   string `json:"text"`
	Passed bool   `json:"passed"`
	// Detail gives the figure and its step, or says why there is none.
	Detail string `json:"detail"`
	// BrokeAt is the lightest step at which it failed, and HeldAt the heaviest
	// below that. One on throughput or on statements has neither.
	BrokeAt *ThresholdStep `json:"broke_at,omitempty"`
	HeldAt  *ThresholdStep `json:"held_at,omitempty"`
	// Request is its own, or else the one that stands out where it broke.
	Request string `json:"request,omitempty"`
	// When is the window that Detail quotes.
	When *Period `json:"when,omitempty"`
}

// ThresholdStep is a threshold's figure at one step.
type ThresholdStep struct {
	// Step indexes Result.Steps.
	Step  int     `json:"step"`
	Users int     `json:"users,omitempty"`
	Rate  float64 `json:"rate,omitempty"`
	// Value is nil when the step has no such figure.
	Value *float64 `json:"value"`
	Unit  string   `json:"unit,omitempty"`
}

// Window is the stretch of a step that was worst for one threshold. Its Period is
// zero when the step was too short for a window, and stands in whole.
type Window struct {
	// Threshold is that one's text.
	Threshold string `json:"threshold"`
	Period
	Figures
	Throughput float64   `json:"throughput"`
	Requests   []Request `json:"requests,omitempty"`
	// Silent is set when requests waited all through it, and none ended.
	Silent bool `json:"silent,omitempty"`
}

// StepGauge is a gauge's course within one step.
type StepGauge struct {
	Name     string  `json:"name"`
	Readings int64   `json:"readings"`
	Lowest   float64 `json:"lowest"`
	Highest  float64 `json:"highest"`
	// UnreadSeconds is the longest time without a reading.
	UnreadSeconds float64 `json:"unread_seconds"`
	// GrowthPerSecond is its lasting rise or fall, and 0 when it only swings;
	// NoisePerSecond is as much as the swings could hide. It is nil when the step
	// is too short to tell, and NeedsSeconds is then the length of one that is not.
	GrowthPerSecond *float64 `json:"growth_per_second"`
	NoisePerSecond  float64  `json:"noise_per_second,omitempty"`
	NeedsSeconds    float64  `json:"needs_seconds,omitempty"`
}

// Gauge returns the figures of a gauge, if it was read during the step.
func (s Step) Gauge(name string) (g StepGauge, read bool) {
	if i := slices.IndexFunc(s.Gauges, func(g StepGauge) bool { return g.Name == name }); i >= 0 {
		return s.Gauges[i], true
	}
	return g, false
}

// CompareLoad orders steps from the lightest.
func (s Step) CompareLoad(other Step) int {
	return cmp.Or(cmp.Compare(s.Rate, other.Rate), cmp.Compare(s.Users, other.Users))
}

// Of looks a statistic up by its JSON name.
func (l Latency) Of(statistic string) (ms float64, known bool) {
	i := slices.Index([]string{"mean", "p50", "p75", "p90", "p95", "p99", "max"}, statistic)
	if i < 0 {
		return 0, false
	}
	return []float64{l.Mean, l.P50, l.P75, l.P90, l.P95, l.P99, l.Max}[i], true
}
