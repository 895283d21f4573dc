package cause_test

import (
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/collect/plan"
	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop is a database with testdata/shop.sql in it. Its service's role is "shop",
// and "watcher" has only pg_monitor.
type shop struct {
	dsn            string
	admin, service *pgx.Conn
}

func newShop(t *testing.T) shop {
	t.Helper()
	s := shop{dsn: pgtest.Database(t)}
	schema, err := os.ReadFile("testdata/shop.sql")
	if err != nil {
		t.Fatal(err)
	}
	s.admin = connect(t, s.dsn)
	exec(t, s.admin, `DO $$ BEGIN CREATE ROLE shop LOGIN PASSWORD 'pw'; CREATE ROLE watcher LOGIN PASSWORD 'pw' IN ROLE pg_monitor;
		EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$`)
	s.change(t, string(schema), `n_tup_ins > 0 FROM pg_stat_user_tables WHERE relname = 'imports'`)
	exec(t, s.admin, "VACUUM ANALYZE")
	exec(t, s.admin, "ANALYZE countries")
	s.await(t, `analyze_count > 1 FROM pg_stat_user_tables WHERE relname = 'countries'`)
	s.service = connect(t, s.as("shop"))
	return s
}

func connect(t *testing.T, dsn string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func exec(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func (s shop) as(role string) string {
	address, _ := url.Parse(s.dsn) // pgtest gives a URL
	address.User = url.UserPassword(role, "pw")
	return address.String()
}

// change runs SQL in a session of its own, whose end publishes its counters, and waits for those.
func (s shop) change(t *testing.T, sql, shown string) {
	t.Helper()
	conn := connect(t, s.dsn)
	exec(t, conn, sql)
	_ = conn.Close(t.Context())
	s.await(t, shown)
}

func (s shop) await(t *testing.T, condition string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var holds bool
		if err := s.admin.QueryRow(t.Context(), "SELECT "+condition).Scan(&holds); err == nil && holds {
			return
		}
	}
	t.Fatalf("the counters never showed %s", condition)
}

// sight is how much the watcher knows of a statement.
type sight string

const (
	withValues sight = "values"
	generic    sight = "generic"
	noPlan     sight = "no plan"
)

var sights = []sight{withValues, generic, noPlan}

const calls = 4

// usage runs a statement as the service, and rolls it back. The transaction's own counters have no lag.
func (s shop) usage(t *testing.T, sql string) map[string]record.TableUsage {
	t.Helper()
	usage := map[string]record.TableUsage{}
	add := func(sign int64) {
		var u record.TableUsage
		rows, _ := s.service.Query(t.Context(), `SELECT schemaname || '.' || relname, seq_scan, seq_tup_read, n_tup_ins FROM pg_stat_xact_user_tables`)
		if _, err := pgx.ForEachRow(rows, []any{&u.Table, &u.SeqScans, &u.SeqRows, &u.Inserts}, func() error {
			sum := usage[u.Table]
			usage[u.Table] = record.TableUsage{SeqScans: sum.SeqScans + sign*u.SeqScans, SeqRows: sum.SeqRows + sign*u.SeqRows, Inserts: sum.Inserts + sign*u.Inserts}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	exec(t, s.service, "BEGIN; SAVEPOINT call")
	add(-1)
	for range calls {
		exec(t, s.service, sql+"; ROLLBACK TO call")
	}
	add(1)
	exec(t, s.service, "ROLLBACK")
	return usage
}

// evidence reads the real plans and catalogues. Each statement is said to take callMS, since no test times anything.
func (s shop) evidence(t *testing.T, seen sight, callMS float64, texts ...string) cause.Evidence {
	t.Helper()
	e := cause.Evidence{Tables: map[string]record.Table{}, Seconds: 1}
	var wanted []plan.Statement
	for i, sql := range texts {
		id, text := record.StatementID(i+1), sqltext.Normalize(sql)
		e.Statements = append(e.Statements, cause.Statement{ID: id, Text: text, Shape: sqltext.Describe(text), CallMS: callMS, CallsPerSecond: calls, Share: 1, Role: "shop"})
		if wanted = append(wanted, plan.Statement{ID: id, Text: sql, Role: "shop"}); seen == generic {
			wanted[i].Text, wanted[i].Stripped = text, true
		}
	}
	config := plan.Config{DSNs: []string{s.as("watcher"), s.as("shop")}, Sink: func(r record.Record) {
		switch {
		case r.Plan != nil:
			e.Statements[r.Plan.Statement-1].Plan = r.Plan
		case r.Table != nil:
			e.Tables[r.Table.Name] = *r.Table
		case r.Catalogue != nil:
			e.Catalogue = *r.Catalogue
		}
	}}
	if seen == noPlan {
		config.DSNs = config.DSNs[:1]
	}
	if err := plan.Read(t.Context(), config, wanted); err != nil {
		t.Fatal(err)
	}
	return e
}

// planOf is the service's plan of a statement, as text.
func (s shop) planOf(t *testing.T, sql string) (text string) {
	t.Helper()
	rows, _ := s.service.Query(t.Context(), "EXPLAIN "+sql, pgx.QueryExecModeSimpleProtocol)
	var line string
	if _, err := pgx.ForEachRow(rows, []any{&line}, func() error { text += line + "\n"; return nil }); err != nil {
		t.Fatal(err)
	}
	return text
}
