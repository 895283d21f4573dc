package why

import (
	"fmt"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/units"
)

func scan(c cause.Cause) words {
	table := short(c.Object)
	switch c.Variant {
	case cause.Count:
		return noIndexHelps(c, "to count most of them",
			"drop the count of "+table+", or estimate it",
			"For paging, fetch one row more than the page shows. For a total, use pg_class.reltuples or EXPLAIN's estimate, or keep it in a summary table.")
	case cause.MostOfTable:
		return noIndexHelps(c, "and the statement needs most of them",
			"read less of "+table+": keep the result in a summary table or a cache, or narrow the statement")
	case cause.DeepOffset:
		w := words{
			evidence: say("OFFSET reads every row of %s that it skips, so no index can help.", table),
			advice:   "page through " + table + " by key instead of by OFFSET",
			notes:    say("Send the last row's sort key, and ask for the rows after it: WHERE (key, id) > ($1, $2) ORDER BY key, id LIMIT n."),
		}
		if c.SkippedRows > 0 {
			w.evidence = append(w.evidence, fmt.Sprintf("The call that was planned skips about %s.", rows(c.SkippedRows)))
		}
		return w
	case cause.InvalidIndex:
		return words{
			evidence: say("%s. The index %s would serve, but is invalid: its build failed or has not finished.", readWhole(c), c.Existing),
			advice:   "rebuild the invalid index " + c.Existing,
		}
	case cause.UnusedIndex:
		return words{
			evidence: say("%s, though the index %s fits the statement. The values sent may be common ones, or of another type or collation than the column.", readWhole(c), c.Existing),
			advice:   "find out why " + c.Existing + " is not used, by EXPLAIN (ANALYZE, BUFFERS) with real values",
		}
	case cause.Scanned:
		return words{
			evidence: say("%s, and what is known of the statement suggests no index.", readWhole(c)),
			advice:   "give the statement a condition on " + table + " that an index can serve; EXPLAIN (ANALYZE, BUFFERS) shows what it filters by",
		}
	case cause.WrappedColumn:
		w := words{
			evidence: say("%s: the statement tests %s, which an index on %s cannot serve.", readWhole(c), c.Expression, c.Column),
			advice:   fmt.Sprintf("compare the bare column %s of %s with a value or a range, instead of %s", c.Column, table, c.Expression),
		}
		if c.Index != nil {
			w.advice, w.notes = w.advice+", and "+addIndex(c), indexNotes(c)
		}
		return w
	}
	return missingIndex(c)
}

func missingIndex(c cause.Cause) words {
	w := words{advice: addIndex(c), notes: indexNotes(c)}
	switch c.Variant {
	case cause.PoorIndex:
		w.evidence = say("%s (%s) is read through %s, which leaves rows to be fetched and then filtered out.", short(c.Object), rows(c.Rows), c.Existing)
	case cause.SortForLimit:
		w.evidence = say("No index of %s (%s) has the statement's order, so all that match are read and sorted to return the first few.", short(c.Object), rows(c.Rows))
	case cause.JoinColumn:
		w.evidence = say("%s, for a join on a column that has no index.", readWhole(c))
	default:
		w.evidence = say("%s, as no index serves the statement's conditions.", readWhole(c))
	}
	if c.WantedRows > 0 {
		w.evidence = append(w.evidence, fmt.Sprintf("A call wants about %s.", rows(max(c.WantedRows, 1))))
	}
	if c.Expression != "" {
		w.evidence = append(w.evidence, fmt.Sprintf("The index %s is on %s, and cannot serve %s.", c.Existing, c.Column, c.Expression))
	}
	if c.Cast {
		w.notes = append(w.notes, fmt.Sprintf("Or send the value in the type of %s, which needs no new index.", c.Column))
	}
	if c.DependsOnValue {
		w.notes = append(w.notes, "It helps only if the values sent match few rows, and those were not seen.")
	}
	return w
}

func noIndexHelps(c cause.Cause, purpose, advice string, notes ...string) words {
	w := words{evidence: say("%s, %s, so no index can help.", readWhole(c), purpose), advice: advice, notes: notes}
	if c.DependsOnValue {
		w.evidence = append(w.evidence, "That takes the values sent to be common ones. They were not seen, and for rare ones an index would help.")
	}
	return w
}

// readWhole starts a sentence.
func readWhole(c cause.Cause) string {
	if c.ScansPerSecond == 0 {
		return fmt.Sprintf("All %s of %s are read", rows(c.Rows), short(c.Object))
	}
	return fmt.Sprintf("All %s of %s are read, %s times a second", rows(c.Rows), short(c.Object), units.Number(c.ScansPerSecond))
}

func addIndex(c cause.Cause) string {
	phrase := "add an index on " + short(c.Object) + " " + strings.Join(c.Index.Definitions, " and one on ")
	if len(c.Index.Templates) > 0 {
		phrase += ", with the statement's own literal for each ?"
	}
	return phrase
}

func indexNotes(c cause.Cause) (notes []string) {
	index := c.Index
	if len(index.Templates) > 0 {
		notes = append(notes, "No literal is recorded, so fill in: "+strings.Join(index.Templates, " "), "The statement must have that literal in its text, not as a parameter.")
	}
	if h := index.WaitsFor; h != nil && h.Kind == "transaction" {
		name, _, _ := holder(*h)
		notes = append(notes, "A concurrent build waits for older snapshots, and "+name+" has one.")
	}
	if index.Unavailable {
		notes = append(notes, "The server lacks "+index.Extension+": install PostgreSQL's contrib package first.")
	}
	switch {
	case index.Unlisted > 0:
		notes = append(notes, fmt.Sprintf("CONCURRENTLY does not work on a partitioned table: the last statement blocks writes while it indexes %s, unless you index each concurrently first.",
			units.Count(float64(index.Unlisted), "partition")))
	case index.Partitions > 0:
		notes = append(notes, "CONCURRENTLY does not work on a partitioned table, so each partition is indexed first, and the last statement only attaches them.")
	}
	return notes
}

func costToWrites(c cause.Cause) string {
	index := c.Index
	if index.WritesPerSecond == 0 {
		return fmt.Sprintf("No write to %s was seen, so the index would cost this load nothing.", short(c.Object))
	}
	text := fmt.Sprintf("The index would be maintained for up to %s writes a second.", units.Number(index.WritesPerSecond))
	switch {
	case index.LosesHOT:
		text += fmt.Sprintf(" An UPDATE sets one of its columns, so up to %s updates a second would stop being HOT, and write to every index.", units.Number(index.HOTPerSecond))
	case index.HOTPerSecond > 0:
		text += fmt.Sprintf(" Of those, %s are HOT updates, which stay so unless they change one of its columns.", units.Number(index.HOTPerSecond))
	}
	return text
}
