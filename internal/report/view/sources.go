package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Top is the index of the step with the most load, or -1.
func Top(r *result.Result) int {
	top := r.TopStep()
	for i, s := range slices.Backward(r.Steps) {
		if s.CompareLoad(top) == 0 {
			return i
		}
	}
	return -1
}

// At is like "at 16 users", for step i; it is empty where there is no such step.
func At(r *result.Result, i int) string {
	switch {
	case i < 0:
		return ""
	case r.Steps[i].Users == 0 && r.Steps[i].Rate == 0:
		return when(len(r.Steps) > 1, "in ") + Load(r, i)
	}
	return "at " + Load(r, i)
}

// AtTop is At for the step with the most load.
func AtTop(r *result.Result) string { return At(r, Top(r)) }

// timedAlone says whether the findings' times and the later tables' come from different steps.
func timedAlone(r *result.Result) bool {
	top := r.TopStep()
	return r.Run.BareMS > 0 && (top.Users > 1 || top.Rate > 0)
}

// FindingsSource says where the findings' times come from, if another table gives others.
func FindingsSource(r *result.Result) string {
	var kinds []string
	var again bool
	for _, f := range r.Findings {
		if (f.Kind == result.SlowStatement || f.Kind == result.IdleInTransaction) && !slices.Contains(kinds, string(f.Kind)) {
			kinds = append(kinds, string(f.Kind))
		}
		again = again || f.Kind != result.SlowStatement && strings.Contains(strings.Join(f.Evidence, " "), "s a call")
	}
	if !timedAlone(r) {
		return ""
	}
	return Join(" ", when(len(kinds) > 0, "The times in "+strings.Join(kinds, " and ")+" are with one user, when nothing queues."),
		when(again, "A cause has its own estimate of a call, from the lightest steps that caught it often enough."))
}

// StatementsSource says what the statements' times are means of.
func StatementsSource(r *result.Result) string {
	return Join(" ", "Means", when(IsMix(r), "over the whole mix"), AtTop(r)) +
		when(timedAlone(r), ", with what the load adds") + when(IsMix(r), ", under the request that runs each most") + "."
}

// AnatomySource says which step the transactions are of.
func AnatomySource(r *result.Result) string {
	return Join(" ", "Means", AtTop(r)) + when(timedAlone(r), ", so a hold can differ from the verdict's") + "."
}

// Second writes a time on the run's clock, which three digits would blur in a long run.
func Second(at float64) string {
	if at >= 100 && at < math.MaxInt32 {
		return units.Integer(int64(at))
	}
	return units.Number(at)
}

// StepStart is the second at which a step's measuring began, if the timeline shows it.
func StepStart(r *result.Result, step int) (at float64, known bool) {
	if i := slices.IndexFunc(r.Timeline, func(m result.Moment) bool { return m.Step == step }); i >= 0 {
		return r.Timeline[i].AtSeconds, true
	}
	return 0, false
}

// IntervalName is like "95% interval".
func IntervalName(alpha float64) string {
	return when(alpha > 0 && alpha < 1, units.Percent(1-alpha)+" ") + "interval"
}

// Trials is like "median of 5 trials", or else "one trial" or, in a comparison, "one run".
func Trials(e *result.Experiment, v result.Variant) string {
	switch {
	case e.Kind == "comparison":
		return "one run"
	case len(v.Trials) < 2:
		return "one trial"
	}
	return "median of " + units.Count(float64(len(v.Trials)), "trial")
}

// ExperimentSource says what the variants' figures rest on, and what their intervals mean.
func ExperimentSource(e *result.Experiment) string {
	var counts []int
	for _, v := range e.Variants {
		if v.Error == "" {
			counts = append(counts, len(v.Trials))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	least, most := slices.Min(counts), slices.Max(counts)
	basis := "Each figure is the median of " + when(least < most, fmt.Sprintf("%d to ", least)) + units.Count(float64(most), "trial") + "."
	switch {
	case e.Kind == "comparison":
		basis = "Each side is one run, whose noise is judged from its own seconds."
	case most < 2:
		basis = "Each figure is of one trial."
	}
	intervals := slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.ChangeInterval != nil })
	return Join(" ", basis, when(intervals && e.Alpha > 0, "The intervals hold all together, with "+units.Percent(1-e.Alpha)+" confidence."))
}

// TrialSource says why a variant's own diagnosis may give other figures than its row.
func TrialSource(e *result.Experiment, v result.Variant) string {
	top := v.Result.TopStep()
	differs := func(write func(float64) string, own, row float64) string {
		return when(write(own) != write(row), write(own)+" here and "+write(row)+" above")
	}
	rate := func(perSecond float64) string { return Rate(v.Result, perSecond) }
	p95 := differs(Time, top.LatencyMS.P95, v.P95MS)
	throughput := differs(rate, top.Throughput, v.Throughput)
	differences := Join(", and ", when(throughput != "", "throughput is "+throughput), when(p95 != "", "p95 is "+p95))
	if e.Kind == "comparison" {
		return when(differences != "", "This is the run's top step, which is not the one that was compared: "+differences+".")
	}
	if len(v.Trials) < 2 {
		return ""
	}
	return fmt.Sprintf("This is one trial of %d, the middle one by throughput.", len(v.Trials)) +
		when(differences != "", " The figures above are medians of all, so "+differences+".")
}
