package sqltext

import (
	"slices"
	"strings"
)

// Patterns reads an expression as the server prints it. It reports whether a
// LIKE pattern there starts with a wildcard, and whether one is known not to.
func Patterns(expression string) (unanchored, anchored bool) {
	s := scanAll(expression)
	for i, t := range s {
		if !t.isOperator("~~") && !t.isOperator("~~*") {
			continue
		}
		// The pattern starts with the first operand of any ||, concat or lower.
		first := i + 1
		for s.at(first).opens() || s.at(first).isName() && s.at(first+1).opens() {
			first++
		}
		pattern, isText := strings.CutPrefix(s.at(first).text, "'")
		if s.at(i+1).is("any", "all") {
			pattern = strings.TrimLeft(pattern, `{"`)
		}
		switch {
		case !isText || pattern == "'":
		case strings.HasPrefix(pattern, "%"), strings.HasPrefix(pattern, "_"):
			unanchored = true
		default:
			anchored = true
		}
	}
	return unanchored, anchored
}

// Calls names the functions that sql calls, each once, without their schemas.
// Keywords before a parenthesis are among them.
func Calls(sql string) (names []string) {
	s := scanAll(sql)
	for i, t := range s {
		if t.isName() && s.at(i+1).isMark('(') && !slices.Contains(names, t.name()) {
			names = append(names, t.name())
		}
	}
	return names
}
