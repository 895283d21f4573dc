package pgstat

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const patience = 2 * time.Minute

// watcher is a running sampler and what it has emitted.
type watcher struct {
	*Sampler
	t       testing.TB
	mu      sync.Mutex
	records []record.Record
	cursor  int // where await goes on from
}

func watch(t testing.TB, config Config) *watcher {
	t.Helper()
	sampler, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	w := &watcher{Sampler: sampler, t: t}
	sampler.Start(func(r record.Record) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.records = append(w.records, r)
	})
	t.Cleanup(sampler.Close)
	return w
}

func (w *watcher) all() []record.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.records)
}

func asJSON[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// await returns the next record that is wanted.
func (w *watcher) await(what string, wanted func(record.Record) bool) record.Record {
	w.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		records := w.all()
		for w.cursor < len(records) {
			w.cursor++
			if r := records[w.cursor-1]; wanted(r) {
				return r
			}
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("never saw %s; the last records: %s\nnotices: %v", what, asJSON(records[max(len(records)-5, 0):]), w.notices())
		}
	}
}

// awaitWait returns the backend's wait once it is as wanted.
func (w *watcher) awaitWait(c *client, wanted record.LockWait) *record.Locks {
	w.t.Helper()
	wanted.PID = c.pid
	return w.await(asJSON(wanted), func(r record.Record) bool {
		return r.Activity != nil && r.Activity.Locks != nil && slices.Contains(r.Activity.Locks.Waits, wanted)
	}).Activity.Locks
}

func (w *watcher) awaitBackend(c *client, state record.State) (found record.Backend) {
	w.t.Helper()
	w.await(fmt.Sprintf("backend %d %s", c.pid, state), func(r record.Record) bool {
		return r.Activity != nil && slices.ContainsFunc(r.Activity.Backends, func(b record.Backend) bool {
			found = b
			return b.PID == c.pid && b.State == state
		})
	})
	return found
}

func (w *watcher) notices() (list []record.Notice) {
	for _, r := range w.all() {
		if r.Notice != nil {
			list = append(list, *r.Notice)
		}
	}
	return list
}

func (w *watcher) texts() map[record.StatementID]string {
	texts := map[record.StatementID]string{}
	for _, r := range w.all() {
		if r.Statement != nil {
			texts[r.Statement.ID] = r.Statement.Text
		}
	}
	return texts
}

// client is one of the service's connections.
type client struct {
	t    testing.TB
	conn *pgx.Conn
	pid  int
	busy sync.WaitGroup
}

func connect(t testing.TB, dsn string, statements ...string) *client {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	c := &client{t: t, conn: conn, pid: int(conn.PgConn().PID())}
	t.Cleanup(func() {
		c.busy.Wait()
		_ = conn.Close(context.Background())
	})
	return c.exec(statements...)
}

func (c *client) exec(statements ...string) *client {
	c.t.Helper()
	for _, sql := range statements {
		if _, err := c.conn.Exec(c.t.Context(), sql); err != nil {
			c.t.Fatalf("%s: %v", sql, err)
		}
	}
	return c
}

// block sends a statement that is expected to wait until the test ends.
func (c *client) block(sql string) *client {
	c.busy.Go(func() { _, _ = c.conn.Exec(c.t.Context(), sql) })
	return c
}

// repeat runs a statement over and over until the test ends.
func (c *client) repeat(sql string) {
	c.busy.Go(func() {
		for c.t.Context().Err() == nil {
			_, _ = c.conn.Exec(c.t.Context(), sql)
		}
	})
}

var roleCount atomic.Int64

// asRole creates a role and returns its name and its DSN.
func asRole(t testing.TB, dsn, options string) (name, roleDSN string) {
	t.Helper()
	name = fmt.Sprintf("watcher%d", roleCount.Add(1))
	connect(t, dsn, "CREATE ROLE "+name+" LOGIN PASSWORD 'hunter2' "+options)
	return name, editDSN(t, dsn, func(u *url.URL) { u.User = url.UserPassword(name, "hunter2") })
}

func editDSN(t testing.TB, dsn string, edit func(*url.URL)) string {
	t.Helper()
	u, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	edit(u)
	return u.String()
}

const (
	createTenants = `CREATE TABLE tenants (key text PRIMARY KEY, n int); INSERT INTO tenants VALUES ('ACME', 0), ('other', 0)`
	updateTenant  = `UPDATE tenants SET n = n + 1 WHERE key = 'ACME'`
)
