package scenario

import (
	"regexp"
	"slices"
	"strings"
)

var totalLabel = regexp.MustCompile(`^(?i:(grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?):?$`)

// refuseNotes finds the rows of a spreadsheet that fit the header but are no
// data: units below the header, and a total at the end. Both leave a cell empty
// that every other row fills.
func refuseNotes(rows [][]string, firstLine, lastLine int) error {
	if len(rows) < 3 {
		return nil
	}
	first, last := rows[0], rows[len(rows)-1]
	if slices.ContainsFunc(last, totalLabel.MatchString) && hasGap(last, rows[:len(rows)-1]) {
		return &lineError{lastLine, "this row looks like a total, which would be sent as data: remove it, or fill its empty cells"}
	}
	if hasGap(first, rows[1:]) && holdsUnits(first, rows[1:]) {
		return &lineError{firstLine, "this row looks like units, which would be sent as data: remove it, or fill its empty cells"}
	}
	return nil
}

func hasGap(row []string, others [][]string) bool {
	for i, cell := range row {
		if cell == "" && !slices.ContainsFunc(others, func(other []string) bool { return other[i] == "" }) {
			return true
		}
	}
	return false
}

var number = regexp.MustCompile(`^[-+]?\d[\d.,]*$`)

// holdsUnits reports whether row has only words, and those above numbers.
func holdsUnits(row []string, others [][]string) bool {
	for i, cell := range row {
		notNumber := func(other []string) bool { return !number.MatchString(other[i]) }
		if cell != "" && (strings.ContainsAny(cell, "0123456789") || slices.ContainsFunc(others, notNumber)) {
			return false
		}
	}
	return filled(row) > 0
}
