//go:build unix

package experiment

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// sql runs statements on a new connection, and returns the last one's first value.
func sql(t *testing.T, dsn string, statements ...string) (value string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	for _, statement := range statements {
		results, err := conn.PgConn().Exec(t.Context(), statement).ReadAll()
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
		if rows := results[0].Rows; len(rows) > 0 {
			value = string(rows[0][0])
		}
	}
	return value
}

// autoConf returns the lines of postgresql.auto.conf, whose order means nothing.
func autoConf(t *testing.T, server *pglocal.Server) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(server.DataDir(), "postgresql.auto.conf"))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(slices.Sorted(strings.Lines(string(content))), "")
}

func password(dsn string) string {
	u, _ := url.Parse(dsn)
	secret, _ := u.User.Password()
	return secret
}

func TestChangesAreInForceForTheirTrialAloneAndUndoneExactly(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, pglocal.Options{})
	dsn := server.DSN("postgres")
	sql(t, dsn, `CREATE TABLE "Odd; table" (body text) WITH (fillfactor = 90, autovacuum_enabled = off)`,
		"ALTER SYSTEM SET work_mem = '7MB'", `ALTER SYSTEM SET search_path = '$user', 'My, "own"', public`)
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	state := func() string {
		return sql(t, dsn, `SELECT concat_ws('|', current_setting('work_mem'), current_setting('synchronous_commit'),
					current_setting('search_path'), current_setting('log_line_prefix'), current_setting('wal_buffers'), c.reloptions, t.reloptions)
					FROM pg_class c JOIN pg_class t ON t.oid = c.reltoastrelid WHERE c.relname = 'Odd; table'`)
	}
	before, fileBefore := state(), autoConf(t, server)

	f := newFixture(t, dsn, fmt.Sprintf(`
repeats: 1
restart: %q
variants:
  - name: all
    replicas: 2
    postgres: {Work_Mem: 9MB, synchronous_commit: "off", search_path: "a, public", log_line_prefix: 'it''s \ ;', wal_buffers: 1MB}
    storage: {"Odd; table": {fillfactor: 50, toast.autovacuum_enabled: "off"}}
  - {name: read only, replicas: 3, postgres: {default_transaction_read_only: "on"}, storage: {'public."Odd; table"': {fillfactor: 60}}}
  - {name: bad value, postgres: {max_connections: plenty, work_mem: 1MB}}`, server.RestartCommand()))
	got, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		want := []string{before, `9MB|off|a, public|it's \ ;|1MB|{autovacuum_enabled=off,fillfactor=50}|{autovacuum_enabled=off}`}
		if i := s.Service.Replicas - 1; i < len(want) && state() != want[i] {
			t.Errorf("during a trial the state is\n%s, want\n%s", state(), want[i])
		}
		return steady(s)
	})
	wantError(t, err, `"bad value"`, "plenty")
	if got == nil || got.Variants[1].Error != "" || got.Variants[2].Error != "" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if state() != before || autoConf(t, server) != fileBefore || len(f.journals()) > 0 {
		t.Errorf("afterwards the state is\n%s, want\n%s\nand the file\n%swant\n%s", state(), before, autoConf(t, server), fileBefore)
	}
}

func TestChangesThatCannotWorkAreRefused(t *testing.T) {
	dsn := pgtest.Database(t)
	sql(t, dsn, "CREATE TABLE t ()", "ALTER ROLE CURRENT_USER IN DATABASE "+sql(t, dsn, "SELECT current_database()")+" SET jit = off")
	for change, want := range map[string]string{
		"postgres: {shared_buffers: 64MB}":              "`restart` command",
		"postgres: {worm_mem: 8MB}":                     `no setting "worm_mem"`,
		"postgres: {work_mem: lots}":                    "rejects the value",
		"postgres: {block_size: 4096}":                  "can't be changed",
		"postgres: {jit: 'on'}":                         "overrides ALTER SYSTEM",
		"postgres: {session_preload_libraries: ' '}":    "empty list",
		"postgres: {session_preload_libraries: absent}": "absent is not installed",
		"storage: {'t; DROP': {fillfactor: 50}}":        "no such table",
		"storage: {t: {fillfactor: 500}}":               "out of bounds",
	} {
		newFixture(t, dsn, "variants: [{name: a, "+change+"}]").wantRefusal(want)
	}
}

func TestAHostThatForbidsAlterSystemIsExplained(t *testing.T) {
	t.Parallel()
	shared := pgtest.Database(t)
	sql(t, shared, fmt.Sprintf("CREATE ROLE tenant LOGIN PASSWORD '%s'", password(shared)))
	defer sql(t, shared, "DROP ROLE tenant")
	refusals := map[string]string{
		strings.Replace(shared, "//postgres:", "//tenant:", 1): `"tenant" has no permission for ALTER SYSTEM`,
	}
	// The setting came with PostgreSQL 17; `make test-versions` reaches it.
	if sql(t, shared, "SELECT count(*)::text FROM pg_settings WHERE name = 'allow_alter_system'") == "1" {
		server := pgtest.Server(t, pglocal.Options{Settings: map[string]string{"allow_alter_system": "off"}})
		refusals[server.DSN("postgres")] = "allow_alter_system is off"
	}
	for dsn, want := range refusals {
		f := newFixture(t, dsn, "variants: [{name: a, postgres: {work_mem: 8MB}}]")
		_, err := f.run(t.Context(), f.noTrial)
		wantError(t, err, want, "`apply` and `undo`")
	}
}

func TestAStorageOptionThatTheServiceWipesIsCaught(t *testing.T) {
	dsn := pgtest.Database(t)
	sql(t, dsn, "CREATE TABLE t ()")
	_, err := newFixture(t, dsn, "repeats: 1\nvariants: [{name: a, storage: {t: {fillfactor: 50}}}]").
		run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
			sql(t, dsn, "DROP TABLE t", "CREATE TABLE t ()")
			return steady(s)
		})
	wantError(t, err, "fillfactor on t was gone")
}

func TestATrialWaitsForTheLastOnesStatements(t *testing.T) {
	dsn := pgtest.Database(t)
	straggler, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer straggler.Close(t.Context())
	const running = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query = 'SELECT pg_sleep(1)'"
	var sleep interface{ Close() error }
	if _, err := newFixture(t, dsn, "repeats: 1\nvariants: [{name: same}]").run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		if sleep == nil {
			sleep = straggler.PgConn().Exec(t.Context(), "SELECT pg_sleep(1)")
			_, _ = poll(t.Context(), 10*time.Second, func() (bool, error) { return sql(t, dsn, running) == "1", nil })
		} else if sql(t, dsn, running) != "0" || sleep.Close() != nil {
			t.Error("the second trial began while a statement of the first ran")
		}
		return steady(s)
	}); err != nil {
		t.Fatal(err)
	}
}

func TestTheDSNsRoleMakesTheChange(t *testing.T) {
	dsn := pgtest.Database(t)
	f := newFixture(t, dsn+"&role=pg_monitor", "variants: [{name: a, postgres: {work_mem: 8MB}}]")
	_, err := f.run(t.Context(), f.noTrial)
	wantError(t, err, "no permission for ALTER SYSTEM")
}
