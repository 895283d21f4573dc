package cause

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// neverAnalyzed does not go by the counters alone, which a crash or a reset empties.
func neverAnalyzed(t record.Table) bool {
	return !t.Analyzed && (t.PlannedRows < 0 || t.LiveRows > 0 && t.ChangedRows >= t.LiveRows)
}

// isStale reports whether a table has changed too much for its statistics to describe it.
func isStale(t record.Table) bool {
	changed := !access.CountedTwice(t) && float64(t.ChangedRows) >= max(marks.StaleShare*t.PlannedRows, marks.LoopedTableRows)
	return access.Rows(t) >= marks.LoopedTableRows && (neverAnalyzed(t) || changed)
}

func (x *exam) stale(r *read, part marks.Range) Cause {
	c := x.about(r.Table, result.StaleStatistics, Changed)
	if neverAnalyzed(r.Table) {
		c.Variant = NeverAnalyzed
	}
	c.Slows, c.SQL = x.slowed(part), []string{"ANALYZE " + r.Table.SQL + ";"}
	return c
}

// misledPlanner finds a plan that shows the marks of old statistics: it expects
// next to no row of a changed table and loops over or filters many, or it
// passes over an index that fits.
func (x *exam) misledPlanner(others []Cause) []Cause {
	if x.root() == nil || x.CallMS < marks.ScanMS {
		return nil
	}
	for _, r := range x.reads {
		if !isStale(r.Table) || float64(r.Table.DeadRows) >= r.Size {
			continue
		}
		c := x.stale(r, marks.Mended)
		if c.Existing = x.passedOver(r); c.Existing != "" && r.weight >= marks.Half && explained(others) < marks.Half || x.loopsOnGuess(r) && !slices.ContainsFunc(others, isNoScan) {
			return []Cause{c}
		}
	}
	return nil
}

func isNoScan(c Cause) bool { return c.Kind != result.SeqScan }

// loopsOnGuess reports whether a nested loop, or the choice of an index, rests on a read's having few rows,
// and takes far longer than the plan's own figures allow.
func (x *exam) loopsOnGuess(r *read) bool {
	var passed float64
	for _, other := range x.reads {
		passed += min(other.Scan.Cost*marks.RowsPerCost, other.stored()) * other.loops()
	}
	var nested func(*record.PlanNode) bool
	nested = func(n *record.PlanNode) bool {
		return n.Type == "Nested Loop" || slices.ContainsFunc(n.Children, nested)
	}
	filters := !r.Scan.Sequential && len(r.Scan.Filters) > 0 && len(r.Table.Indexes) > 1
	return !uniqueLookup(r) && r.Scan.Rows <= max(marks.EqualShare*r.Size, marks.FewRows) && (nested(x.root()) || filters) && x.CallMS > passed*marks.DearRowMS
}

// uniqueLookup reports whether a read is by a unique key, whose plan needs no statistics.
func uniqueLookup(r *read) bool {
	existing, pinpointed := index.Pinpoints(r.Read)
	return pinpointed && existing.Unique
}

// staleStatistics suspects a changed table of time that nothing else explains.
func (x *exam) staleStatistics() (causes []Cause) {
	for _, r := range x.reads {
		// With one table and at most one index there is hardly another plan to choose.
		choice := len(x.reads) > 1 || len(r.Tests) > 0 && x.indexInUse(r) != ""
		if isStale(r.Table) && choice && !uniqueLookup(r) && x.CallMS >= 2*marks.ScanMS && (causes == nil || r.Size > causes[0].Rows) {
			causes = []Cause{x.stale(r, marks.Guessed)}
			causes[0].Suspected = true
		}
	}
	return causes
}
