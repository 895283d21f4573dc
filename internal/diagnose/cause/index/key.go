// Package index owns indexes: which one a read needs, whether one serves it
// already, and the SQL that makes it.
package index

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Key is a column or an immutable expression.
type Key struct {
	// SQL has one spelling for all that the server takes as the same expression.
	SQL string
	// Columns are those in it, by name. Bare is set when it is just one.
	Columns []string
	Bare    bool
	// Hidden is set when SQL has a ? for a literal.
	Hidden                 bool
	Class                  string
	Descending, NullsFirst bool

	typ string
}

const (
	text        = "text"
	varchar     = "character varying"
	timestamp   = "timestamp without time zone"
	timestamptz = "timestamp with time zone"
)

var (
	numbers = []string{"smallint", "integer", "bigint", "numeric", "real", "double precision"}
	// printable types turn into the same text under any settings.
	printable = []string{"smallint", "integer", "bigint", "numeric", "uuid", "character", "citext", "boolean", "inet", "jsonb"}
	// textFunctions are immutable, with the type that they give.
	textFunctions = map[string]string{
		"lower": text, "upper": text, "btrim": text, "trim": text, "ltrim": text, "rtrim": text, "md5": text, "reverse": text,
		"left": text, "right": text, "substr": text, "replace": text, "split_part": text, "regexp_replace": text,
		"length": "integer", "char_length": "integer",
	}
)

func isText(typ string) bool { return typ == text || typ == varchar }

// KeyOf writes an expression as an index key. It fails for one that is not known to be immutable.
func KeyOf(e *syntax.Expr, table record.Table) (Key, bool) {
	if len(e.Find(syntax.Column)) == 0 {
		constant := len(e.Find(syntax.Call))+len(e.Find(syntax.Subquery))+len(e.Find(syntax.Subplan)) == 0
		return Key{SQL: "?", Hidden: true}, constant
	}
	if e.Kind == syntax.Column {
		c, known := access.ColumnOf(table, e.Name)
		return Key{SQL: c.SQL, Columns: []string{c.Name}, Bare: true, typ: baseType(c.Type)}, known
	}
	var key Key
	var args []Key
	var texts []string
	for _, arg := range e.Args {
		k, ok := KeyOf(arg, table)
		if !ok {
			return Key{}, false
		}
		args, texts = append(args, k), append(texts, k.SQL)
		key.Columns, key.Hidden = append(key.Columns, k.Columns...), key.Hidden || k.Hidden
	}
	switch from := args[0].typ; {
	case e.Kind == syntax.Cast && (from == e.Name || isText(from) && isText(e.Name)):
		return args[0], true
	case e.Kind == syntax.Cast && castIsImmutable(from, e.Name), e.Kind == syntax.Call && e.Name == "date" && from == timestamp:
		key.SQL, key.typ = "("+texts[0]+"::"+e.Name+")", e.Name
	case e.Kind == syntax.Call && (e.Qualifier == "" || e.Qualifier == "pg_catalog"):
		key.typ = resultOf(e.Name, args)
		if key.typ == "tsvector" && len(args) == 1 { // immutable only with its configuration named
			texts, key.Hidden = []string{"?", texts[0]}, true
		}
		name := e.Name
		if name == "trim" {
			name = "btrim"
		}
		key.SQL = name + "(" + strings.Join(texts, ", ") + ")"
	case e.Kind == syntax.Operation && len(args) == 2:
		key.SQL, key.typ = "("+texts[0]+" "+e.Name+" "+texts[1]+")", outcomeOf(e.Name, args[0].typ, args[1].typ)
	}
	return key, key.typ != ""
}

// baseType leaves out a type's length and schema.
func baseType(typ string) string {
	if before, rest, found := strings.Cut(typ, "("); found {
		_, after, _ := strings.Cut(rest, ")")
		typ = before + after
	}
	return typ[strings.LastIndexByte(typ, '.')+1:]
}

func castIsImmutable(from, to string) bool {
	switch {
	case to == text:
		return slices.Contains(printable, from)
	case to == "date":
		return from == timestamp
	case slices.Contains(numbers, to):
		return slices.Contains(numbers, from) || isText(from) || from == "jsonb"
	}
	return (to == "uuid" || to == "boolean") && isText(from) || to == "jsonb" && from == "json"
}

// resultOf is the type that an immutable function gives, or "".
func resultOf(function string, args []Key) string {
	switch first, last := args[0].typ, args[len(args)-1].typ; {
	case function == "coalesce", function == "abs" && slices.Contains(numbers, first):
		return first
	case function == "to_tsvector" && isText(last):
		return "tsvector"
	case function == "jsonb_extract_path_text" && first == "jsonb":
		return text
	case isText(first) || first == "character" || first == "citext":
		return textFunctions[function]
	}
	return ""
}

// outcomeOf is the type that an immutable operator gives, or "". A literal has no type.
func outcomeOf(operator, left, right string) string {
	both := func(is func(string) bool) bool { return (left == "" || is(left)) && (right == "" || is(right)) }
	switch isJSON := left == "jsonb" || left == "json"; {
	case isJSON && (operator == "->>" || operator == "#>>"), operator == "||" && both(isText):
		return text
	case isJSON && (operator == "->" || operator == "#>"):
		return left
	case slices.Contains([]string{"+", "-", "*"}, operator) && both(func(typ string) bool { return slices.Contains(numbers, typ) }):
		return "numeric"
	}
	return ""
}

// String writes the key as CREATE INDEX takes it.
func (k Key) String() string {
	parts := []string{k.SQL}
	if k.Class != "" {
		parts = append(parts, k.Class)
	}
	if k.Descending {
		parts = append(parts, "DESC")
	}
	switch {
	case k.NullsFirst && !k.Descending:
		parts = append(parts, "NULLS FIRST")
	case !k.NullsFirst && k.Descending:
		parts = append(parts, "NULLS LAST")
	}
	return strings.Join(parts, " ")
}

// IsTime reports whether the key is a date or a timestamp.
func (k Key) IsTime() bool { return k.typ == timestamp || k.typ == timestamptz || k.typ == "date" }

// flagOf writes a test that needs no value as a predicate, or any other as "".
func flagOf(t access.Test, table record.Table) string {
	if t.Kind != access.Flag {
		return ""
	}
	switch key, ok := KeyOf(t.Key, table); {
	case !ok:
		return ""
	case t.Expr.Kind == syntax.Column:
		return key.SQL
	case t.Expr.Is("not"):
		return "NOT " + key.SQL
	default:
		return key.SQL + " " + strings.ToUpper(t.Expr.Name)
	}
}
