package page

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// capacityAnswer is the card at the head of a search's report.
func capacityAnswer(r *result.Result) answer {
	c := r.Capacity
	summary := view.CapacitySummary(c)
	a := answer{Headline: summary[0], Lines: summary[1:], Notice: view.Ending(r), Tiles: capacityTiles(c), Alerts: view.CapacityAlerts(r)}
	switch {
	case c.Outcome == result.CapacityNone:
		a.Tag, a.Tone = "no rate holds", bad
	case view.MeetsGoal(c):
		if a.Tag, a.Tone = "goal met", good; len(a.Alerts) > 0 {
			a.Tag, a.Tone = "goal met, but see below", caution
		}
	case !view.HasCapacity(c):
		a.Tag, a.Tone = "capacity unknown", caution
	case view.MissesGoal(c):
		a.Tag, a.Tone = "goal not met", bad
	default:
		a.Tag = "capacity"
	}
	if failing := view.AtFailure(r); failing != nil {
		lines := view.Summary(failing)
		for _, alternative := range view.Alternatives(failing) {
			lines = append(lines, "Could also be "+alternative)
		}
		why := entry{Tag: view.Join(" · ", "Where it fails", view.Confidence(failing)), Text: lines[0], Details: lines[1:], Code: shortSQL(view.Unquoted(failing.Verdict.Statement, lines...))}
		if culprit := view.Culprit(failing); culprit != "" {
			why.Details = append(why.Details, "Used up by "+culprit)
		}
		a.Advice = append(a.Advice, block{"why", why})
	}
	a.advise("Check first", caution, r.Warnings)
	return a
}

func capacityTiles(c *result.Capacity) (tiles []tile) {
	rate := func(label string, perSecond float64, note string, t tone) {
		tiles = append(tiles, tile{label, units.Number(perSecond), view.ArrivalUnit(c), note, t})
	}
	switch {
	case c.Outcome == result.CapacityAtLeast:
		rate("Capacity, at least", c.Rate, "nothing higher was sent", "")
	case c.Outcome == result.CapacityFound && c.Confirmed:
		rate("Capacity", c.Rate, "confirmed", "")
	case c.Outcome == result.CapacityFound:
		rate("Capacity", c.Rate, "not confirmed", caution)
	}
	if c.FailsAt > 0 {
		rate("Fails at", c.FailsAt, view.Broken(c.BrokenBy), bad)
	}
	switch {
	case view.MeetsGoal(c):
		rate("Goal", c.Goal, "met", good)
	case view.MissesGoal(c) && c.Rate > 0:
		rate("Goal", c.Goal, units.Number(c.Goal/c.Rate)+" times what held", "")
	case c.Goal > 0:
		rate("Goal", c.Goal, "", "")
	}
	if len(c.Plan) > 0 {
		last := c.Plan[len(c.Plan)-1]
		label, bounds := "After "+units.Count(float64(len(c.Plan)), "change")+", about", view.Likely(&last.Low, &last.High)
		if view.OutOfReach(c) {
			rate(label, last.Reaches, view.Join("; ", bounds, "short of the goal"), bad)
		} else {
			rate(label, last.Reaches, bounds, good)
		}
	}
	return tiles
}

// Plan is the steps to a goal, with what each should reach.
func Plan(r *result.Result) Section {
	c := r.Capacity
	s := Section{ID: "plan", Link: "Plan", Title: view.PlanTitle(c)}
	if len(c.Plan) > 0 {
		s.Lead = "Each step counts on those before it."
		steps := fixList{Numbered: true}
		for _, step := range c.Plan {
			f := view.PlanFix(step)
			steps.Items = append(steps.Items, fix{
				Advice: step.Advice, Hardware: view.Hardware(f), Gain: view.Reaches(c, step), SQL: pasteable(step.SQL),
				Tried: view.PlanTried(r, step), TriedTone: triedTone(f),
			})
		}
		s.add(block{"fixes", steps}, planChart(c))
	} else if view.MeetsGoal(c) {
		s.Title = "At " + view.Arrivals(c, c.Goal)
	}
	var lists []Block
	if outlook := (list{Title: "Outlook", Items: view.Lines(c.Outlook)}); len(outlook.Items) > 0 {
		if view.OutOfReach(c) {
			outlook.Tone = bad
		}
		lists = append(lists, outlook)
	}
	if sizing := view.Sizes(c); len(sizing) > 0 {
		lists = append(lists, list{Title: "At the goal", Items: sizing})
	}
	if len(lists) > 0 {
		s.add(columns(lists...))
	}
	return s
}

// planChart is a stair from today's capacity to the goal.
func planChart(c *result.Capacity) chart.Bars {
	bars := chart.Bars{
		Format: units.Number, Rules: []chart.Rule{{At: c.Goal, Label: "goal: " + view.Arrivals(c, c.Goal)}},
		Legend: []chart.Key{{Name: "predicted", Color: chart.Sky}, {Name: "its likely range", Color: chart.Slate, Shape: chart.Stroke}},
	}
	if view.HasCapacity(c) {
		today := chart.Row{Label: "today", Value: view.Arrivals(c, c.Rate)}
		today.Stack(c.Rate, chart.Blue, tip("today", "measured: "+today.Value))
		bars.Rows, bars.Legend = append(bars.Rows, today), append([]chart.Key{{Name: "measured", Color: chart.Blue}}, bars.Legend...)
	}
	for i, step := range c.Plan {
		row := chart.Row{Label: fmt.Sprintf("after step %d", i+1), Detail: view.Likely(&step.Low, &step.High), Value: view.Arrivals(c, step.Reaches)}
		text := tip(row.Label, step.Advice, view.Reaches(c, step))
		row.Stack(step.Reaches, chart.Sky, text)
		row.Whiskers = []chart.Span{{From: step.Low, To: step.High, Color: chart.Slate, Tip: text}}
		bars.Rows = append(bars.Rows, row)
	}
	return bars
}
