package cause

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// large reports whether a read passes enough rows to matter, and to explain the statement's time.
func (x *exam) large(r *read) bool {
	passed := r.Size * r.loops()
	if r.Size < marks.LoopedTableRows || passed < marks.TinyTableRows {
		return false
	}
	// Only a plain comparison has a known cost, and only a plan tells the loops.
	plain := !slices.ContainsFunc(r.Tests, func(t access.Test) bool {
		return t.Key == nil || t.Kind == access.Pattern || t.Kind == access.Contains || t.Correlated || len(t.Expr.Find(syntax.Call)) > 0
	})
	return !plain || r.Scan == nil && len(x.reads) > 1 || passed*marks.RowMS.High >= marks.Minor*x.CallMS
}

// design is the index that a read would best have.
func (x *exam) design(r *read) []index.Need {
	tests, order := r.Tests, r.Order
	if r.via != nil {
		tests = append([]access.Test{{Kind: access.Equal, Expr: r.via.Key, Key: r.via.Key}}, tests...)
		if len(x.reads) != 2 { // an index keeps its order only under one row of the other table
			order = nil
		}
	}
	return index.Design(r.Table, tests, order, x.Catalogue.Collation)
}

// found is the part of a read's rows that the indexes would fetch.
func (r *read) found(needs []index.Need) index.Share {
	estimate := index.TotalShare(needs)
	switch {
	case r.via != nil:
		return index.Share{Value: r.wanted / r.Size}
	case len(needs) > 1 && len(r.Tests) == 1, len(needs[0].Tests) == len(r.Tests), r.kept.Value > estimate.Value:
		return r.kept
	case estimate.Unsure && !r.kept.Unsure && !slices.ContainsFunc(r.Tests, func(t access.Test) bool { return t.Kind == access.Opaque }):
		return r.kept
	}
	return estimate
}

// helps judges a design. It is doubtful when that depends on values that were not seen.
func (x *exam) helps(r *read, needs []index.Need) (helps, doubtful bool) {
	if len(needs) == 0 {
		return false, false
	}
	found, most := r.found(needs), marks.MostOfTable
	if r.Counted {
		most = marks.Much // the index alone can answer it
	}
	switch {
	case needs[0].Ordered:
		return !x.skipsMuch(r), false
	case found.Value < most:
		return true, found.Unsure
	case r.Limited && len(r.Order) == 0 && !r.Offset && len(x.reads) == 1:
		return true, false // had the rows been common, the scan would have ended early
	case !found.Unsure:
		return false, false
	}
	// Services seldom fetch a large part of a table, and sum up mostly its latest rows.
	return !r.Aggregated || len(needs[0].Tail) > 0 && needs[0].Tail[0].IsTime(), true
}

// missingIndex finds the index that a read lacks.
func (x *exam) missingIndex(r *read) []Cause {
	if _, pinpointed := index.Pinpoints(r.Read); pinpointed || !x.large(r) || !r.whole && !x.poorlyIndexed(r) {
		return nil
	}
	needs := x.design(r)
	if wrapped := x.wrappedColumn(r, needs); wrapped != nil {
		return wrapped
	}
	helps, doubtful := x.helps(r, needs)
	if !helps {
		return nil
	}
	c := x.of(r, result.SeqScan, MissingIndex, marks.Mended)
	for _, n := range needs {
		existing, exists := index.Existing(r.Read, n)
		switch {
		case !exists:
			c.needs = append(c.needs, n)
		case existing.Invalid:
			c.Variant, c.Existing, c.SQL, c.needs = InvalidIndex, existing.Name, []string{"REINDEX INDEX CONCURRENTLY " + existing.SQL + ";"}, nil
			return []Cause{c}
		}
	}
	if len(c.needs) == 0 {
		return nil
	}
	first, found := c.needs[0], r.found(needs)
	switch {
	case slices.ContainsFunc(c.needs, index.Need.Hidden):
		c.Variant = HiddenKey
	case first.Ordered && (r.Scan == nil || r.Scan.Sorted) && (!r.whole || len(first.Tests) == 0):
		c.Variant = SortForLimit
	case !r.whole:
		c.Variant, c.Existing = PoorIndex, x.indexInUse(r)
	case r.via != nil || len(first.Tests) > 0 && first.Tests[0].Correlated:
		c.Variant = JoinColumn
	}
	x.notePassedOver(r, first, &c)
	c.Suspected, c.DependsOnValue = c.Suspected || doubtful, doubtful
	switch {
	case doubtful, !r.whole && c.Variant != SortForLimit, first.Ordered && r.Offset:
		c.Slows = x.slowed(scaled(marks.Eased, r.weight))
	case !first.Ordered:
		// A row costs more through an index than in a scan, so the gain is gone at about twice MostOfTable.
		c.Slows = x.slowed(scaled(marks.Mended, r.weight*max(1-found.Value*marks.Half/marks.MostOfTable, marks.Half)))
		if r.Scan != nil && !x.Plan.Generic || x.RowsPerCall > 0 {
			c.WantedRows = found.Value * r.Size
		}
	}
	return []Cause{c}
}

