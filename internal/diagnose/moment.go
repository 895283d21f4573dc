package diagnose

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

const (
	// longStep is a minute, less what a step may fall short of its plan.
	longStep     = 59 * time.Second
	momentLength = 5 * time.Second
	// momentsApart keeps one bad spell from filling the list.
	momentsApart = 30 * time.Second
	maxMoments   = 3
	// standsOut is how many times worse than its step a moment must be to be listed.
	standsOut = 2
	// chanceDip is the most standard deviations by which random arrivals fall
	// short in any moment of a day.
	chanceDip = 5
)

// worstMoments keeps the few worst of a step for each statistic, the worst first.
type worstMoments struct {
	slider *facts.Slider
	// Any latency or failure breaks these, so that they name the request that stands out.
	latency, failures          threshold.Threshold
	slowest, failing, emptiest []result.WorstMoment
}

func newWorstMoments() *worstMoments {
	m := &worstMoments{}
	m.latency, _ = threshold.Parse("p95 <= 0s")
	m.failures, _ = threshold.Parse("failed <= 0%")
	m.slider = &facts.Slider{Length: momentLength, Slide: momentLength, Least: m.latency.LeastRequests()}
	return m
}

func (m *worstMoments) add(v *facts.Stretch) {
	if v == nil {
		return
	}
	window := windowOf(v, m.latency)
	if r := m.latency.In(window); r.Missing == "" {
		m.slowest = keepWorst(m.slowest, result.WorstMoment{Statistic: result.OfP95, Period: window.Period, Value: r.Value, Request: r.Request}, 1)
	}
	if r := m.failures.In(window); r.Value > 0 {
		m.failing = keepWorst(m.failing, result.WorstMoment{Statistic: result.OfFailed, Period: window.Period, Value: r.Value / 100, Request: r.Request}, 1)
	}
	m.emptiest = keepWorst(m.emptiest, result.WorstMoment{Statistic: result.OfThroughput, Period: explain.When(v.Last), Value: v.Throughput}, -1)
}

// keepWorst returns a new list. sign is 1 if a higher value is worse, and else -1.
func keepWorst(kept []result.WorstMoment, next result.WorstMoment, sign float64) (worst []result.WorstMoment) {
	all := append(slices.Clone(kept), next)
	slices.SortStableFunc(all, func(a, b result.WorstMoment) int { return cmp.Compare(sign*b.Value, sign*a.Value) })
	for _, m := range all {
		near := func(w result.WorstMoment) bool {
			return max(m.AtSeconds-w.AtSeconds-w.Seconds, w.AtSeconds-m.AtSeconds-m.Seconds) < momentsApart.Seconds()
		}
		if len(worst) < maxMoments && !slices.ContainsFunc(worst, near) {
			worst = append(worst, m)
		}
	}
	return worst
}

// result lists the slowest moment, the one with most failures, and the others that stand out.
// It has a value receiver since the step may go on.
func (m worstMoments) result(step result.Step) (all []result.WorstMoment) {
	m.add(m.slider.Latest())
	for i, moment := range m.slowest {
		if moment.Overall = step.LatencyMS.P95; i == 0 || moment.Value >= standsOut*moment.Overall {
			all = append(all, moment)
		}
	}
	for i, moment := range m.failing {
		moment.Overall = facts.Ratio(float64(step.Failed+step.Dropped), float64(step.Scheduled))
		if i == 0 || moment.Value >= standsOut*moment.Overall {
			all = append(all, moment)
		}
	}
	for _, moment := range m.emptiest {
		moment.Overall = step.Throughput
		expected, got := moment.Overall*moment.Seconds, moment.Value*moment.Seconds
		if standsOut*got <= expected && expected-got > chanceDip*math.Sqrt(expected) {
			all = append(all, moment)
		}
	}
	return all
}
