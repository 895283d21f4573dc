package page

import (
	"html/template"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// answer is the card at the head of a report.
type answer struct {
	Tag                string
	Tone               tone
	Object             string
	Confidence         string
	ConfidenceTone     tone
	Headline           string
	Lines              []string
	Culprit, Statement string
	Notice             string
	Tiles              []tile
	Alternatives       list
	Advice             []Block
}

// tile is one large figure.
type tile struct {
	Label, Value, Unit, Note string
	Tone                     tone
}

func (a answer) HTML() (template.HTML, error) { return render("answer", a) }

func (a *answer) advise(title string, t tone, items []string) {
	if len(items) > 0 {
		a.Advice = append(a.Advice, list{title, t, items})
	}
}

// Verdict is the answer with its arithmetic, and what would and would not help.
func Verdict(r *result.Result) Block { return verdictAnswer(r) }

func verdictAnswer(r *result.Result) answer {
	summary := view.Summary(r)
	a := answer{
		Tag: string(r.Verdict.Limit), Tone: bad, Object: r.Verdict.Object,
		Headline: summary[0], Lines: summary[1:], Notice: view.Ending(r), Tiles: verdictTiles(r),
		Confidence: view.Confidence(r), ConfidenceTone: caution, Alternatives: list{"Could also be", caution, view.Alternatives(r)},
		Culprit: view.Culprit(r), Statement: shortSQL(r.Verdict.Statement),
	}
	if r.Verdict.Confidence == result.High {
		a.ConfidenceTone = good
	}
	switch r.Verdict.Limit {
	case result.None:
		a.Tag, a.Tone = "not saturated", good
	case result.Unknown, "":
		a.Tag, a.Tone = "limit unknown", caution
	case result.LoadGenerator:
		a.Tone = caution
	}
	if len(r.Fixes) > 0 {
		a.Advice = append(a.Advice, fixes(r, "Would help", r.Fixes))
	}
	a.advise("Would not help", bad, r.WouldNot)
	if r.Capacity == nil {
		a.advise("Check first", caution, r.Warnings)
	}
	return a
}

func verdictTiles(r *result.Result) []tile {
	var tiles []tile
	v, unit, peak := r.Verdict, view.Unit(r), view.Peak(r)
	if v.Ceiling != nil {
		tiles = append(tiles, tile{Label: "Ceiling", Value: units.Number(*v.Ceiling), Unit: unit, Note: "measured: " + view.Rate(r, peak)})
	} else if len(r.Steps) > 0 {
		tiles = append(tiles, tile{Label: "Highest throughput", Value: units.Number(peak), Unit: unit})
	}
	if v.IfLifted != nil {
		lifted := tile{Label: "After the first fix, about", Value: units.Number(*v.IfLifted), Unit: unit, Tone: good}
		if peak > 0 {
			lifted.Note = units.Change(*v.IfLifted/peak-1) + " at the same load"
		}
		lifted.Note = view.Join("; ", view.Range(v.IfLiftedLow, v.IfLiftedHigh), lifted.Note)
		tiles = append(tiles, lifted)
	}
	if v.MoreReplicasHelp != nil {
		replicas := tile{Label: "Would more replicas help?", Value: "No", Tone: bad}
		if *v.MoreReplicasHelp {
			replicas.Value, replicas.Tone = "Yes", good
		}
		tiles = append(tiles, replicas)
	}
	if v.Proved != nil {
		proved := tile{Label: "Proved by delay?", Value: "No", Tone: caution}
		if *v.Proved {
			proved.Value, proved.Tone = "Yes", good
		}
		tiles = append(tiles, proved)
	} else if top := len(r.Steps) - 1; top >= 0 && r.Steps[top].LatencyMS.P95 > 0 {
		figure, timeUnit, _ := strings.Cut(units.Millis(r.Steps[top].LatencyMS.P95), " ")
		tiles = append(tiles, tile{Label: "p95 latency", Value: figure, Unit: timeUnit, Note: view.Load(r, top)})
	}
	return tiles
}

// Findings says why a demand is high, and what else is wrong.
func Findings(r *result.Result) Section {
	s := Section{ID: "findings", Link: "Findings", Title: "Findings"}
	var entries []entry
	if evidence := r.Verdict.Evidence; len(evidence) > 0 {
		entries = append(entries, entry{Tag: "the verdict", Text: evidence[0], Details: evidence[1:]})
	}
	for _, g := range view.FindingGroups(r) {
		if g.Request != "" {
			s.addEntries(entries)
			s.add(heading(g.Request))
			entries = nil
		}
		for _, f := range g.Items {
			e := entry{Tag: view.FindingKind(f), Tone: caution, Text: view.Lead(f), Details: f.Evidence[min(1, len(f.Evidence)):], Advice: view.Try(f)}
			e.Code, e.SQL = shortSQL(f.Statement), pasteable(f.SQL)
			if where := view.Join(", ", view.On(f.Node), view.From(f.Code), view.When(f)); where != "" {
				e.Details = append([]string{where}, e.Details...)
			}
			entries = append(entries, e)
		}
	}
	s.addEntries(entries)
	return s
}

// Thresholds shows the outcome of the user's own conditions.
func Thresholds(r *result.Result) Section {
	s := Section{ID: "thresholds", Link: "Thresholds", Title: "Thresholds"}
	var entries []entry
	for _, t := range r.Thresholds {
		e := entry{Tag: view.Outcome(t), Tone: bad, Text: view.Join(": ", t.Text, t.Detail)}
		if t.Passed {
			e.Tone = good
		}
		entries = append(entries, e)
	}
	s.addEntries(entries)
	return s
}

// Coverage tells what was ruled out from what was never looked at.
func Coverage(r *result.Result) Section {
	s := Section{ID: "coverage", Link: "Ruled out", Title: "What was ruled out"}
	var lists []Block
	for _, l := range []list{{"Ruled out", good, r.RuledOut}, {"Not checked", caution, r.NotChecked}} {
		if len(l.Items) > 0 {
			lists = append(lists, l)
		}
	}
	if len(lists) == 0 {
		s.Missing = needs(r, "Nothing was: too little was measured. Run for longer, with `--duration`.")
		return s
	}
	s.add(columns(lists...))
	s.addTable(view.Variables(r))
	return s
}