// poorlyIndexed reports whether a read that is no scan of the table may fetch far more than it keeps.
func (x *exam) poorlyIndexed(r *read) bool {
	switch {
	case x.CallMS < marks.ScanMS:
		return false
	case r.Scan == nil || r.Scan.Sequential:
		return x.indexInUse(r) != "" && r.via == nil
	}
	// The last is a search by an index's later key.
	return len(r.Scan.Filters) > 0 || r.Scan.Sorted || r.Scan.Cost*marks.RowsPerCost >= marks.Much*r.Size
}

// indexInUse names the plan's index, or else one that starts with a column that the read tests or sorts by.
func (x *exam) indexInUse(r *read) string {
	if r.Scan != nil && len(r.Scan.Indexes) > 0 {
		return r.Scan.Indexes[0]
	}
	var columns []string
	for _, t := range r.Tests {
		for _, column := range t.Key.Find(syntax.Column) {
			if t.Kind != access.Pattern {
				columns = append(columns, column.Name)
			}
		}
	}
	if len(r.Order) > 0 && r.Order[0].Kind == syntax.Column {
		columns = append(columns, r.Order[0].Name)
	}
	existing, _ := index.Leading(r.Table, columns...)
	return existing.Name
}

// notePassedOver names an index on a bare column, which the expression around that column keeps out of use.
func (x *exam) notePassedOver(r *read, n index.Need, c *Cause) {
	key := n.Keys()[0]
	if existing, exists := index.Leading(r.Table, key.Columns...); exists && !key.Bare && (c.Existing == "" || c.Existing == existing.Name) {
		c.Existing, c.Column, c.Expression = existing.Name, key.Columns[0], key.SQL
		c.Cast = len(n.Tests) > 0 && n.Tests[0].Key.Kind == syntax.Cast && n.Tests[0].Key.Args[0].Kind == syntax.Column
	}
}

// wrappedColumn finds a test on a date, or on a cast, that no index can serve as
// it is written, unless the other tests have an index that is good enough.
func (x *exam) wrappedColumn(r *read, others []index.Need) []Cause {
	if len(others) > 0 && index.TotalShare(others).Value < marks.Negligible {
		return nil
	}
	for _, t := range r.Tests {
		if !slices.Contains([]access.TestKind{access.Equal, access.In, access.Range, access.Between}, t.Kind) {
			continue
		}
		columns := t.Key.Find(syntax.Column)
		bare, known := index.KeyOf(columns[0], r.Table)
		if _, indexable := index.KeyOf(t.Key, r.Table); indexable || !known || len(columns) > 1 || !bare.IsTime() && t.Key.Kind != syntax.Cast {
			continue
		}
		c := x.of(r, result.SeqScan, WrappedColumn, marks.Eased)
		c.Column, c.Expression = bare.Columns[0], t.Key.Text
		if _, exists := index.Leading(r.Table, c.Column); !exists {
			c.needs = []index.Need{{Method: "btree", Tail: []index.Key{bare}}}
		}
		return []Cause{c}
	}
	return nil
}
