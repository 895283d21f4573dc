package access

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// FromPlan lists the reads of a plan. written are the same statement's reads by
// its text, which add what a plan does not show: an order that an index gives, a
// min or a max, and whether a Limit node has a LIMIT or an OFFSET.
func FromPlan(root *record.PlanNode, tables map[string]record.Table, written []*Read, hasLimit bool) []*Read {
	w := walker{tables: tables, hasLimit: hasLimit}
	reads := w.walk(root, above{loops: 1})
	for _, r := range reads {
		same := func(t *Read) bool { return t.Table.Name == r.Table.Name }
		i := slices.IndexFunc(written, func(t *Read) bool { return same(t) && slices.Contains(r.aliases, t.aliases[0]) })
		if i < 0 {
			i = slices.IndexFunc(written, same)
		}
		if i < 0 {
			continue
		}
		t := written[i]
		if r.Offset = t.Offset; t.extreme {
			r.Limited, r.Aggregated, r.Scan.Sorted = true, false, r.Aggregated
		}
		if r.Limited && len(r.Order) == 0 {
			r.Order = t.Order
		}
	}
	return reads
}

type walker struct {
	tables   map[string]record.Table
	hasLimit bool
}

// above is what the nodes above a scan do with its rows.
type above struct {
	loops, skipped               float64
	limited, aggregated, counted bool
	// repeats is how often a subplan runs if it is correlated.
	repeats float64
}

func (w walker) walk(n *record.PlanNode, up above) []*Read {
	switch n.Type {
	case "Limit":
		if w.hasLimit || !up.aggregated {
			up.limited, up.aggregated, up.counted = w.hasLimit, false, false
		}
		up.skipped = skipped(n)
	case "Aggregate", "Group", "WindowAgg":
		// The planner also aggregates the inner side of an IN, to make it unique.
		if len(n.Aggregates) > 0 || n.Relationship == "" || n.Type != "Aggregate" || n.Operation == "Plain" {
			up.limited, up.aggregated = false, true
			up.counted = n.Operation == "Plain" && len(n.Aggregates) > 0 && !slices.ContainsFunc(n.Aggregates, func(name string) bool { return name != "count" })
		}
	}
	var reads, subplans []*Read
	if r := w.scan(n, up); r != nil {
		reads = append(reads, r)
	}
	outerRows := 1.0
	for _, child := range n.Children {
		down := up
		switch {
		case child.Relationship == "SubPlan":
			subplans = append(subplans, w.walk(child, above{loops: 1, repeats: up.loops * max(n.Rows, 1)})...)
			continue
		case child.Relationship == "InitPlan":
			subplans = append(subplans, w.walk(child, above{loops: 1})...)
			continue
		case child.Relationship == "Outer":
			outerRows = max(child.Rows, 1)
		case n.Type == "Nested Loop":
			down.loops *= outerRows
		}
		reads = append(reads, w.walk(child, down)...)
	}
	if strings.HasSuffix(n.Type, "Append") {
		reads = foldPartitions(reads, n.Omitted)
	}
	for _, condition := range syntax.ParseExpr(n.JoinCond).Operands("and") {
		join(condition, reads, max(n.Rows, 1))
	}
	if strings.HasSuffix(n.Type, "Sort") && up.limited {
		var keys []syntax.Sort
		for _, key := range n.SortKeys {
			keys = append(keys, syntax.ParseSort(key))
		}
		if r := order(keys, reads); r != nil && r.Limited {
			r.Scan.Sorted = true
		} else if r != nil {
			r.Order = nil
		}
	}
	return append(reads, subplans...)
}

// skipped works a Limit's OFFSET back from its costs.
func skipped(limit *record.PlanNode) float64 {
	i := slices.IndexFunc(limit.Children, func(c *record.PlanNode) bool { return c.Relationship == "Outer" })
	if i < 0 || limit.Children[i].Cost <= limit.Children[i].StartupCost {
		return 0
	}
	child := limit.Children[i]
	return max(limit.StartupCost-child.StartupCost, 0) / (child.Cost - child.StartupCost) * child.Rows
}

