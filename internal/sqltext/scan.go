package sqltext

import "strings"

type tokenKind uint8

const (
	kindEnd      tokenKind = iota
	kindWord               // a keyword or an unquoted name
	kindQuoted             // a "quoted name"
	kindLiteral            // a string, a number, TRUE, FALSE, NULL or ?
	kindParam              // $1
	kindList               // the inside of a folded IN, ARRAY or VALUES list
	kindOperator           // =, +, ::
	kindMark               // ( ) [ ] , ; .
)

type token struct {
	text   string
	offset int
	kind   tokenKind
	spaced bool // space or a comment came before it
}

func (t token) isValue() bool {
	return t.kind == kindLiteral || t.kind == kindParam || t.kind == kindList
}
func (t token) isName() bool { return t.kind == kindWord || t.kind == kindQuoted }
func (t token) opens() bool  { return t.isMark('(') || t.isMark('[') }
func (t token) closes() bool { return t.isMark(')') || t.isMark(']') }

func (t token) isMark(mark byte) bool { return t.kind == kindMark && t.text[0] == mark }

func (t token) isOperator(text string) bool { return t.kind == kindOperator && t.text == text }

// is reports whether t is one of the keywords.
func (t token) is(keywords ...string) bool {
	if t.kind != kindWord {
		return false
	}
	for _, keyword := range keywords {
		if len(keyword) == len(t.text) && strings.EqualFold(keyword, t.text) {
			return true
		}
	}
	return false
}

// scanner cuts SQL into tokens by PostgreSQL's own lexical rules. A lexer for
// many dialects is not safe here: go-sqllexer ends a nested comment early, and
// reads total/100 as one name and =/*note*/ as operators and a name, so text
// that must never be stored would be.
type scanner struct {
	sql string
	at  int
}

// next returns the next token. Whatever is left open runs to the end of the text.
func (s *scanner) next() token {
	before := s.at
	s.skipSpace()
	start := s.at
	if start >= len(s.sql) {
		return token{offset: len(s.sql)}
	}
	kind := s.consume()
	s.at = min(s.at, len(s.sql))
	return token{text: s.sql[start:s.at], offset: start, kind: kind, spaced: start > before}
}

func (s *scanner) peek(ahead int) byte {
	if s.at+ahead < len(s.sql) {
		return s.sql[s.at+ahead]
	}
	return 0
}

func (s *scanner) consume() tokenKind {
	c := s.peek(0)
	switch {
	case isLetter(c):
		return s.word()
	case isDigit(c), c == '.' && isDigit(s.peek(1)):
		s.number()
		return kindLiteral
	case c == '\'':
		s.text(false)
		return kindLiteral
	case c == '"':
		s.quoted('"', false)
		return kindQuoted
	case c == '$':
		return s.dollar()
	case c == '?': // what Normalize leaves, so that its output scans alike
		s.at++
		return kindLiteral
	case c == ':' && s.peek(1) == ':':
		s.at += 2
		return kindOperator
	case isOperator(c):
		// A sign always starts a token, so that =-1 is = and a number.
		for s.at++; isOperator(s.peek(0)) && s.peek(0) != '-' && s.peek(0) != '+' && !s.atBlockComment(); {
			s.at++
		}
		return kindOperator
	}
	s.at++
	return kindMark
}

func (s *scanner) word() tokenKind {
	start := s.at
	for c := s.peek(0); isLetter(c) || isDigit(c) || c == '$'; c = s.peek(0) {
		s.at++
	}
	if s.at-start == 1 {
		switch prefix := s.sql[start] | 0x20; {
		case s.peek(0) == '\'' && strings.IndexByte("ebxn", prefix) >= 0:
			s.text(prefix == 'e')
			return kindLiteral
		case prefix == 'u' && s.peek(0) == '&' && s.peek(1) == '\'':
			s.at++
			s.text(false)
			return kindLiteral
		}
	}
	return kindWord
}

func (s *scanner) number() {
	for {
		c := s.peek(0)
		exponentSign := (c == '-' || c == '+') && s.sql[s.at-1]|0x20 == 'e' && isDigit(s.peek(1))
		if !isDigit(c) && !isLetter(c) && c != '.' && !exponentSign {
			return
		}
		s.at++
	}
}

// text consumes a string and its continuations: 'a' and 'b' on the next line
// are one string, and the second part has the first one's escapes.
func (s *scanner) text(escapes bool) {
	for {
		s.quoted('\'', escapes)
		end := s.at
		s.skipSpace()
		if s.peek(0) != '\'' {
			s.at = end
			return
		}
	}
}

func (s *scanner) quoted(quote byte, escapes bool) {
	for s.at++; s.at < len(s.sql); s.at++ {
		switch c := s.sql[s.at]; {
		case c == '\'' && quote == c && !escapes && s.ambiguousQuote():
			s.at = len(s.sql)
			return
		case c == '\\' && escapes, c == quote && s.peek(1) == quote:
			s.at++
		case c == quote:
			s.at++
			return
		}
	}
}

// ambiguousQuote reports whether a backslash may be escaping the quote at hand.
// Whether 'O\'Brien' ends there depends on standard_conforming_strings, so
// nothing after it is known to be outside a string. LIKE's ESCAPE '\' is safe.
func (s *scanner) ambiguousQuote() bool {
	const clause = `escape '\`
	before := s.sql[:s.at]
	backslashes := len(before) - len(strings.TrimRight(before, `\`))
	return backslashes%2 == 1 && !strings.EqualFold(before[max(len(before)-len(clause), 0):], clause)
}

func (s *scanner) dollar() tokenKind {
	start := s.at
	s.at++
	if isDigit(s.peek(0)) {
		for isDigit(s.peek(0)) {
			s.at++
		}
		return kindParam
	}
	for isLetter(s.peek(0)) || isDigit(s.peek(0)) {
		s.at++
	}
	if s.peek(0) == '$' {
		s.at++
		tag := s.sql[start:s.at]
		if length := strings.Index(s.sql[s.at:], tag); length >= 0 {
			s.at += length + len(tag)
		} else {
			s.at = len(s.sql)
		}
	}
	return kindLiteral
}

func (s *scanner) skipSpace() {
	for s.at < len(s.sql) {
		switch c := s.sql[s.at]; {
		case c <= ' ' || c == 0x7f:
			s.at++
		case c == '-' && s.peek(1) == '-':
			for s.at < len(s.sql) && s.sql[s.at] != '\n' && s.sql[s.at] != '\r' {
				s.at++
			}
		case c == '/' && s.atBlockComment():
			s.skipBlockComment()
		default:
			return
		}
	}
}

func (s *scanner) atBlockComment() bool { return s.peek(0) == '/' && s.peek(1) == '*' }

func (s *scanner) skipBlockComment() {
	s.at += 2
	for depth := 1; depth > 0 && s.at < len(s.sql); s.at++ {
		if s.atBlockComment() {
			depth++
			s.at++
		} else if s.peek(0) == '*' && s.peek(1) == '/' {
			depth--
			s.at++
		}
	}
}

func isLetter(c byte) bool   { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isDigit(c byte) bool    { return c >= '0' && c <= '9' }
func isOperator(c byte) bool { return strings.IndexByte("+-*/<>=~!@#%^&|`", c) >= 0 }
