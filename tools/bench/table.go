//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/chokepoint/chokepoint/internal/units"
)

// target is a figure and the most that it may be.
type target struct {
	name, unit     string
	measured, most float64
}

// printHeading starts a table whose first column is a name, and the rest numbers.
func printHeading(w io.Writer, title string, columns ...string) {
	fmt.Fprintf(w, "\n### %s\n\n| %s |\n|---|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---:|", len(columns)-1))
}

func printRow(w io.Writer, name string, figures ...float64) {
	cells := []string{name}
	for _, figure := range figures {
		cells = append(cells, units.Number(figure))
	}
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}

func printTargets(w io.Writer, targets []target) {
	printHeading(w, "Targets", "figure", "measured", "at most", "met")
	for _, t := range targets {
		met := "**no**"
		if t.measured <= t.most {
			met = "yes"
		}
		fmt.Fprintf(w, "| %s | %s%s | %v%s | %s |\n", t.name, units.Number(t.measured), t.unit, t.most, t.unit, met)
	}
}
