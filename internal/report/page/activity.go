package page

import (
	"cmp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

// activity is what went on in a moment: its kind, and which one of that kind.
type activity struct {
	kind  string
	color chart.Color
	name  string
}

// purposes words the steps whose warm-up and drain are not worth telling apart.
var purposes = map[string]activity{
	"rest":     {kind: "at rest", color: chart.Grey},
	"settle":   {kind: "settling", color: chart.Olive},
	"baseline": {kind: "one user", color: chart.Green},
	"probe":    {kind: "probes", color: chart.Pink},
	"proof":    {kind: "the proof", color: chart.Indigo},
}

func activityOf(r *result.Result, m result.Moment) activity {
	a, known := purposes[m.Purpose]
	switch {
	case m.Step >= 0 && m.Step < len(r.Steps):
		return activity{"measured", chart.Blue, view.Load(r, m.Step)}
	case m.Purpose == "search" && m.Detail == "":
		return activity{kind: "drain", color: chart.Orange}
	case m.Purpose == "search" && m.Phase == result.PhaseMeasure:
		return activity{"the search", chart.Purple, m.Detail}
	case known:
		a.name = m.Detail
		return a
	case m.Phase == result.PhaseWarmup:
		return activity{kind: "warm-up", color: chart.Sky}
	case m.Phase == result.PhaseDrain:
		return activity{kind: "drain", color: chart.Orange}
	}
	return activity{m.Purpose, chart.Purple, m.Detail}
}

// words head a moment's tip.
func (a activity) words() string {
	if a.kind == "measured" {
		return a.name
	}
	return view.Join(": ", a.kind, a.name)
}

// activityStrip has a stretch for each step, and one for all the probes or rounds in a row.
func activityStrip(r *result.Result) chart.Strip {
	strip := chart.Strip{Title: "What ran"}
	var previous activity
	for _, m := range r.Timeline {
		a := activityOf(r, m)
		if _, together := purposes[m.Purpose]; together && a.kind != "measured" {
			a.name = ""
		}
		switch {
		case a.kind == "":
		case a == previous:
			strip.Stretches[len(strip.Stretches)-1].To = m.AtSeconds + m.Seconds
		default:
			label := cmp.Or(a.name, a.kind)
			labels := []string{label, strings.TrimPrefix(strings.TrimSuffix(label, " offered"), "the ")}
			if figure, _, _ := strings.Cut(a.name, " "); strings.ContainsAny(figure, "0123456789") {
				labels = append(labels, figure)
			}
			strip.Stretches = append(strip.Stretches, chart.Stretch{From: m.AtSeconds, To: m.AtSeconds + m.Seconds, Kind: a.kind, Color: a.color, Labels: labels})
		}
		previous = a
	}
	return strip
}
