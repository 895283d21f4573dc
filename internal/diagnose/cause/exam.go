package cause

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// exam is one statement, with how it reads its tables.
type exam struct {
	Evidence
	Statement
	// queries are those of its text, if that is whole.
	queries []*syntax.Query
	reads   []*read
}

// read is a use of a table, with what was made of it.
type read struct {
	*access.Read
	// whole is set when the table is read from end to end.
	whole bool
	// weight is its part of the statement's reading.
	weight float64
	// kept is the part of its rows that its own tests keep.
	kept index.Share
	// via is the join by which it is best reached, if any, and wanted the rows that it then gives.
	via    *access.Join
	wanted float64
	// leads is set when its order should drive the statement.
	leads bool
	// policies bind it, and keep the barred tests from using an index.
	policies []record.Policy
	barred   []access.Test
}

func (e Evidence) examine(s Statement) *exam {
	x := &exam{Evidence: e, Statement: s}
	if !s.Cut && !sqltext.LacksClauses(s.Text) {
		x.queries = syntax.Parse(s.Text)
	}
	reads := access.FromText(x.queries, func(schema, name string) (record.Table, bool) {
		t, known := e.Tables[e.tableNamed(s, schema, name)]
		return t, known
	})
	if root := s.root(); root != nil {
		reads = access.FromPlan(root, e.Tables, reads, s.Shape.Limit || slices.ContainsFunc(reads, func(r *access.Read) bool { return r.Limited }))
	} else {
		reads = append(reads, x.unseenReads(reads)...)
	}
	for _, r := range reads {
		x.reads = append(x.reads, &read{Read: r})
	}
	for _, r := range x.reads {
		if r.Scan == nil && testsPartitionKey(r, access.Equal) {
			r.Size /= float64(max(r.Table.Partitions, 1))
		}
		x.addPolicies(r)
		r.kept = x.keptBy(r)
		r.bar()
		r.whole = x.readsWhole(r)
	}
	x.route()
	x.weigh()
	return x
}

// unseenReads are of the tables behind a view, or of a text that is not whole.
func (x *exam) unseenReads(seen []*access.Read) (reads []*access.Read) {
	var names []string
	for _, name := range x.Shape.Tables {
		names = append(names, x.tableNamed(x.Statement, "", name))
	}
	if x.Plan != nil && len(x.Plan.Tables) > 0 {
		names = x.Plan.Tables
	}
	for _, name := range names {
		t, known := x.Tables[name]
		inserted := x.Shape.Verb == "INSERT" && name == x.target().Name
		if known && !inserted && !slices.ContainsFunc(seen, func(r *access.Read) bool { return r.Table.Name == name || r.Table.Parent == name }) {
			reads = append(reads, &access.Read{Table: t, Size: access.Rows(t), Unseen: true})
		}
	}
	return reads
}

// target is the table that the statement writes, or the zero Table.
func (x *exam) target() record.Table {
	if !x.Shape.Writes {
		return record.Table{}
	}
	return x.Tables[x.tableNamed(x.Statement, x.Shape.Schema, x.Shape.Table)]
}

// readsWhole lets the counters overrule a plan: one made without values, or for
// another role, need not be the one that ran.
func (x *exam) readsWhole(r *read) bool {
	if r.Scan != nil {
		return r.Scan.Unbounded && !r.Limited || r.Scan.Sequential && (!x.counted() || x.scanned(r.Table, x.Statement))
	}
	if _, pinpointed := index.Pinpoints(r.Read); pinpointed {
		return false // the scans are another statement's
	}
	return !x.counted() || x.scanned(r.Table, x.Statement)
}

