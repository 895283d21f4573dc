package plan_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/collect/plan"
	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// database is a fresh one, with a superuser's connection.
type database struct {
	*testing.T
	dsn  string
	conn *pgx.Conn
}

func newDatabase(t *testing.T, schema string) database {
	t.Helper()
	d := database{T: t, dsn: pgtest.Database(t)}
	var err error
	if d.conn, err = pgx.Connect(t.Context(), d.dsn); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.conn.Close(t.Context()) })
	d.exec(schema)
	return d
}

func (d database) exec(sql string) {
	d.Helper()
	if _, err := d.conn.Exec(d.Context(), sql); err != nil {
		d.Fatalf("%s: %v", sql, err)
	}
}

func (d database) number(sql string) (n int) {
	d.Helper()
	if err := d.conn.QueryRow(d.Context(), sql).Scan(&n); err != nil {
		d.Fatalf("%s: %v", sql, err)
	}
	return n
}

// login makes a role for this test, and returns its DSN.
func (d database) login(role, options string) string {
	d.Helper()
	name := pgx.Identifier{role}.Sanitize()
	d.exec(fmt.Sprintf(`DO $$ BEGIN CREATE ROLE %s LOGIN PASSWORD 'pw' %s; EXCEPTION WHEN duplicate_object THEN END $$`, name, options))
	address, err := url.Parse(d.dsn)
	if err != nil {
		d.Fatal(err)
	}
	address.User = url.UserPassword(role, "pw")
	return address.String()
}

// reading is all that one Read emitted.
type reading struct {
	plans     []*record.Plan
	tables    map[string]*record.Table
	catalogue *record.Catalogue
	notices   []string
	json      string
}

func read(t testing.TB, config plan.Config, statements ...plan.Statement) reading {
	t.Helper()
	got := reading{tables: map[string]*record.Table{}}
	config.Sink = func(r record.Record) {
		got.json += asJSON(r) + "\n"
		switch {
		case r.Plan != nil:
			got.plans = append(got.plans, r.Plan)
		case r.Table != nil:
			got.tables[r.Table.Name] = r.Table
		case r.Notice != nil:
			got.notices = append(got.notices, r.Notice.Text)
		default:
			got.catalogue = r.Catalogue
		}
	}
	if err := plan.Read(t.Context(), config, statements); err != nil {
		t.Fatal(err)
	}
	if len(got.plans) != len(statements) || got.catalogue == nil {
		t.Fatalf("want a plan for each statement and a catalogue, got\n%s", got.json)
	}
	return got
}

func via(dsns ...string) plan.Config { return plan.Config{DSNs: dsns} }

func texts(list ...string) (statements []plan.Statement) {
	for i, text := range list {
		statements = append(statements, plan.Statement{ID: record.StatementID(i + 1), Text: text})
	}
	return statements
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // records always encode
	return strings.TrimSpace(text.String())
}

func wantAll(t testing.TB, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if got := asJSON(value); !strings.Contains(got, part) {
			t.Errorf("want %s in %s", part, got)
		}
	}
}

const shop = `CREATE TABLE customers (id int PRIMARY KEY, name text, tags jsonb);
	CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customers, status text, placed timestamptz);
	INSERT INTO customers SELECT n, 'c' || n, '{}' FROM generate_series(1, 500) n;
	INSERT INTO orders SELECT n, n % 500 + 1, 'open', now() FROM generate_series(1, 2000) n;
	ANALYZE;`

// It comes first, since a standby copies every database that the tests have made.
func TestAStandbyGivesPlansAndTheSizesOfTables(t *testing.T) {
	d := newDatabase(t, shop)
	standby := pgtest.Standby(t, pgtest.Shared(t), pglocal.StandbyOptions{})
	got := read(t, via(standby.DSN(d.conn.Config().Database)), texts(`SELECT * FROM orders WHERE status = $1`, `DELETE FROM orders`)...)
	wantAll(t, got.plans[0], `"Seq Scan"`)
	wantAll(t, got.plans[1], `"Delete"`)
	wantAll(t, got.tables["public.orders"], `"live_rows":2000`, `"analyzed":true`)
}

