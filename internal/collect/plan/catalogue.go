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
		WHEN to_jsonb(d) ->> 'datlocprovider' = 'b' THEN 'C' ELSE datcollate::text END FROM pg_database d WHERE datname = current_database()))`

func (r *reader) describeDatabase(ctx context.Context, database string) {
	sessions, err := r.sessionsOn(ctx, database)
	if err != nil {
		sessions, err = r.sessionsOn(ctx, "")
	}
	var catalogue record.Catalogue
	if err != nil || sessions[0].read(ctx, catalogueSQL, nil, &catalogue) != nil {
		return
	}
	if !r.Vacuum.seen {
		r.Vacuum.Look(func(sql string, into any) bool { return sessions[0].read(ctx, sql, nil, into) == nil })
	}
	catalogue.Holders = r.Vacuum.holders
	r.Sink(record.Record{Catalogue: &catalogue})
}
