package pgstat

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestOpenSaysWhatIsWrongWithoutThePassword(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		dsn, says string
		malformed bool
	}{
		{"postgres://app:s3cret@127.0.0.1:port/db", "not valid", true},
		{"postgres://app:s3cret%zz@127.0.0.1/db", "not valid", true},
		{"postgres://127.0.0.1:1/s3cret@127.0.0.1/db", "not valid", true},
		{"postgres://app:s3cret@127.0.0.1/db?sslmode=maybe", "sslmode", true},
		{"mysql://app:s3cret@127.0.0.1/db?a=b", "mysql://", true},
		{"host=127.0.0.1 password='s3cret", "not valid", true},
		{fmt.Sprintf("postgres://app:s3cret@127.0.0.1:%d/db", port), fmt.Sprintf("127.0.0.1:%d", port), false},
		{editDSN(t, dsn, func(u *url.URL) { u.User = url.UserPassword("nobody", "s3cret") }), "password authentication failed", false},
		{editDSN(t, dsn, func(u *url.URL) { u.Path = "/absent" }), `"absent" does not exist`, false},
	} {
		_, err := Open(t.Context(), Config{DSN: c.dsn})
		if err == nil || errors.Is(err, ErrBadDSN) != c.malformed || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("Open(%s) = %v; want it to say %q", c.dsn, err, c.says)
		}
	}
}

