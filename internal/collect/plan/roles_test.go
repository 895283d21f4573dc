package plan_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/collect/plan"
)

func TestTheGrantIsEnoughAndTheTablesComeWithoutIt(t *testing.T) {
	d := newDatabase(t, shop+`CREATE SCHEMA "Odd.One"; CREATE TABLE "Odd.One"."a""b" (id int); CREATE VIEW recent AS SELECT * FROM orders`)
	watcher := d.login("The Watcher", "IN ROLE pg_monitor")
	statements := texts(
		`SELECT * FROM "a""b" JOIN customers USING (id)`,
		`UPDATE orders o SET status = $1 FROM customers c WHERE c.id = o.customer_id AND c.name = $2 RETURNING o.id`,
		`INSERT INTO customers (id) VALUES (1)`,
		`SELECT * FROM recent`,
		`DELETE FROM orders WHERE id IN (SELECT id FROM orders WHERE status = 'open' FOR UPDATE SKIP LOCKED LIMIT 1)`)
	got := read(t, via(watcher), statements...)
	for i, want := range []string{
		`GRANT USAGE ON SCHEMA "Odd.One" TO "The Watcher"; GRANT SELECT ON "Odd.One"."a""b", public.customers TO "The Watcher";`,
		`GRANT SELECT ON public.orders, public.customers TO "The Watcher";`,
		`GRANT INSERT ON public.customers TO "The Watcher";`,
		`GRANT SELECT ON public.recent TO "The Watcher";`,
	} {
		if refusal := got.plans[i].Refusal; refusal == nil || refusal.Reason != "privilege" || refusal.Grant != want {
			t.Fatalf("want %s, got %s", want, asJSON(got.plans[i]))
		}
		d.exec(want)
	}
	wantAll(t, got.plans[3], `"tables":["public.orders"]`)
	wantAll(t, got.tables[`Odd.One.a"b`], `"sql":"\"Odd.One\".\"a\"\"b\""`)
	wantAll(t, got.tables["public.orders"], `"orders_pkey"`)

	for i, p := range read(t, via(watcher), statements...).plans {
		if p.Root == nil || p.Reading != (i == 1 || i == 4) {
			t.Errorf("%s: %s", statements[i].Text, asJSON(p))
		}
	}
}

func TestItPlansAsTheRoleThatRanTheStatement(t *testing.T) {
	d := newDatabase(t, `CREATE SCHEMA app; CREATE TABLE public.notes (other int); CREATE TABLE app.notes (tenant uuid, body text);
		INSERT INTO app.notes VALUES (gen_random_uuid(), ''); ANALYZE app.notes;
		CREATE FUNCTION app.allowed(text) RETURNS bool LANGUAGE plpgsql STABLE AS 'BEGIN RETURN true; END';
		ALTER TABLE app.notes ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON app.notes USING (tenant = current_setting('app.tenant')::uuid AND app.allowed(body))`)
	service, watcher := d.login("service", ""), d.login("reader", "BYPASSRLS IN ROLE pg_monitor, pg_read_all_data")
	d.exec(`GRANT USAGE ON SCHEMA app TO service; GRANT SELECT ON app.notes TO service;
		ALTER ROLE service SET search_path = app; ALTER ROLE service SET jit_above_cost = 0`)
	s := plan.Statement{Text: `SELECT * FROM notes`, Role: "service"}
	for name, config := range map[string]plan.Config{"its DSN": via(watcher, service), "SET ROLE": via(d.dsn)} {
		t.Run(name, func(t *testing.T) {
			got := read(t, config, s)
			wantAll(t, got.plans[0], `"role":"service","as_service":true`, `"app.notes"`, `allowed(notes.body)`)
			wantAll(t, got.tables["app.notes"], `"row_security":true`, `"functions":["allowed"]`)
			if d.number(`SELECT pg_jit_available()::int`) == 1 {
				wantAll(t, got.plans[0], `"jit_functions"`)
			}
		})
	}
	if got := asJSON(read(t, via(watcher), s).plans[0]); strings.Contains(got, "as_service") || !strings.Contains(got, `"app.notes"`) {
		t.Errorf("as the watcher: %s", got)
	}
}

func TestItFollowsAStatementToItsDatabase(t *testing.T) {
	home, other := newDatabase(t, `SELECT 1`), newDatabase(t, shop)
	address, err := url.Parse(other.dsn)
	if err != nil {
		t.Fatal(err)
	}
	s := plan.Statement{Text: `SELECT * FROM orders`, Database: address.Path[1:]}
	got := read(t, via(home.dsn), s)
	wantAll(t, got.plans[0], `"Seq Scan"`)
	wantAll(t, got.tables, `"public.orders"`)

	home.exec(`REVOKE CONNECT ON DATABASE ` + s.Database + ` FROM PUBLIC`)
	wantAll(t, read(t, via(home.login("outsider", "")), s).plans[0], `GRANT CONNECT ON DATABASE `+s.Database+` TO outsider;`)
}
