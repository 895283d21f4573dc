package pgstat

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxTables bounds a reading. Beyond it only the largest tables are read, and
// those that were seen locked.
const maxTables = 1000

// The view pg_stat_user_tables would visit every table and index before a
// LIMIT could apply. An OID below 16384 belongs to the system.
const tablesSQL = `SELECT c.oid, n.nspname || '.' || t.relname,
	pg_stat_get_numscans(c.oid), pg_stat_get_tuples_returned(c.oid),
	(SELECT coalesce(sum(pg_stat_get_numscans(indexrelid)), 0)::bigint FROM pg_index WHERE indrelid = c.oid),
	pg_stat_get_tuples_inserted(c.oid), pg_stat_get_tuples_updated(c.oid), pg_stat_get_tuples_hot_updated(c.oid),
	pg_stat_get_tuples_deleted(c.oid), pg_stat_get_autovacuum_count(c.oid),
	greatest(pg_stat_get_live_tuples(c.oid), c.reltuples::bigint),
	coalesce(substring(c.reloptions::text FROM 'fillfactor=(\d+)')::int, 100),
	c.newest
	FROM (SELECT oid, relispartition, reltuples, reloptions, max(oid) OVER () AS newest FROM pg_class
		WHERE relkind IN ('r', 'm') AND oid >= 16384 AND relpersistence <> 't'
		ORDER BY oid IN (SELECT unnest($1::text::oid[])) DESC, relpages DESC, oid LIMIT $2::text::int) c
	JOIN pg_class t ON t.oid = CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid ELSE c.oid END
	JOIN pg_namespace n ON n.oid = t.relnamespace`

// usageTotals holds the cumulative figures of the last reading. A nil map
// means that there was none yet.
type usageTotals struct {
	tables map[uint32]record.TableUsage
	// newestTable tells a table created since, whose counts began at zero, from
	// one that the last reading left out.
	newestTable uint32
	statements  map[int64]record.StatementUsage
	// statementIDs is 0 for the tool's own statements.
	statementIDs map[int64]record.StatementID
}

// readUsage emits the change since the last call. The first call only sets the base.
func (s *Sampler) readUsage(ctx context.Context) {
	first := s.usage.tables == nil
	var usage record.Usage
	var err error
	if s.session != nil {
		usage.Tables, err = s.tableUsage(ctx)
		s.check("the tables' counters", err)
	}
	if s.session != nil && s.catalog.statements != "" {
		usage.Statements, err = s.statementUsage(ctx)
		s.check("pg_stat_statements", err)
	}
	if s.session != nil && !first {
		s.sink(record.Record{Usage: &usage})
	}
}

func (s *Sampler) tableUsage(ctx context.Context) ([]record.TableUsage, error) {
	var locked []uint32
	for oid, r := range s.relations {
		if r.userTable && len(locked) < maxTables/10 {
			locked = append(locked, oid)
		}
	}
	totals := map[uint32]record.TableUsage{}
	var oid, newest uint32
	var t record.TableUsage
	err := s.session.run(ctx, query{
		sql: tablesSQL, args: []string{arrayOf(locked), fmt.Sprint(maxTables)},
		into: []any{&oid, &t.Table, &t.SeqScans, &t.SeqRows, &t.IndexScans, &t.Inserts, &t.Updates,
			&t.HOTUpdates, &t.Deletes, &t.Autovacuums, &t.LiveRows, &t.Fillfactor, &newest},
		each: func() { totals[oid] = t },
	})
	if err != nil {
		return nil, err
	}
	if len(totals) == maxTables {
		s.notifyOnce(record.NoticeUnavailable, "tables",
			fmt.Sprintf("Scans and writes of small tables: only the %d largest, and those seen locked, were counted.", maxTables))
	}
	last := s.usage
	s.usage.tables, s.usage.newestTable = totals, newest
	if last.tables == nil {
		return nil, nil
	}

	byName := map[string]record.TableUsage{}
	for oid, now := range totals {
		before, known := last.tables[oid]
		if !known && oid <= last.newestTable {
			before = now
		}
		byName[now.Table] = addChange(byName[now.Table], before, now)
	}
	maps.DeleteFunc(byName, func(_ string, t record.TableUsage) bool {
		return t.SeqScans+t.SeqRows+t.IndexScans+t.Inserts+t.Updates+t.Deletes+t.Autovacuums == 0
	})
	return slices.SortedFunc(maps.Values(byName), func(a, b record.TableUsage) int { return cmp.Compare(a.Table, b.Table) }), nil
}

// addChange adds one table's or partition's change to sum.
func addChange(sum, before, now record.TableUsage) record.TableUsage {
	sum.Table, sum.Fillfactor = now.Table, max(sum.Fillfactor, now.Fillfactor)
	sum.LiveRows += now.LiveRows
	sum.SeqScans += growth(before.SeqScans, now.SeqScans)
	sum.SeqRows += growth(before.SeqRows, now.SeqRows)
	sum.IndexScans += growth(before.IndexScans, now.IndexScans)
	sum.Inserts += growth(before.Inserts, now.Inserts)
	sum.Updates += growth(before.Updates, now.Updates)
	sum.HOTUpdates += growth(before.HOTUpdates, now.HOTUpdates)
	sum.Deletes += growth(before.Deletes, now.Deletes)
	sum.Autovacuums += growth(before.Autovacuums, now.Autovacuums)
	return sum
}

// growth is the rise of a counter. After a reset, or the loss of an index that
// was part of a sum, the rise is unknown and counts as none.
func growth[N ~int64](before, now N) N { return max(now-before, 0) }
