package plan

import "github.com/chokepoint/chokepoint/internal/record"

// A partition's dead rows count for its topmost parent too.
const vacuumSQL = `SELECT json_build_object(
	'dead', (SELECT json_object_agg(name, dead) FROM (
		SELECT n.nspname || '.' || t.relname AS name, sum(c.dead) AS dead
		FROM (SELECT oid, relispartition, pg_stat_get_dead_tuples(oid) AS dead FROM (
			SELECT oid, relispartition FROM pg_class WHERE relkind IN ('r', 'm') AND oid >= 16384 ORDER BY relpages DESC LIMIT 1000) largest) c
		JOIN pg_class t ON t.oid IN (c.oid, CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END)
		JOIN pg_namespace n ON n.oid = t.relnamespace WHERE c.dead > 0 GROUP BY 1) tables),
	'holders', (SELECT json_agg(h) FROM (SELECT * FROM (
		SELECT CASE WHEN backend_type = 'walsender' THEN 'standby' ELSE 'transaction' END AS kind,
			coalesce(nullif(application_name, ''), usename) AS name, pid, greatest(age(backend_xmin), age(backend_xid)) AS transactions,
			(extract(epoch FROM clock_timestamp() - xact_start) * 1e9)::bigint AS held_ns,
			CASE WHEN state LIKE 'idle in%' THEN 'idle-tx' WHEN state = 'active' THEN state END AS state
		FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND coalesce(datname = current_database(), true)
			AND coalesce(backend_type IN ('client backend', 'walsender'), true)
		UNION ALL SELECT 'prepared', owner, NULL, age(transaction), (extract(epoch FROM clock_timestamp() - prepared) * 1e9)::bigint, NULL
		FROM pg_prepared_xacts WHERE database = current_database()
		UNION ALL SELECT 'slot', slot_name, active_pid, age(xmin), NULL, NULL FROM pg_replication_slots) s
		WHERE transactions > 0 ORDER BY transactions DESC LIMIT 5) h))`

// Vacuum is the worst that was seen of dead rows and of what keeps them. Once the
// load is over, a holder may end and autovacuum catch up, so it is read meanwhile.
type Vacuum struct {
	seen     bool
	holders  []record.SnapshotHolder
	deadRows map[string]int64
}

// Look adds a reading. read runs a SELECT of one value, and reports whether it could.
func (v *Vacuum) Look(read func(sql string, into any) bool) {
	var now struct {
		Holders []record.SnapshotHolder
		Dead    map[string]int64
	}
	if !read(vacuumSQL, &now) {
		return
	}
	if !v.seen {
		v.seen, v.deadRows = true, map[string]int64{}
	}
	if len(v.holders) == 0 || len(now.Holders) > 0 && now.Holders[0].Transactions >= v.holders[0].Transactions {
		v.holders = now.Holders
	}
	for table, rows := range now.Dead {
		v.deadRows[table] = max(v.deadRows[table], rows)
	}
}
