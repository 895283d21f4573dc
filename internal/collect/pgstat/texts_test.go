package pgstat

import (
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// wide is longer than the server keeps, and is cut inside a literal of wide characters.
var wide = "SELECT id, '" + strings.Repeat("secreté€", 120) + "' FROM items WHERE "

func idOf(sql string) record.StatementID {
	return record.StatementID(sqltext.ID(sqltext.Normalize(sql)))
}

func (w *watcher) completions() map[record.StatementID]record.StatementID {
	wholes := map[record.StatementID]record.StatementID{}
	for _, r := range w.all() {
		if r.Completion != nil {
			wholes[r.Completion.Cut] = r.Completion.Whole
		}
	}
	return wholes
}

func TestACutTextIsCompletedByATapOnlyWhenOneFits(t *testing.T) {
	dsn := pgtest.Database(t)
	c := connect(t, dsn, "SET compute_query_id = off", "CREATE TABLE items (id int)", "BEGIN", wide+"id = 1")
	w := watch(t, Config{DSN: dsn})
	cut := w.awaitBackend(c, record.StateIdleTx).Statement
	if got := asJSON(w.all()); !strings.Contains(got, `"text":"SELECT id, ? …","cut":true`) || strings.Contains(got, "secret") || w.Example(t.Context(), cut).Text != "" {
		t.Fatalf("got %s", got)
	}
	tapped := map[record.StatementID]string{1: sqltext.Normalize(wide + "id = 1"), 2: sqltext.Normalize(wide + "id > 1"), 3: "BEGIN"}
	if w.Complete(t.Context(), tapped); w.completions()[cut] != 0 {
		t.Error("it chose between two")
	}
	delete(tapped, 2)
	if w.Complete(t.Context(), tapped); w.completions()[cut] != 1 {
		t.Errorf("got %v", w.completions())
	}
}

func TestTagsAndAWholeTextComeFromASample(t *testing.T) {
	dsn := pgtest.Database(t)
	sql := "SELECT 'secret' /*controller='carts',file='cart.py:4',tracestate='" + strings.Repeat("x", 1100) + "'*/"
	c := connect(t, dsn, "BEGIN", sql)
	w := watch(t, Config{DSN: dsn})
	id := w.awaitBackend(c, record.StateIdleTx).Statement
	origin := w.await("an origin", func(r record.Record) bool { return r.Origin != nil && r.Origin.Statement == id }).Origin
	if id != idOf(sql) || origin.Code != (record.Code{Controller: "carts", File: "cart.py", Line: 4}) || !strings.HasPrefix(w.Example(t.Context(), id).Text, "SELECT 'secret'") {
		t.Errorf("got %s", asJSON(w.all()))
	}
}

func completeByQueryID(t *testing.T, server *pglocal.Server) {
	dsn, err := server.CreateDatabase(t.Context(), "cut")
	if err != nil {
		t.Fatal(err)
	}
	first := connect(t, dsn, "CREATE EXTENSION pg_stat_statements", "CREATE TABLE items (id int)")
	w := watch(t, Config{DSN: dsn})
	second := connect(t, dsn, "BEGIN", wide+"id > 1")
	first.exec("BEGIN", wide+"id = 1")
	w.Snapshot(t.Context()) // any sample after it sees both
	w.await("usage", func(r record.Record) bool { return r.Usage != nil })
	cuts := []record.StatementID{w.awaitBackend(second, record.StateIdleTx).Statement, w.awaitBackend(first, record.StateIdleTx).Statement}
	if got := w.completions(); got[cuts[0]] != idOf(wide+"id > 1") || got[cuts[1]] != idOf(wide+"id = 1") {
		t.Errorf("%v are completed as %v, of %v", cuts, got, w.texts())
	}
	first.exec("ROLLBACK")
	second.exec("ROLLBACK")
}

func setAside(t *testing.T, server *pglocal.Server) {
	dsn, err := server.CreateDatabase(t.Context(), "aside")
	if err != nil {
		t.Fatal(err)
	}
	w, outside := watch(t, Config{DSN: dsn}), connect(t, server.DSN("template1"))
	w.SetAside(t.Context(), true)
	if err := connect(t, dsn, "BEGIN", "SELECT * FROM pg_am", "ROLLBACK").conn.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	for rollbacks := 0; rollbacks == 0; time.Sleep(10 * time.Millisecond) {
		if err := outside.conn.QueryRow(t.Context(), "SELECT xact_rollback FROM pg_stat_database WHERE datname = 'aside'").Scan(&rollbacks); err != nil {
			t.Fatal(err)
		}
	}
	if err := outside.conn.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	w.cursor = len(w.all())
	w.SetAside(t.Context(), false)
	for range 2 {
		if c := w.await("counters", func(r record.Record) bool { return r.Counters != nil }).Counters; c.Rollbacks != 0 {
			t.Errorf("got %+v", c)
		}
	}
}
