//go:build unix

package experiment

import (
	"maps"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

func TestPgBouncerStandsBeforeTheDatabase(t *testing.T) {
	t.Parallel()
	t.Log(testtools.Program(t, "pgbouncer"))
	dsn := pgtest.Server(t, pglocal.Options{TLS: true}).DSN("postgres")
	const secret = `o'dd "pass" word`
	sql(t, dsn, "CREATE ROLE app LOGIN PASSWORD "+literal(secret))
	app, _ := url.Parse(dsn)
	app.User = url.UserPassword("app", secret)
	f := newFixture(t, dsn, "repeats: 1\nvariants: [{name: pooler, pgbouncer: {mode: transaction, pool_size: 1}}]")
	f.Scenario.Service.Database = app.String()

	pooled := ""
	if _, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		if s.Service.Database == app.String() {
			return steady(s)
		}
		pooled = s.Service.Database
		time.Sleep(time.Second) // long enough for PgBouncer to see that its file of users is gone
		const backend = "SELECT concat(pid, ' ', ssl) FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
		if first, second := sql(t, pooled, backend), sql(t, pooled, backend); first != second || !strings.HasSuffix(first, " t") {
			t.Errorf("two clients got the backends %q and %q, want one with TLS", first, second)
		}
		wrong, _ := url.Parse(pooled)
		wrong.User = url.UserPassword("app", "wrong")
		if _, err := pgx.Connect(t.Context(), wrong.String()); err == nil {
			t.Error("PgBouncer took a wrong password")
		}
		return steady(s)
	}); err != nil {
		t.Fatal(err)
	}
	if _, err := pgx.Connect(t.Context(), pooled); pooled == "" || err == nil {
		t.Error("PgBouncer never ran, or still does")
	}
}

// serve returns a trial in which a service connects twice, with parameters
// from its code besides its DSN's, and must find them in force.
func serve(t *testing.T) func(*scenario.Scenario) (*result.Result, error) {
	return func(s *scenario.Scenario) (*result.Result, error) {
		config, err := pgx.ParseConfig(s.ServiceDatabase())
		if err != nil {
			return nil, err
		}
		config.DefaultQueryExecMode = pgx.QueryExecModeExec
		config.RuntimeParams["statement_timeout"] = "61000"
		for range 2 {
			conn, err := pgx.ConnectConfig(t.Context(), config)
			if err != nil {
				return nil, err
			}
			var found string
			err = conn.QueryRow(t.Context(), `SELECT concat_ws('|', current_setting('search_path'), current_setting('statement_timeout'),
				current_setting('work_mem'), current_setting('shop.name', true))`).Scan(&found)
			if err != nil || found != `"My shop",public|61s|5MB|it's \ ours` {
				t.Errorf("the service found %s (%v)", found, err)
			}
			conn.Close(t.Context())
		}
		return steady(s)
	}
}

func TestBehindPgBouncerTheServiceKeepsItsStartUpParameters(t *testing.T) {
	dsn := pgtest.Database(t)
	f := newFixture(t, dsn, `
repeats: 1
variants: [{name: transaction, pgbouncer: {mode: transaction, pool_size: 1}}, {name: session, pgbouncer: {mode: session, pool_size: 1}}]`)
	f.Scenario.Service.Database = dsn + "&search_path=%22My%20shop%22,public&options=" +
		strings.ReplaceAll(url.QueryEscape(`-c work_mem=5MB --shop.name=it's\ \\\ ours`), "+", "%20")
	got, err := f.run(t.Context(), serve(t))
	if err != nil || !strings.Contains(strings.Join(got.Warnings, " "), "refuses the search_path") {
		t.Fatalf("got %+v, %v", got, err)
	}

	f.Scenario.Variants = f.Scenario.Variants[:1]
	_, err = f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		measured, err := serve(t)(s)
		if err == nil {
			sql(t, s.ServiceDatabase(), "RESET ALL")
		}
		return measured, err
	})
	wantError(t, err, "search_path, which did not last", "ALTER ROLE")
}

func TestOptionsAreReadAsTheServerReadsThem(t *testing.T) {
	got, err := readOptions(` -c a=1  -cB=x\ y --c-d=e=f`)
	if want := map[string]string{"a": "1", "b": "x y", "c_d": "e=f"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = readOptions("-e")
	wantError(t, err, "can't pass on")
}
