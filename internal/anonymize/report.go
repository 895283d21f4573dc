package anonymize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

const (
	maxReportPaths = 500
	maxExamples    = 3
)

// report sums up by path, in the order of first appearance.
type report struct {
	lines    []*reportLine
	byPath   map[[2]string]*reportLine
	omitted  int
	warnings []string
}

type reportLine struct {
	path     string
	kind     kind
	count    int
	examples []string // of kept strings only
}

func (a *Anonymizer) note(f field, k kind, kept string) {
	if a.studying || k == harmless && (f.number || kept == "") {
		return
	}
	r, id := &a.report, [2]string{f.path, string(k)}
	line := r.byPath[id]
	if line == nil {
		if len(r.lines) == maxReportPaths {
			r.omitted++
			return
		}
		if r.byPath == nil {
			r.byPath = map[[2]string]*reportLine{}
		}
		line = &reportLine{path: cmp.Or(f.path, "(the body)"), kind: k}
		r.lines, r.byPath[id] = append(r.lines, line), line
	}
	line.count++
	if example := fmt.Sprintf("%.40q", kept); k == harmless && len(line.examples) < maxExamples && !slices.Contains(line.examples, example) {
		line.examples = append(line.examples, example)
	}
}

func (a *Anonymizer) warn(text string) {
	if !a.studying && !slices.Contains(a.report.warnings, text) {
		a.report.warnings = append(a.report.warnings, text)
	}
}

// Report lists what was replaced and which strings were kept, for the user to check.
func (a *Anonymizer) Report() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, replaced := range []bool{true, false} {
		title := "Kept these strings (change one with --replace KEY):\n"
		if replaced {
			title = "Replaced (leave one as it is with --keep KEY):\n"
		}
		for _, line := range a.report.lines {
			if line.kind.personal() != replaced {
				continue
			}
			detail := string(line.kind) + strings.Join(line.examples, ", ")
			if line.count > 1 {
				detail += fmt.Sprintf(" (%d values)", line.count)
			}
			path := fmt.Sprintf("%.120q", line.path) // a key may hold control characters
			fmt.Fprintf(table, "%s  %s\t%s\n", title, path[1:len(path)-1], detail)
			title = ""
		}
	}
	_ = table.Flush() // a Builder cannot fail
	if a.report.omitted > 0 {
		fmt.Fprintf(&out, "%d more values are not listed: read the output itself.\n", a.report.omitted)
	}
	for _, warning := range a.report.warnings {
		fmt.Fprintf(&out, "warning: %s\n", warning)
	}
	for _, r := range a.rules {
		if !r.matched {
			fmt.Fprintf(&out, "warning: %q matches no key\n", r.text)
		}
	}
	return out.String()
}
