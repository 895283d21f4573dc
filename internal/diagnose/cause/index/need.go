package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Need is the index that a read needs.
type Need struct {
	Method string
	// Equal may come in any order, and Tail must follow them as it is.
	Equal, Tail []Key
	// Ordered is set when Tail gives the order of a LIMIT.
	Ordered bool
	// Few is set when Equal alone leaves few rows, so that an index that lacks Tail will do.
	Few bool
	// Predicate has the ANDed parts of a partial index's WHERE.
	Predicate []string
	// Tests are those that it serves, and Share what they keep.
	Tests []access.Test
	Share Share
}

// Keys lists its keys in order.
func (n Need) Keys() []Key { return slices.Concat(n.Equal, n.Tail) }

// Columns names those that its keys and its predicate use.
func (n Need) Columns() (columns []string) {
	for _, k := range n.Keys() {
		columns = append(columns, k.Columns...)
	}
	for _, t := range n.Tests {
		if t.Kind == access.Flag {
			columns = append(columns, t.Key.Name)
		}
	}
	return columns
}

// Hidden reports whether it needs a literal.
func (n Need) Hidden() bool {
	return slices.ContainsFunc(n.Keys(), func(k Key) bool { return k.Hidden })
}

// Design is the index for a table's tests and the order of their LIMIT, or one
// for each arm of an OR. It is empty if no index can serve any of them.
func Design(table record.Table, tests []access.Test, order []syntax.Sort, collation string) []Need {
	d := designer{table, collation}
	// An index that can be written out is better than one that cannot, if it serves.
	writable := slices.DeleteFunc(slices.Clone(tests), func(t access.Test) bool {
		key, ok := d.key(t)
		return ok && key.Hidden
	})
	needs := d.best(writable, order)
	if len(writable) < len(tests) && (len(needs) == 0 || TotalShare(needs).Value >= marks.Negligible) {
		if all := d.best(tests, order); len(all) > 0 {
			return all
		}
	}
	return needs
}

// TotalShare is what the indexes of an OR find together.
func TotalShare(needs []Need) (sum Share) {
	for _, n := range needs {
		sum = Share{min(sum.Value+n.Share.Value, 1), sum.Unsure || n.Share.Unsure}
	}
	return sum
}

type designer struct {
	table     record.Table
	collation string
}

func (d designer) key(t access.Test) (Key, bool) {
	if t.Key == nil {
		return Key{}, false
	}
	return KeyOf(t.Key, d.table)
}

// best prefers a B-tree, which is cheapest to keep, unless it leaves many rows and another leaves few.
func (d designer) best(tests []access.Test, order []syntax.Sort) []Need {
	var best []Need
	if n, ok := d.btree(tests, order); ok {
		if best = []Need{n}; n.Share.Value < marks.Negligible && !n.Share.Unsure {
			return best
		}
	}
	for _, t := range tests {
		var needs []Need
		if n, ok := d.inverted(t); ok {
			needs = []Need{n}
		}
		for _, arm := range t.Arms {
			ofArm := d.best(arm, nil)
			if needs = append(needs, ofArm...); len(ofArm) == 0 { // one arm without an index scans the table
				needs = nil
				break
			}
		}
		if share := TotalShare(needs).Value; len(needs) > 0 && (len(best) == 0 || share < min(TotalShare(best).Value, marks.Negligible)) {
			best = needs
		}
	}
	return best
}

// unordered types have no B-tree operator class, or values too long for one.
var unordered = []string{"json", "xml", "point", "tsvector"}

