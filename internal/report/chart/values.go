package chart

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// values is a chart's figures as a table, for whoever cannot see or point at it.
type values struct {
	Head []string
	Rows [][]string
	// Text is set when the cells are words, not figures.
	Text bool
}

// values has a row for each column, headed by its tip's first line, and a figure for each series.
func (p Plot) values() values {
	if p.Tabled {
		return values{}
	}
	v := values{Head: []string{""}}
	for _, column := range p.Columns {
		name, _, _ := strings.Cut(column.Tip, "\n")
		v.Rows = append(v.Rows, []string{name})
	}
	for _, panel := range p.Panels {
		for _, s := range panel.Series {
			v.Head = append(v.Head, strings.TrimSuffix(panel.Title+": "+s.Name, ": "))
			for i := range v.Rows {
				cell := "-"
				if i < len(s.Y) && !math.IsNaN(s.Y[i]) {
					cell = panel.Format(s.Y[i])
				}
				v.Rows[i] = append(v.Rows[i], cell)
			}
		}
	}
	return v
}

// values has a row for each row, with what its tips add to the label and the value.
func (b Bars) values() values {
	v := values{Head: []string{"", "value", "in detail"}, Text: true}
	var heading string
	for _, row := range b.Rows {
		var lines []string
		add := func(tip string) {
			for line := range strings.SplitSeq(tip, "\n") {
				if line != "" && line != row.Label && !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
			}
		}
		for _, span := range slices.Concat(row.Bars, row.Whiskers) {
			add(span.Tip)
		}
		for _, point := range row.Points {
			add(point.Tip)
		}
		heading = cmp.Or(row.Heading, heading)
		v.Rows = append(v.Rows, []string{strings.TrimPrefix(heading+": "+row.Label, ": "), row.Value, strings.Join(lines, "; ")})
	}
	return v
}
