package report

import (
	"fmt"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// textCapacity is the capacity, what breaks it, the plan and the rates.
func textCapacity(s *screen, r *result.Result) {
	c := r.Capacity
	if c == nil {
		return
	}
	summary := view.CapacitySummary(c)
	if view.FallsShort(c) {
		s.paragraph(bold+";"+red, summary[0])
	} else {
		s.paragraph(bold, summary[0])
	}
	for _, line := range summary[1:] {
		s.paragraph(plain, line)
	}
	s.paragraph(yellow, view.Ending(r))
	s.gap()
	s.alerts(view.CapacityAlerts(r))
	s.list(bold, "Where it fails", whereItFails(r)...)
	s.block(green, "The plan", func(s *screen) {
		for i, step := range c.Plan {
			fix := view.PlanFix(step)
			s.item(plain, fmt.Sprintf("%d. %s", i+1, step.Advice))
			s.pasteable(step.SQL)
			s.note(bold, view.Join("; ", view.Reaches(c, step), view.Hardware(fix)))
			s.note(triedStyle(fix), view.PlanTried(r, step))
		}
	})
	if view.OutOfReach(c) {
		s.list(red, "Outlook", view.Lines(c.Outlook)...)
	} else {
		s.list(bold, "Outlook", view.Lines(c.Outlook)...)
	}
	s.list(bold, "At the goal", view.Sizes(c)...)
	s.gap()
	s.table(view.Rates(r))
	for _, line := range view.Breaks(c) {
		s.item(red, line)
	}
	s.gap()
	s.thresholds(r.Thresholds)
	s.gap()
	if len(r.Steps) > 0 {
		s.paragraph(faint, view.RampLead)
	}
}

// whereItFails is the verdict at the rate that fails.
func whereItFails(r *result.Result) []string {
	failing := view.AtFailure(r)
	if failing == nil {
		return nil
	}
	lines := view.Summary(failing)
	if culprit := view.Culprit(failing); culprit != "" {
		lines = append(lines, view.Join(": ", "used up by "+culprit, view.ShortSQL(failing.Verdict.Statement, markdownSQLChars)))
	}
	for _, alternative := range view.Alternatives(failing) {
		lines = append(lines, "could also be "+alternative)
	}
	if confidence := view.Confidence(failing); confidence != "" {
		lines = append(lines, confidence)
	}
	return lines
}

func (m *markdown) capacity(r *result.Result) {
	c := r.Capacity
	if c == nil {
		return
	}
	summary := view.CapacitySummary(c)
	m.heading(summary[0])
	m.alerts(view.CapacityAlerts(r))
	m.paragraph(strings.Join(summary[1:], " "))
	m.paragraph(view.Ending(r))
	m.list("Where it fails", whereItFails(r))
	var plan []markdownItem
	for i, step := range c.Plan {
		plan = append(plan, markdownItem{number: i + 1, text: step.Advice, sql: step.SQL, notes: []string{
			view.Join("; ", view.Reaches(c, step), view.Hardware(view.PlanFix(step))), view.PlanTried(r, step),
		}})
	}
	m.listWithSQL(escapeMarkdown(view.PlanTitle(c)), plan)
	m.paragraph(strings.Join(view.Lines(c.Outlook), " "))
	if sizing := view.Sizing(c); sizing != "" {
		m.paragraph("At the goal: " + sizing + ".")
	}
	m.table(view.Rates(r))
	m.list("What failed", view.Breaks(c))
	m.list("Thresholds", thresholdLines(r))
	if len(r.Steps) > 0 {
		m.paragraph(view.RampLead)
	}
}

// capacitySuite has a case for the search, after those of the thresholds, of which the goal is one.
func capacitySuite(r *result.Result) junitSuite {
	c := r.Capacity
	suite := thresholdSuite("chokepoint", r)
	suite.Output = view.Join("\n", junitCapacity(r), suite.Output)
	summary := strings.Join(view.CapacitySummary(c), " ")
	search := junitCase{Name: "capacity"}
	switch {
	case c.Outcome == result.CapacityNone:
		search.Failure = problem(summary)
	case !view.HasCapacity(c) || view.Ending(r) != "":
		search.Error = problem(view.Join(" ", summary, view.Ending(r)))
	default:
		search.Output = view.Clean(summary)
	}
	suite.add(search)
	return suite
}

func junitCapacity(r *result.Result) string {
	c := r.Capacity
	lines := append(view.CapacitySummary(c), whereItFails(r)...)
	for i, step := range c.Plan {
		lines = append(lines, view.Join("; ",
			fmt.Sprintf("%d. %s", i+1, step.Advice), view.Reaches(c, step), view.Hardware(view.PlanFix(step)), view.PlanTried(r, step)))
		lines = append(lines, view.SQLLines(step.SQL)...)
	}
	lines = append(lines, view.Lines(c.Outlook)...)
	if sizing := view.Sizing(c); sizing != "" {
		lines = append(lines, "at the goal: "+sizing)
	}
	for _, step := range c.Steps {
		lines = append(lines, view.Arrivals(c, step.Rate)+": "+view.RateOutcome(step))
	}
	return cleanLines(lines)
}
