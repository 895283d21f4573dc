// Package access owns how a statement reads each of its tables: by which
// conditions, joins and order. It takes that from the plan, or else from the text.
package access

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Read is one use of a table by a statement. Partitions count as their parent.
type Read struct {
	Table record.Table
	// Size is the live rows of the table, or of the partitions that it visits.
	Size float64
	// Tests are ANDed.
	Tests []Test
	Joins []Join
	// Limited is set when only the first rows are wanted, and Order is their
	// order as far as it is this table's. Offset is set when some are skipped.
	Limited, Offset bool
	Order           []syntax.Sort
	// Aggregated is set when its rows are summed up, and Counted when only counted.
	Aggregated, Counted bool
	// Unseen is set when its conditions are not known.
	Unseen bool
	// Scan is nil without a plan.
	Scan *Scan

	aliases []string
	// extreme is set when Order stands for a min or a max.
	extreme bool
}

// Scan is what the plan says of a read.
type Scan struct {
	Sequential bool
	// Unbounded is set when it goes through an index without a condition.
	Unbounded bool
	// Indexes are those that it uses, by name.
	Indexes []string
	// Sorted is set when its rows are sorted afterwards.
	Sorted bool
	// Rows and Cost are the planner's, for each of its Loops. Skipped is the OFFSET.
	Rows, Cost, Loops, Skipped float64
	// BitmapCost is the part of Cost that goes to searching one index for a bitmap.
	BitmapCost float64
	// Partitions is how many it visits.
	Partitions int
	// Filters are what it tests row by row.
	Filters []*syntax.Expr
}

// Join is an equality with another read or, if Other is nil, with a subquery or a function.
type Join struct {
	Key   *syntax.Expr
	Other *Read
	// Rows is how many the join gives, by the plan, or 0.
	Rows float64
}

// Rows is the best count of a table's live rows. The counters start again after
// a crash and stand still on a standby, while reltuples lags.
func Rows(t record.Table) float64 {
	if t.LiveRows == 0 && t.DeadRows == 0 && t.PlannedRows < 0 {
		return float64(t.Bytes) / marks.BytesPerRow
	}
	if CountedTwice(t) {
		return t.PlannedRows
	}
	return max(float64(t.LiveRows), t.PlannedRows-float64(t.DeadRows))
}

// CountedTwice reports whether the counters claim far more rows than the table
// had, though it has not grown. That is what a load and an ANALYZE in one session
// leave: the load's counts arrive late, and are added to those of the ANALYZE.
func CountedTwice(t record.Table) bool {
	return t.PlannedRows > 0 && float64(t.LiveRows) >= (1+marks.Half)*t.PlannedRows && float64(t.Bytes) <= (1+marks.Minor)*float64(t.PlannedBytes)
}

// ColumnOf looks a column up by name.
func ColumnOf(t record.Table, name string) (record.Column, bool) {
	i := slices.IndexFunc(t.Columns, func(c record.Column) bool { return c.Name == name })
	if i < 0 {
		return record.Column{}, false
	}
	return t.Columns[i], true
}

func (r *Read) owns(column *syntax.Expr) bool {
	if column.Qualifier != "" {
		return slices.Contains(r.aliases, column.Qualifier)
	}
	_, has := ColumnOf(r.Table, column.Name)
	return has
}

// ownsAll reports whether an expression has columns, and only this read's.
func (r *Read) ownsAll(e *syntax.Expr) bool {
	columns := e.Find(syntax.Column)
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(c *syntax.Expr) bool { return !r.owns(c) })
}

func (r *Read) ownsAny(e *syntax.Expr) bool {
	return slices.ContainsFunc(e.Find(syntax.Column), r.owns)
}

// ownerOf is the read that an expression is wholly of, or nil.
func ownerOf(e *syntax.Expr, reads []*Read) *Read {
	if i := slices.IndexFunc(reads, func(r *Read) bool { return r.ownsAll(e) }); i >= 0 {
		return reads[i]
	}
	return nil
}

// join notes an equality between two sources, and reports whether it is one.
func join(condition *syntax.Expr, reads []*Read, rows float64) bool {
	if !condition.Is("=") || len(condition.Args[0].Find(syntax.Column)) == 0 || len(condition.Args[1].Find(syntax.Column)) == 0 {
		return false
	}
	sides := [2]*Read{ownerOf(condition.Args[0], reads), ownerOf(condition.Args[1], reads)}
	if sides[0] == sides[1] {
		return false
	}
	for i, r := range sides {
		if r != nil {
			r.Joins = append(r.Joins, Join{Key: condition.Args[i], Other: sides[1-i], Rows: rows})
		}
	}
	return true
}

// order gives an ORDER BY to the read of its first key, as far as its keys are that read's.
func order(keys []syntax.Sort, reads []*Read) *Read {
	if len(keys) == 0 {
		return nil
	}
	r := ownerOf(keys[0].Expr, reads)
	if r == nil {
		return nil
	}
	end := slices.IndexFunc(keys, func(key syntax.Sort) bool { return !r.ownsAll(key.Expr) })
	r.Order = keys[:cmp.Or(max(end, 0), len(keys))]
	return r
}
