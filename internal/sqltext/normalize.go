// Package sqltext owns SQL as text: it strips a statement of its literals,
// names it, and says what it writes and locks. It does no I/O, never fails,
// and imports no other part of the tool.
package sqltext

import (
	"hash/fnv"
	"strings"
)

const (
	// MaxLength bounds the result of Normalize, in bytes.
	MaxLength = 4096
	// tailLength is kept from the end of a longer statement: an ORM's column
	// list is long, and the table, the WHERE and FOR UPDATE come after it.
	tailLength = 1536
	elision    = " … "
)

// Normalize returns sql without literals or comments. Literals and parameters
// both become ?, as do the bare words that a setting or an option takes. Space
// is collapsed, and an IN, ARRAY or VALUES list of any length becomes a single
// ?. The text may be cut anywhere.
func Normalize(sql string) string {
	var p Parser
	return Bound(string(p.Parse(sql)))
}

// ID names a normalized statement. It is never 0.
func ID(normalized string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(normalized)) // a hash's Write never fails
	return max(h.Sum32(), 1)
}

// Bound turns the result of Parser.Parse into that of Normalize.
func Bound(text string) string {
	text = strings.ToValidUTF8(text, "_")
	if len(text) <= MaxLength {
		return text
	}
	head, tail := text[:MaxLength-tailLength-len(elision)], text[len(text)-tailLength:]
	// Cut between words, and outside quotes, so that the rest scans as before.
	if space := strings.LastIndexByte(head, ' '); space > 0 {
		head = head[:space]
	}
	if strings.Count(head, `"`)%2 == 1 {
		head = head[:strings.LastIndexByte(head, '"')]
	}
	tail = tail[strings.IndexByte(tail, ' ')+1:]
	if strings.Count(tail, `"`)%2 == 1 {
		tail = tail[strings.IndexByte(tail, '"')+1:]
	}
	return strings.ToValidUTF8(head+elision+tail, "")
}

// Parser normalizes one statement after another without allocating, and finds
// the key of the latest. The zero value is ready to use.
type Parser struct {
	tokens []token
	text   []byte
	// lead and trail are the space and comments around the tokens.
	lead, trail string
}

// Parse returns sql normalized, at its full length. The result is valid until
// the next call, and the Parser refers to sql until then.
func (p *Parser) Parse(sql string) []byte {
	p.tokenize(sql)
	p.text = p.text[:0]
	for i, t := range p.tokens {
		if t.spaced && i > 0 {
			p.text = append(p.text, ' ')
		}
		if t.isValue() {
			p.text = append(p.text, '?')
		} else {
			p.text = append(p.text, t.text...)
		}
	}
	return p.text
}

func (p *Parser) tokenize(sql string) {
	p.tokens = p.tokens[:0]
	s := scanner{sql: sql}
	var last token
	s.skipSpace()
	p.lead, p.trail = sql[:min(s.at, len(sql))], ""
	for t := s.next(); t.kind != kindEnd; t = s.next() {
		switch {
		case t.isMark(';') && (last.kind == kindEnd || last.isMark(';')):
			continue
		case t.is("true", "false", "null") && !last.is("is", "not") && !last.isMark('.'):
			t.kind = kindLiteral // as pg_stat_statements has it
		case t.isName() && last.is("savepoint", "deallocate") && !t.is("all", "prepare"):
			t.kind = kindLiteral // drivers number these names without end
		case (t.isOperator("-") || t.isOperator("+")) && isDigit(s.peek(0)) && expectsOperand(last):
			s.number()
			t.kind, t.text = kindLiteral, sql[t.offset:s.at]
		case t.isMark('(') && last.is("in", "values"), t.isMark('[') && last.is("array"):
			if p.fold(&s, t, last.is("values")) {
				last, p.trail = p.tokens[len(p.tokens)-1], sql[min(s.at, len(sql)):]
				continue
			}
		}
		p.tokens = append(p.tokens, t)
		if last = t; !t.isMark(';') {
			p.trail = sql[min(s.at, len(sql)):]
		}
	}
	if last.isMark(';') {
		p.tokens = p.tokens[:len(p.tokens)-1]
	}
	span(p.tokens).hideBareValues()
}

// expectsOperand reports whether a sign after t belongs to a number.
func expectsOperand(t token) bool {
	return t.kind == kindOperator || t.opens() || t.isMark(',') ||
		t.is("select", "where", "and", "or", "between", "when", "then", "else", "limit", "offset", "to", "by", "default")
}

// fold consumes the list that open starts and appends it as three tokens,
// unless it holds more than data. With rows, it takes every row of a VALUES.
// A list that was cut short is closed, so that it reads as the whole one does.
func (p *Parser) fold(s *scanner, open token, rows bool) bool {
	ahead := *s
	end, sawValue := len(s.sql), rows
	for depth := 1; ; {
		t := ahead.next()
		if t.kind == kindEnd {
			break
		}
		switch {
		case t.opens():
			depth++
		case t.closes():
			depth--
		case t.isValue(), t.is("true", "false", "null"):
			sawValue = true
		case t.is("select", "values", "in", "array") && (!rows || t.is("select", "values")),
			t.isName() && !sawValue, t.kind == kindWord && strings.HasPrefix(t.text, "pg_") && ahead.peek(0) == '(':
			return false
		}
		if depth > 0 {
			continue
		}
		if more := ahead; rows && more.next().isMark(',') {
			if next := more.next(); next.isMark('(') || next.kind == kindEnd {
				ahead, depth = more, 1
				continue
			}
		}
		end = t.offset
		break
	}
	closing := ")"
	if open.isMark('[') {
		closing = "]"
	}
	p.tokens = append(p.tokens, open, token{kind: kindList, text: s.sql[s.at:end]}, token{kind: kindMark, text: closing})
	*s = ahead
	return true
}
