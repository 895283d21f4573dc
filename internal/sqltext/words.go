package sqltext

import (
	"slices"
	"strings"
)

// WordKind is the lexical class of a Word.
type WordKind uint8

// The kinds. The zero Word is the end of the text.
const (
	End      WordKind = iota
	Bare              // a keyword or an unquoted name
	Quoted            // a "quoted name"
	Value             // a literal or a parameter
	Operator          // =, ->>, ::
	Mark              // ( ) [ ] , ; .
)

// Word is a token of a text without literals.
type Word struct {
	Kind WordKind
	// Text is a name as PostgreSQL stores it, so a keyword is in lower case.
	Text string
	// Start and End are its offsets in the text.
	Start, End int
}

// Words cuts a statement, or an expression that the server printed, into tokens.
// jsonb's operator ? is a Value like any other ?: only its place tells them apart.
func Words(text string) []Word {
	var words []Word
	s := scanner{sql: text}
	for t := s.next(); t.kind != kindEnd; t = s.next() {
		w := Word{Kind: Mark, Text: t.text, Start: t.offset, End: t.offset + len(t.text)}
		switch {
		case t.kind == kindWord:
			w.Kind, w.Text = Bare, t.name()
		case t.kind == kindQuoted:
			w.Kind, w.Text = Quoted, t.name()
		case t.isValue():
			w.Kind, w.Text = Value, "?"
		case t.kind == kindOperator:
			w.Kind = Operator
		}
		words = append(words, w)
	}
	return words
}

// QuoteName writes a name so that the server reads it as it is, keyword or not.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// LacksClauses reports whether Shorten has taken more from a statement than a
// part of its select list.
func LacksClauses(normalized string) bool {
	head, tail, shortened := strings.Cut(normalized, elision)
	hasFrom := func(text string) bool {
		return slices.ContainsFunc(Words(text), func(w Word) bool { return w.Kind == Bare && w.Text == "from" })
	}
	return shortened && (hasFrom(head) || !hasFrom(tail))
}
