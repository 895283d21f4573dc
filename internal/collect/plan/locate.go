package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// locateSQL finds names on the service's search path. A session may have set
// another, so failing that it takes the busiest relation of the name.
const locateSQL = `WITH path AS MATERIALIZED (SELECT (parse_ident(part))[1] AS schema, place
		FROM regexp_matches(` + pathSQL + `, '"(?:[^"]|"")+"|[[:alpha:]_][^\s,"]*', 'g') WITH ORDINALITY m (parts, place), unnest(parts) part)
	SELECT coalesce(json_agg(found ORDER BY wanted.place), '[]')
	FROM unnest($3::text[], $4::text[]) WITH ORDINALITY wanted (schema, name, place), LATERAL (
		SELECT c.relname AS name, format('%I.%I', n.nspname, c.relname) AS sql, quote_ident(n.nspname) AS schemasql,
			has_schema_privilege(n.oid, 'USAGE') AS usable,
			ARRAY(SELECT p FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p WHERE has_table_privilege(c.oid, p)) AS privileges,
			ARRAY(SELECT DISTINCT tn.nspname || '.' || t.relname FROM pg_class t JOIN pg_namespace tn ON tn.oid = t.relnamespace
				WHERE t.relkind IN ('r', 'p', 'm') AND t.oid = ANY (c.oid || ARRAY(SELECT d.refobjid FROM pg_rewrite w
					JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
					WHERE w.ev_class = c.oid AND c.relkind = 'v'))) AS tables
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relname = wanted.name::name AND wanted.schema IN ('', n.nspname) AND c.relkind IN ('r', 'p', 'm', 'v', 'f') AND c.relpersistence <> 't'
		ORDER BY (SELECT min(place) FROM path WHERE path.schema = n.nspname),
			pg_stat_get_tuples_returned(c.oid) + pg_stat_get_tuples_inserted(c.oid)
				+ (SELECT coalesce(sum(pg_stat_get_numscans(indexrelid)), 0) FROM pg_index WHERE indrelid = c.oid) DESC, c.oid
		LIMIT 1) found`

// located is a table or view that a text names.
type located struct {
	Name, SQL, SchemaSQL string
	// Usable and Privileges are what the session's role may do with it and its schema.
	Usable     bool
	Privileges []string
	// Tables is its own "schema.table", or those of a view's tables.
	Tables []string
}

// locate looks up relations as the role would, and leaves out what is not there.
func (s *session) locate(ctx context.Context, role, searchPath string, relations []sqltext.Relation) (found []located) {
	var schemas, names []string
	for _, r := range relations {
		schemas, names = append(schemas, r.Schema), append(names, r.Name)
	}
	if len(names) == 0 || s.read(ctx, locateSQL, []any{role, searchPath, schemas, names}, &found) != nil {
		return nil
	}
	return found
}

// grant returns the least that lets the session's role plan the query.
func (s *session) grant(ctx context.Context, role, searchPath string, query sqltext.Query) string {
	text := query.String()
	shape := sqltext.Describe(text)
	var grantee string
	var functions []string
	if s.read(ctx, `SELECT quote_ident(current_user), ARRAY(SELECT oid::regprocedure::text FROM pg_proc
		WHERE proname = ANY ($1::text[]) AND oid >= 16384 AND NOT has_function_privilege(oid, 'EXECUTE') ORDER BY 1)`,
		[]any{sqltext.Calls(text)}, &grantee, &functions) != nil {
		return ""
	}
	var grants []string
	add := func(privileges, object string) {
		if grant := fmt.Sprintf("GRANT %s ON %s TO %s;", privileges, object, grantee); privileges != "" && !slices.Contains(grants, grant) {
			grants = append(grants, grant)
		}
	}
	var unreadable []string
	for _, found := range s.locate(ctx, role, searchPath, sqltext.Relations(text)) {
		if !found.Usable {
			add("USAGE", "SCHEMA "+found.SchemaSQL)
		}
		needed := []string{"SELECT"}
		if shape.Writes && found.Name == shape.Table {
			needed = writePrivileges(shape, text)
		}
		needed = slices.DeleteFunc(needed, func(p string) bool { return slices.Contains(found.Privileges, p) })
		if missing := strings.Join(needed, ", "); missing == "SELECT" {
			unreadable = append(unreadable, found.SQL)
		} else {
			add(missing, found.SQL)
		}
	}
	if len(unreadable) > 0 {
		add("SELECT", strings.Join(unreadable, ", "))
	}
	if len(functions) > 0 {
		add("EXECUTE", "FUNCTION "+strings.Join(functions, ", "))
	}
	return strings.Join(grants, " ")
}

// writePrivileges are those that a write needs on its own table.
func writePrivileges(shape sqltext.Shape, text string) []string {
	words := strings.Fields(strings.ToUpper(sqltext.Normalize(text)))
	var needed []string
	if shape.Verb != "INSERT" || slices.Contains(words, "RETURNING") || slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "CONFLICT") }) {
		needed = append(needed, "SELECT")
	}
	for _, verb := range []string{"INSERT", "UPDATE", "DELETE"} {
		if shape.Verb == verb || shape.Upsert && verb == "UPDATE" || shape.Verb == "MERGE" && slices.Contains(words, verb) {
			needed = append(needed, verb)
		}
	}
	return needed
}

// connectGrant returns what lets the watching role into another database.
func (r *reader) connectGrant(ctx context.Context, database string) (grant string) {
	if sessions, err := r.sessionsOn(ctx, ""); err == nil {
		// The refusal stands without it.
		_ = sessions[0].read(ctx, `SELECT format('GRANT CONNECT ON DATABASE %I TO %I;', $1::text, current_user)`, []any{database}, &grant)
	}
	return grant
}
