package cause

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause/syntax"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// writeIndexes turns the causes' needs into SQL, with names that differ.
func (e Evidence) writeIndexes(causes []Cause) {
	w := index.NewWriter(e.Tables, e.Catalogue)
	for i := range causes {
		if len(causes[i].needs) > 0 {
			e.writeIndex(w, &causes[i])
		}
	}
}

func (e Evidence) writeIndex(w *index.Writer, c *Cause) {
	table := e.Tables[c.Object]
	usage := e.usageOf(table)
	made := &NewIndex{
		Partitions: len(table.Leaves), Unlisted: table.Partitions - len(table.Leaves),
		// A DELETE leaves the indexes to vacuum.
		WritesPerSecond: e.perSecond(usage.Inserts + usage.Updates), HOTPerSecond: e.perSecond(usage.HOTUpdates),
	}
	var sql, concurrent []string
	for _, n := range c.needs {
		if _, installed := e.Catalogue.Extensions[index.Trigrams]; n.NeedsTrigrams() && !installed && made.Extension == "" {
			made.Extension = index.Trigrams
			made.Unavailable = len(e.Catalogue.Extensions) > 0 && !slices.Contains(e.Catalogue.Installable, index.Trigrams)
			sql = slices.Insert(sql, 0, "CREATE EXTENSION IF NOT EXISTS "+index.Trigrams+";")
		}
		statements, attach := w.Create(table, n)
		if concurrent, sql = append(concurrent, statements...), append(sql, statements...); attach != "" {
			sql = append(sql, attach)
		}
		made.Definitions = append(made.Definitions, w.Definition(n))
		made.LosesHOT = made.LosesHOT || made.HOTPerSecond > 0 && e.updatesUnindexed(table, n.Columns())
	}
	// An index is no trial of a fix that changes the statement or its policy too.
	alone := len(c.SQL) == 0 && c.Variant != WrappedColumn
	switch {
	case slices.ContainsFunc(c.needs, index.Need.Hidden):
		made.Templates = sql
	case alone && made.Extension == "" && made.Unlisted == 0:
		c.Trial = &result.Trial{}
		for _, statement := range concurrent {
			c.Trial.Indexes = append(c.Trial.Indexes, strings.TrimSuffix(statement, ";"))
		}
		fallthrough
	default:
		c.SQL = append(c.SQL, sql...)
	}
	made.WaitsFor = e.holder()
	c.Index, c.needs = made, nil
}

// updatesUnindexed reports whether a known statement sets one of these columns, which no index has yet.
func (e Evidence) updatesUnindexed(table record.Table, columns []string) bool {
	columns = slices.DeleteFunc(columns, func(column string) bool { return index.Has(table, column) })
	return slices.ContainsFunc(e.Statements, func(s Statement) bool {
		x := exam{Evidence: e, Statement: s}
		if x.target().Name == table.Name {
			x.queries = syntax.Parse(s.Text)
		}
		return x.assigns(columns)
	})
}
