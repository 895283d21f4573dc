package index

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// Trigrams is the extension that indexes patterns.
const Trigrams = "pg_trgm"

// NeedsTrigrams reports whether its index takes that extension.
func (n Need) NeedsTrigrams() bool { return len(n.Tail) > 0 && n.Tail[0].Class == trigramClass }

// Writer writes CREATE INDEX statements whose names differ from all that it knows of.
type Writer struct {
	catalogue record.Catalogue
	taken     map[string]bool
}

// NewWriter returns a Writer for a database.
func NewWriter(tables map[string]record.Table, catalogue record.Catalogue) *Writer {
	w := &Writer{catalogue: catalogue, taken: map[string]bool{}}
	for _, t := range tables {
		w.taken[bareName(t.Name)] = true
		for _, name := range t.TakenNames {
			w.taken[name] = true
		}
		for _, i := range t.Indexes {
			w.taken[i.Name] = true
		}
	}
	return w
}

// Definition is what follows the table's name in the statement.
func (w *Writer) Definition(n Need) string {
	var keys []string
	for _, k := range n.Keys() {
		if schema := w.catalogue.Extensions[Trigrams]; k.Class == trigramClass && schema != "" && schema != "public" {
			k.Class = sqltext.QuoteName(schema) + "." + k.Class
		}
		keys = append(keys, k.String())
	}
	definition := "(" + strings.Join(keys, ", ") + ")"
	if n.Method != "btree" {
		definition = "USING " + n.Method + " " + definition
	}
	if len(n.Predicate) > 0 {
		definition += " WHERE " + strings.Join(n.Predicate, " AND ")
	}
	return definition
}

// Create returns the statements that build a need's index without blocking
// writes. A partitioned table has one for each partition that is known, and a
// last one, attach, which adopts those and builds the rest.
func (w *Writer) Create(table record.Table, n Need) (concurrent []string, attach string) {
	on := func(name, sql string) string { return w.name(name, n) + " ON " + sql + " " + w.Definition(n) + ";" }
	if table.PartitionKey == "" {
		return []string{"CREATE INDEX CONCURRENTLY " + on(table.Name, table.SQL)}, ""
	}
	for _, name := range slices.Sorted(maps.Keys(table.Leaves)) {
		concurrent = append(concurrent, "CREATE INDEX CONCURRENTLY "+on(name, table.Leaves[name]))
	}
	return concurrent, "CREATE INDEX " + on(table.Name, table.SQL)
}

// maxName is the server's limit on a name, in bytes.
const maxName = 63

// name follows the server's own habit, table_columns_idx, in letters that need no quotes.
func (w *Writer) name(table string, n Need) string {
	parts := []string{bareName(table)}
	for _, k := range n.Keys() {
		if function, _, _ := strings.Cut(k.SQL, "("); !k.Bare {
			parts = append(parts, function)
		}
		parts = append(parts, k.Columns...)
	}
	words := strings.FieldsFunc(strings.ToLower(strings.Join(parts, "_")), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	stem := cmp.Or(strings.Join(words, "_"), "t")
	if unicode.IsDigit(rune(stem[0])) {
		stem = "t" + stem
	}
	for number := 0; ; number++ {
		suffix := "_idx"
		if number > 0 {
			suffix += strconv.Itoa(number)
		}
		if name := stem[:min(len(stem), maxName-len(suffix))] + suffix; !w.taken[name] {
			w.taken[name] = true
			return name
		}
	}
}

func bareName(table string) string {
	_, name, _ := strings.Cut(table, ".")
	return name
}
