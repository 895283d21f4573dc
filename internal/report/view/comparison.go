package view

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// RequestChangesKey explains RequestChanges.
const RequestChangesKey = "Each request in the new run, and its change; " + NoiseKey

var measureColumns = []struct {
	measure result.Measure
	Column
	write func(float64) string
}{
	{result.MeasureP50, Column{Name: "p50"}, units.Millis},
	{result.MeasureP95, Column{Name: "p95"}, units.Millis},
	{result.MeasureFailed, Column{Name: "failed", Optional: true}, units.Percent},
	{result.MeasureStatements, Column{Name: "statements", Optional: true}, units.Number},
	{result.MeasureRoundTrips, Column{Name: "round trips", Optional: true}, units.Number},
	{result.MeasureDatabaseCPU, Column{Name: "database CPU", Optional: true}, units.Millis},
	{result.MeasureServiceCPU, Column{Name: "service CPU", Optional: true}, units.Millis},
}

// ChangedRequest names a row of a comparison.
func ChangedRequest(r result.RequestChange) string { return cmp.Or(r.Name, "(mean request)") }

// RequestChanges has a row for each request of a comparison, the regressions first.
func RequestChanges(e *result.Experiment) Table {
	t := Table{Columns: []Column{{Name: "request", Text: true}, {Name: "at", Text: true}}}
	for _, c := range measureColumns {
		t.Columns = append(t.Columns, c.Column)
	}
	measured := slices.DeleteFunc(slices.Clone(e.Requests), func(r result.RequestChange) bool { return r.Measures == nil && r.Only == "" })
	severalLoads := slices.ContainsFunc(measured, func(r result.RequestChange) bool { return r.Load != "" && r.Load != measured[0].Load })
	for _, r := range measured {
		row := []string{ChangedRequest(r) + when(r.Only != "", " (only "+r.Only+")"), when(severalLoads, r.Load)}
		for _, c := range measureColumns {
			cell := Absent
			if i := slices.IndexFunc(r.Measures, func(m result.MeasureChange) bool { return m.Measure == c.measure }); i >= 0 {
				m := r.Measures[i]
				if cell = c.write(m.New) + " " + Changed(m.Change, m.Significant); m.Significant && m.Old == 0 {
					cell = c.write(m.New) + " from 0"
				}
			}
			row = append(row, cell)
		}
		t.Add(row...)
	}
	return t.Compact()
}

// Worsenings words the measures in which a request regressed.
func Worsenings(r result.RequestChange) (lines []string) {
	for _, c := range measureColumns {
		for _, m := range r.Measures {
			if m.Measure == c.measure && m.Regression {
				lines = append(lines, c.Name+" went from "+c.write(m.Old)+" to "+c.write(m.New))
			}
		}
	}
	return lines
}

// StatementChanges has a row for each statement that a request runs more often.
func StatementChanges(e *result.Experiment) Table {
	t := Table{Columns: []Column{
		{Name: "request", Text: true}, {Name: "old calls"}, {Name: "new calls"}, {Name: "statement", Text: true, SQL: true}, {Name: "code", Text: true, Optional: true},
	}}
	listed := map[string]bool{}
	for _, r := range e.Requests {
		for _, s := range r.Statements {
			if r.Name != "" || !listed[s.Text] {
				listed[s.Text] = true
				t.Add(ChangedRequest(r), when(s.NewCalls > 0, units.Number(s.OldCalls)), when(s.NewCalls > 0, units.Number(s.NewCalls)), s.Text, s.Code)
			}
		}
	}
	return t.Compact()
}
