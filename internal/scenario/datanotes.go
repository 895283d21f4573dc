package scenario

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

var totalLabel = regexp.MustCompile(`^(?i:(grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?):?$`)

// refuseNotes finds the rows of a spreadsheet that fit the header but are no
// data: units below the header, and a total at the end. Both leave a cell empty
// that every other row fills.
func refuseNotes(rows *Rows, firstLine, lastLine int) error {
	n := rows.Len()
	if n < 3 {
		return nil
	}
	first, last := rows.Row(0, nil), rows.Row(n-1, nil)
	if slices.ContainsFunc(last, totalLabel.MatchString) && hasGap(last, rows.between(0, n-1)) {
		return &lineError{lastLine, "this row looks like a total, which would be sent as data: remove it, or fill its empty cells"}
	}
	if others := rows.between(1, n); hasGap(first, others) && holdsUnits(first, others) {
		return &lineError{firstLine, "this row looks like units, which would be sent as data: remove it, or fill its empty cells"}
	}
	return nil
}

func hasGap(row []string, others iter.Seq[[]string]) bool {
	for i, cell := range row {
		if cell == "" && !anyRow(others, func(other []string) bool { return other[i] == "" }) {
			return true
		}
	}
	return false
}

var number = regexp.MustCompile(`^[-+]?\d[\d.,]*$`)

// holdsUnits reports whether row has only words, and those above numbers.
func holdsUnits(row []string, others iter.Seq[[]string]) bool {
	for i, cell := range row {
		notNumber := func(other []string) bool { return !number.MatchString(other[i]) }
		if cell != "" && (strings.ContainsAny(cell, "0123456789") || anyRow(others, notNumber)) {
			return false
		}
	}
	return filled(row) > 0
}

func anyRow(rows iter.Seq[[]string], is func([]string) bool) bool {
	for row := range rows {
		if is(row) {
			return true
		}
	}
	return false
}