func (w walker) scan(n *record.PlanNode, up above) *Read {
	table, known := w.tables[n.Table]
	if !known || !strings.HasSuffix(n.Type, "Scan") || n.Type == "Foreign Scan" {
		return nil
	}
	r := &Read{Table: table, Size: Rows(table), Limited: up.limited, Aggregated: up.aggregated, Counted: up.counted, aliases: []string{n.Alias}}
	r.Scan = &Scan{Sequential: n.Type == "Seq Scan", Indexes: indexesOf(n), Rows: n.Rows, Cost: n.Cost, Loops: up.loops, Skipped: up.skipped}
	if parent, known := w.tables[table.Parent]; known {
		r.asPartition(parent)
	}
	r.Scan.Unbounded = n.Index != "" && n.IndexCond == "" && !slices.ContainsFunc(table.Indexes, func(i record.Index) bool { return i.Name == n.Index && i.Predicate != "" })
	if len(n.Children) > 0 && n.Children[0].Type == "Bitmap Index Scan" {
		r.Scan.BitmapCost = n.Children[0].Cost
	}
	if n.Parallel {
		r.Scan.Rows *= marks.ParallelProcesses
	}
	r.Scan.Filters = syntax.ParseExpr(n.Filter).Operands("and")
	r.Tests = r.tests(append(syntax.ParseExpr(n.IndexCond).Operands("and"), r.Scan.Filters...), n.Anchored && !n.Unanchored)
	if up.repeats > 0 && slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Correlated }) {
		r.Scan.Loops *= up.repeats
	}
	return r
}

// asPartition makes a read of a partition one of its parent. The indexes stay
// the partition's, since the plan names those and the parent may lack them.
func (r *Read) asPartition(parent record.Table) {
	if len(r.Table.Columns) > 0 && !slices.ContainsFunc(parent.Columns, func(c record.Column) bool { return c.Distinct > 0 }) {
		parent.Columns = r.Table.Columns // autovacuum analyzes no parent
	}
	parent.Indexes = r.Table.Indexes
	r.Table, r.Scan.Partitions = parent, 1
	// Nodes above call it by its parent's alias, which lacks the "_3".
	r.aliases = append(r.aliases, strings.TrimSuffix(strings.TrimRight(r.aliases[0], "0123456789"), "_"))
}

// indexesOf names a scan's index, or those of its bitmaps.
func indexesOf(n *record.PlanNode) (names []string) {
	if n.Index != "" {
		names = append(names, n.Index)
	}
	for _, child := range n.Children {
		if strings.HasPrefix(child.Type, "Bitmap") && child.Type != "Bitmap Heap Scan" {
			names = append(names, indexesOf(child)...)
		}
	}
	return names
}

// foldPartitions makes one read of an Append's scans, if all are of one table's
// partitions. The costliest stands for them: an empty one is always scanned whole.
func foldPartitions(reads []*Read, omitted int) []*Read {
	if len(reads) == 0 || slices.ContainsFunc(reads, func(r *Read) bool { return r.Scan.Partitions == 0 || r.Table.Name != reads[0].Table.Name }) {
		return reads
	}
	whole := slices.MaxFunc(reads, func(a, b *Read) int { return cmp.Compare(a.Scan.Cost, b.Scan.Cost) })
	var rows, cost, size float64
	partitions := omitted
	for _, r := range reads {
		rows, cost, size, partitions = rows+r.Scan.Rows, cost+r.Scan.Cost, size+r.Size, partitions+r.Scan.Partitions
	}
	// The omitted ones cost no more than these, so this is their most.
	all := float64(partitions) / float64(partitions-omitted)
	whole.Size = min(size*all, Rows(whole.Table))
	whole.Scan.Rows, whole.Scan.Cost, whole.Scan.Partitions = rows*whole.Size/max(size, 1), cost*all, partitions
	return []*Read{whole}
}
