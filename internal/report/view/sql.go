package view

import (
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// ShortSQL fits a statement into n characters, at the cost of its columns before its conditions.
func ShortSQL(sql string, n int) string { return sqltext.Shorten(Clean(sql), n) }

// SQLLines returns SQL that is offered for pasting, a clean statement to a line.
func SQLLines(sql string) []string {
	lines := Lines(sql)
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return lines
}

// Whereabouts gives a statement's server and place in the code, and marks a text that is not whole.
func Whereabouts(s result.Statement) string {
	return Join(", ", On(s.Node), From(s.Code), when(s.Cut, "cut short by track_activity_query_size"))
}
