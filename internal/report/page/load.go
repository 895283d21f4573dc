package page

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	tallPanel  = 180
	panel      = 120
	shortPanel = 72
	// maxLoadTicks is how many labels fit under half a page's width.
	maxLoadTicks = 10
	// maxStalls is how many of a step's are given in words. The timeline has all.
	maxStalls = 5
)

// Load draws throughput and latency against the load, with the ceiling and the
// knee, above the steps' figures.
func Load(r *result.Result) Section {
	s := stepTables(r)
	switch len(r.Steps) {
	case 0:
	case 1:
		s.add(hint("A curve takes several levels of load: `chokepoint run` with `--users 1,4,16`, or with no load given, to ramp until saturated."))
	default:
		plots := []Block{againstLoad(r, throughputPanel(r))}
		if latency := latencyPanel(r); len(latency.Series) > 0 {
			plots = append(plots, againstLoad(r, latency))
		}
		s.Blocks = append([]Block{columns(plots...)}, s.Blocks...)
	}
	return s
}

func stepTables(r *result.Result) Section {
	s := Section{
		ID: "load", Link: "Load", Title: "Throughput and latency against load",
		Missing: "No step was measured. Let a run pass its warm-up, or shorten that with `--warmup`.",
	}
	s.addTable(view.Steps(r, true))
	var notes []string
	for i := range r.Steps {
		if note := stepNote(r.Steps[i]); note != "" {
			notes = append(notes, view.Load(r, i)+": "+note)
		}
	}
	s.addList("", notes)
	return s
}

// stepNote gives what the table has no column for.
func stepNote(s result.Step) string {
	var notes []string
	if errors := view.Errors(s.Errors); errors != "" {
		notes = append(notes, "failed with "+errors)
	}
	if len(s.ReplicaShares) > 1 {
		var shares []string
		for _, share := range s.ReplicaShares {
			shares = append(shares, units.Percent(share))
		}
		notes = append(notes, "the replicas got "+strings.Join(shares, ", "))
	}
	for _, stall := range view.First(s.Stalls, maxStalls) {
		notes = append(notes, "stalled "+view.Period(stall))
	}
	if events := slices.DeleteFunc(slices.Clone(s.Events), func(e string) bool { return e == "stall" && len(s.Stalls) > 0 }); len(events) > 0 {
		notes = append(notes, "overlapped with "+strings.Join(events, ", "))
	}
	return strings.Join(notes, "; ")
}

// againstLoad spaces the steps evenly, since a ramp multiplies its load.
func againstLoad(r *result.Result, p chart.Panel) chart.Plot {
	axis, loads := view.LoadAxis(r)
	plot := chart.Plot{From: -0.5, To: float64(len(r.Steps)) - 0.5, Axis: axis, Tabled: true, Panels: []chart.Panel{p}}
	every := (len(loads) + maxLoadTicks - 1) / maxLoadTicks
	for i := range r.Steps {
		at := float64(i)
		if i%every == 0 {
			plot.Ticks = append(plot.Ticks, chart.Rule{At: at, Label: loads[i]})
		}
		plot.Columns = append(plot.Columns, chart.Span{From: at - 0.5, To: at + 0.5, Tip: stepTip(r, i)})
		if r.Steps[i].Saturated {
			plot.Bands = append(plot.Bands, chart.Span{From: at - 0.5, To: at + 0.5, Color: chart.Grey})
		}
	}
	// The knee lies somewhere between the last step that scaled and the first that did not.
	if first := slices.IndexFunc(r.Steps, func(s result.Step) bool { return s.Saturated }); first > 0 {
		plot.Rules = []chart.Rule{{At: float64(first) - 0.5, Label: "knee"}}
	}
	if len(plot.Bands) > 0 {
		plot.Axis += " (shaded: saturated)"
	}
	return plot
}

func stepTip(r *result.Result, i int) string {
	s := r.Steps[i]
	lines := []string{view.Load(r, i), view.Rate(r, s.Throughput)}
	if l := s.LatencyMS; l.P50 > 0 {
		lines = append(lines, "p50 "+view.Time(l.P50)+", p95 "+view.Time(l.P95)+", p99 "+view.Time(l.P99))
	}
	if s.CPU != nil {
		lines = append(lines, "this host: "+view.BusyCores(s.CPU)+" busy")
	}
	return tip(append(lines, stepNote(s))...)
}

func stepSeries(r *result.Result, name string, color chart.Color, value func(result.Step) float64) chart.Series {
	series := chart.Series{Name: name, Color: color, Dots: true}
	for i, s := range r.Steps {
		series.X, series.Y = append(series.X, float64(i)), append(series.Y, value(s))
	}
	return series
}

func throughputPanel(r *result.Result) chart.Panel {
	return chart.Panel{
		Title: "Throughput, " + view.Unit(r), Format: units.Number, Height: tallPanel, Limit: ceilingRule(r),
		Series: []chart.Series{stepSeries(r, "", chart.Blue, func(s result.Step) float64 { return s.Throughput })},
	}
}

func ceilingRule(r *result.Result) chart.Rule {
	if r.Verdict.Ceiling == nil {
		return chart.Rule{}
	}
	return chart.Rule{At: *r.Verdict.Ceiling, Label: "ceiling: " + view.Rate(r, *r.Verdict.Ceiling)}
}

func latencyPanel(r *result.Result) chart.Panel {
	return chart.Panel{Title: "Latency", Format: axisMillis, Height: tallPanel, Series: withData(
		stepSeries(r, "p99", chart.Pink, func(s result.Step) float64 { return orGap(s.LatencyMS.P99) }),
		stepSeries(r, "p95", chart.Orange, func(s result.Step) float64 { return orGap(s.LatencyMS.P95) }),
		stepSeries(r, "p50", chart.Blue, func(s result.Step) float64 { return orGap(s.LatencyMS.P50) }),
	)}
}

// orGap keeps a latency that was not measured from being drawn as zero.
func orGap(ms float64) float64 {
	return cmp.Or(ms, math.NaN())
}

// withData leaves out the series that are zero or missing throughout.
func withData(series ...chart.Series) []chart.Series {
	return slices.DeleteFunc(series, func(s chart.Series) bool {
		return !slices.ContainsFunc(s.Y, func(v float64) bool { return v > 0 })
	})
}

// axisMillis writes a round time without the zeros that a measurement keeps.
func axisMillis(ms float64) string {
	switch {
	case ms == 0:
		return "0"
	case ms >= 1000:
		return units.Number(ms/1000) + " s"
	}
	return units.Millis(ms)
}
