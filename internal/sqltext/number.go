package sqltext

import (
	"strconv"
	"strings"
)

// Number makes a statement that a server can prepare out of one that has lost its
// literals, to Normalize or to pg_stat_statements. Its values become parameters,
// where the grammar takes one. It is false for a text that Shorten has shortened.
func Number(stripped string) (string, bool) {
	if strings.Contains(stripped, elision) {
		return "", false
	}
	var p Parser
	p.tokenize(stripped)
	s := span(p.tokens)
	var text strings.Builder
	count := 0
	parameter := func() string { count++; return "$" + strconv.Itoa(count) }
	for i := 0; i < len(s); i++ {
		t, before := s[i], s.at(i-1)
		word := t.text
		switch {
		case t.is("interval", "date", "time", "timestamp", "timestamptz", "uuid", "json", "jsonb") && s.at(i+1).isValue():
			word = parameter() + "::" + t.text
			i++
		case t.is("array") && s.at(i+2).kind == kindList: // it would be one of text
			word = parameter()
			i += 3
		case t.isMark('(') && before.is("varchar", "varying", "char", "character", "numeric", "decimal", "timestamp", "timestamptz") &&
			s.at(i+1).isValue():
			word, i = "", s.after(i)-1
		case !t.isValue():
		case s.at(i - 2).is("extract"):
			word = "epoch"
		case before.is("escape"):
			word = "'!'"
		case t.kind == kindList && s.at(i-2).is("values") && s.at(i-3).isMark(')'):
			word = "DEFAULT" + strings.Repeat(", DEFAULT", s.commasBefore(i-3))
		case (before.is("by") || before.isMark(',')) && s.inGrouping(i):
			word = strconv.Itoa(1 + s.commasBefore(i)) // ORMs group by the first columns, in order
		case t.kind == kindLiteral && t.text == "?" && s.isOperatorAt(i):
		default:
			word = parameter()
		}
		if t.spaced {
			text.WriteByte(' ')
		}
		text.WriteString(word)
	}
	return strings.TrimSpace(text.String()), true
}

// listStart returns the index of what comes before the flat list that reaches i.
func (s span) listStart(i int) int {
	for i--; i >= 0 && !s[i].opens() && !s[i].closes() && !s[i].is("by"); {
		i--
	}
	return i
}

func (s span) commasBefore(i int) (commas int) {
	for _, t := range s[s.listStart(i)+1 : i] {
		if t.isMark(',') {
			commas++
		}
	}
	return commas
}

func (s span) inGrouping(i int) bool {
	by := s.listStart(i)
	return s.at(by).is("by") && s.at(by-1).is("group") && s.at(i+1).kind != kindOperator
}

// isOperatorAt tells jsonb's ?, ?| and ?& from a value: another value follows them.
func (s span) isOperatorAt(i int) bool {
	next := s.at(i + 1)
	return next.isValue() || !next.spaced && (next.isOperator("|") || next.isOperator("&"))
}