// keptBy takes the rows that were measured, else the planner's where it knew
// enough, else an estimate from the catalogue.
func (x *exam) keptBy(r *read) index.Share {
	estimate, size := index.ShareOf(r.Tests, r.Table), max(r.Size, 1)
	switch {
	case len(r.Tests) == 0:
		return index.Share{Value: 1, Unsure: r.Unseen}
	case x.RowsPerCall > 0 && len(x.reads) == 1 && len(x.queries) == 1 && !r.Aggregated && !r.Limited:
		return index.Share{Value: min(x.RowsPerCall/size, 1)}
	case r.Scan == nil || isStale(r.Table):
		return estimate
	}
	planned := index.Share{Value: min(r.Scan.Rows/size, 1)}
	for _, t := range r.Tests {
		if x.Plan.Generic && t.Kind != access.Flag && index.ShareOf([]access.Test{t}, r.Table).Unsure {
			// The planner's guess for a test that may keep anything counts only if the others settle it.
			planned.Unsure = planned.Value >= marks.Negligible
		}
	}
	return planned
}

// route works out how a planner with every index would go: from the read that
// keeps the fewest rows, along the joins. A LIMIT's order leads only if no
// other table narrows the statement.
func (x *exam) route() {
	for _, r := range x.reads {
		r.wanted = max(r.kept.Value*r.Size, 1)
	}
	x.followJoins()
	for _, r := range x.reads {
		if r.leads = r.Limited && len(r.Order) > 0 && r.via == nil; r.leads {
			r.wanted = min(r.wanted, marks.FewMatches)
		}
	}
	x.followJoins()
}

func (x *exam) followJoins() {
	for range x.reads {
		for _, r := range x.reads {
			for i, j := range r.Joins {
				rows := j.Rows
				if at := slices.IndexFunc(x.reads, func(o *read) bool { return o.Read == j.Other }); at >= 0 {
					other := x.reads[at]
					if other.via != nil && other.via.Other == r.Read {
						continue
					}
					rows = other.wanted * fanOut(r, j, other)
				}
				if rows > 0 && rows < r.wanted && rows <= max(marks.Negligible*r.Size, 1) && !r.leads {
					r.via, r.wanted = &r.Joins[i], rows
				}
			}
		}
	}
}

// fanOut is how many rows of r one row of the other joins.
func fanOut(r *read, j access.Join, other *read) float64 {
	if key, ok := index.KeyOf(j.Key, r.Table); ok && key.Bare {
		if column, _ := access.ColumnOf(r.Table, key.Columns[0]); column.Distinct > 0 {
			return max(r.Size/column.Distinct, 1)
		}
	}
	return max(r.Size/max(other.Size, 1), 1)
}

// stored is the rows that a scan passes, the dead ones too.
func (r *read) stored() float64 { return r.Size + float64(r.Table.DeadRows) }

func (r *read) loops() float64 {
	if r.Scan == nil {
		return 1
	}
	return r.Scan.Loops
}

// weigh splits the statement's reading among its reads, by the rows that each passes.
func (x *exam) weigh() {
	var sum float64
	for _, r := range x.reads {
		_, pinpointed := index.Pinpoints(r.Read)
		switch {
		case r.whole:
			r.weight = r.stored() * r.loops()
		case r.Scan != nil && !r.Scan.Sequential:
			r.weight = min(r.Scan.Cost*marks.RowsPerCost, r.stored()) * r.loops()
		case pinpointed || r.via != nil:
			r.weight = r.wanted
		default:
			r.weight = r.stored() * marks.Minor
		}
		sum += r.weight
	}
	for _, r := range x.reads {
		r.weight /= cmp.Or(sum, 1)
	}
}

// heaviest is the read with most weight, or nil.
func (x *exam) heaviest() *read {
	if len(x.reads) == 0 {
		return nil
	}
	return slices.MaxFunc(x.reads, func(a, b *read) int { return cmp.Compare(a.weight, b.weight) })
}

// of starts a cause of one read, whose fix removes that much of the read's time.
func (x *exam) of(r *read, kind result.FindingKind, variant Variant, part marks.Range) Cause {
	c := x.about(r.Table, kind, variant)
	c.Slows, c.Suspected = x.slowed(scaled(part, r.weight)), r.Scan == nil
	return c
}
