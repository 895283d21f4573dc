package page

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// These bound the page's size.
const (
	maxTraces = 60
	maxSpans  = 12
)

// maxErrorChars leaves room for the bars on a phone.
const maxErrorChars = 12

// Waterfall draws the traced requests of the highest step that has any.
func Waterfall(r *result.Result) Section {
	s := Section{
		ID: "waterfall", Link: "Waterfall", Title: "Request waterfall",
		Missing: "No request was traced. `chokepoint run` keeps about thirty from each step.",
	}
	for i, step := range slices.Backward(r.Steps) {
		if len(step.Traces) == 0 {
			continue
		}
		began, known := view.StepStart(r, i)
		clock := "in seconds into the run, as on the timeline"
		if !known {
			clock = "in seconds into the step"
		}
		s.Lead = units.Count(float64(min(len(step.Traces), maxTraces)), "request") + " " + view.At(r, i) +
			". Each is drawn from its own start, which is given at the left " + clock + "."
		s.add(tracesChart(step.Traces, began))
		if !slices.ContainsFunc(step.Traces, func(t result.Trace) bool { return len(t.Spans) > 0 }) {
			s.add(hint("Have the service send a `Server-Timing` header to split each bar into its parts."))
		}
		break
	}
	return s
}

// tracesChart draws requests as bars, split by their Server-Timing metrics. Their step began at that second.
func tracesChart(traces []result.Trace, began float64) chart.Bars {
	bars := chart.Bars{Dense: true, Format: axisMillis}
	traces = view.First(traces, maxTraces)
	mixed := slices.ContainsFunc(traces, func(t result.Trace) bool { return t.Name != traces[0].Name })
	var metrics []string
	for _, t := range traces {
		row := chart.Row{Label: startLabel(1000*began + t.StartMS), Value: units.Millis(t.LatencyMS)}
		if mixed {
			row.Label += " " + t.Name
		}
		title := t.Name + ": " + row.Value
		left := t.LatencyMS
		add := func(name string, ms float64, color chart.Color) {
			// Metrics may overlap, but a bar never outgrows its request.
			if ms = min(ms, left); ms > 0 {
				row.Stack(ms, color, tip(title, name+": "+units.Millis(ms)))
				addKey(&bars, name, color)
				left -= ms
			}
		}
		add(result.PartGenerator, t.QueuedMS, partColor(result.PartGenerator))
		for _, span := range view.First(t.Spans, maxSpans) {
			// By convention this one covers all the others.
			if strings.EqualFold(span.Name, "total") {
				continue
			}
			if !slices.Contains(metrics, span.Name) {
				metrics = append(metrics, span.Name)
			}
			add(span.Name, span.MS, chart.Nth(slices.Index(metrics, span.Name)))
		}
		switch {
		case t.Error != "":
			row.Value, row.Strong = view.Shorten(t.Error, maxErrorChars)+" · "+row.Value, true
			add("failed", left, chart.Vermilion)
			// Its metrics may leave nothing of the bar to colour.
			row.Points = []chart.Point{{At: t.LatencyMS, Shape: chart.Diamond, Color: chart.Vermilion, Tip: tip(title, t.Error)}}
			addKey(&bars, "failed", chart.Vermilion)
		case len(t.Spans) > 0:
			add("the rest", left, chart.Grey)
		default:
			add("awaiting the reply", left, chart.Sky)
		}
		bars.Rows = append(bars.Rows, row)
	}
	return bars
}

// startLabel keeps to hundredths, so that a column of starts lines up.
func startLabel(ms float64) string {
	if math.IsNaN(ms) || math.IsInf(ms, 0) {
		return view.Absent
	}
	return fmt.Sprintf("%.2f s", ms/1000)
}
