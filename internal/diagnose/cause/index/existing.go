package index

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// keysOf reads an index's keys. One that cannot be read equals no other.
func keysOf(i record.Index, table record.Table) []Key {
	var keys []Key
	for _, text := range i.Keys {
		s := syntax.ParseSort(text)
		if s.Is("collate C") || s.Is("collate POSIX") {
			s.Expr, s.Class = s.Args[0], "text_pattern_ops"
		}
		key, ok := KeyOf(s.Expr, table)
		if !ok {
			key = Key{}
		}
		key.Class, key.Descending, key.NullsFirst = strings.Replace(s.Class, "varchar_", "text_", 1), s.Descending, s.NullsFirst
		keys = append(keys, key)
	}
	return keys
}

// Existing is the index of a read's table that meets a need, a valid one if there is one.
func Existing(r *access.Read, n Need) (found record.Index, exists bool) {
	if n.Few {
		n.Tail, n.Ordered = nil, false
	}
	for _, i := range r.Table.Indexes {
		keys := keysOf(i, r.Table)
		covered, implied := predicateOf(i, r)
		// Two literals that were both hidden are the same only if the plan uses the index.
		unproven := r.Scan != nil && !slices.Contains(r.Scan.Indexes, i.Name) && !i.Invalid &&
			(n.Hidden() || slices.ContainsFunc(covered, func(t access.Test) bool { return t.Kind != access.Flag }))
		if !implied || unproven || !n.without(covered, r.Table).upToTies(r.Table).metBy(i.Method, keys) {
			continue
		}
		if found, exists = i, true; !i.Invalid {
			break
		}
	}
	return found, exists
}

// predicateOf returns the read's tests that a partial index's predicate repeats,
// and whether the read implies all of that predicate.
func predicateOf(i record.Index, r *access.Read) (covered []access.Test, implied bool) {
	sql := func(t access.Test) string {
		if t.Key == nil {
			return ""
		}
		key, _ := KeyOf(t.Key, r.Table)
		return key.SQL
	}
	// A plan leaves out the conditions that its index's predicate makes sure of.
	inUse := r.Scan != nil && slices.Contains(r.Scan.Indexes, i.Name)
	for _, part := range r.TestsOf(syntax.ParseExpr(i.Predicate)) {
		at := slices.IndexFunc(r.Tests, func(t access.Test) bool {
			if sql(part) == "" || sql(t) != sql(part) {
				return false
			}
			// "a = true" is written "a" in a predicate, and any comparison implies NOT NULL.
			return t.Kind == part.Kind && flagOf(t, r.Table) == flagOf(part, r.Table) ||
				part.Kind == access.Flag && t.Kind != access.Flag && !part.Expr.Is("is null")
		})
		switch {
		case at < 0 && !inUse:
			return nil, false
		case at >= 0 && (r.Tests[at].Kind == access.Flag || !part.Expr.Is("is not null")):
			covered = append(covered, r.Tests[at])
		}
	}
	return covered, true
}

// without is what is left of a need when a predicate sees to some tests.
func (n Need) without(covered []access.Test, table record.Table) Need {
	for _, t := range covered {
		key, _ := KeyOf(t.Key, table)
		n.Equal = slices.DeleteFunc(slices.Clone(n.Equal), func(k Key) bool { return k.SQL == key.SQL })
		n.Predicate = slices.DeleteFunc(slices.Clone(n.Predicate), func(flag string) bool { return flag == flagOf(t, table) })
	}
	return n
}