func TestTheServerIsDescribedInBytesAndMilliseconds(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	name, roleDSN := asRole(t, dsn, "CONNECTION LIMIT 9 IN ROLE pg_monitor")
	for _, setting := range []string{"work_mem = '3MB'", "effective_cache_size = '1TB'", "commit_delay = 2500", "default_transaction_isolation = serializable"} {
		connect(t, dsn, "ALTER ROLE "+name+" SET "+setting)
	}
	w := watch(t, Config{DSN: roleDSN + "&pool_max_conns=4&schema=public"})
	server := w.all()[0].Server
	for name, want := range map[string]string{
		"work_mem": "3145728", "effective_cache_size": "1099511627776", "commit_delay": "2.5", "deadlock_timeout": "1000",
		"checkpoint_timeout": "300000", "default_transaction_isolation": "serializable", "statement_timeout": "0", "track_counts": "on",
	} {
		if got := server.Settings[name]; got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if server.Role != name || server.RoleLimits[name] != 9 || server.Pooler || server.Connect == 0 || server.RoundTrip == 0 {
		t.Errorf("server = %+v", server)
	}
	if pid, started := w.Backend(); pid == 0 || time.Since(started).Abs() > time.Hour {
		t.Errorf("Backend() = %d, %v", pid, started)
	}
}

func TestSamplesShowOthersWithoutTheirLiterals(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	sleeper := connect(t, dsn+"&application_name=shop", createTenants, "BEGIN", updateTenant).block("SELECT pg_sleep(600), 's3cret'")
	connect(t, dsn, "SELECT 'cut s3cret "+strings.Repeat("x", 2000)+"'")
	own := connect(t, dsn+"&application_name=chokepoint")
	w := watch(t, Config{DSN: dsn})
	var b record.Backend
	for b.Wait != "Timeout:pgsleep" {
		b = w.awaitBackend(sleeper, record.StateActive)
	}
	if !b.Wrote || b.TransactionUS < b.StatementUS || b.StatementUS == 0 || !strings.Contains(w.texts()[b.Statement], "pg_sleep") {
		t.Errorf("backend = %+v running %q", b, w.texts()[b.Statement])
	}
	samplerPID, _ := w.Backend()
	for _, r := range w.all() {
		if c := r.Client; c != nil && c.ID == b.Client && (c.Application != "shop" || c.Address != "127.0.0.1" || c.Database != w.Server().Database || c.Role != w.Server().Role) {
			t.Errorf("client = %+v", c)
		}
		if r.Activity != nil && slices.ContainsFunc(r.Activity.Backends, func(b record.Backend) bool { return b.PID == own.pid || b.PID == samplerPID }) {
			t.Fatalf("the tool's own backend is in %+v", r.Activity)
		}
	}
	if text := asJSON(w.all()); strings.Contains(text, "s3cret") {
		t.Errorf("a literal is in the records: %s", text)
	}
}

func TestAPrivateServer(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, pglocal.Options{Settings: map[string]string{
		"shared_preload_libraries": "pg_stat_statements", "autovacuum": "off", "fsync": "off",
	}})
	dsn := server.DSN("postgres")

	t.Run("own transactions are told from the service's", func(t *testing.T) {
		quiet, err := server.CreateDatabase(t.Context(), "quiet")
		if err != nil {
			t.Fatal(err)
		}
		w := watch(t, Config{DSN: quiet})
		w.TimeHolds(true)
		for range 3 {
			w.await("counters", func(r record.Record) bool { return r.Counters != nil })
		}
		for range 3 {
			c := connect(t, quiet, "SELECT count(*) FROM pg_class")
			if err := c.conn.Close(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		// Each of those started up and ran a statement. Only PostgreSQL 14 leaves
		// the sampler to guess what its backend has reported, so there its
		// share need only stop growing with the sampler's.
		w.await("three sessions and six transactions", func(r record.Record) bool {
			c := r.Counters
			if c == nil || c.Sessions-c.OwnSessions != 3 {
				return false
			}
			others := c.Commits + c.Rollbacks - c.OwnTransactions
			return others == 6 || !w.catalog.canFlush && max(others, -others) < c.OwnTransactions/4
		})
	})

	t.Run("a query_id completes cut texts that start alike", func(t *testing.T) { completeByQueryID(t, server) })
	t.Run("what is set aside is not counted", func(t *testing.T) { setAside(t, server) })

	t.Run("usage is the change since the last", func(t *testing.T) {
		before := connect(t, dsn, "CREATE EXTENSION pg_stat_statements", createTenants, "ALTER TABLE tenants SET (fillfactor = 70)", updateTenant)
		w := watch(t, Config{DSN: dsn})
		before.exec(updateTenant, updateTenant, "CREATE TABLE later (n int) WITH (fillfactor = 60)", "INSERT INTO later VALUES (1), (2)", "UPDATE later SET n = 3")
		if err := before.conn.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		var later record.TableUsage
		calls := map[string]int64{}
		for deadline := time.Now().Add(patience); later.Updates == 0 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			w.Snapshot(t.Context())
			usage := w.await("usage", func(r record.Record) bool { return r.Usage != nil }).Usage
			for _, table := range usage.Tables {
				if table.Table == "public.later" {
					later = addChange(later, record.TableUsage{}, table)
				}
			}
			for _, statement := range usage.Statements {
				calls[strings.Join(strings.Fields(w.texts()[statement.Statement])[:2], " ")] += statement.Calls
			}
		}
		if later.Inserts != 2 || later.Updates != 2 || later.HOTUpdates != 2 || later.SeqScans != 1 || later.Fillfactor != 60 {
			t.Errorf("later = %+v", later)
		}
		if want := `{"CREATE TABLE":1,"INSERT INTO":1,"UPDATE later":1,"UPDATE tenants":2}`; asJSON(calls) != want {
			t.Errorf("calls = %s, want %s", asJSON(calls), want)
		}
	})

	t.Run("a restart leaves one marked gap", func(t *testing.T) {
		w := watch(t, Config{DSN: dsn})
		if err := server.Restart(t.Context()); err != nil {
			t.Fatal(err)
		}
		w.awaitBackend(connect(t, dsn), record.StateIdle)
		if n := w.notices(); len(n) != 2 || n[0].Kind != record.NoticeLost || n[1].Kind != record.NoticeBack {
			t.Errorf("notices = %+v", n)
		}
	})
}

func TestManyTablesAreReadInPart(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	connect(t, dsn, fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP EXECUTE format('CREATE TABLE t%%s ()', i); END LOOP; END $$", maxTables+5))
	w := watch(t, Config{DSN: dsn})
	w.Snapshot(t.Context())
	w.Close()
	if n := w.notices(); len(w.usage.tables) != maxTables || len(n) != 1 || n[0].Kind != record.NoticeUnavailable {
		t.Errorf("read %d tables, with notices %+v", len(w.usage.tables), n)
	}
}

func TestAnotherProcessIsNotTakenForTheBackend(t *testing.T) {
	t.Parallel()
	var cpu time.Duration
	for name, read := range map[string]func(int) (time.Duration, bool){
		"idle": func(int) (time.Duration, bool) { return time.Microsecond, true },
		"old":  func(int) (time.Duration, bool) { cpu += time.Hour; return cpu, true },
	} {
		w := watch(t, Config{DSN: pgtest.Shared(t).DSN("postgres"), BackendCPU: read})
		if c := w.await("counters", func(r record.Record) bool { return r.Counters != nil }).Counters; c.SamplerCPU != 0 || c.SamplerWall == 0 {
			t.Errorf("an %s process: counters = %+v", name, c)
		}
	}
}