func (d designer) btree(tests []access.Test, order []syntax.Sort) (Need, bool) {
	n := Need{Method: "btree", Share: Share{Value: 1}}
	few := func() bool { return !n.Share.Unsure && n.Share.Value*access.Rows(d.table) <= marks.FewMatches }
	use := func(t access.Test) { n.Tests, n.Share = append(n.Tests, t), n.Share.and(shareOf(t, d.table)) }
	has := func(key Key) bool { return slices.ContainsFunc(n.Keys(), func(k Key) bool { return k.SQL == key.SQL }) }

	tests = slices.DeleteFunc(slices.Clone(tests), func(t access.Test) bool {
		key, ok := d.key(t)
		return !ok || slices.Contains(unordered, key.typ) && t.Kind != access.Flag
	})
	slices.SortStableFunc(tests, func(a, b access.Test) int { return cmp.Compare(shareOf(a, d.table).Value, shareOf(b, d.table).Value) })
	sortKeys := d.sortKeys(order)
	for _, t := range tests {
		// Several values of a key break the order of those after it, which pays only if they are rare.
		several := t.Kind == access.In && (len(sortKeys) == 0 || shareOf(t, d.table).Value < marks.Negligible)
		// A status adds little to a key that is rare already, and is often updated.
		minor := len(sortKeys) == 0 && n.Share.Value < marks.Trace && shareOf(t, d.table).Unsure
		if key, _ := d.key(t); (t.Kind == access.Equal || several) && !has(key) && !few() && !minor && len(n.Equal) < marks.MostEqualKeys {
			n.Equal = append(n.Equal, key)
			if use(t); several {
				sortKeys = nil
			}
		}
	}
	sortKeys = slices.DeleteFunc(sortKeys, has)
	bound := slices.IndexFunc(tests, func(t access.Test) bool {
		key, _ := d.key(t)
		if len(sortKeys) > 0 && t.Kind == access.Range {
			return key.SQL == sortKeys[0].SQL
		}
		return !has(key) && (t.Kind == access.Range || t.Kind == access.Between || t.Kind == access.Prefix && patternClass(key) != "")
	})
	// Few rows to a key in the mean may still be many for the key that is asked for most.
	if n.Share.Value*access.Rows(d.table) > 1 || n.Share.Unsure {
		n.Tail, n.Ordered, n.Few = sortKeys, len(sortKeys) > 0, few()
	}
	if bound >= 0 && !few() {
		key, _ := d.key(tests[bound])
		if tests[bound].Kind == access.Prefix && !d.sortsByBytes(key) {
			key.Class = patternClass(key)
		}
		if use(tests[bound]); !n.Ordered || key.Class != "" || key.SQL != sortKeys[0].SQL {
			n.Tail, n.Ordered = []Key{key}, false
		}
	}
	if n.Share.Value >= marks.Negligible || n.Share.Unsure {
		d.partial(&n, tests, use)
	}
	// An index is read backwards as well, so it need not start with DESC.
	if n.Ordered && n.Tail[0].Descending && !slices.ContainsFunc(n.Tail, func(k Key) bool { return !k.Descending || !k.NullsFirst }) {
		for i := range n.Tail {
			n.Tail[i].Descending, n.Tail[i].NullsFirst = false, false
		}
	}
	return n, len(n.Keys()) > 0
}

// sortsByBytes reports whether a key's collation, its column's or else the database's, is C.
func (d designer) sortsByBytes(key Key) bool {
	collation := d.collation
	for _, c := range d.table.Columns {
		if slices.Contains(key.Columns, c.Name) {
			collation = cmp.Or(c.Collation, collation)
		}
	}
	return collation == "C" || collation == "POSIX"
}

// partial makes a predicate of the tests that need no value.
func (d designer) partial(n *Need, tests []access.Test, use func(access.Test)) {
	for _, t := range tests {
		flag := flagOf(t, d.table)
		if flag == "" || slices.Contains(n.Predicate, flag) {
			continue
		}
		if key, _ := d.key(t); len(n.Keys()) == 0 && !slices.Contains(unordered, key.typ) {
			n.Equal = []Key{key}
		}
		n.Predicate = append(n.Predicate, flag)
		use(t)
	}
}

// sortKeys are the leading keys of an order that can be indexed. The server sorts by the rest in small groups.
func (d designer) sortKeys(order []syntax.Sort) (keys []Key) {
	for _, s := range order[:min(len(order), marks.MostEqualKeys)] {
		key, ok := KeyOf(s.Expr, d.table)
		if !ok {
			break
		}
		key.Descending, key.NullsFirst = s.Descending, s.NullsFirst
		keys = append(keys, key)
	}
	return keys
}

func patternClass(key Key) string {
	switch {
	case isText(key.typ):
		return "text_pattern_ops"
	case key.typ == "character":
		return "bpchar_pattern_ops"
	}
	return ""
}

const (
	trigramClass = "gin_trgm_ops"
	pathClass    = "jsonb_path_ops"
)

// inverted is the GIN or GiST index for a test.
func (d designer) inverted(t access.Test) (Need, bool) {
	key, ok := d.key(t)
	n := Need{Method: "gin", Tests: []access.Test{t}, Share: shareOf(t, d.table)}
	switch {
	case !ok:
	case t.Kind == access.Pattern:
		key.Class, ok = trigramClass, isText(key.typ)
	case t.Kind != access.Contains:
		ok = false
	case key.typ == "jsonb":
		// jsonb's indexes find the values that contain a given one, and not those contained in it.
		contains := t.Expr.Is("@>") == (t.Key == t.Expr.Args[0])
		if t.Expr.Is("@>") || t.Expr.Is("<@") {
			key.Class, ok = pathClass, contains
		}
	case strings.HasSuffix(key.typ, "range"):
		n.Method = "gist"
	default:
		ok = key.typ == "tsvector" || key.typ == "hstore" || strings.HasSuffix(key.typ, "[]")
	}
	n.Tail = []Key{key}
	return n, ok
}
