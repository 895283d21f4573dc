package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Tried words what was measured of a fix; it is empty if nothing was.
func Tried(r *result.Result, fix result.Fix) string {
	t := fix.Tried
	if t == nil {
		return ""
	}
	if t.RateMet && !t.Significant && t.Outcome != result.Unclear {
		latency := fmt.Sprintf("mean latency %s against %s without it", units.Millis(t.MeanMS)+inBrackets(rounds(t)), units.Millis(t.BaselineMeanMS))
		return "tried: " + latency + when(t.Outcome == result.NoGain, ", which is within noise") + "; the rate is met, so throughput cannot show a gain"
	}
	figures := fmt.Sprintf("%s%s against %s without it", Rate(r, t.Throughput), inBrackets(TriedBasis(r, t)), units.Number(t.Baseline))
	switch t.Outcome {
	case result.NoGain:
		return "tried: no gain, " + figures
	case result.Hurts:
		return "tried: a loss, " + figures
	case result.Unclear:
		return "tried: " + figures + ", which is within noise"
	}
	return "tried: " + Join("; ", when(t.UpperBound, "at most ")+figures,
		when(t.UpperBound, "that is an upper bound"), when(t.RateMet, "that is all of the rate offered, so it may take more"))
}

// TriedBasis is like "6 rounds, 95% interval 180 to 197".
func TriedBasis(r *result.Result, t *result.Tried) string {
	var alpha float64
	if r.Try != nil {
		alpha = r.Try.Alpha
	}
	bounds := Range(&t.Low, &t.High)
	return Join(", ", rounds(t), when(bounds != "", IntervalName(alpha)+" "+bounds))
}

func rounds(t *result.Tried) string {
	return when(len(t.Rounds) > 0, units.Count(float64(len(t.Rounds)), "round"))
}

func inBrackets(text string) string { return when(text != "", " ("+text+")") }

// Helped reports whether a fix was shown to gain.
func Helped(fix result.Fix) bool {
	return fix.Tried != nil && (fix.Tried.Significant || fix.Tried.Outcome == result.Quicker)
}

// TrialNote says how a fix was tried, or why it was not, or which flags would try it.
func TrialNote(r *result.Result, fix result.Fix) string {
	switch t := fix.Trial; {
	case fix.Tried != nil:
		return Join(" ", append([]string{"how: " + fix.Tried.How + "."}, fix.Tried.Notes...)...)
	case fix.NotTried != "":
		return "not tried. " + fix.NotTried
	case t == nil || t.Obstacle != "" || r.Run.Mode != "run" || fix.Then:
		return ""
	case t.Rehearsal != nil:
		return "--try --disposable-data would have the tap act it out, and measure it"
	}
	return "--try --allow-changes would make it, measure it and undo it"
}

// TriedSteps are the fixes that --try kept, in order, and then those of its
// later diagnoses that it did not. Their advice says which.
func TriedSteps(r *result.Result) (steps []result.Fix) {
	if r.Try == nil {
		return nil
	}
	for i, fix := range r.Try.Steps {
		if i == 0 && isListed(r, fix) {
			if len(r.Try.Steps)+len(r.Try.Rejected) == 1 {
				return nil
			}
			fix = result.Fix{Advice: fix.Advice + ", as measured above"}
		}
		fix.Advice = fmt.Sprintf("step %d: %s", i+1, fix.Advice)
		steps = append(steps, fix)
	}
	for _, fix := range r.Try.Rejected {
		fix.Advice = "not kept: " + fix.Advice
		steps = append(steps, fix)
	}
	return steps
}

// isListed says whether a step stands among the fixes, with the same figures.
func isListed(r *result.Result, step result.Fix) bool {
	return slices.ContainsFunc(r.Fixes, func(fix result.Fix) bool {
		return fix.Advice == step.Advice && Tried(r, fix) == Tried(r, step)
	})
}

// Predicted is Gain where it stands beside a measurement.
func Predicted(r *result.Result, fix result.Fix) string {
	gain := Gain(r, fix)
	return when(gain != "", "predicted: "+gain)
}

// AfterSteps is the verdict with every step in force, if there is one.
func AfterSteps(r *result.Result) string {
	if r.Try == nil || r.Try.Then == "" {
		return ""
	}
	return "With every step in force: " + r.Try.Then
}

// Variant is the YAML of all the steps together or, with none, of the first fix that was measured.
func Variant(r *result.Result) string {
	if r.Try != nil && len(r.Try.Steps) > 0 && r.Try.Steps[len(r.Try.Steps)-1].Tried != nil {
		return r.Try.Steps[len(r.Try.Steps)-1].Tried.Variant
	}
	if i := slices.IndexFunc(r.Fixes, func(fix result.Fix) bool { return fix.Tried != nil }); i >= 0 {
		return r.Fixes[i].Tried.Variant
	}
	return ""
}

// VariantLead introduces a variant.
const VariantLead = "To run it again, put this under `variants` in the scenario, for `chokepoint experiment`:"

// YAMLLines are clean, and keep their indentation.
func YAMLLines(yaml string) (lines []string) {
	for line := range strings.Lines(yaml) {
		lines = append(lines, Clean(strings.TrimRight(line, "\n")))
	}
	return lines
}
