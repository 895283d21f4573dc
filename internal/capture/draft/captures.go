package draft

import (
	"fmt"
	"strings"
)

// Builtins are the templates whose names no capture should take.
var Builtins = []string{"uuid", "seq", "user", "now", "int", "zipf"}

// NoteCaptures lists the captures, whose expressions pass no anonymiser.
func (d *Draft) NoteCaptures() {
	var lines []string
	for _, r := range d.all() {
		for _, c := range r.Captures {
			lines = append(lines, strings.TrimRight(fmt.Sprintf("  {{%s}}: %s %s %s", c.Name, c.From, c.Expression, c.Pattern), " "))
		}
	}
	if len(lines) > 0 {
		d.Notes = append(d.Notes, "Captured from replies, for later requests:\n"+strings.Join(lines, "\n"))
	}
}
