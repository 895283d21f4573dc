package cause

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// assigns reports whether the statement sets one of these columns.
func (x *exam) assigns(columns []string) bool {
	return slices.ContainsFunc(x.queries, func(q *syntax.Query) bool {
		return slices.ContainsFunc(q.Assigned, func(column string) bool { return slices.Contains(columns, column) })
	})
}

// foreignKeys finds the tables that are scanned for each row that a statement
// deletes, or whose key it changes. No plan shows that, but the counters do.
func (x *exam) foreignKeys() (causes []Cause) {
	parent := x.target()
	var passed float64
	for _, key := range parent.ReferencedBy {
		child, known := x.Tables[key.Table]
		// ORMs set a key to what it was, which is not checked: only the counters tell.
		checked := x.Shape.Verb == "DELETE" || x.Shape.Verb == "UPDATE" && x.assigns(key.Referenced) && x.counted()
		if _, indexed := index.Leading(child, key.Columns...); !known || !checked || indexed || x.counted() && !x.scanned(child, x.Statement) ||
			access.Rows(child) < marks.LoopedTableRows || access.Rows(child)*max(x.RowsPerCall, 1) < marks.TinyTableRows {
			continue
		}
		c := x.about(child, result.UnindexedForeignKey, "")
		c.Name, c.Other, c.Suspected = key.Name, parent.Name, !x.counted()
		need := index.Need{Method: "btree"}
		for _, column := range key.Columns {
			if k, ok := index.KeyOf(&syntax.Expr{Kind: syntax.Column, Name: column}, child); ok {
				need.Equal = append(need.Equal, k)
			}
		}
		if c.needs = []index.Need{need}; len(need.Equal) > 0 {
			causes, passed = append(causes, c), passed+c.Rows*max(x.RowsPerCall, 1)
		}
	}
	// The statement's own scans share its time with these.
	var own float64
	for _, r := range x.reads {
		if r.whole {
			own += r.stored()
		}
	}
	for i, c := range causes {
		causes[i].Slows = x.slowed(scaled(marks.Mended, c.Rows*max(x.RowsPerCall, 1)/(passed+own)))
	}
	for _, r := range x.reads {
		if passed > 0 {
			r.weight *= own / (passed + own)
		}
	}
	return causes
}

// triggers finds a write that is slow though it reads little itself.
func (x *exam) triggers() []Cause {
	table := x.target()
	written := max(x.RowsPerCall, 1)
	if x.CallMS < marks.WriteMS+written*marks.RowMS.High*marks.ManyTriggerWrites || slices.ContainsFunc(x.reads, x.readsMany) {
		return nil
	}
	var best []Cause
	for _, t := range table.Triggers {
		if !slices.Contains(t.Events, x.Shape.Verb) && (!x.Shape.Upsert || !slices.Contains(t.Events, "UPDATE")) {
			continue
		}
		c := x.about(table, result.Trigger, TriggerRuns)
		c.Name, c.Function, c.Slows = t.Name, t.Function+"()", x.slowed(marks.Eased)
		for _, name := range t.Tables {
			x.noteWork(x.Tables[name], table, &c)
		}
		// With nothing in the counters it may as well be a slow commit, unless it takes far longer than one.
		if c.Suspected = c.Variant == TriggerRuns; c.Suspected && x.CallMS < marks.SlowCommitMS {
			continue
		}
		if best == nil || c.OtherRows > best[0].OtherRows {
			best = []Cause{c}
		}
	}
	return best
}

// noteWork notes what the counters show of a table that a trigger's function names.
func (x *exam) noteWork(other, table record.Table, c *Cause) {
	usage := x.usageOf(other)
	fired := float64(max(writesOf(x.usageOf(table)), 1))
	switch perScan := float64(usage.SeqRows) / float64(max(usage.SeqScans, 1)); {
	case x.scanned(other, x.Statement) && perScan >= marks.TinyTableRows && perScan > c.OtherRows:
		c.Variant, c.Other, c.OtherRows, c.ScansPerSecond = TriggerScans, other.Name, perScan, x.perSecond(usage.SeqScans)
	case c.Variant == TriggerRuns && other.Name != table.Name && float64(writesOf(usage)) >= marks.ManyTriggerWrites*fired:
		c.Variant, c.Other, c.OtherRows = TriggerWrites, other.Name, float64(writesOf(usage))/fired
	}
}
