package web

import (
	"html/template"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// triedSection sets what each fix measured beside what was predicted of it. It
// is empty for a run that tried none.
func triedSection(r *result.Result) page.Section {
	if r.Try == nil {
		return page.Section{}
	}
	s := page.Section{ID: "tried", Title: "Predicted and tried", Missing: "No fix was measured. The verdict says why, under each."}
	for _, fix := range slices.Concat(r.Fixes, view.TriedSteps(r)) {
		if fix.Tried != nil {
			s.Blocks = append(s.Blocks, trial{strings.ReplaceAll(fix.Advice, "`", ""), trialTiles(r, fix)})
		}
	}
	s.Lead = "Each fix was measured in rounds with it and without, with no change to the service's code."
	if len(view.TriedSteps(r)) > 0 {
		s.Lead += " The best then stayed in force for the next step."
	}
	s.Lead = view.Join(" ", s.Lead, view.AfterSteps(r))
	return s
}

func trialTiles(r *result.Result, fix result.Fix) tiles {
	t := fix.Tried
	predicted := tile{Label: "Predicted", Value: view.Absent, Note: view.Likely(fix.Low, fix.High)}
	if fix.Predicted != nil {
		predicted.Value, predicted.Unit = units.Number(*fix.Predicted), perSecond
	}
	tried := tile{"Tried", units.Number(t.Throughput), perSecond, view.TriedBasis(r, t)}
	if !view.Helped(fix) {
		tried.Note = view.Join("; ", "no gain was shown", tried.Note)
	} else if t.UpperBound {
		tried.Label += ", at most"
	}
	return tiles{{Label: "Without it", Value: units.Number(t.Baseline), Unit: perSecond}, predicted, tried}
}

// trial is a fix with its figures.
type trial struct {
	Advice  string
	Figures tiles
}

func (t trial) HTML() (template.HTML, error) { return render("trial", t) }
