package syntax

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// maxDepth bounds the recursion. What lies deeper is Other.
const maxDepth = 200

type parser struct {
	text    string
	words   []sqltext.Word
	at      int
	depth   int
	queries []*Query
	current *Query
}

func newParser(text string) *parser { return &parser{text: text, words: sqltext.Words(text)} }

func (p *parser) peek(ahead int) sqltext.Word {
	if p.at+ahead < len(p.words) {
		return p.words[p.at+ahead]
	}
	return sqltext.Word{Start: len(p.text), End: len(p.text)}
}

// sees reports whether the word so far ahead is one of these keywords, operators or marks.
func (p *parser) sees(ahead int, texts ...string) bool {
	w := p.peek(ahead)
	return w.Kind != sqltext.Quoted && slices.Contains(texts, w.Text)
}

// take consumes a sequence of keywords, operators or marks, if all of it is next.
func (p *parser) take(texts ...string) bool {
	for i, text := range texts {
		if !p.sees(i, text) {
			return false
		}
	}
	p.at += len(texts)
	return true
}

func (p *parser) takeAny(texts ...string) bool {
	if !p.sees(0, texts...) {
		return false
	}
	p.at++
	return true
}

func (p *parser) ended() bool { return p.at >= len(p.words) }

// closed reports whether the present group is at its end.
func (p *parser) closed() bool { return p.ended() || p.sees(0, ")", "]") }

// reserved are the keywords that end an expression or a table's name.
var reserved = []string{
	"and", "as", "asc", "cross", "desc", "else", "end", "except", "fetch", "for", "from", "full", "group", "having", "inner",
	"intersect", "into", "join", "left", "limit", "natural", "offset", "on", "or", "order", "returning", "right", "set",
	"then", "union", "using", "when", "where", "window",
}

func (p *parser) seesName() bool {
	w := p.peek(0)
	// LEFT and RIGHT are functions too.
	return w.Kind == sqltext.Quoted || w.Kind == sqltext.Bare && (!p.sees(0, reserved...) || p.sees(0, "left", "right") && p.sees(1, "("))
}

// name reads a dotted name, and returns its last two parts.
func (p *parser) name() (qualifier, name string) {
	name = p.peek(0).Text
	for p.at++; p.take("."); p.at++ {
		qualifier, name = name, p.peek(0).Text
	}
	p.at = min(p.at, len(p.words))
	return qualifier, name
}

// made finishes an expression that began at word start.
func (p *parser) made(start int, e Expr) *Expr {
	if start < p.at {
		e.Start = p.words[start].Start
		e.Text = p.text[e.Start:p.words[p.at-1].End]
	}
	return &e
}

// items reads to the end of a group, and skips what is no expression. It is
// tidy if there were only commas between them.
func (p *parser) items() (items []*Expr, tidy bool) {
	for tidy = true; !p.closed(); {
		start := p.at
		if e := p.expr(0); p.at > start {
			items = append(items, e)
			tidy = tidy && (p.closed() || p.sees(0, ","))
		} else {
			p.at, tidy = p.at+1, tidy && p.sees(0, ",")
		}
	}
	return items, tidy
}

// group reads what stands between parentheses.
func (p *parser) group() *Expr {
	start := p.at
	if p.sees(0, "select", "with", "update", "delete", "insert") {
		return p.made(start, Expr{Kind: Subquery, Query: p.query()})
	}
	items, tidy := p.items()
	if tidy && len(items) == 1 {
		return items[0]
	}
	return p.made(start, Expr{Args: items})
}

func (p *parser) sort() Sort {
	s := Sort{Expr: p.expr(0)}
	if p.seesName() && !p.sees(0, "nulls") {
		_, s.Class = p.name()
	}
	s.Descending = p.take("desc")
	p.take("asc")
	s.NullsFirst = p.take("nulls", "first") || !p.take("nulls", "last") && s.Descending
	return s
}
