package report

import (
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// tried adds what was measured of the fix above.
func (s *screen) tried(r *result.Result, fix result.Fix) {
	s.note(triedStyle(fix), view.Tried(r, fix))
}

func triedStyle(fix result.Fix) style {
	if view.Helped(fix) {
		return bold + ";" + green
	}
	return yellow
}

func textTriedSteps(s *screen, r *result.Result) {
	s.block(green, "In this order", func(s *screen) {
		for _, fix := range view.TriedSteps(r) {
			s.item(plain, fix.Advice)
			s.pasteable(fix.SQL)
			s.note(plain, view.Predicted(r, fix))
			s.tried(r, fix)
			s.note(faint, view.TrialNote(r, fix))
		}
		s.item(plain, view.AfterSteps(r))
	})
	if variant := view.Variant(r); variant != "" {
		s.block(bold, "As a variant", func(s *screen) {
			s.paragraph(faint, view.VariantLead)
			for _, line := range view.YAMLLines(variant) {
				s.lines = append(s.lines, s.paint(cyan, line))
			}
		})
	}
}

// markdownFixes gives each of the parts of a fix its own bound, so that long advice can't push out the figures.
func markdownFixes(r *result.Result, fixes []result.Fix) (items []markdownItem) {
	for _, fix := range fixes {
		items = append(items, markdownItem{
			text: view.Join(": ", fix.Advice, view.Outlook(r, fix)), sql: fix.SQL, notes: []string{view.Tried(r, fix), view.TrialNote(r, fix)},
		})
	}
	return items
}

func (m *markdown) triedSteps(r *result.Result) {
	m.listWithSQL("In this order", markdownFixes(r, view.TriedSteps(r)))
	m.paragraph(view.AfterSteps(r))
	if variant := view.Variant(r); variant != "" {
		fence := fenceFor(variant)
		m.fold("As a variant", &markdown{blocks: []string{view.VariantLead, fence + "yaml\n" + strings.Join(view.YAMLLines(variant), "\n") + "\n" + fence}})
	}
}

// junitTried has a line for each fix that was measured, and for each step.
func junitTried(r *result.Result) (lines []string) {
	for _, fix := range append(r.Fixes[:len(r.Fixes):len(r.Fixes)], view.TriedSteps(r)...) {
		if fix.Tried != nil {
			lines = append(lines, view.Join("; ", fix.Advice, view.Predicted(r, fix), view.Tried(r, fix)))
		}
	}
	return lines
}
