package experiment

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/compare"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/internal/units"
)

// The least noise that a trial is believed to have; see stats.Trials.
const (
	minThroughputNoise = 0.01
	minP95Noise        = 0.02
)

// manyFailures is the share of failed requests that deserves a warning, and the
// rise in it that rules a variant out.
const manyFailures = 0.01

// scored is an arm with its row of the result.
type scored struct {
	*arm
	row *result.Variant
}

// outcome compares every arm with the baseline.
func (r *runner) outcome() *result.Experiment {
	e := &result.Experiment{Format: result.Format, Kind: "experiment", Alpha: stats.Alpha, Variants: make([]result.Variant, len(r.arms))}
	// Each variant is tested twice, for throughput and for p95.
	level := stats.PerTest(stats.Alpha, 2*(len(r.arms)-1))
	all := make([]scored, len(r.arms))
	for i, a := range r.arms {
		e.Variants[i] = a.row()
		all[i] = scored{a, &e.Variants[i]}
		if share := e.Variants[i].FailedShare; share > manyFailures {
			r.warn("%s: %s of the requests failed or were dropped, and only successes count as throughput.", a.variant.Name, units.Percent(share))
		}
	}
	baseline := all[0]
	if baseline.row.Result == nil {
		e.Summary = "The baseline was not measured, so there is nothing to compare with."
	} else {
		for _, s := range all[1:] {
			if s.row.Result != nil {
				s.compareWith(baseline, level)
				s.predict(baseline)
			}
		}
		e.Recommended, e.Summary = recommend(baseline, all[1:], level)
		r.warnOfLimit(baseline.row.Result)
	}
	e.Warnings = append([]string{}, r.warnings...)
	return e
}

func (r *runner) warnOfLimit(baseline *result.Result) {
	switch baseline.Verdict.Limit {
	case result.None:
		r.warn("The baseline was not saturated, so a variant with more capacity can't show it; raise the load.")
	case result.LoadGenerator:
		r.warn("The baseline was limited by the load generator, so no change to the service can show.")
	}
}

// row returns the arm's own figures. A variant that failed in any trial has
// none: the trials that it survived are no fair sample.
func (a *arm) row() result.Variant {
	row := result.Variant{Name: a.variant.Name, Trials: a.throughputs()}
	switch {
	case a.err != nil:
		row.Error = a.err.Error()
	case len(a.results) == 0:
		row.Error = "the experiment ended before its first trial"
	default:
		row.Throughput, row.P95MS = stats.Median(row.Trials), stats.Median(a.p95s())
		row.FailedShare = compare.FailedShare(a.topSteps()...)
		byThroughput := slices.SortedStableFunc(slices.Values(a.results), func(x, y *result.Result) int {
			return cmp.Compare(x.TopStep().Throughput, y.TopStep().Throughput)
		})
		row.Result = byThroughput[(len(byThroughput)-1)/2]
	}
	return row
}

func (s scored) compareWith(baseline scored, level float64) {
	trials := throughputTrials(baseline.arm, s.arm, level)
	throughput := trials.Change()
	p95 := stats.Trials{Baseline: baseline.p95s(), Variant: s.p95s(), Level: level, MinNoise: minP95Noise}.Change()
	s.row.Change, s.row.Significant, s.row.ChangeInterval = throughput.Value, throughput.Significant(), compare.Interval(throughput)
	s.row.P95Change, s.row.P95Significant, s.row.P95Interval = p95.Value, p95.Significant(), compare.Interval(p95)
	s.row.RepeatsToSettle = trials.RepeatsToSettle()
}

func throughputTrials(baseline, variant *arm, level float64) stats.Trials {
	noise := max(minThroughputNoise, compare.CountError(baseline.results[0].Run, baseline.results[0].TopStep()))
	return stats.Trials{Baseline: baseline.throughputs(), Variant: variant.throughputs(), Level: level, MinNoise: noise}
}

func (a *arm) topSteps() []result.Step {
	steps := make([]result.Step, len(a.results))
	for i, measured := range a.results {
		steps[i] = measured.TopStep()
	}
	return steps
}

func (a *arm) throughputs() []float64 {
	values := []float64{}
	for _, step := range a.topSteps() {
		values = append(values, step.Throughput)
	}
	return values
}

// p95s leaves out a trial with no success, which has no latency.
func (a *arm) p95s() (values []float64) {
	for _, step := range a.topSteps() {
		if step.LatencyMS.P95 > 0 {
			values = append(values, step.LatencyMS.P95)
		}
	}
	return values
}
