package report

import (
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

// CheckText writes the replies to a check, and what it found of the database.
func CheckText(w io.Writer, c *result.Check) error {
	var lines []string
	for _, r := range c.Replies {
		lines = append(lines, r.Method+" "+r.URL)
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
	for i, line := range lines {
		lines[i] = view.Clean(line)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
