package plan

import (
	"context"

	"github.com/chokepoint/chokepoint/internal/record"
)

const catalogueSQL = `SELECT json_build_object(
	'extensions', (SELECT json_object_agg(extname, nspname) FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace),
	'installable', (SELECT json_agg(name ORDER BY name) FROM pg_available_extensions
		WHERE installed_version IS NULL AND name IN ('pg_trgm', 'btree_gin', 'pgstattuple', 'pg_stat_statements')),
	'collation', (SELECT CASE WHEN to_jsonb(d) ->> 'datlocprovider' = 'i' THEN coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale')
		WHEN to_jsonb(d) ->> 'datlocprovider' = 'b' THEN 'C' ELSE datcollate::text END FROM pg_database d WHERE datname = current_database()),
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

func (r *reader) describeDatabase(ctx context.Context, database string) {
	sessions, err := r.sessionsOn(ctx, database)
	if err != nil {
		sessions, err = r.sessionsOn(ctx, "")
	}
	var catalogue record.Catalogue
	if err != nil || sessions[0].read(ctx, catalogueSQL, nil, &catalogue) != nil {
		return
	}
	if r.DeadRows != nil {
		catalogue.Holders = r.Holders
	}
	r.Sink(record.Record{Catalogue: &catalogue})
}
