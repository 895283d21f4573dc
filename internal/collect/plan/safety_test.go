package plan_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/chokepoint/chokepoint/internal/collect/plan"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

const sideEffects = `CREATE TABLE marks (n int); CREATE SEQUENCE ticks;
	CREATE FUNCTION mark() RETURNS int LANGUAGE sql AS 'INSERT INTO marks VALUES (1) RETURNING n';
	CREATE FUNCTION marks_quietly() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN mark(); END';
	CREATE FUNCTION ticks_quietly() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN nextval('ticks'); END$$;
	CREATE FUNCTION locks_quietly() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
		$$BEGIN PERFORM pg_advisory_lock(5), set_config('work_mem', '77MB', false); RETURN 1; END$$;`

func TestPlanningChangesNothing(t *testing.T) {
	d := newDatabase(t, shop+sideEffects)
	pooled := pgtest.Pooler(t, d.dsn, 1)
	cases := []struct {
		text   string
		reason record.RefusalReason
	}{
		{`SELECT 1; DELETE FROM orders`, record.RefusedSeveral},
		{`SELECT $1; COMMIT; DELETE FROM orders`, record.RefusedSeveral},
		{`SELECT '\'; COMMIT; DELETE FROM orders`, record.RefusedSeveral}, // the scanner can't tell, but the server can
		{`ANALYZE DELETE FROM orders`, record.RefusedKind},
		{`(ANALYZE) DELETE FROM orders`, record.RefusedKind},
		{`TRUNCATE orders`, record.RefusedKind},
		{`SELECT marks_quietly()`, record.RefusedError},
		{`SELECT * FROM orders WHERE id = ticks_quietly() + $1`, record.RefusedError},
		{`SELECT mark(), nextval('ticks')`, ""},
		{`SELECT locks_quietly(), $1::int`, ""},
		{`WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone WHERE id > $1`, ""},
		{`SELECT * INTO copied FROM orders`, ""},
	}
	var statements []plan.Statement
	for _, c := range cases {
		statements = append(statements, plan.Statement{Text: c.text})
	}
	for _, dsn := range []string{d.dsn, pooled} {
		for i, p := range read(t, via(dsn), statements...).plans {
			if want := cases[i].reason; (want == "") != (p.Refusal == nil) || want != "" && p.Refusal.Reason != want {
				t.Errorf("%s: want %q, got %s", cases[i].text, want, asJSON(p))
			}
		}
	}
	if changes := d.number(`SELECT (SELECT 2000 - count(*) FROM orders) + (SELECT count(*) FROM marks) + (SELECT is_called::int FROM ticks)
		+ (SELECT count(*) FROM pg_class WHERE relname = 'copied')`); changes != 0 {
		t.Errorf("%d changes", changes)
	}

	// The pooler's one backend goes on to serve the service.
	next, err := pgx.Connect(t.Context(), pooled)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = next.Close(t.Context()) }()
	var left string
	if err := next.QueryRow(t.Context(), `SELECT concat_ws(' ', (SELECT count(*) FROM pg_prepared_statements),
		(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
		(SELECT string_agg(name, ',') FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')))`,
		pgx.QueryExecModeExec).Scan(&left); err != nil || left != "0 0" {
		t.Errorf("prepared statements, locks and settings left: %q, %v", left, err)
	}
}

func TestALockedTableIsGivenUp(t *testing.T) {
	d := newDatabase(t, shop)
	d.exec(`BEGIN; LOCK orders`)
	got := read(t, via(d.dsn), texts(`SELECT * FROM orders`, `SELECT * FROM customers`)...)
	wantAll(t, got.plans[0], `"reason":"timeout"`)
	wantAll(t, got.plans[1], `"root"`)
	if len(got.notices) != 1 || !strings.Contains(got.notices[0], "of public.orders: an exclusive lock") || got.tables["public.customers"] == nil {
		t.Errorf("want the locked table named and the other described, got\n%s", got.json)
	}
}

func TestGivingUpIsNoRefusal(t *testing.T) {
	d := newDatabase(t, shop)
	d.exec(`BEGIN; LOCK orders`)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var planned []record.StatementID
	config := via(d.dsn)
	config.Sink = func(r record.Record) {
		if giveUp(); r.Plan != nil {
			planned = append(planned, r.Plan.Statement)
		}
	}
	if err := plan.Read(ctx, config, texts(`SELECT * FROM orders`, `SELECT * FROM customers`)); err != nil || len(planned) != 1 || planned[0] != 2 {
		t.Errorf("want only the plan that was read, got %v, %v", planned, err)
	}
}

func TestNoLiteralIsKept(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE notes (body text, n numeric, tags text[], doc jsonb); ALTER TABLE notes ENABLE ROW LEVEL SECURITY`)
	odd := rapid.SampledFrom([]string{`'`, `\`, `"`, `$$`, `--`, `/*`, `*/`, "\n", `%`, `é`, `)`, `;`, `::text`, ` escape `, `E'`, `$1`, ` `})
	literal := rapid.Custom(func(t *rapid.T) string {
		text := strings.Join(rapid.SliceOfN(odd, 1, 4).Draw(t, "odd"), "zzleak")
		text += rapid.SampledFrom([]string{"", "zzleak"}).Draw(t, "end")
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	})
	var statements []plan.Statement
	for seed := range 25 {
		a, b := literal.Example(seed), literal.Example(seed+100)
		d.exec(fmt.Sprintf(`CREATE INDEX ON notes ((doc ->> %s)) WHERE body <> %s AND n > 987.654321;
			CREATE POLICY p%d ON notes USING (body IN (%[1]s, %[2]s, 'zzleak'))`, a, b, seed))
		statements = append(statements, texts(
			fmt.Sprintf(`SELECT max(x.body || %s) FROM notes x JOIN notes y ON x.body = y.body || %s AND x.n < y.n - 987.654321
				WHERE x.tags && ARRAY[%[1]s, 'zzleak'] AND x.doc ->> %[2]s = 'zzleak' GROUP BY x.n ORDER BY min(x.body) = %[1]s /* zzleak */`, a, b),
			fmt.Sprintf(`SELECT (%s || 'zzleak')::int FROM notes`, a))...)
	}
	for some := range slices.Chunk(statements, 10) { // each Read has a bound on its time
		got := read(t, via(d.dsn), some...)
		if strings.Contains(got.json, "zzleak") || strings.Contains(got.json, "987.65") {
			t.Errorf("a literal is in\n%s", got.json)
		}
		for i := 0; i < len(some); i += 2 {
			wantAll(t, got.plans[i], `"join_cond"`, `"sort_keys"`, `"filter"`)
			wantAll(t, got.plans[i+1], `"sqlstate":"22P02"`)
		}
		wantAll(t, got.tables["public.notes"], `"using"`, `"predicate"`)
	}
}
