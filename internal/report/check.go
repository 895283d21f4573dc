package report

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// maxCheckBody is how many characters of a reply CheckText shows.
const maxCheckBody = 2000

// CheckText writes the replies to a check, and what it found of each node.
func CheckText(w io.Writer, c *result.Check) error {
	var lines []string
	for _, r := range c.Replies {
		if lines = append(lines, r.Method+" "+r.URL); r.Setup {
			lines[len(lines)-1] += " (setup)"
		}
		if r.Status == 0 {
			lines = append(lines, "No reply: "+r.Error, "")
			continue
		}
		lines = append(lines, fmt.Sprintf("%d %s, in %s", r.Status, http.StatusText(r.Status), units.Millis(r.LatencyMS)))
		lines = append(append(lines, r.Headers...), "")
		body := []rune(strings.TrimSpace(r.Body))
		if len(body) > maxCheckBody {
			body = append(body[:maxCheckBody], '…')
		}
		if len(body) > 0 {
			lines = append(append(lines, strings.Split(string(body), "\n")...), "")
		}
	}
	switch {
	case c.Database == "":
		lines = append(lines, "Database: none. A run would make load only; give --db for a verdict.")
	case c.MissingGrant != "":
		lines = append(lines, "Database: "+c.Database+", who lacks pg_monitor.")
	default:
		lines = append(lines, "Database: "+c.Database+", who sees every role's activity.")
	}
	if c.Database != "" && !c.StatStatements {
		lines = append(lines, "pg_stat_statements is not there; a verdict does not need it.")
	}
	if len(c.Nodes) > 0 {
		lines = append(lines, "", "Nodes")
	}
	for _, node := range c.Nodes {
		lines = append(lines, checkedNodeLines(node)...)
	}
	for _, warning := range c.Warnings {
		lines = append(lines, "", "Warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = view.Clean(line)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

// checkedNodeLines says what a node is, and under that what can be seen of it.
func checkedNodeLines(n result.CheckedNode) []string {
	isServer := n.Kind == result.NodePrimary || n.Kind == result.NodeStandby
	what := n.What
	if isServer && n.Watched {
		what = string(n.Kind) + ", " + what
	}
	if n.Address != "" {
		what = strings.TrimPrefix(what+", at "+n.Address, ", ")
	}
	var seen []string
	switch {
	case !n.Watched:
		seen = append(seen, "add "+n.Add)
	case n.Kind == result.NodePooler:
		seen = append(seen, "pools: seen")
	case isServer:
		activity, statements := "its own role's only", "not there"
		if n.Activity {
			activity = "every role's"
		}
		if n.StatStatements {
			statements = "seen"
		}
		seen = append(seen, "activity: "+activity+"; pg_stat_statements: "+statements)
	}
	if n.Tap != "" {
		seen = append(seen, "tap: on "+n.Tap)
	}
	if n.LocalCPU {
		seen = append(seen, "CPU: on this host")
	}
	for _, endpoint := range n.CPUEndpoints {
		seen = append(seen, "CPU: "+endpoint.What+", from "+endpoint.URL)
	}
	if n.Watched && n.Add != "" {
		seen = append(seen, "CPU: not seen; add "+n.Add)
	}
	const format = "  %-12s %s"
	lines := []string{fmt.Sprintf(format, cmp.Or(n.Name, "not watched"), what)}
	for _, text := range seen {
		lines = append(lines, fmt.Sprintf(format, "", text))
	}
	return lines
}
