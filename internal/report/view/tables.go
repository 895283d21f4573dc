package view

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Table is plain text in rows and columns. Its cells are not yet cleaned or escaped.
type Table struct {
	Columns []Column
	Rows    [][]string
	// Notes, where there are any, has a remark for each row, for a terminal to set under it.
	Notes []string
}

// Column describes one column of a Table.
type Column struct {
	Name string
	// Text columns are set to the left and may be cut or wrapped. The others
	// hold figures, which are set to the right and kept whole.
	Text bool
	// SQL marks a text column of statements.
	SQL bool
	// Optional columns are left out, last first, where there is no room.
	Optional bool
}

// Absent fills a cell that has no figure.
const Absent = "-"

// Add appends a row.
func (t *Table) Add(cells ...string) {
	t.Rows = append(t.Rows, cells)
}

// Without returns the table less column i.
func (t Table) Without(i int) Table {
	less := Table{Columns: slices.Delete(slices.Clone(t.Columns), i, i+1), Notes: t.Notes}
	for _, row := range t.Rows {
		less.Add(slices.Delete(slices.Clone(row), i, i+1)...)
	}
	return less
}

// Compact returns the table less the columns that say nothing in any row.
func (t Table) Compact() Table {
	for i := len(t.Columns) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[i] != "" && row[i] != Absent }) {
			t = t.Without(i)
		}
	}
	return t
}

// largeBodyBytes is the mean size of a reply from which bandwidth is worth a column.
const largeBodyBytes = 50_000

func hasLargeBodies(s result.Step) bool {
	return s.Throughput > 0 && s.BytesPerSecond/s.Throughput >= largeBodyBytes
}

// Steps has a row for each step. The detailed table adds p99 and the maximum.
func Steps(r *result.Result, detailed bool) Table {
	axis, loads := LoadAxis(r)
	large := slices.ContainsFunc(r.Steps, hasLargeBodies)
	dropping := slices.ContainsFunc(r.Steps, func(s result.Step) bool { return s.Rate > 0 || s.Dropped > 0 })
	// A watch cannot see requests fail, so its zero would mean nothing.
	failing := !CountsTransactions(r) || slices.ContainsFunc(r.Steps, func(s result.Step) bool { return s.Failed > 0 })
	t := Table{Columns: []Column{
		{Name: axis}, {Name: Unit(r)}, {Name: "MB/s", Optional: true}, {Name: "p50", Optional: true}, {Name: "p95"},
		{Name: "p99", Optional: true}, {Name: "max", Optional: true}, {Name: "failed"}, {Name: "dropped"},
		{Name: "stalled"}, {Name: "steady " + Unit(r), Optional: true},
	}}
	for i, s := range r.Steps {
		t.Add(loads[i], units.Padded(s.Throughput), when(large, units.Padded(s.BytesPerSecond/1e6)),
			Time(s.LatencyMS.P50), Time(s.LatencyMS.P95), when(detailed, Time(s.LatencyMS.P99)), when(detailed, Time(s.LatencyMS.Max)),
			when(failing, units.Integer(s.Failed)), when(dropping, units.Integer(s.Dropped)),
			Time(stalledMS(s)), when(len(s.Stalls) > 0, figure(s.SteadyThroughput, units.Padded)))
	}
	return t.Compact()
}

func stalledMS(s result.Step) (ms float64) {
	for _, stall := range s.Stalls {
		ms += 1000 * stall.Seconds
	}
	return ms
}

// Ladder has a row for each ceiling, lowest first.
func Ladder(r *result.Result) Table {
	t := Table{Columns: []Column{
		{Name: Unit(r)}, {Name: "set by", Text: true}, {Name: "slots / time held", Text: true, Optional: true},
		{Name: "full", Optional: true}, {Text: true, Optional: true},
	}}
	limit := LimitRung(r)
	for i, c := range r.Ceilings {
		t.Add(units.Padded(c.PerSecond), Rung(r, c), Arithmetic(c), figure(c.Full, units.Percent), when(i == limit, "← the limit"))
	}
	return t.Compact()
}

// Proof has a row for each arm of the delay experiment.
func Proof(r *result.Result) Table {
	t := Table{Columns: []Column{{Name: "delay", Text: true}, {Name: "added"}, {Name: "predicted"}, {Name: "measured"}, {Name: "rounds", Optional: true}}}
	for _, arm := range r.Proof.Arms {
		t.Add(arm.Name, Time(arm.DelayMS), Rate(r, arm.Predicted), Rate(r, arm.Measured), units.Integer(int64(len(arm.Rounds))))
	}
	return t
}

// Anatomy has a row for each step of a transaction.
func Anatomy(tx result.Transaction) Table {
	t := Table{Columns: []Column{
		{Name: "statement", Text: true}, {Name: "service"}, {Name: "pooler"}, {Name: "lock wait"}, {Name: "server"}, {Name: "delay", Optional: true},
	}}
	for _, s := range tx.Steps {
		t.Add(Folded(s), Time(s.GapMS), Time(s.PoolerWaitMS), Time(s.LockWaitMS), Time(s.ServerMS), Time(s.DelayMS))
		t.Notes = append(t.Notes, From(s.Code))
	}
	return t.Compact()
}

// Statements has a row for each of the statements.
func Statements(statements []result.Statement) Table {
	t := Table{Columns: []Column{{Name: "time"}, {Name: "on locks", Optional: true}, {Name: "calls", Optional: true}, {Name: "statement", Text: true, SQL: true}}}
	for _, s := range statements {
		t.Add(Time(s.MSPerRequest), Time(s.LockMSPerRequest), figure(s.CallsPerRequest, units.Number), s.Text)
		t.Notes = append(t.Notes, Whereabouts(s))
	}
	return t.Compact()
}

// Gauges has a row for each polled number.
func Gauges(r *result.Result) Table {
	t := Table{Columns: []Column{
		{Name: "gauge", Text: true}, {Name: "first", Optional: true}, {Name: "peak"}, {Name: "last"}, {Name: "growth"}, {Text: true},
	}}
	for _, g := range r.Gauges {
		t.Add(g.Name, units.Number(g.First), units.Number(g.Peak), units.Number(g.Last), units.Number(g.GrowthPerSecond)+"/s", when(g.Backlog, "a backlog"))
	}
	return t.Compact()
}

// Variables has a row for each template variable.
func Variables(r *result.Result) Table {
	t := Table{Columns: []Column{{Name: "variable", Text: true}, {Name: "sent"}, {Name: "distinct"}}}
	for _, v := range r.Variables {
		t.Add(v.Name, units.Integer(v.Sent), when(v.Estimated, "about ")+units.Integer(v.Distinct))
	}
	return t
}

// Time writes a time in milliseconds, of which zero means that there is none.
func Time(ms float64) string { return figure(ms, units.Millis) }

// figure writes a value of which zero means that there is none.
func figure(value float64, write func(float64) string) string {
	if value <= 0 {
		return Absent
	}
	return write(value)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
