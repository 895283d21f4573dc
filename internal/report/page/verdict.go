package page

import (
	"html/template"
	"slices"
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
	Alerts             []view.Alert
	Lines              []string
	Culprit, Statement string
	Notice             string
	// Source says which of several trials the figures are of.
	Source       string
	Tiles        []tile
	Alternatives list
	Advice       []Block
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
		Tag: view.LimitTag(r), Tone: bad, Alerts: view.Alerts(r), Object: r.Verdict.Object,
		Headline: summary[0], Lines: summary[1:], Notice: view.Ending(r), Tiles: verdictTiles(r),
		Confidence: view.Confidence(r), ConfidenceTone: caution, Alternatives: list{"Could also be", caution, view.Alternatives(r)},
		Culprit: view.Culprit(r), Statement: shortSQL(view.Unquoted(r.Verdict.Statement, summary...)),
	}
	if r.Verdict.Confidence == result.High {
		a.ConfidenceTone = good
	}
	switch r.Verdict.Limit {
	case result.None:
		// It is good news only of a load that could have shown a limit, with nothing else wrong.
		if a.Tone = ""; len(a.Alerts) == 0 && r.Verdict.Confidence == result.High {
			a.Tone = good
		} else {
			a.ConfidenceTone = ""
		}
	case result.Unknown, "", result.LoadGenerator:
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
		tiles = append(tiles, tile{Label: "Ceiling", Value: units.Number(*v.Ceiling), Unit: unit, Note: "best step: " + view.Rate(r, peak)})
	} else if len(r.Steps) > 0 {
		best := slices.IndexFunc(r.Steps, func(s result.Step) bool { return s.Throughput == peak })
		highest := tile{Label: "Highest throughput", Value: units.Number(peak), Unit: unit, Note: view.At(r, best)}
		if best >= 0 && len(r.Steps[best].Stalls) > 0 {
			highest.Note += ", its stalls included"
		}
		tiles = append(tiles, highest)
	}
	if len(r.Fixes) > 0 && r.Fixes[0].Tried != nil && !r.Fixes[0].Tried.RateMet {
		tiles = append(tiles, triedTile(r, r.Fixes[0]))
	} else if v.IfLifted != nil {
		lifted := tile{Label: "After the first fix, about", Value: units.Number(*v.IfLifted), Unit: unit, Tone: good}
		if peak > 0 {
			lifted.Note = units.Change(*v.IfLifted/peak-1) + " at the same load"
		}
		lifted.Note = view.Join("; ", view.Likely(v.IfLiftedLow, v.IfLiftedHigh), lifted.Note)
		tiles = append(tiles, lifted)
	}
	if v.MoreReplicasHelp != nil {
		replicas := tile{Label: "Would more replicas help?", Value: "No", Note: "of the service", Tone: bad}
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
	} else if top := view.Top(r); top >= 0 && r.Steps[top].LatencyMS.P95 > 0 {
		figure, timeUnit, _ := strings.Cut(units.Millis(r.Steps[top].LatencyMS.P95), " ")
		tiles = append(tiles, tile{Label: "p95 latency", Value: figure, Unit: timeUnit, Note: view.At(r, top)})
	}
	return tiles
}

// triedTile takes the place of a prediction that was put to the test.
func triedTile(r *result.Result, fix result.Fix) tile {
	t := fix.Tried
	tried := tile{"With the first fix, as tried", units.Number(t.Throughput), view.Unit(r), view.TriedBasis(r, t), triedTone(fix)}
	if !view.Helped(fix) {
		tried.Note = view.Join("; ", "no gain was shown", tried.Note)
	} else if t.UpperBound {
		tried.Label += ", at most"
	}
	return tried
}

// Findings says why a demand is high, and what else is wrong.
func Findings(r *result.Result) Section {
	s := Section{ID: "findings", Link: "Findings", Title: "Findings", Lead: view.FindingsSource(r)}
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
			entries = append(entries, findingEntry(f))
		}
	}
	s.addEntries(entries)
	return s
}

func findingEntry(series view.Series) entry {
	f := series.Finding
	e := entry{Tag: view.FindingKind(f), Tone: caution, Text: view.Lead(f), Advice: view.Try(f), SQL: pasteable(f.SQL)}
	e.Code = shortSQL(view.Unquoted(f.Statement, f.Evidence...))
	if where := view.Join(", ", view.On(f.Node), view.From(f.Code), view.When(f)); where != "" {
		e.Details = []string{where}
	}
	e.Details = append(e.Details, f.Evidence[min(1, len(f.Evidence)):]...)
	for _, again := range series.Again {
		e.Details = append(e.Details, view.Again(again))
		for _, line := range again.Evidence[min(1, len(again.Evidence)):] {
			if !slices.Contains(e.Details, line) {
				e.Details = append(e.Details, line)
			}
		}
	}
	if len(series.Again) > 0 {
		e.Tag += " × " + units.Integer(int64(1+len(series.Again)))
	}
	return e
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
	if len(r.Variables) > 0 {
		s.add(heading("The values that were sent"), Table(view.Variables(r)))
	}
	return s
}
