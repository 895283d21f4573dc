package page

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// ladderReach is how many times the lowest ceiling the scale may span. Rungs
// beyond are cut off: a logarithmic scale would hold them, but would hide how
// far the next rung is, which is the point of the chart.
const ladderReach = 12

// Ladder draws each ceiling as a bar against the measured throughput.
func Ladder(r *result.Result) Section {
	s := Section{
		ID: "ladder", Link: "Ceilings", Title: "The ladder of ceilings",
		Lead:    "A resource allows at most its slots divided by the time that each " + view.Work(r) + " holds one. ",
		Missing: needs(r, "No ceiling could be worked out. That takes requests that succeed, under a load that steps up: `chokepoint run --users 1,4,16`."),
	}
	if len(r.Ceilings) == 0 {
		return s
	}
	peak, limit := view.Peak(r), view.LimitRung(r)
	switch {
	case limit < 0:
		s.Lead += "None of these was shown to be the limit."
	case limit == 0:
		s.Lead += "The lowest ceiling is the limit; the next is what a fix can reach."
	default:
		s.Lead += "The limit is the one at which requests were seen to queue."
	}
	floor := max(peak, r.Ceilings[0].PerSecond)
	bars := chart.Bars{Format: units.Number, Max: floor * 1.05}
	if len(r.Steps) > 0 {
		bars.Rules = []chart.Rule{{At: peak, Label: "best step: " + view.Rate(r, peak)}}
	}
	derived := false
	for i, c := range r.Ceilings {
		row := chart.Row{Label: view.Rung(r, c), Detail: view.Arithmetic(c), Value: view.Rate(r, c.PerSecond), Strong: i == limit}
		color, used := chart.Grey, ""
		if row.Strong {
			color, row.Detail = chart.Vermilion, row.Detail+" · the limit"
		}
		if c.Full > 0 {
			used = units.Percent(c.Full) + " full " + view.AtTop(r)
		} else if c.PerSecond > 0 {
			used = units.Percent(peak/c.PerSecond) + " of it was used"
		}
		row.Stack(c.PerSecond, color, tip(row.Label, view.Arithmetic(c)+" = "+row.Value, used))
		bars.Rows = append(bars.Rows, row)
		bars.Max = max(bars.Max, min(c.PerSecond*1.05, floor*ladderReach))
		derived = derived || c.Derived
	}
	s.add(bars)
	if derived {
		s.add(hint("A derived time was worked back from the throughput, so it agrees with that by construction."))
	}
	if rungs := view.SharedRungs(r); len(rungs) > 0 {
		s.add(heading(view.Join(" ", "Who uses each, as shares of its use", view.AtTop(r))), sharesChart(r, rungs))
	}
	return s
}

// Proof draws each arm of the delay experiment against its prediction.
func Proof(r *result.Result) Section {
	s := Section{
		ID: "proof", Link: "Proof", Title: "The proof",
		Missing: "`chokepoint run --prove` puts the verdict to the test: a delay while the resource is held should lower throughput, and the same delay outside it should not.",
	}
	if r.Proof == nil {
		return s
	}
	outcome := entry{Tag: r.Proof.Outcome, Tone: caution, Text: r.Proof.Summary}
	if r.Proof.Outcome == "confirmed" {
		outcome.Tone = good
	}
	s.add(block{"entries", []entry{outcome}})
	bars := chart.Bars{Format: units.Number, Legend: estimateLegend("a round")}
	for _, arm := range r.Proof.Arms {
		row := estimateRow(arm.Name, view.Unit(r), arm.Measured, &arm.Predicted, arm.Rounds)
		row.Detail = view.Join(", ", units.Count(float64(len(arm.Rounds)), "round"), row.Detail)
		if arm.DelayMS > 0 {
			row.Detail = units.Millis(arm.DelayMS) + " added, " + row.Detail
		}
		bars.Rows = append(bars.Rows, row)
	}
	if len(bars.Rows) > 0 {
		s.add(bars)
	}
	return s
}

// estimateRow draws a median, the trials behind it, and what was predicted.
func estimateRow(label, unit string, median float64, predicted *float64, trials []float64) chart.Row {
	rate := func(v float64) string { return units.Number(v) + " " + unit }
	row := chart.Row{Label: label, Value: rate(median)}
	row.Stack(median, chart.Sky, tip(label, "measured: "+row.Value))
	for i, trial := range trials {
		row.Points = append(row.Points, chart.Point{At: trial, Shape: chart.Dot, Color: chart.Blue, Tip: fmt.Sprintf("no. %d of %d: %s", i+1, len(trials), rate(trial))})
	}
	if predicted != nil {
		row.Detail = "predicted: " + rate(*predicted)
		row.Points = append(row.Points, chart.Point{At: *predicted, Shape: chart.Diamond, Color: chart.Vermilion, Tip: row.Detail})
	}
	return row
}

func estimateLegend(trial string) []chart.Key {
	return []chart.Key{
		{Name: "measured, the median", Color: chart.Sky},
		{Name: trial, Color: chart.Blue, Shape: chart.Dot},
		{Name: "predicted", Color: chart.Vermilion, Shape: chart.Diamond},
	}
}
