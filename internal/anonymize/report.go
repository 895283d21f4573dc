package anonymize

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// Names are listed once, not by path.
const (
	keyList    = "(keys)"
	routeList  = "(routes)"
	prefixList = "(prefixes)"
)

// report sums up by path, in the order of first appearance. Nothing that was
// kept is left out or cut short, since the list is what a user checks.
type report struct {
	lines    []*reportLine
	byPath   map[[2]string]*reportLine
	warnings []string
}

type reportLine struct {
	path  string
	kind  kind
	count int // of replaced values
	// values are the kept ones, quoted, and listed holds them for looking up.
	values []string
	listed map[string]bool
}

func (r *report) line(path string, k kind) *reportLine {
	id := [2]string{path, string(k)}
	if r.byPath[id] == nil {
		r.byPath[id] = &reportLine{path: cmp.Or(path, "(the body)"), kind: k, listed: map[string]bool{}}
		r.lines = append(r.lines, r.byPath[id])
	}
	return r.byPath[id]
}

// keep lists text, and returns it. All that stays passes through here.
func (a *Anonymizer) keep(f field, text string) string {
	if a.studying || text == "" {
		return text
	}
	if a.isSpared(text) {
		return a.aroundSpared(text, func(piece string) string { return a.keep(f, piece) })
	}
	if line := a.report.line(f.path, kept); !line.listed[text] {
		line.listed[text] = true
		shown := text
		// --keep may cover a credential, which a terminal's log is no place for.
		if a.ruleFor(f.path, text) == keepIt && !flag().MatchString(text) {
			var found secret.Found
			found.Named(f.key, text)
			found.Text(text)
			shown = secret.Masked(text, found)
		}
		line.values = append(line.values, strconv.Quote(shown))
	}
	return text
}

func (a *Anonymizer) warn(text string) {
	if !a.studying && !slices.Contains(a.report.warnings, text) {
		a.report.warnings = append(a.report.warnings, text)
	}
}

// Report lists where values were replaced, and all that was kept.
func (a *Anonymizer) Report() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	list := func(title string, belongs func(*reportLine) bool) {
		for _, line := range a.report.lines {
			if !belongs(line) {
				continue
			}
			detail := string(line.kind) + strings.Join(line.values, ", ")
			if line.count > 1 {
				detail += fmt.Sprintf(" (%d values)", line.count)
			}
			path := fmt.Sprintf("%.120q", line.path) // a key may hold control characters
			fmt.Fprintf(table, "%s  %s\t%s\n", title, path[1:len(path)-1], detail)
			title = ""
		}
		_ = table.Flush() // a Builder cannot fail
	}
	isNames := func(line *reportLine) bool {
		return slices.Contains([]string{keyList, routeList, prefixList}, line.path)
	}
	list("Replaced (leave one as it is with --keep KEY):\n", func(line *reportLine) bool { return line.kind != kept })
	list("Kept these strings and numbers (change one with --replace KEY):\n", func(line *reportLine) bool { return line.kind == kept && !isNames(line) })
	list("Kept these names (change one with --replace =NAME):\n", func(line *reportLine) bool { return line.kind == kept && isNames(line) })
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

// Label lists a name that stays as it is, such as a request's.
func (a *Anonymizer) Label(text string) { a.keep(field{path: keyList}, text) }