func TestAPlanHasItsShapeAndItsTables(t *testing.T) {
	d := newDatabase(t, shop+`CREATE INDEX ON customers (lower(name) text_pattern_ops, id DESC) WHERE name <> 'nobody';
		CREATE EXTENSION pgstattuple; CREATE INDEX ON customers USING gin (tags);
		CREATE TABLE audit (id int) WITH (autovacuum_enabled = off);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF true THEN UPDATE audit SET id = 1; END IF; RETURN NEW; END';
		CREATE TRIGGER logged AFTER INSERT OR DELETE ON customers FOR EACH ROW EXECUTE FUNCTION note()`)
	got := read(t, via(d.dsn), texts(
		`SELECT status, count(*) FROM orders o WHERE customer_id = 7 AND status LIKE '%pen' GROUP BY 1 ORDER BY 2 DESC; -- note`,
		`DELETE FROM customers WHERE name LIKE 'c1%'`)...)
	wantAll(t, got.plans[0], `"type":"Seq Scan"`, `"table":"public.orders","alias":"o"`, `(o.customer_id = ?)`, `"unanchored":true`,
		`"aggregates":["count"]`, `"sort_keys":["(count(*)) DESC"]`, `"planning_ns"`, `"tables":["public.orders"]`)
	wantAll(t, got.plans[1], `"operation":"Delete"`, `"anchored":true`)
	wantAll(t, got.tables["public.customers"], `"planned_rows":500`, `"analyzed":true`, `{"name":"name","sql":"name","type":"text","distinct":500}`,
		`"keys":["lower(name) text_pattern_ops","id DESC"],"predicate":"(name <> ?::text)"`,
		`"fast_update":true,"pending_limit_bytes":4194304,"pending_bytes":0`,
		`"function":"note","events":["INSERT","DELETE"],"each_row":true,"tables":["public.audit"]`,
		`"table":"public.orders","columns":["customer_id"]`)
	wantAll(t, got.tables["public.orders"], `"distinct":1,"top_share":1`)
	wantAll(t, got.tables["public.audit"], `"planned_rows":-1`, `"autovacuum_off":true`)
	wantAll(t, got.catalogue, `"pgstattuple":"public"`, `"pg_trgm"`, `"collation"`)
}

func TestParametersNeedNoTypesOrValues(t *testing.T) {
	d := newDatabase(t, shop)
	statements := texts(
		`SELECT * FROM orders WHERE customer_id = $1 LIMIT $2`,
		`SELECT * FROM orders WHERE ($1 IS NULL OR customer_id = $1) AND ($2 IS NULL OR placed > $2) AND $3 IS NOT NULL`,
		`SELECT 'é', $1 + $2, date_trunc($3, $4) FROM orders WHERE id = $6`,
		`SELECT * FROM customers WHERE name LIKE concat('%', $1, '%')`,
		`DECLARE c NO SCROLL CURSOR WITH HOLD FOR SELECT * FROM orders WHERE id = ANY($1)`)
	for _, text := range []string{
		`INSERT INTO orders (id, status) VALUES (?) ON CONFLICT (id) DO UPDATE SET status = ? RETURNING id`,
		`SELECT status, id, count(*) FROM orders WHERE placed > now() - interval ? AND id IN (?) AND id = ANY (ARRAY[?]) GROUP BY ?, ? ORDER BY ?`,
		`SELECT extract($1 FROM placed), status::varchar(20) FROM orders WHERE status LIKE $2 ESCAPE $3`,
		`SELECT ? AS one FROM customers WHERE tags ? ? AND tags ->> ? = ?`,
	} {
		statements = append(statements, plan.Statement{Text: text, Stripped: true})
	}
	got := read(t, via(d.dsn), statements...)
	for i, p := range got.plans {
		if p.Root == nil || !p.Generic || len(p.Tables) != 1 {
			t.Errorf("%s: %s", statements[i].Text, asJSON(p))
		}
	}
	wantAll(t, got.plans[0], `(orders.customer_id = ?)`)
	wantAll(t, got.plans[3], `"unanchored":true`)
}

