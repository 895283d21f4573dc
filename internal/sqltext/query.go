package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// Query is a text as its client sent it, literals and all, read for planning.
type Query struct {
	sql string
	span
}

// ReadQuery reads sql. Of a DECLARE, it takes the cursor's query.
func ReadQuery(sql string) Query {
	q := Query{sql: sql, span: scanAll(sql)}
	for q.at(0).isMark(';') {
		q.span = q.span[1:]
	}
	for q.at(len(q.span) - 1).isMark(';') {
		q.span = q.span[:len(q.span)-1]
	}
	if at := q.seek(0, "for"); q.at(0).is("declare") && q.keyword(at, "for") {
		q.span = q.span[at+1:]
	}
	return q
}

// scanAll returns the tokens of sql, with no list folded.
func scanAll(sql string) span {
	var tokens span
	s := scanner{sql: sql}
	for t := s.next(); t.kind != kindEnd; t = s.next() {
		tokens = append(tokens, t)
	}
	return tokens
}

// String returns the text from its first token to its last.
func (q Query) String() string { return q.between(0, len(q.span)) }

func (q Query) between(from, to int) string {
	if to = min(to, len(q.span)); from >= to {
		return ""
	}
	last := q.span[to-1]
	return q.sql[q.span[from].offset : last.offset+len(last.text)]
}

// Several reports whether the text holds more than one statement.
func (q Query) Several() bool {
	return slices.ContainsFunc(q.span, func(t token) bool { return t.isMark(';') })
}

// Plannable reports whether it is of a kind that has a plan.
func (q Query) Plannable() bool {
	i := 0
	for q.at(i).isMark('(') {
		i++
	}
	return q.at(i).is("select", "with", "values", "table", "insert", "update", "delete", "merge")
}

// maxParameters is the protocol's limit.
const maxParameters = 65535

// Parameters has an element for each of $1 to the highest, set if the text uses it.
func (q Query) Parameters() (used []bool) {
	for _, t := range q.span {
		if n := t.parameter(); n > 0 {
			used = append(used, make([]bool, max(n-len(used), 0))...)
			used[n-1] = true
		}
	}
	return used
}

func (t token) parameter() int {
	if t.kind != kindParam {
		return 0
	}
	n, err := strconv.Atoi(t.text[1:])
	if err != nil || n > maxParameters {
		return 0
	}
	return n
}

// ParameterNear returns the number of the parameter that belongs to the operator
// or function at a byte offset in String, or else 0. It passes over those in skip.
func (q Query) ParameterNear(offset int, skip func(n int) bool) int {
	at := slices.IndexFunc(q.span, func(t token) bool { return t.offset >= q.span[0].offset+offset })
	if at < 0 {
		return 0
	}
	from, to := at-1, q.after(at+1)
	if q.at(at).isName() {
		_, _, next := q.qualified(at)
		from, to = at, q.after(next)
	}
	for i := to - 1; i >= from; i-- {
		if n := q.at(i).parameter(); n > 0 && !skip(n) {
			return n
		}
	}
	return 0
}

// Reading returns the SELECT that finds the same rows as a write or a locking
// read, and so needs no privilege but to read. It is false when there is none.
func (q Query) Reading() (Query, bool) {
	verb := q.seek(0, "select", "insert", "update", "delete", "merge")
	with := q.between(0, verb) + " "
	end := q.seek(verb, "returning")
	text := q.String()
	switch {
	case q.at(verb).is("update"):
		set := q.seek(verb, "set")
		from := q.seek(set, "from", "where", "returning")
		if q.at(from-1).is("distinct") || slices.ContainsFunc(q.span[set:from], func(t token) bool { return t.is("select") }) {
			return Query{}, false // a subquery of the SET may be all of its cost
		}
		text = with + "SELECT * FROM " + q.between(verb+1, set) + q.joined(from, end)
	case q.at(verb).is("delete"):
		using := q.seek(verb, "using", "where", "returning")
		text = with + "SELECT * " + q.between(verb+1, using) + q.joined(using, end)
	case q.at(verb).is("insert"):
		source := q.seek(verb, "select", "with")
		if !q.keyword(source, "select", "with") {
			return Query{}, false
		}
		if conflict := q.seek(source, "conflict"); q.at(conflict - 1).is("on") {
			end = conflict - 1
		}
		text = with + q.between(source, end)
	}
	reading := ReadQuery(ReadQuery(text).withoutLocking())
	if shape := Describe(reading.String()); shape.Writes || reading.String() == q.String() {
		return Query{}, false
	}
	return reading, true
}

// joined returns what follows a write's target, with its other tables as a list.
func (q Query) joined(from, to int) string {
	if q.at(from).is("from", "using") {
		return ", " + q.between(from+1, to)
	}
	return " " + q.between(from, to)
}

// withoutLocking drops every FOR UPDATE and its kin.
func (q Query) withoutLocking() string {
	var kept []string
	start := 0
	for i := 0; i < len(q.span); i++ {
		if q.keyword(i, "for") && q.at(i+1).is("update", "share", "no", "key") {
			kept = append(kept, q.between(start, i))
			start = q.seek(i, "limit", "offset", "fetch")
			i = start
		}
	}
	return strings.Join(append(kept, q.between(start, len(q.span))), " ")
}

// Relation is a table or view as a text names it. Schema may be empty.
type Relation struct{ Schema, Name string }

// Relations returns what may be the tables in a statement, or in a function's
// source. The caller looks them up, since some are not.
func Relations(sql string) []Relation {
	d := describer{span: scanAll(sql)}
	for i := range d.span {
		d.visit(i)
		if d.keyword(i, "update") && d.at(i-1).is("then", "else", "loop", "begin") {
			d.table(i + 1)
		}
	}
	return d.relations
}
