package access

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/record"
)

// FromText lists the reads of a whole statement's queries. find resolves a table's name.
func FromText(queries []*syntax.Query, find func(schema, name string) (record.Table, bool)) []*Read {
	var all []*Read
	for _, q := range queries {
		var reads []*Read
		for _, source := range q.Sources {
			if table, known := find(source.Schema, source.Name); known && source.Name != "" {
				reads = append(reads, &Read{Table: table, Size: Rows(table), aliases: []string{source.Alias}})
			}
		}
		own := map[*Read][]*syntax.Expr{}
		for _, condition := range q.Conditions {
			if withinQuery(condition, q) && join(condition, reads, 0) {
				continue
			}
			if i := slices.IndexFunc(reads, func(r *Read) bool { return r.ownsAny(condition) }); i >= 0 {
				own[reads[i]] = append(own[reads[i]], condition)
			}
		}
		aggregates := aggregatesOf(q)
		for _, r := range reads {
			r.Tests = r.tests(own[r], false)
			r.Aggregated = q.Grouped || len(aggregates) > 0
			r.Counted = !q.Grouped && len(aggregates) > 0 && !slices.ContainsFunc(aggregates, func(e *syntax.Expr) bool { return e.Name != "count" })
			r.Limited = q.Limit && !r.Aggregated
			r.Offset = q.Offset && !r.Aggregated
		}
		if q.Limit && !q.Grouped && len(aggregates) == 0 {
			order(q.Order, reads)
		}
		if !q.Grouped && isExtreme(aggregates) {
			if r := order([]syntax.Sort{{Expr: aggregates[0].Args[0]}}, reads); r != nil {
				r.Limited, r.Aggregated, r.extreme = true, false, true
			}
		}
		all = append(all, reads...)
	}
	return all
}

// withinQuery reports whether a condition names no table of an outer query.
func withinQuery(condition *syntax.Expr, q *syntax.Query) bool {
	return !slices.ContainsFunc(condition.Find(syntax.Column), func(c *syntax.Expr) bool {
		return c.Qualifier != "" && !slices.ContainsFunc(q.Sources, func(s syntax.Source) bool { return s.Alias == c.Qualifier })
	})
}

var aggregateNames = []string{
	"count", "sum", "avg", "min", "max", "array_agg", "string_agg", "json_agg", "jsonb_agg", "bool_or", "bool_and", "stddev", "percentile_cont",
}

// aggregatesOf lists the aggregates over a query's rows: its own, or those of
// the query that it is the source of, as in SELECT count(*) FROM (SELECT …).
func aggregatesOf(q *syntax.Query) (calls []*syntax.Expr) {
	for _, output := range q.Outputs {
		for _, call := range output.Find(syntax.Call) {
			if slices.Contains(aggregateNames, call.Name) {
				calls = append(calls, call)
			}
		}
	}
	if parent := q.Parent; len(calls) == 0 && !q.Limit && parent != nil && len(parent.Sources) == 1 && parent.Sources[0].Query == q {
		return aggregatesOf(parent)
	}
	return calls
}

// isExtreme reports whether all aggregates are the min or the max of one expression, which an index has at its ends.
func isExtreme(calls []*syntax.Expr) bool {
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(c *syntax.Expr) bool {
		return c.Name != "min" && c.Name != "max" || len(c.Args) != 1 || c.Args[0].Text != calls[0].Args[0].Text
	})
}
