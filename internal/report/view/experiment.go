package view

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Noise marks a change that cannot be told from none.
const Noise = "~"

// NoiseKey explains Noise.
const NoiseKey = Noise + " is within noise"

// Kind is "experiment" or "comparison".
func Kind(e *result.Experiment) string {
	if e.Kind == "comparison" {
		return e.Kind
	}
	return "experiment"
}

// ExperimentUnit is what the variants' throughput counts.
func ExperimentUnit(e *result.Experiment) string {
	for _, v := range e.Variants {
		if v.Result != nil {
			return Unit(v.Result)
		}
	}
	return Unit(&result.Result{})
}

// Variants has a row for each variant, the baseline first.
func Variants(e *result.Experiment) Table {
	predictedName := "predicted" + when(slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.PredictedLow != nil }), " (likely)")
	t := Table{Columns: []Column{
		{Name: "variant", Text: true}, {Name: ExperimentUnit(e)}, {Name: "MB/s", Optional: true}, {Name: "change"}, {Name: IntervalName(e.Alpha), Optional: true},
		{Name: "p95"}, {Name: "p95 change", Optional: true}, {Name: "failed", Optional: true}, {Name: "timeouts", Optional: true},
		{Name: "limit", Text: true, Optional: true}, {Name: predictedName, Optional: true},
	}}
	timingOut := slices.ContainsFunc(e.Variants, func(v result.Variant) bool {
		return v.Result != nil && v.Result.TopStep().Errors["timeout"] > 0
	})
	for i, v := range e.Variants {
		if v.Error != "" {
			t.Add(v.Name, Absent, "", "error", "", "", "", "", "", "", "")
			continue
		}
		var megabytes, change, interval, p95Change, timeouts, limit, predicted string
		if i > 0 {
			change, p95Change = Changed(v.Change, v.Significant), Changed(v.P95Change, v.P95Significant)
			interval = Interval(v.ChangeInterval)
		}
		if v.Result != nil {
			top := v.Result.TopStep()
			megabytes, timeouts = when(hasLargeBodies(top), units.Padded(top.BytesPerSecond/1e6)), when(timingOut, units.Integer(top.Errors["timeout"]))
			limit = string(v.Result.Verdict.Limit)
		}
		if v.Predicted != nil {
			bounds := Range(v.PredictedLow, v.PredictedHigh)
			predicted = units.Padded(*v.Predicted) + when(bounds != "", " ("+bounds+")")
		}
		t.Add(v.Name, units.Padded(v.Throughput), megabytes, change, interval, Time(v.P95MS), p95Change, units.Percent(v.FailedShare), timeouts, limit, predicted)
	}
	return t.Compact()
}

// Changed writes a change, or Noise for one that is not significant: a figure
// there would be quoted as if it meant something.
func Changed(change float64, significant bool) string {
	if !significant {
		return Noise
	}
	return units.Change(change)
}

// WidestChange is where an interval's end stops meaning anything, as that of two noisy trials can.
const WidestChange = 100

// Interval writes a change's confidence interval; it is empty without one.
func Interval(i *result.Interval) string {
	if i == nil {
		return ""
	}
	if i.Low < WidestChange && i.High > WidestChange {
		return units.Change(i.Low) + " to over " + units.Change(WidestChange)
	}
	return units.Change(i.Low) + " to " + units.Change(i.High)
}

// Unmeasured says why each variant without figures has none.
func Unmeasured(e *result.Experiment) []string {
	var lines []string
	for _, v := range e.Variants {
		if v.Error != "" {
			lines = append(lines, v.Name+": "+v.Error)
		}
	}
	return lines
}

// Unsettled says how many repeats would settle each change within noise.
func Unsettled(e *result.Experiment) []string {
	var lines []string
	for _, v := range e.Variants {
		if v.RepeatsToSettle > 0 {
			lines = append(lines, v.Name+": about "+units.Count(float64(v.RepeatsToSettle), "repeat")+" would settle it")
		}
	}
	return lines
}

// Predictions gives the ground of each prediction.
func Predictions(e *result.Experiment) []string {
	var lines []string
	for _, v := range e.Variants {
		if v.Prediction != "" {
			lines = append(lines, v.Name+": "+v.Prediction)
		}
	}
	return lines
}

// HasNoise says whether Variants shows Noise anywhere.
func HasNoise(e *result.Experiment) bool {
	for i, v := range e.Variants {
		if i > 0 && v.Error == "" && (!v.Significant || !v.P95Significant) {
			return true
		}
	}
	return false
}

// FailedThresholds lists the thresholds that each variant's median trial failed.
func FailedThresholds(e *result.Experiment) []string {
	var lines []string
	for _, v := range e.Variants {
		if v.Result == nil {
			continue
		}
		for _, t := range v.Result.Thresholds {
			if !t.Passed {
				lines = append(lines, Join(": ", v.Name, t.Text, t.Detail))
			}
		}
	}
	return lines
}

// ExperimentSummary is the outcome's sentences, and never empty.
func ExperimentSummary(e *result.Experiment) []string {
	if lines := Lines(e.Summary); len(lines) > 0 {
		return lines
	}
	return []string{"The " + Kind(e) + " has no conclusion: too little was measured."}
}
