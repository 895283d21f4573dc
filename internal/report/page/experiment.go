package page

import (
	"fmt"
	"io"
	"slices"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// maxDetailedVariants is the longest sweep in which every variant gets its
// charts. In a longer one each gets only its verdict, to bound the page's size.
const maxDetailedVariants = 24

// WriteExperiment writes the report of an experiment or a comparison.
func WriteExperiment(w io.Writer, e *result.Experiment) error {
	d := document{
		Title:    view.ExperimentSummary(e)[0],
		Kind:     view.Kind(e),
		Head:     Conclusion(e),
		Sections: []Section{Changes(e), RequestChanges(e), Predictions(e), Verdicts(e)},
	}
	if len(e.Variants) > 0 && e.Variants[0].Result != nil {
		d.Facts = facts(e.Variants[0].Result)
	}
	if e.Alpha > 0 {
		d.Footer = "The chance of calling noise a change, over all variants together, is " + units.Percent(e.Alpha)
	}
	return d.writeTo(w)
}

// Conclusion is the answer of an experiment or a comparison.
func Conclusion(e *result.Experiment) Block {
	summary := view.ExperimentSummary(e)
	a := answer{Tag: view.Kind(e), Headline: summary[0], Lines: summary[1:], Alerts: view.ExperimentAlerts(e)}
	featured := slices.IndexFunc(e.Variants, func(v result.Variant) bool { return v.Name == e.Recommended })
	switch {
	case e.Regression:
		a.Tag, a.Tone = "regression", bad
	case featured > 0:
		a.Tag, a.Tone, a.Object = "recommended", good, e.Recommended
		if r := e.Variants[featured].Result; r != nil && len(view.Alerts(r)) > 0 {
			a.Tag, a.Tone = "recommended, but see below", caution
		}
	}
	if len(e.Variants) == 2 {
		featured = 1
	}
	for i, v := range e.Variants {
		if v.Error != "" || i != 0 && i != featured {
			continue
		}
		a.Tiles = append(a.Tiles, tile{Label: v.Name, Value: units.Number(v.Throughput), Unit: view.ExperimentUnit(e), Note: view.Trials(e, v)})
		if i > 0 {
			a.Tiles = append(a.Tiles, throughputChange(v).tile("Throughput", e))
		}
		if i > 0 && v.P95MS > 0 {
			a.Tiles = append(a.Tiles, latencyChange(v).tile("p95 latency", e))
		}
	}
	a.advise("Not measured", bad, view.Untold(view.Unmeasured(e), a.Alerts))
	a.advise("Thresholds fail", bad, view.Untold(view.FailedThresholds(e), a.Alerts))
	a.advise("Check first", caution, e.Warnings)
	return a
}

// change is a variant's difference from the baseline in one figure.
type change struct {
	size                float64
	interval            *result.Interval
	significant, better bool
}

func throughputChange(v result.Variant) change {
	return change{v.Change, v.ChangeInterval, v.Significant, v.Change > 0}
}

func latencyChange(v result.Variant) change {
	return change{v.P95Change, v.P95Interval, v.P95Significant, v.P95Change < 0}
}

func (c change) look() (tone, chart.Color) {
	switch {
	case !c.significant:
		return "", chart.Grey
	case c.better:
		return good, chart.Blue
	}
	return bad, chart.Vermilion
}

func (c change) bounds(e *result.Experiment) string {
	if c.interval == nil {
		return ""
	}
	return view.IntervalName(e.Alpha) + " " + view.Interval(c.interval)
}

func (c change) tile(label string, e *result.Experiment) tile {
	t := tile{Label: label, Value: view.Changed(c.size, c.significant), Note: c.bounds(e)}
	if t.Tone, _ = c.look(); !c.significant {
		t.Unit = "within noise"
	}
	return t
}

func (c change) row(name string, e *result.Experiment) chart.Row {
	_, color := c.look()
	row := chart.Row{Label: name, Detail: c.bounds(e), Value: view.Changed(c.size, c.significant)}
	text := tip(name, units.Change(c.size), row.Detail)
	row.Points = []chart.Point{{At: c.size, Shape: chart.Dot, Color: color, Tip: text}}
	if c.interval != nil {
		row.Whiskers = []chart.Span{{From: c.interval.Low, To: min(c.interval.High, max(view.WidestChange, c.size)), Color: color, Tip: text}}
	}
	return row
}

// Changes draws each variant's change with its interval, above the figures.
func Changes(e *result.Experiment) Section {
	s := Section{
		ID: "changes", Link: "Changes", Title: "Change against the baseline",
		Lead:    "Each dot is a change, and its line the interval that the noise allows; " + view.NoiseKey + ". " + view.ExperimentSource(e),
		Missing: "Nothing was measured. List what to try under `variants` in the scenario.",
	}
	throughput := chart.Bars{Format: units.Change, Rules: []chart.Rule{{Label: "baseline"}}}
	latency := throughput
	throughput.Legend = []chart.Key{
		{Name: "better", Color: chart.Blue, Shape: chart.Dot},
		{Name: "worse", Color: chart.Vermilion, Shape: chart.Dot},
		{Name: "within noise", Color: chart.Grey, Shape: chart.Dot},
	}
	for i, v := range e.Variants {
		if i == 0 || v.Error != "" {
			continue
		}
		row := throughputChange(v).row(v.Name, e)
		row.Strong = v.Name == e.Recommended
		throughput.Rows = append(throughput.Rows, row)
		if v.P95MS > 0 {
			latency.Rows = append(latency.Rows, latencyChange(v).row(v.Name, e))
		}
	}
	if len(throughput.Rows) > 0 {
		s.add(heading("Throughput"), throughput)
	}
	if len(latency.Rows) > 0 {
		s.add(heading("p95 latency"), latency)
	}
	s.addTable(view.Variants(e))
	s.addList("Within noise", view.Unsettled(e))
	return s
}

// RequestChanges sets a comparison's requests, and the statements that they run more often, in tables.
func RequestChanges(e *result.Experiment) Section {
	s := Section{ID: "request-changes", Link: "By request", Title: "Change by request", Lead: view.RequestChangesKey + "."}
	s.addTable(view.RequestChanges(e))
	if statements := view.StatementChanges(e); len(statements.Rows) > 0 {
		s.add(heading("Statements that are new, or run more often"), Table(statements))
	}
	s.addList("Not compared", e.NotCompared)
	return s
}

// Predictions draws each variant's trials against what the baseline's diagnosis expected.
func Predictions(e *result.Experiment) Section {
	s := Section{ID: "predictions", Link: "Predicted and measured", Title: "Predicted against measured"}
	bars := chart.Bars{Format: units.Number, Legend: estimateLegend("a trial")}
	for _, v := range e.Variants {
		if v.Error == "" {
			row := estimateRow(v.Name, view.ExperimentUnit(e), v.Throughput, v.Predicted, v.Trials)
			row.Strong, row.Detail = v.Name == e.Recommended, view.Join(", ", view.Trials(e, v), row.Detail)
			bars.Rows = append(bars.Rows, row)
		}
	}
	if len(bars.Rows) == 0 {
		return s
	}
	if !slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return v.Predicted != nil }) {
		s.Link, s.Title, bars.Legend = "Measured", "Measured throughput", bars.Legend[:2]
	}
	s.add(bars)
	s.addList("Grounds of the predictions", view.Predictions(e))
	return s
}

// Verdicts folds each variant's own diagnosis under its name.
func Verdicts(e *result.Experiment) Section {
	s := Section{ID: "verdicts", Link: "Verdicts", Title: "What limits each", Lead: "Open one for its diagnosis."}
	if slices.ContainsFunc(e.Variants, func(v result.Variant) bool { return len(v.Trials) > 1 }) {
		s.Lead += " Each is of one trial, so its figures can differ from the medians above."
	}
	for i, v := range e.Variants {
		r := v.Result
		if r == nil {
			continue
		}
		f := fold{ID: fmt.Sprintf("variant-%d", i), Title: v.Name, Tag: view.LimitTag(r), Text: view.Summary(r)[0]}
		verdict := verdictAnswer(r)
		verdict.Source = view.TrialSource(e, v)
		f.Blocks = []Block{verdict}
		if len(e.Variants) <= maxDetailedVariants {
			for _, section := range []Section{System(r), Ladder(r), Findings(r), Background(r), Thresholds(r), stepTables(r), Requests(r), TimeSplit(r)} {
				section.ID, section.Missing = "", ""
				f.Blocks = append(f.Blocks, section)
			}
		}
		s.add(f)
	}
	return s
}
