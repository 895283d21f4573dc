package page

import (
	"maps"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// maxGaugePanels bounds the page's size. The table under the chart has every gauge.
const maxGaugePanels = 6

// Timeline draws the database's waits over time, aligned with throughput,
// errors, latency and gauges.
func Timeline(r *result.Result) Section {
	s := Section{
		ID: "timeline", Link: "Timeline", Title: "Over time",
		Missing: "The run was too short for a timeline. Lengthen it with `--duration`.",
	}
	if len(r.Timeline) > 0 {
		plot := Traffic(r.Timeline, view.Unit(r), ceilingRule(r))
		if plot.Bands = stepBands(r); len(plot.Bands) > 0 {
			plot.Axis += " (shaded: the measured steps)"
		}
		for i, m := range r.Timeline {
			plot.Columns[i].Tip = view.Join(", ", activityOf(r, m).words(), plot.Columns[i].Tip)
		}
		plot.Strip = activityStrip(r)
		markStalls(&plot, r)
		markGaps(&plot, r.Timeline)
		s.add(plot)
		if r.Run.Database == "" {
			s.add(hint("Add `--db` to see the database's waits here."))
		}
	}
	s.addTable(view.Gauges(r))
	return s
}

// Traffic plots moments against a ceiling, which may be the zero Rule. It has a
// panel for each kind of figure that they hold, and a column for each moment.
func Traffic(moments []result.Moment, unit string, ceiling chart.Rule) chart.Plot {
	moments = steady(moments)
	plot := chart.Plot{Axis: "seconds into the run"}
	for _, m := range moments {
		plot.To = max(plot.To, m.AtSeconds+m.Seconds)
		plot.Columns = append(plot.Columns, chart.Span{From: m.AtSeconds, To: m.AtSeconds + m.Seconds, Tip: momentTip(m, unit)})
	}
	plot.Ticks = chart.Ticks(0, plot.To, units.Number)
	series := func(name string, color chart.Color, value func(result.Moment) float64) chart.Series {
		s := chart.Series{Name: name, Color: color}
		for _, m := range moments {
			s.X, s.Y = append(s.X, m.AtSeconds+m.Seconds/2), append(s.Y, value(m))
		}
		return s
	}

	rates := append(
		[]chart.Series{series("served", chart.Blue, func(m result.Moment) float64 { return m.Throughput })},
		withData(series("failed", chart.Vermilion, func(m result.Moment) float64 { return m.FailedPerSecond }))...)
	var backends []chart.Series
	for _, part := range keys(moments, func(m result.Moment) map[string]float64 { return m.Backends }) {
		backends = append(backends, series(part, partColor(part), func(m result.Moment) float64 {
			if m.Gap && (len(m.Lost) == 0 || len(m.Backends) == 0) {
				return math.NaN()
			}
			return m.Backends[part]
		}))
	}
	plot.Panels = []chart.Panel{
		{Title: "Throughput, " + unit, Series: rates, Limit: ceiling, Format: units.Number, Height: panel},
		{Title: "Busy database backends", Series: withData(backends...), Stacked: true, Format: units.Number, Height: panel},
		{Title: "Requests under way or waiting", Format: units.Number, Height: shortPanel,
			Series: withData(series("", chart.Slate, func(m result.Moment) float64 { return m.Waiting }))},
		{Title: "p95 latency", Format: axisMillis, Height: shortPanel,
			Series: withData(series("", chart.Orange, func(m result.Moment) float64 { return orGap(m.P95MS) }))},
	}
	for _, name := range view.First(keys(moments, func(m result.Moment) map[string]float64 { return m.Gauges }), maxGaugePanels) {
		readings := series("", chart.Pink, func(m result.Moment) float64 {
			if value, read := m.Gauges[name]; read {
				return value
			}
			return math.NaN()
		})
		readings.Bridged = true // a short moment can fall between two polls, which is no outage
		if slices.ContainsFunc(readings.Y, func(y float64) bool { return y != 0 && !math.IsNaN(y) }) {
			plot.Panels = append(plot.Panels, chart.Panel{Title: "Gauge: " + name, Format: units.Number, Height: shortPanel, Series: []chart.Series{readings}})
		}
	}
	plot.Panels = slices.DeleteFunc(plot.Panels, func(p chart.Panel) bool { return len(p.Series) == 0 })
	return plot
}

// steady counts a sliver's rates together with the moment before. One reply in
// the few milliseconds between two steps would else draw a spike past the ceiling.
func steady(moments []result.Moment) []result.Moment {
	const sliverSeconds = 0.1
	moments = slices.Clone(moments)
	for i := 1; i < len(moments); i++ {
		if m, before := &moments[i], moments[i-1]; m.Seconds > 0 && m.Seconds < sliverSeconds {
			share := m.Seconds / (m.Seconds + before.Seconds)
			m.Throughput = before.Throughput + share*(m.Throughput-before.Throughput)
			m.FailedPerSecond = before.FailedPerSecond + share*(m.FailedPerSecond-before.FailedPerSecond)
		}
	}
	return moments
}

// keys lists the names in any moment's map, sorted.
func keys(moments []result.Moment, of func(result.Moment) map[string]float64) []string {
	all := map[string]float64{}
	for _, m := range moments {
		maps.Copy(all, of(m))
	}
	return slices.Sorted(maps.Keys(all))
}

func momentTip(m result.Moment, unit string) string {
	lines := []string{"at " + view.Second(m.AtSeconds) + " s", units.Number(m.Throughput) + " " + unit + " served"}
	if m.FailedPerSecond > 0 {
		lines = append(lines, units.Number(m.FailedPerSecond)+" "+unit+" failed")
	}
	if m.Waiting > 0 {
		lines = append(lines, units.Number(m.Waiting)+" under way or waiting")
	}
	if m.P95MS > 0 {
		lines = append(lines, "p95 "+units.Millis(m.P95MS))
	}
	lines = append(lines, view.Lost(m))
	for _, part := range view.MostFirst(m.Backends) {
		lines = append(lines, part+": "+units.Count(m.Backends[part], "backend"))
	}
	for _, name := range view.First(slices.Sorted(maps.Keys(m.Gauges)), maxGaugePanels) {
		lines = append(lines, name+": "+units.Number(m.Gauges[name]))
	}
	return tip(lines...)
}

// stepBands shades each step, a little short of its edges so that neighbours stay apart.
func stepBands(r *result.Result) []chart.Span {
	var bands []chart.Span
	previous := -1
	for _, m := range r.Timeline {
		end := m.AtSeconds + m.Seconds*0.9
		switch {
		case m.Step < 0 || m.Step >= len(r.Steps):
		case m.Step == previous:
			bands[len(bands)-1].To = end
		default:
			bands = append(bands, chart.Span{From: m.AtSeconds + m.Seconds*0.1, To: end, Color: chart.Grey})
		}
		previous = m.Step
	}
	return bands
}

func markStalls(plot *chart.Plot, r *result.Result) {
	stalls := view.Stalls(r)
	for _, stall := range stalls {
		band := chart.Span{From: stall.AtSeconds, To: stall.AtSeconds + stall.Seconds, Color: chart.Vermilion}
		plot.Bands = append(plot.Bands, band)
		for i, column := range plot.Columns {
			if column.From < band.To && column.To > band.From {
				plot.Columns[i].Tip = tip(column.Tip, "a stall "+view.Period(stall))
			}
		}
	}
	if len(stalls) > 0 {
		plot.Legend = []chart.Key{{Name: "a stall", Color: chart.Vermilion, Shape: chart.Shade}}
	}
}

// markGaps shades the moments in which a node was lost.
func markGaps(plot *chart.Plot, moments []result.Moment) {
	for _, m := range moments {
		if key := (chart.Key{Name: view.Lost(m), Color: chart.Orange, Shape: chart.Shade}); key.Name != "" {
			plot.Bands = append(plot.Bands, chart.Span{From: m.AtSeconds, To: m.AtSeconds + m.Seconds, Color: key.Color})
			if !slices.Contains(plot.Legend, key) {
				plot.Legend = append(plot.Legend, key)
			}
		}
	}
}
