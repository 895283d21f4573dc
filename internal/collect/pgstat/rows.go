package pgstat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	// These bound the lookups of one reading.
	maxRowTables = 3
	maxRowTuples = 16
	// hotSightings is how many readings must find a row waited for before its
	// key is recorded. A queue's rows, each wanted once, never get there.
	hotSightings = 3
	maxNamedRows = 100
	maxKnownRows = 20_000
	maxKeyRunes  = 200
	// lookupRetry is the pause after a table's rows could not be read.
	lookupRetry = time.Second
)

// rowName identifies a row across updates.
type rowName struct{ table, key string }

type knownRow struct{ id, sightings, lastReading int }

// rowIdentities numbers the rows that were waited for.
type rowIdentities struct {
	known map[rowName]*knownRow
	// keyless holds, for each table without a key, the latest ctids of the rows
	// last seen, with their IDs; 0 until a row is seen again.
	keyless                map[uint32]map[string]int
	lastID, reading, named int
}

// identifyRows maps the tuple locks of a reading to the IDs of their rows.
func (s *Sampler) identifyRows(ctx context.Context, locks []lock) (map[lockTag]int, error) {
	tuples := map[uint32]map[string]lockTag{}
	closed := map[uint32]bool{}
	for _, l := range locks {
		oid := l.relation.Uint32
		switch r := s.relationOf(l.lockTag); {
		case !r.readable || time.Now().Before(r.retryAt):
		case l.kind == "relation" && l.mode == "AccessExclusiveLock":
			closed[oid] = true // held or wanted, it would stop the lookup
		case l.kind == "tuple" && len(tuples[oid]) < maxRowTuples:
			if tuples[oid] == nil {
				tuples[oid] = map[string]lockTag{}
			}
			tuples[oid][fmt.Sprintf("(%d,%d)", uint32(l.page.Int32), l.tuple.Int32)] = l.lockTag
		}
	}
	if s.rows.known == nil || len(s.rows.known) > maxKnownRows {
		s.rows.forgetCold()
	}
	s.rows.reading++

	ids := map[lockTag]int{}
	tables := 0
	// Map order is random, so no table is left out every time.
	for oid, byCTID := range tuples {
		if closed[oid] || tables == maxRowTables {
			continue
		}
		tables++
		r := s.relations[oid]
		ctids := slices.Collect(maps.Keys(byCTID))
		found := func(ctid string, id int) { ids[byCTID[ctid]] = id }
		var err error
		if len(r.keyColumns) > 0 {
			err = s.identifyByKey(ctx, r, ctids, found)
		} else {
			err = s.identifyByChain(ctx, oid, ctids, found)
		}
		if err != nil {
			if s.session.conn.IsClosed() {
				return nil, err
			}
			// The table was locked, truncated or altered meanwhile. Its name stands.
			r.retryAt = time.Now().Add(lookupRetry)
			s.relations[oid] = r
		}
	}
	return ids, nil
}

// liveSQL follows each ctid to its row's live version. OFFSET 0 keeps the
// volatile call out of any condition, where it would force a full scan.
const liveSQL = `SELECT seen::text, currtid2($1::text, seen) AS live FROM unnest($2::text::tid[]) seen OFFSET 0`

func ctidArray(ctids []string) string { return `{"` + strings.Join(ctids, `","`) + `"}` }

func (s *Sampler) identifyByKey(ctx context.Context, r relation, ctids []string, found func(string, int)) error {
	// concat uses a type's output function, never a cast that a user defined.
	columns := "concat(t." + strings.Join(r.keyColumns, "), concat(t.") + ")"
	var ctid string
	var values []string
	return s.session.run(ctx, query{
		sql:  fmt.Sprintf(`SELECT s.seen, (SELECT ARRAY[%s] FROM ONLY %s t WHERE t.ctid = s.live) FROM (%s) s`, columns, r.quoted, liveSQL),
		args: []string{r.quoted, ctidArray(ctids)}, into: []any{&ctid, &values},
		each: func() {
			if len(values) == len(r.keyColumns) {
				found(ctid, s.sighted(rowName{r.table, r.condition(values)}))
			}
		},
	})
}

// identifyByChain serves tables without a key: two ctids are one row if they
// lead to the same live version. Pruning breaks chains, so a row that matches
// none stays unresolved instead of passing for a new one.
func (s *Sampler) identifyByChain(ctx context.Context, oid uint32, ctids []string, found func(string, int)) error {
	earlier := s.rows.keyless[oid]
	delete(s.rows.keyless, oid)
	live := map[string]string{}
	var from, to string
	err := s.session.run(ctx, query{
		sql:  `SELECT seen, live::text FROM (` + liveSQL + `) s`,
		args: []string{s.relations[oid].quoted, ctidArray(slices.AppendSeq(slices.Clone(ctids), maps.Keys(earlier)))},
		into: []any{&from, &to}, each: func() { live[from] = to },
	})
	if err != nil {
		return err
	}
	latest := map[string]int{}
	for _, ctid := range ctids {
		latest[live[ctid]] = 0
	}
	for ctid, id := range earlier {
		if _, again := latest[live[ctid]]; again {
			if id == 0 {
				s.rows.lastID++
				id = s.rows.lastID
			}
			latest[live[ctid]] = id
		}
	}
	for _, ctid := range ctids {
		found(ctid, latest[live[ctid]])
	}
	s.rows.keyless[oid] = latest
	return nil
}

// condition writes a key's values as "tenant = 'ACME' AND id = 7".
func (r relation) condition(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		if !r.bareKey[i] {
			value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		parts[i] = r.keyColumns[i] + " = " + value
	}
	return strings.Join(parts, " AND ")
}

// sighted returns a row's ID, and records its key once it has proved hot.
func (s *Sampler) sighted(name rowName) int {
	row := s.rows.known[name]
	if row == nil {
		s.rows.lastID++
		row = &knownRow{id: s.rows.lastID}
		s.rows.known[name] = row
	}
	if row.lastReading == s.rows.reading {
		return row.id
	}
	row.lastReading = s.rows.reading
	row.sightings++
	if row.sightings == hotSightings && !s.config.Redact && s.rows.named < maxNamedRows {
		s.rows.named++
		key := name.key
		if runes := []rune(key); len(runes) > maxKeyRunes {
			key = string(runes[:maxKeyRunes]) + "…"
		}
		s.sink(record.Record{Row: &record.Row{ID: row.id, Table: name.table, Key: key}})
	}
	return row.id
}

// forgetCold keeps only the rows of the latest readings.
func (r *rowIdentities) forgetCold() {
	kept := map[rowName]*knownRow{}
	for name, row := range r.known {
		if r.reading-row.lastReading < 100 {
			kept[name] = row
		}
	}
	r.known, r.keyless = kept, map[uint32]map[string]int{}
}
