package access

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
)

// TestKind is what a condition asks of an index.
type TestKind uint8

// The kinds.
const (
	Opaque   TestKind = iota // no index serves it
	Equal                    // = a value
	In                       // one of several
	Range                    // < or >
	Between                  // both
	Prefix                   // LIKE with a pattern that is known to be anchored
	Pattern                  // any other LIKE, ILIKE or regular expression
	Contains                 // @>, &&, ?, @@
	Flag                     // IS NULL, or a bare boolean: it needs no value
	Either                   // an OR
)

// Test is a condition on one read.
type Test struct {
	Kind TestKind
	// Expr is all of it, and Key its side of the table.
	Expr, Key *syntax.Expr
	// Arms are an Either's. Each has tests that are ANDed.
	Arms [][]Test
	// Correlated is set when the value comes from another table's row.
	Correlated bool
	// Policy names the row-security policy that it comes from.
	Policy string
}

var kinds = map[string]TestKind{
	"=": Equal, "in": In, "<": Range, "<=": Range, ">": Range, ">=": Range, "between": Between,
	"~~": Pattern, "~~*": Pattern, "~": Pattern, "~*": Pattern, "%": Pattern,
	"@>": Contains, "<@": Contains, "&&": Contains, "?": Contains, "@@": Contains,
}

// TestsOf reads a condition that names the table's columns bare, as a policy does.
func (r *Read) TestsOf(condition *syntax.Expr) []Test {
	return r.tests(condition.Operands("and"), false)
}

// tests classifies ANDed conditions. anchored says that their LIKE patterns start with no wildcard.
func (r *Read) tests(conditions []*syntax.Expr, anchored bool) []Test {
	var tests []Test
	for _, condition := range conditions {
		t := r.test(condition, anchored)
		bound := slices.IndexFunc(tests, func(u Test) bool { return t.Kind == Range && u.Kind == Range && u.Key.Text == t.Key.Text })
		if bound >= 0 {
			tests[bound].Kind = Between
		} else {
			tests = append(tests, t)
		}
	}
	return tests
}

func (r *Read) test(e *syntax.Expr, anchored bool) Test {
	t := Test{Expr: e}
	switch {
	case e.Is("or"):
		return r.either(e, anchored)
	case e.Kind == syntax.Column && r.owns(e):
		t.Kind, t.Key = Flag, e
	case e.Kind != syntax.Operation:
	case len(e.Args) == 1:
		if key := e.Args[0]; key.Kind == syntax.Column && r.owns(key) && (e.Is("not") || strings.HasPrefix(e.Name, "is ")) {
			t.Kind, t.Key = Flag, key
		}
	case kinds[e.Name] != Opaque:
		kind, key, value := kinds[e.Name], e.Args[0], e.Args[1]
		if !r.ownsAll(key) && (kind == Equal || kind == Range || kind == Contains && e.Name != "?") {
			key, value = value, key
		}
		if !r.ownsAll(key) || r.ownsAny(value) {
			break
		}
		if kind == Range && key.Kind == syntax.Other && len(key.Args) > 1 { // (a, b) < (?, ?)
			key = key.Args[0]
		}
		if e.Is("~~") && anchored {
			kind = Prefix
		}
		t.Kind, t.Key, t.Correlated = kind, key, len(value.Find(syntax.Column)) > 0
	}
	return t
}

// either reads an OR. An arm without a column, as in "? IS NULL OR a = ?", is
// settled before the table is read, and is left out.
func (r *Read) either(e *syntax.Expr, anchored bool) Test {
	t := Test{Kind: Either, Expr: e}
	for _, arm := range e.Operands("or") {
		if r.ownsAny(arm) || len(arm.Find(syntax.Column))+len(arm.Find(syntax.Call))+len(arm.Find(syntax.Subplan))+len(arm.Find(syntax.Subquery)) > 0 {
			t.Arms = append(t.Arms, r.tests(arm.Operands("and"), anchored))
		}
	}
	if len(t.Arms) == 0 {
		return Test{Expr: e}
	}
	first := t.Arms[0][0]
	if len(t.Arms) == 1 && len(t.Arms[0]) == 1 {
		return first
	}
	for _, arm := range t.Arms {
		if len(arm) > 1 || arm[0].Kind != Equal && arm[0].Kind != In || first.Key == nil || arm[0].Key.Text != first.Key.Text {
			return t
		}
	}
	return Test{Kind: In, Expr: e, Key: first.Key}
}
