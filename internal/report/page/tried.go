package page

import (
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// fixList is fixes under a title, with what was predicted and measured of each.
type fixList struct {
	Title    string
	Numbered bool
	Items    []fix
}

type fix struct {
	Advice, Hardware, Gain, Next, SQL string
	Tried, Note                       string
	TriedTone                         tone
}

func fixes(r *result.Result, title string, all []result.Fix) Block {
	list := fixList{Title: title}
	for _, f := range all {
		item := fix{f.Advice, view.Hardware(f), view.Gain(r, f), view.Next(f), pasteable(f.SQL), view.Tried(r, f), view.TrialNote(r, f), triedTone(f)}
		if f.Tried != nil {
			item.Gain = view.Predicted(r, f)
		}
		list.Items = append(list.Items, item)
	}
	return block{"fixes", list}
}

func triedTone(f result.Fix) tone {
	if view.Helped(f) {
		return good
	}
	return caution
}

// Tried is the ordered steps of --try, and the variant that makes them again.
func Tried(r *result.Result) Section {
	s := Section{ID: "tried", Link: "Tried", Title: "What was tried"}
	if steps := view.TriedSteps(r); len(steps) > 0 {
		s.Lead = view.Join(" ", "Each step was diagnosed and measured with those before it in force.", view.AfterSteps(r))
		s.add(fixes(r, "In this order", steps))
	}
	if s.Lead == "" {
		s.Lead = view.AfterSteps(r)
	}
	if variant := view.Variant(r); variant != "" {
		s.add(block{"hint", view.VariantLead}, block{"sql", strings.Join(view.YAMLLines(variant), "\n")})
	}
	return s
}