// metBy reports whether an index with these keys and no predicate does all that the need asks.
func (n Need) metBy(method string, keys []Key) bool {
	if n.Method != "btree" {
		want := n.Tail[0]
		return (method == "gin" || method == "gist") && slices.ContainsFunc(keys, func(k Key) bool {
			trigrams := want.Class == trigramClass
			return k.SQL == want.SQL && trigrams == strings.HasSuffix(k.Class, "_trgm_ops") && (k.Class != pathClass || want.Class == pathClass)
		})
	}
	// A flag's column may lead the keys in place of a predicate.
	equal := slices.Clone(n.Equal)
	for _, t := range n.Tests {
		if t.Kind != access.Flag || len(n.Predicate) == 0 {
			continue
		}
		at := slices.IndexFunc(keys, func(k Key) bool { return k.Bare && k.Columns[0] == t.Key.Name })
		if at < 0 {
			return false
		}
		if !slices.ContainsFunc(slices.Concat(equal, n.Tail), func(k Key) bool { return k.SQL == keys[at].SQL }) {
			equal = append(equal, keys[at])
		}
	}
	if method != "btree" && (method != "hash" || len(n.Tail) > 0) || len(keys) < len(equal)+len(n.Tail) {
		return method == "brin" && len(equal) == 0 && !n.Ordered && len(n.Tail) > 0 && len(keys) > 0 && keys[0].SQL == n.Tail[0].SQL
	}
	for _, want := range equal {
		if !slices.ContainsFunc(keys[:len(equal)], func(k Key) bool { return k.SQL == want.SQL }) {
			return false
		}
	}
	tail := keys[len(equal):]
	for i, want := range n.Tail {
		backwards := tail[0].Descending != n.Tail[0].Descending
		inOrder := (tail[i].Descending != want.Descending) == backwards && (tail[i].NullsFirst != want.NullsFirst) == backwards
		// Under the C collation a prefix needs no class, and may have one.
		sameClass := tail[i].Class == want.Class || slices.ContainsFunc(n.Tests, func(t access.Test) bool { return t.Kind == access.Prefix }) && want.Class == ""
		if tail[i].SQL != want.SQL || !sameClass || n.Ordered && !inOrder {
			return false
		}
	}
	return true
}

// upToTies drops the sort keys after the first, if its ties are few enough to be sorted in small groups.
func (n Need) upToTies(table record.Table) Need {
	if n.Ordered && equalShare(n.Tail[0].Columns[0], table).Value < marks.Trace {
		n.Tail = n.Tail[:1]
	}
	return n
}

// Pinpoints is the valid B-tree whose leading keys, given the read's equalities,
// leave so few rows that no other index would gain anything.
func Pinpoints(r *access.Read) (record.Index, bool) {
	for _, i := range r.Table.Indexes {
		if _, implied := predicateOf(i, r); i.Invalid || !implied || i.Method != "btree" {
			continue
		}
		var matched []access.Test
		for _, k := range keysOf(i, r.Table) {
			at := slices.IndexFunc(r.Tests, func(t access.Test) bool {
				if t.Kind != access.Equal && t.Kind != access.In {
					return false
				}
				key, ok := KeyOf(t.Key, r.Table)
				return ok && !key.Hidden && key.SQL == k.SQL
			})
			if at < 0 {
				break
			}
			matched = append(matched, r.Tests[at])
		}
		share := ShareOf(matched, r.Table)
		if len(matched) > 0 && (i.Unique && len(matched) == len(i.Keys) || !share.Unsure && share.Value*access.Rows(r.Table) <= marks.FewMatches) {
			return i, true
		}
	}
	return record.Index{}, false
}

// Leading is a valid index that starts with one of these columns, and has all rows in which that is not NULL.
func Leading(table record.Table, columns ...string) (record.Index, bool) {
	for _, i := range table.Indexes {
		keys, predicate := keysOf(i, table), syntax.ParseExpr(i.Predicate)
		if !i.Invalid && (i.Method == "btree" || i.Method == "hash") && len(keys) > 0 && keys[0].Bare && slices.Contains(columns, keys[0].Columns[0]) &&
			(predicate == nil || predicate.Is("is not null") && slices.Contains(columns, predicate.Args[0].Name)) {
			return i, true
		}
	}
	return record.Index{}, false
}

// Has reports whether any index of a table has a column among its keys.
func Has(table record.Table, column string) bool {
	return slices.ContainsFunc(table.Indexes, func(i record.Index) bool {
		return slices.ContainsFunc(keysOf(i, table), func(k Key) bool { return slices.Contains(k.Columns, column) })
	})
}

// Absorb reports whether n's index can serve another need too, and reorders its
// first keys if that takes it. pinned is how many of those must keep their place.
func (n *Need) Absorb(other Need, pinned *int) bool {
	if n.Hidden() || other.Hidden() { // the literals may differ
		return false
	}
	if slices.Equal(n.Predicate, other.Predicate) {
		other.Predicate = nil
	} else if len(n.Predicate) > 0 {
		return false
	}
	wanted := func(k Key) bool { return slices.ContainsFunc(other.Equal, func(o Key) bool { return o.SQL == k.SQL }) }
	free := n.Equal[*pinned:]
	merged := *n
	merged.Equal = slices.Concat(n.Equal[:*pinned],
		slices.DeleteFunc(slices.Clone(free), func(k Key) bool { return !wanted(k) }), slices.DeleteFunc(slices.Clone(free), wanted))
	if !other.metBy(n.Method, merged.Keys()) {
		return false
	}
	*n, *pinned = merged, max(*pinned, min(len(other.Keys()), len(n.Equal)))
	return true
}
