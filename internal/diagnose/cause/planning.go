package cause

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// planning finds a statement that spends its time before it reads a row.
func (x *exam) planning() []Cause {
	if x.CallMS < marks.ScanMS {
		return nil
	}
	var planningMS float64
	if x.root() != nil {
		planningMS = x.Plan.Planning.Seconds() * 1000
	}
	for _, r := range x.reads {
		if c, found := x.unpruned(r, planningMS); found {
			return []Cause{c}
		}
	}
	c := Cause{Kind: result.Planning, Variant: LongPlanning, Figures: Figures{PlanningMS: planningMS, Tables: len(x.reads)}}
	if len(x.reads) >= marks.ManyJoins {
		c.Variant = ManyJoins
	}
	switch {
	case planningMS >= max(marks.Much*x.CallMS, marks.Half*marks.ScanMS) && planningMS <= marks.CachedPlan*x.CallMS:
		// The least of a few tries is less than the mean of many.
		c.Slows = x.slowed(partOf(marks.Range{Low: planningMS * marks.Half, Value: planningMS, High: 2 * planningMS}, x.CallMS))
	case x.root() == nil && c.Variant == ManyJoins && !slices.ContainsFunc(x.reads, func(r *read) bool { return r.Unseen || x.readsMany(r) }):
		c.Slows, c.Suspected = x.slowed(marks.Guessed), true
	default:
		return nil
	}
	return []Cause{c}
}

// readsMany reports whether a read passes more rows than a few lookups do.
func (x *exam) readsMany(r *read) bool {
	return r.wanted >= marks.TinyTableRows || r.whole && r.stored() >= marks.TinyTableRows
}

// unpruned finds a read of many partitions whose time goes on their number, not on their rows.
func (x *exam) unpruned(r *read, planningMS float64) (Cause, bool) {
	visited := r.Table.Partitions
	if r.Scan != nil {
		visited = r.Scan.Partitions
	}
	if visited < marks.ManyPartitions || r.Unseen || r.Scan == nil && testsPartitionKey(r, access.Equal, access.In, access.Range, access.Between) {
		return Cause{}, false
	}
	perPartition := r.stored() / float64(visited)
	if x.readsMany(r) && (perPartition >= marks.LoopedTableRows || r.wanted >= marks.TinyTableRows) && planningMS < marks.Much*x.CallMS {
		return Cause{}, false
	}
	c := x.about(r.Table, result.Planning, Unpruned)
	c.Slows, c.Suspected = x.slowed(scaled(marks.Mended, max(r.weight, min(planningMS/x.CallMS, 1)))), r.Scan == nil
	c.PlanningMS, c.Tables, c.PartitionKey = planningMS, visited, r.Table.PartitionKey
	return c, c.Slows[0].Part.Value >= marks.Much
}

// testsPartitionKey reports whether a read compares a bare column of its partition key in one of these ways.
func testsPartitionKey(r *read, kinds ...access.TestKind) bool {
	columns := syntax.ParseExpr(r.Table.PartitionKey).Find(syntax.Column)
	isKey := func(e *syntax.Expr) bool {
		return e != nil && e.Kind == syntax.Column && slices.ContainsFunc(columns, func(c *syntax.Expr) bool { return c.Name == e.Name })
	}
	return slices.ContainsFunc(r.Tests, func(t access.Test) bool { return isKey(t.Key) && slices.Contains(kinds, t.Kind) })
}