func TestTheValuesOfOneRunGiveItsOwnPlan(t *testing.T) {
	d := newDatabase(t, shop)
	s := plan.Statement{
		Text: `SELECT * FROM customers WHERE name LIKE $1 AND id > $2`, Types: []uint32{0, 23},
		Values: [][]byte{[]byte("%hidden"), {0, 0, 0, 7}}, Formats: []int16{0, 1},
	}
	broken := s
	broken.Values = [][]byte{nil, {7}}
	got := read(t, via(d.dsn), s, broken)
	if wantAll(t, got.plans[0], `"unanchored":true`); got.plans[0].Generic || strings.Contains(got.json, "hidden") {
		t.Errorf("got %s", got.json)
	}
	wantAll(t, got.plans[1], `"generic":true`, `"root"`)
}

func TestManyPartitionsStaySmall(t *testing.T) {
	d := newDatabase(t, `CREATE TABLE events (day int, kind int) PARTITION BY LIST (day);
		DO $$ BEGIN FOR n IN 1..120 LOOP EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%s)', n, n); END LOOP; END $$;
		INSERT INTO events SELECT 9, n FROM generate_series(1, 5000) n; ANALYZE events_9`)
	got := read(t, via(d.dsn), texts(`SELECT * FROM events WHERE kind = 1`, `SELECT * FROM events WHERE day = $1 AND kind = $2`,
		`SELECT * FROM events WHERE day = length(current_schema) AND kind = $1`)...)
	wantAll(t, got.plans[0], `"omitted":116`, `"public.events_9"`, `"public.events"`)
	wantAll(t, got.plans[1], `"pruned":true`, `"tables":["public.events_9","public.events"]`)
	wantAll(t, got.plans[2], `"pruned":true`, `"tables":["public.events_6","public.events"]`, `"planning_ns"`)
	wantAll(t, got.tables["public.events"], `"partitions":120,"partition_key":"LIST (day)"`, `"planned_rows":5000`)
	wantAll(t, got.tables["public.events_9"], `"parent":"public.events"`)
	if len(got.tables) > 7 || got.plans[1].Planning != 0 {
		t.Errorf("got %s", got.json)
	}
}

func TestWhatHoldsBackVacuumIsNamed(t *testing.T) {
	d := newDatabase(t, shop)
	old, err := pgx.Connect(t.Context(), d.dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = old.Close(t.Context()) }()
	if _, err := old.Exec(t.Context(), `SET application_name = report; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`); err != nil {
		t.Fatal(err)
	}
	d.exec(`UPDATE orders SET status = 'paid'`)
	for d.number(`SELECT pg_stat_get_dead_tuples(oid) FROM pg_class WHERE relname = 'orders'`) == 0 {
		time.Sleep(50 * time.Millisecond) // until the backend reports them
	}
	config := via(d.dsn)
	config.Vacuum.Look(func(sql string, into any) bool { return d.conn.QueryRow(t.Context(), sql).Scan(into) == nil })

	// By the time of the plans, both are gone.
	if _, err := old.Exec(t.Context(), `COMMIT`); err != nil {
		t.Fatal(err)
	}
	d.exec(`VACUUM orders`)
	got := read(t, config, texts(`SELECT * FROM orders`)...)
	wantAll(t, got.tables["public.orders"], `"dead_rows":2000`)
	holders := got.catalogue.Holders
	if !slices.ContainsFunc(holders, func(h record.SnapshotHolder) bool {
		return h.Kind == "transaction" && h.Name == "report" && h.State == record.StateIdleTx && h.Held > 0 && h.PID == int(old.PgConn().PID())
	}) {
		t.Errorf("got %+v", holders)
	}
}
