// Package why owns the English of a statement's cause: its finding, and its fix
// as a phrase. It changes nothing that package cause found.
package why

import (
	"fmt"
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// words are a cause's evidence, in sentences, and its fix as an imperative
// phrase, with any sentences that whoever makes the fix should read.
type words struct {
	evidence []string
	advice   string
	notes    []string
}

func wordsOf(c cause.Cause) words {
	switch c.Kind {
	case result.DeadRows:
		return deadRows(c)
	case result.JIT:
		return jit(c)
	case result.Planning:
		return planning(c)
	case result.RowSecurity:
		return rowSecurity(c)
	case result.UnindexedForeignKey:
		return foreignKey(c)
	case result.GINPendingList:
		return pendingList(c)
	case result.Trigger:
		return trigger(c)
	case result.StaleStatistics:
		return staleStatistics(c)
	case result.LargeResult:
		return largeResult(c)
	}
	return scan(c)
}

// Finding puts a cause into words. Its Request and Node are left to the caller.
func Finding(c cause.Cause, quote func(record.StatementID) string) result.Finding {
	w := wordsOf(c)
	evidence := w.evidence
	if c.Suspected {
		evidence[0] = "Suspected: " + evidence[0]
	}
	for _, s := range c.Slows {
		evidence = append(evidence, slowed(c, s, quote(s.Statement)))
	}
	if c.Index != nil {
		evidence = append(evidence, costToWrites(c))
	}
	if c.Suspected && c.Refusal != nil {
		evidence = append(evidence, noPlan(*c.Refusal))
	}
	advice := append([]string{strings.ToUpper(w.advice[:1]) + w.advice[1:] + "."}, w.notes...)
	if len(c.SQL) > 0 && len(c.SQL) <= maxQuotedSQL {
		advice = append(advice, "Run: "+strings.Join(c.SQL, " "))
	}
	return result.Finding{Kind: c.Kind, Object: c.Object, Evidence: evidence, Advice: strings.Join(advice, " ")}
}

// maxQuotedSQL is how many statements a finding's advice quotes. The fix has them all.
const maxQuotedSQL = 4

// Advice is a cause's fix, as an imperative phrase.
func Advice(c cause.Cause) string {
	if c.Suspected {
		return wordsOf(c).advice + " (the cause is only suspected)"
	}
	return wordsOf(c).advice
}

// Trial is the cause's own, or else says why its SQL cannot be tried. It is nil
// for a fix in the service's code, which the tap may be able to act out.
func Trial(c cause.Cause) *result.Trial {
	switch {
	case c.Trial != nil:
		return c.Trial
	case c.Index != nil && len(c.Index.Templates) > 0:
		return &result.Trial{Obstacle: "Its index needs a literal of the statement, and none is recorded."}
	case c.Index != nil && c.Index.Extension != "":
		return &result.Trial{Obstacle: "Its index needs the extension " + c.Index.Extension + ", which is not installed."}
	case c.Index != nil && c.Index.Unlisted > 0:
		return &result.Trial{Obstacle: "Not all of the table's partitions are known by name."}
	case c.Variant == cause.WrappedColumn:
		return nil
	case len(c.SQL) > 0:
		return &result.Trial{Obstacle: "It could not be undone afterwards."}
	}
	return nil
}

func slowed(c cause.Cause, s cause.Slowed, quoted string) string {
	switch {
	case c.Kind == result.LargeResult:
		return "The statement is " + quoted + "."
	case s.CallMS == 0:
		return "It slows " + quoted + "."
	case s.Share == 0:
		return fmt.Sprintf("It slows %s, which takes %s a call.", quoted, units.Millis(s.CallMS))
	}
	return fmt.Sprintf("It slows %s, which takes %s a call and %s of the server's running time.", quoted, units.Millis(s.CallMS), units.Percent(s.Share))
}

func noPlan(r record.Refusal) string {
	switch {
	case r.Grant != "":
		return "Its plan would settle it, and needs: " + strings.TrimSuffix(r.Grant, ";") + ";"
	case r.Reason == record.RefusedCut:
		return "The server kept only the start of its text, so it has no plan. Use --tap, or raise track_activity_query_size."
	}
	return "Its plan could not be read; EXPLAIN (ANALYZE, BUFFERS) would settle it."
}

// short leaves out the default schema.
func short(table string) string { return strings.TrimPrefix(table, "public.") }

func rows(n float64) string { return units.Count(math.Round(n), "row") }

func say(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }
