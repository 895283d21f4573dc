package pgstat

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// rowWait is the wait of the first in line for a row.
func rowWait(holder *client, table string, row int) record.LockWait {
	return record.LockWait{Type: "transactionid", Mode: "ShareLock", Table: table, TupleMode: "ExclusiveLock",
		Row: row, Blocker: holder.pid, Root: holder.pid}
}

func TestARowsQueueIsWalkedToItsRoot(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	holder := connect(t, dsn, createTenants, "CREATE TABLE log (n serial PRIMARY KEY)", "BEGIN", updateTenant, "INSERT INTO log DEFAULT VALUES")
	w := watch(t, Config{DSN: dsn})
	first := connect(t, dsn).block(updateTenant)
	w.awaitWait(first, rowWait(holder, "public.tenants", 1))
	locks := w.awaitWait(connect(t, dsn).block(updateTenant), record.LockWait{Type: "tuple", Mode: "ExclusiveLock",
		Table: "public.tenants", TupleMode: "ExclusiveLock", Row: 1, Blocker: first.pid, Root: holder.pid})

	held := slices.DeleteFunc(locks.Held, func(h record.HeldLock) bool { return h.PID != holder.pid })
	slices.SortFunc(held, func(a, b record.HeldLock) int { return strings.Compare(a.Table, b.Table) })
	want := []record.HeldLock{
		{PID: holder.pid, Mode: "RowExclusiveLock", Table: "public.log"},
		{PID: holder.pid, Mode: "RowExclusiveLock", Table: "public.tenants"},
	}
	if !slices.Equal(held, want) || locks.AllHeld {
		t.Errorf("held = %+v, AllHeld = %t; want the root's tables, without indexes or sequences", held, locks.AllHeld)
	}
}

func TestAHotRowKeepsItsIdentityAcrossUpdates(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ create, update, table, key string }{
		"text key": {createTenants, updateTenant, "public.tenants", "key = 'ACME'"},
		"partition": {
			`CREATE SCHEMA "My app"; CREATE TABLE "My app"."T""1" (id int, "Who" text, n int, PRIMARY KEY (id, "Who") INCLUDE (n)) PARTITION BY HASH (id);
			CREATE TABLE "p'0" PARTITION OF "My app"."T""1" FOR VALUES WITH (MODULUS 1, REMAINDER 0);
			INSERT INTO "My app"."T""1" VALUES (7, 'O''Neil', 0)`,
			`UPDATE "My app"."T""1" SET n = n + 1`, `My app.T"1`, `id = 7 AND "Who" = 'O''Neil'`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dsn := pgtest.Database(t)
			connect(t, dsn, c.create)
			for range 4 {
				connect(t, dsn).repeat(c.update + "; SELECT pg_sleep(0.02)")
			}
			w := watch(t, Config{DSN: dsn})
			row := w.await("a row", func(r record.Record) bool { return r.Row != nil }).Row
			if want := (record.Row{ID: 1, Table: c.table, Key: c.key}); *row != want {
				t.Errorf("row = %+v, want %+v", *row, want)
			}
		})
	}
}

func TestRedactKeepsTheIdentityAndDropsTheKey(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	holder := connect(t, dsn, createTenants, "BEGIN", updateTenant)
	waiter := connect(t, dsn).block(updateTenant)
	w := watch(t, Config{DSN: dsn, Redact: true})
	for range hotSightings + 1 {
		w.awaitWait(waiter, rowWait(holder, "public.tenants", 1))
	}
	if text := asJSON(w.all()); strings.Contains(text, "ACME") {
		t.Errorf("the key is in the records: %s", text)
	}
}

func TestARowWithoutAKeyIsFollowedByItsVersions(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	holder := connect(t, dsn, "CREATE TABLE counter AS SELECT 0 AS n", "BEGIN", "UPDATE counter SET n = 1")
	watch(t, Config{DSN: dsn}).awaitWait(connect(t, dsn).block("UPDATE counter SET n = 2"), rowWait(holder, "public.counter", 1))
}

func TestWhatEachRoleAndDatabaseCanName(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	holder := connect(t, dsn, createTenants, "BEGIN", updateTenant)
	waiter := connect(t, dsn).block(updateTenant)

	_, monitorDSN := asRole(t, dsn, "IN ROLE pg_monitor")
	monitor := watch(t, Config{DSN: monitorDSN})
	monitor.awaitWait(waiter, rowWait(holder, "public.tenants", 0))
	monitor.awaitBackend(holder, record.StateIdleTx)
	monitor.Snapshot(t.Context())
	if monitor.Grant() != "" || len(monitor.notices()) > 0 {
		t.Errorf("pg_monitor is not enough: grant %q, notices %v", monitor.Grant(), monitor.notices())
	}

	name, plainDSN := asRole(t, dsn, "")
	plain := watch(t, Config{DSN: plainDSN})
	plain.awaitWait(waiter, rowWait(holder, "public.tenants", 0))
	if b := plain.awaitBackend(holder, record.StateHidden); b.Statement != 0 {
		t.Errorf("a hidden backend has a statement: %+v", b)
	}
	if want := "GRANT pg_monitor TO " + name + ";"; plain.Grant() != want || plain.Server().Monitor {
		t.Errorf("Grant() = %q, want %q", plain.Grant(), want)
	}

	elsewhere := watch(t, Config{DSN: editDSN(t, dsn, func(u *url.URL) { u.Path = "/postgres" })})
	elsewhere.awaitWait(waiter, rowWait(holder, "", 0))
}

func TestReadersBehindAMigrationHaveTheLongReaderAsRoot(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	reader := connect(t, dsn, createTenants, "BEGIN", "SELECT * FROM tenants")
	w := watch(t, Config{DSN: dsn})
	migration := connect(t, dsn).block("ALTER TABLE tenants ADD note text")
	w.awaitWait(migration, record.LockWait{Type: "relation", Mode: "AccessExclusiveLock", Table: "public.tenants", Blocker: reader.pid, Root: reader.pid})
	locks := w.awaitWait(connect(t, dsn).block("SELECT * FROM tenants"),
		record.LockWait{Type: "relation", Mode: "AccessShareLock", Table: "public.tenants", Blocker: migration.pid, Root: reader.pid})
	if !slices.Contains(locks.Held, record.HeldLock{PID: reader.pid, Mode: "AccessShareLock", Table: "public.tenants"}) {
		t.Errorf("the reader's lock is not among %+v", locks.Held)
	}
	w.Snapshot(t.Context())
	w.await("usage despite the lock", func(r record.Record) bool { return r.Usage != nil })
	if len(w.notices()) > 0 {
		t.Errorf("the sampler was held up: %v", w.notices())
	}
}

func TestAdvisoryKeysAreSignedDecimals(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	w := watch(t, Config{DSN: dsn})
	for _, key := range []string{"42", "-9007199254740993", "-1,2"} {
		lock := fmt.Sprintf("SELECT pg_advisory_lock(%s)", key)
		holder := connect(t, dsn, lock)
		w.awaitWait(connect(t, dsn).block(lock),
			record.LockWait{Type: "advisory", Mode: "ExclusiveLock", Key: key, Blocker: holder.pid, Root: holder.pid})
	}
}

func TestADeadlockHasNoRoot(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	a := connect(t, dsn, "SET deadlock_timeout = '1h'", "SELECT pg_advisory_lock(1)")
	b := connect(t, dsn, "SET deadlock_timeout = '1h'", "SELECT pg_advisory_lock(2)")
	a.block("SELECT pg_advisory_lock(2)")
	b.block("SELECT pg_advisory_lock(1)")
	watch(t, Config{DSN: dsn}).awaitWait(a, record.LockWait{Type: "advisory", Mode: "ExclusiveLock", Key: "2", Blocker: b.pid, Cycle: true})
}

func TestNotifyWaitsOnItsGlobalLock(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	for range 3 {
		connect(t, dsn, "SET commit_delay = 20000", "SET commit_siblings = 0").repeat("SELECT pg_logical_emit_message(true, 'a', 'b'); NOTIFY jobs")
	}
	watch(t, Config{DSN: dsn}).await("a wait for the NOTIFY lock", func(r record.Record) bool {
		return r.Activity != nil && r.Activity.Locks != nil && slices.ContainsFunc(r.Activity.Locks.Waits, func(w record.LockWait) bool {
			return w.Type == "object" && w.Key == "1262:0" && w.Root != 0
		})
	})
}

func TestWhileTimingHoldsEverySampleListsEveryLock(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	idle := connect(t, dsn, createTenants, "SELECT pg_advisory_lock(5)")
	writer := connect(t, dsn, "BEGIN", "SELECT * FROM tenants", updateTenant)
	w := watch(t, Config{DSN: dsn})
	w.TimeHolds(true)
	w.await("a sample of all locks", func(r record.Record) bool {
		return r.Activity != nil && r.Activity.Locks != nil && r.Activity.Locks.AllHeld
	})
	for range 10 {
		locks := w.await("a sample", func(r record.Record) bool { return r.Activity != nil }).Activity.Locks
		if locks == nil || !locks.AllHeld ||
			!slices.Contains(locks.Held, record.HeldLock{PID: idle.pid, Mode: "ExclusiveLock", Key: "5"}) ||
			!slices.Contains(locks.Held, record.HeldLock{PID: writer.pid, Mode: "RowExclusiveLock", Table: "public.tenants"}) ||
			slices.Contains(locks.Held, record.HeldLock{PID: writer.pid, Mode: "AccessShareLock", Table: "public.tenants"}) {
			t.Fatalf("locks = %+v", locks)
		}
	}
	w.TimeHolds(false)
	w.await("an ordinary sample", func(r record.Record) bool { return r.Activity != nil && r.Activity.Locks == nil })
}

func TestConflictsAreTheServers(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	a, b := connect(t, dsn, "CREATE TABLE t ()"), connect(t, dsn)
	words := strings.NewReplacer("Access", "ACCESS ", "Row", "ROW ", "Share", "SHARE ", "Update", "UPDATE ", "Exclusive", "EXCLUSIVE ", "Lock", "MODE")
	for _, held := range lockModes {
		a.exec("BEGIN; LOCK t IN " + words.Replace(held))
		for _, wanted := range lockModes {
			_, err := b.conn.Exec(t.Context(), "BEGIN; LOCK t IN "+words.Replace(wanted)+" NOWAIT")
			b.exec("ROLLBACK")
			if conflicts(held, wanted) != (err != nil) {
				t.Errorf("conflicts(%s, %s) = %t, but the server says %v", held, wanted, conflicts(held, wanted), err)
			}
		}
		a.exec("ROLLBACK")
	}
}
