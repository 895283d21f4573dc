package plan

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

// roleSettingsSQL gives what ALTER ROLE and ALTER DATABASE have set for the role
// $1, which SET ROLE does not take on. The last of a name holds.
const roleSettingsSQL = `SELECT split_part(c, '=', 1) AS name, substr(c, strpos(c, '=') + 1) AS value,
		(d.setrole <> 0)::int * 2 + (d.setdatabase <> 0)::int AS rank
	FROM pg_db_role_setting d, unnest(d.setconfig) c
	WHERE d.setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = $1::text))
		AND d.setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))`

// pathSQL is the search path of the role $1, unless $2 gives one.
const pathSQL = `replace(coalesce(nullif($2::text, ''),
	(SELECT value FROM (` + roleSettingsSQL + `) s WHERE name = 'search_path' ORDER BY rank DESC LIMIT 1),
	(SELECT reset_val FROM pg_settings WHERE name = 'search_path')),
	'"$user"', quote_ident(coalesce(nullif($1::text, ''), current_user)))`

// anyKey reads as a number, a UUID or a text, whichever a policy makes of it.
const anyKey = "00000000000000000000000000000000"

// enter makes the transaction like the service's, up to a savepoint. The search
// path comes last, so that none of the tool's own SQL is read by it.
func (a *attempt) enter(ctx context.Context) error {
	var batch pgx.Batch
	queue := func(sql string, args ...any) { batch.Queue(mark(sql), args...) }
	queue("SAVEPOINT entered")
	queue(`SELECT set_config('jit', reset_val, true) FROM pg_settings WHERE name = 'jit'`)
	queue(`SELECT set_config(name, value, true) FROM (SELECT DISTINCT ON (name) name, value FROM (`+roleSettingsSQL+`) s
		JOIN pg_settings p USING (name) WHERE p.context = 'user' AND (name ~ '^(enable_|jit|geqo|cpu_|parallel_|min_parallel_)|_(page_cost|collapse_limit)$'
			OR name IN ('work_mem', 'effective_cache_size', 'max_parallel_workers_per_gather'))
		ORDER BY name, rank DESC) chosen`, a.statement.Role)
	if a.parameters.generic() {
		queue(`SELECT set_config('plan_cache_mode', 'force_generic_plan', true)`)
	}
	if a.unpruned {
		queue(`SELECT set_config('enable_partition_pruning', 'off', true)`)
	}
	for _, name := range a.custom {
		queue(`SELECT set_config($1::text, $2::text, true) WHERE coalesce(current_setting($1::text, true), '') = ''`, name, anyKey)
	}
	if a.as != a.role {
		batch.Queue("SET " + dsn.Marker + " LOCAL ROLE " + pgx.Identifier{a.as}.Sanitize())
	}
	queue(`SELECT set_config('search_path', concat_ws(', ', nullif(`+pathSQL+`, ''), nullif($3::text, '')), true)`,
		a.statement.Role, a.searchPath, strings.Join(a.schemas, ", "))
	return a.conn.SendBatch(ctx, &batch).Close()
}

const maxCustomSettings = 32

var customSetting = regexp.MustCompile(`(?i)current_setting\s*\(\s*'(\w+(?:\.\w+)+)'`)

// customSettings names the settings of the service's own, such as app.tenant, that
// the text, a policy or a function reads. The planner reads them too.
func (a *attempt) customSettings(ctx context.Context) []string {
	var sources []string
	// Without them, the server's first error stands.
	_ = a.read(ctx, `SELECT ARRAY(SELECT DISTINCT source FROM (
			SELECT pg_get_expr(polqual, polrelid) FROM pg_policy UNION ALL SELECT prosrc FROM pg_proc WHERE oid >= 16384) s (source)
		WHERE source ~* 'current_setting' LIMIT 500)`, nil, &sources)
	names := []string{}
	for _, match := range customSetting.FindAllStringSubmatch(a.query.String()+strings.Join(sources, " "), -1) {
		if !slices.Contains(names, match[1]) && len(names) < maxCustomSettings {
			names = append(names, match[1])
		}
	}
	return names
}
