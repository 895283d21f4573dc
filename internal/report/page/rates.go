package page

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// maxCurves bounds the page's size. The JSON has every request.
	maxCurves = 12
	// goalReach is how many times the measured rates' range the axis may span. A goal
	// beyond would squeeze the measurements into a corner.
	goalReach = 2
	// latencyReach is how many times its objective, or what held, a panel may
	// span. An overloaded step would else flatten all that matters.
	latencyReach = 3
)

// Rates draws each request's latency against the rates of the search, above their figures.
func Rates(r *result.Result) Section {
	c := r.Capacity
	s := Section{
		ID: "rates", Link: "Rates", Title: "Latency against rate", Lead: "Each dot is a step of random arrivals, and a triangle one that lies above the scale.",
		Missing: "The search ended before its first rate.",
	}
	if len(c.Steps) == 0 {
		return s
	}
	names := curveNames(c)
	plot := ratesPlot(c)
	for _, name := range view.First(names, maxCurves) {
		if p := curve(c, name); len(p.Series) > 0 {
			plot.Panels = append(plot.Panels, p)
		}
	}
	if len(plot.Panels) == 1 {
		plot.Panels[0].Height = tallPanel
	}
	if len(plot.Panels) > 0 {
		s.add(plot)
	}
	if more := len(names) - maxCurves; more > 0 {
		s.add(hint("`result.json` has " + units.Count(float64(more), "more request") + "."))
	}
	s.add(heading("Each rate"), Table(view.Rates(r)))
	s.addList("", view.Breaks(c))
	return s
}

// curveNames has the request that breaks first, those with an objective, and
// then the others. The empty name stands for all together.
func curveNames(c *result.Capacity) []string {
	var sent, names []string
	for _, step := range c.Steps {
		for _, q := range step.Requests {
			if !slices.Contains(sent, q.Name) {
				sent = append(sent, q.Name)
			}
		}
	}
	if len(sent) < 2 {
		return []string{""}
	}
	wanted := []string{c.Request}
	for _, o := range c.Objectives {
		wanted = append(wanted, o.Request)
	}
	for _, name := range append(append(wanted, ""), sent...) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func ratesPlot(c *result.Capacity) chart.Plot {
	// A search's rates lie close together, so the axis starts near the lowest.
	lowest, highest := c.Steps[0].Rate, c.Steps[len(c.Steps)-1].Rate
	if c.Goal > 0 {
		lowest = min(lowest, c.Goal)
	}
	margin := max(highest-lowest, highest/4) / 10
	plot := chart.Plot{From: max(lowest-margin, 0), To: highest + margin, Axis: view.ArrivalUnit(c) + " sent"}
	if view.HasCapacity(c) {
		label := "capacity: "
		if c.Outcome == result.CapacityAtLeast {
			label += "at least "
		}
		plot.Rules = append(plot.Rules, chart.Rule{At: c.Rate, Label: label + view.Arrivals(c, c.Rate), Color: chart.Blue})
	}
	goal := chart.Rule{At: c.Goal, Label: "goal: " + view.Arrivals(c, c.Goal), Color: chart.Green}
	if span := plot.To - plot.From; c.Goal-plot.From > goalReach*span {
		goal.At, goal.Label = plot.To+span/4, goal.Label+", beyond a break in the axis"
		plot.Ticks = append(chart.Ticks(plot.From, highest, units.Number), chart.Rule{At: goal.At, Label: "⋯ " + units.Number(c.Goal)})
		plot.To = goal.At
	} else {
		plot.To = max(plot.To, c.Goal+margin)
		plot.Ticks = chart.Ticks(plot.From, plot.To, units.Number)
	}
	if c.Goal > 0 {
		plot.Rules = append(plot.Rules, goal)
	}
	if c.FailsAt > 0 {
		plot.Bands = []chart.Span{{From: c.FailsAt, To: plot.To, Color: chart.Vermilion}}
		plot.Legend = []chart.Key{{Name: "fails from " + view.Arrivals(c, c.FailsAt), Color: chart.Vermilion, Shape: chart.Shade}}
	}
	for i, step := range c.Steps {
		column := chart.Span{From: plot.From, To: highest + margin, Tip: rateTip(c, step)}
		if i > 0 {
			column.From = (c.Steps[i-1].Rate + step.Rate) / 2
			plot.Columns[i-1].To = column.From
		}
		plot.Columns = append(plot.Columns, column)
	}
	return plot
}

func rateTip(c *result.Capacity, step result.CapacityStep) string {
	lines := []string{view.Arrivals(c, step.Rate) + " for " + units.Number(step.Seconds) + " s", view.RateOutcome(step)}
	for _, name := range view.First(curveNames(c), maxCurves) {
		var figures []string
		for _, statistic := range curveStatistics(c, name) {
			figures = append(figures, statistic+" "+view.Time(view.Statistic(view.LatencyOf(step, name), statistic)))
		}
		lines = append(lines, cmp.Or(name, "all requests")+": "+view.Join(", ", figures...))
	}
	return tip(lines...)
}

// objectivesOf are those of a curve. With only one curve, they are all its own.
func objectivesOf(c *result.Capacity, name string) []result.Objective {
	alone := len(curveNames(c)) == 1
	return slices.DeleteFunc(slices.Clone(c.Objectives), func(o result.Objective) bool { return !alone && o.Request != name })
}

func curveStatistics(c *result.Capacity, name string) []string {
	if own := objectivesOf(c, name); len(own) > 0 {
		return view.Statistics(own)
	}
	return view.Statistics(c.Objectives)
}

func curve(c *result.Capacity, name string) chart.Panel {
	p := chart.Panel{Title: cmp.Or(name, "All requests"), Format: axisMillis, Height: panel}
	statistics := curveStatistics(c, name)
	// A statistic has the same colour in every panel.
	color := func(statistic string) chart.Color {
		return chart.Nth(max(slices.Index(view.Statistics(c.Objectives), statistic), 0))
	}
	for _, statistic := range statistics {
		series := chart.Series{Name: statistic, Color: color(statistic), Dots: true}
		for _, step := range c.Steps {
			ms := view.Statistic(view.LatencyOf(step, name), statistic)
			series.X, series.Y = append(series.X, step.Rate), append(series.Y, orGap(ms))
			if !view.HasCapacity(c) {
				p.Max = max(p.Max, 1.1*ms)
			}
			if step.Held {
				p.Max = max(p.Max, latencyReach*ms)
			}
		}
		p.Series = append(p.Series, withData(series)...)
	}
	for _, o := range objectivesOf(c, name) {
		line := chart.Rule{At: o.BoundMS, Label: o.Text}
		if len(statistics) > 1 {
			line.Color = color(view.Drawn(o))
		}
		p.Levels, p.Max = append(p.Levels, line), max(p.Max, latencyReach*o.BoundMS)
	}
	return p
}
