package faults

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// orms each lack one index. Their statements, and how each is sent, are as a
// server logged them from the real mapper, but for the names of tables and aliases.
var orms = []shape{
	djangoLatest, djangoIExact, djangoIContains, djangoStartsWith, djangoJSONContains,
	railsPolymorphic, railsSoftDelete, railsUniqueness, railsArrayContains, railsUpdateAll,
	hibernateJoin, hibernateRange, hibernateDelete,
	prismaLatest, prismaInsensitive, prismaIn,
	alchemyExists, alchemyAny, alchemyOddNames,
}

// model is a mapper's tables, filled.
type model struct {
	setup string
	// schema and scanned name the table that lacks the index, unquoted.
	schema, scanned string
}

// firstColumn finds that of an index, which any index that helps must have.
var firstColumn = regexp.MustCompile(`\((\w+)[,) ]`)

// lacks is the case of a statement that the given index mends. The scorer makes
// that one only if the SQL that the tool offers does not.
func (m model) lacks(d *draw, watcher Watcher, statement step, index string) Case {
	column := firstColumn.FindStringSubmatch(unquoted(index))[1]
	c := d.costly(watcher, m.setup, statement, subject.Cause{
		Kinds: kinds(result.SeqScan, result.SlowStatement), Objects: []string{m.schema + "." + unquoted(m.scanned)},
		Index: regexp.QuoteMeta(unquoted(m.scanned)) + `[ (].*\b` + column + `\b`, RunsOffer: true,
	})
	c.RepairSQL = `CREATE INDEX ON ` + quote(m.schema) + "." + quote(m.scanned) + " " + index
	if strings.Contains(index, "gin_trgm_ops") {
		c.RepairSQL = `CREATE EXTENSION IF NOT EXISTS pg_trgm;` + c.RepairSQL
	}
	return c
}

func unquoted(name string) string { return strings.ReplaceAll(name, `"`, "") }

// token is what md5(g::text) gives for that row.
func token(id int64) string { return fmt.Sprintf("%x", md5.Sum([]byte(strconv.FormatInt(id, 10)))) }

func ownToken(id int64) []any { return []any{token(id)} }

// fragment is from the middle of the row's token.
func fragment(id int64) string { return token(id)[9:16] }
