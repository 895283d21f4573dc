package tap

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

const (
	shopSchema = `CREATE TABLE stock (id int PRIMARY KEY, n int CHECK (n >= 0)); INSERT INTO stock VALUES (1, 0), (2, 0);
		CREATE TABLE orders (id int); CREATE TABLE tickets (id int PRIMARY KEY)`
	restock = "UPDATE stock SET n = n + $1 WHERE id = $2"
	order   = "INSERT INTO orders VALUES ($1)"
)

var pgxModes = []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"}

type declined = map[rehearsal.Reason]int64

// shop is a fixture with shopSchema, and a connection that goes round the tap.
type shop struct {
	*fixture
	observer *pgx.Conn
}

func newShop(t testing.TB) shop { return shopIn(newFixture(t)) }

func shopIn(f *fixture) shop {
	s := shop{f, connect(f.t, f.direct)}
	execute(f.t, s.observer, "SET synchronous_commit = off;"+shopSchema)
	return s
}

func rehearsalOf(t testing.TB, dsn string, kind rehearsal.Kind, sql string) rehearsal.Rehearsal {
	u, err := url.Parse(dsn)
	check(t, err)
	return rehearsal.Rehearsal{Kind: kind, Statement: idOf(sql), Login: rehearsal.Login{Role: u.User.Username(), Database: u.Path[1:]}}
}

func (s shop) rehearse(kind rehearsal.Kind, sql string) {
	check(s.t, s.Rehearse(rehearsalOf(s.t, s.direct, kind, sql)))
}

// teach runs a statement until its rehearsal has learned it, and undoes that.
func teach(t testing.TB, db *pgx.Conn, sql string, args ...any) {
	t.Helper()
	execute(t, db, "BEGIN")
	for range rehearsal.Lessons {
		execute(t, db, sql, args...)
	}
	execute(t, db, "ROLLBACK")
}

// account checks the first rehearsal's counts, its lessons apart.
func (s shop) account(applied int64, want declined) rehearsal.Account {
	s.t.Helper()
	accounts, err := s.Rehearsed()
	check(s.t, err)
	got := accounts[0]
	delete(got.Declined, rehearsal.Learning)
	if got.Applied != applied || !maps.Equal(got.Declined, want) {
		s.t.Errorf("want %d applied and %v declined; got %+v", applied, want, got)
	}
	return got
}

func number(t testing.TB, db *pgx.Conn, sql string, args ...any) (n int) {
	t.Helper()
	check(t, db.QueryRow(t.Context(), sql, args...).Scan(&n))
	return n
}

func (s shop) holds(stock, orders int) {
	s.t.Helper()
	gotStock, gotOrders := number(s.t, s.observer, "SELECT sum(n) FROM stock"), number(s.t, s.observer, "SELECT count(*) FROM orders")
	if gotStock != stock || gotOrders != orders {
		s.t.Errorf("want a stock of %d and %d orders; got %d and %d", stock, orders, gotStock, gotOrders)
	}
}

func (s shop) locked() bool {
	return number(s.t, s.observer, "SELECT count(*) FROM (SELECT FROM stock WHERE id = 1 FOR UPDATE SKIP LOCKED) free") == 0
}

// sell runs a transaction, and reports whether the row was locked in the middle of it.
func (s shop) sell(db *pgx.Conn) (locked bool) {
	s.t.Helper()
	execute(s.t, db, "BEGIN")
	tag, err := db.Exec(s.t.Context(), restock, 1, 1)
	if check(s.t, err); tag.String() != "UPDATE 1" || db.PgConn().TxStatus() != 'T' {
		s.t.Errorf("got %q in the state %c", tag, db.PgConn().TxStatus())
	}
	execute(s.t, db, order, 1)
	locked = s.locked()
	execute(s.t, db, "COMMIT")
	return locked
}

func TestTheRowIsFreeWhileItsUpdateIsHeldBack(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i, mode := range pgxModes {
		db := connect(t, s.tapped+"&default_query_exec_mode="+mode)
		before := s.sell(db) // so that the statement is prepared before the rehearsal
		s.rehearse(rehearsal.LockLast, restock)
		teach(t, db, restock, 1, 1)
		during := s.sell(db)
		s.account(1, nil)
		check(t, s.Rehearse())
		if after := s.sell(db); !before || during || !after {
			t.Errorf("%s: locked before, during and after: %v, %v, %v", mode, before, during, after)
		}
		s.holds(3*(i+1), 3*(i+1))
	}
	s.expect("BEGIN, UPDATE stock, INSERT INTO orders, COMMIT", int64(3*len(pgxModes)))
}

func TestLockLastWorksOverTLSAndThroughAPooler(t *testing.T) {
	t.Parallel()
	encrypted, plain := pgtest.Server(t, pglocal.Options{TLS: true}).DSN("postgres"), pgtest.Database(t)
	pooled := pgtest.Pooler(t, plain, 2)
	overTLS, throughPooler := shopIn(open(t, encrypted, Config{Upstream: encrypted})), shopIn(open(t, pooled, Config{Upstream: pooled}))
	overTLS.tapped = strings.Replace(overTLS.tapped, "sslmode=disable", "sslmode=require", 1)
	for _, s := range []shop{overTLS, throughPooler} {
		s.observer = connect(t, s.direct+"&default_query_exec_mode=exec")
		db := connect(t, s.tapped+"&default_query_exec_mode=exec")
		if _, secure := db.PgConn().Conn().(*tls.Conn); secure != (s.direct == encrypted) {
			t.Errorf("the client's side is encrypted: %v", secure)
		}
		s.rehearse(rehearsal.LockLast, restock)
		teach(t, db, restock, 1, 1)
		execute(t, db, "BEGIN")
		execute(t, db, restock, -1, 1)
		if _, err := db.Exec(t.Context(), "COMMIT"); sqlState(err) != "23514" || s.sell(db) {
			t.Errorf("COMMIT gave %v, or the row was locked", err)
		}
		s.holds(1, 1)
	}
}

func TestAHeldBackStatementThatGoesWrongFailsTheCommit(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	commits := map[string]func() error{
		"simple":   func() error { return db.PgConn().Exec(t.Context(), "COMMIT").Close() },
		"chained":  func() error { return db.PgConn().Exec(t.Context(), "COMMIT AND CHAIN").Close() },
		"prepared": func() error { return db.PgConn().Exec(t.Context(), "PREPARE TRANSACTION 'one'").Close() },
		"extended": func() error { return db.PgConn().ExecParams(t.Context(), "END", nil, nil, nil, nil).Read().Err },
	}
	for name, commit := range commits {
		for _, c := range []struct {
			add, id            int
			state              string
			failed, mismatched int64
		}{{-1, 1, "23514", 1, 0}, {1, 404, "40001", 0, 1}} {
			check(t, s.Rehearse())
			s.rehearse(rehearsal.LockLast, restock)
			teach(t, db, restock, 1, 1)
			execute(t, db, "BEGIN")
			execute(t, db, restock, c.add, c.id)
			execute(t, db, order, 1)
			err := commit()
			got := s.account(1, nil)
			if sqlState(err) != c.state || db.PgConn().TxStatus() != 'I' || got.Failed != c.failed || got.Mismatched != c.mismatched {
				t.Errorf("%s: got %v in the state %c, and %+v", name, err, db.PgConn().TxStatus(), got)
			}
			s.holds(0, 0)
		}
	}
	if !s.sell(db) {
		t.Error("a statement whose count has varied was held back again")
	}
	s.account(1, declined{rehearsal.ReplyVaries: 1})
}

func TestWhatFollowsAHeldBackStatement(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	for _, c := range []struct {
		then  string // parts are sent one by one
		why   rehearsal.Reason
		stock int
	}{
		{"ROLLBACK", "", 0},
		{"COMMIT AND CHAIN | ROLLBACK", "", 1},
		{"COMMIT; BEGIN | ROLLBACK", "", 1},
		{"SELECT 1/0 | COMMIT", "", 0},
		{"ROLLBACK TO s | COMMIT", "", 0},
		{"SELECT count(*) FROM orders | SHOW work_mem | COMMIT", "", 1},
		{`UPDATE public."stock" SET n = n * 5 | COMMIT`, rehearsal.TableUsed, 5},
		{"SAVEPOINT t | ROLLBACK TO t | COMMIT", rehearsal.Savepoint, 1},
		{"RELEASE s | COMMIT", rehearsal.Savepoint, 1},
		{"SET LOCAL search_path = '' | COMMIT", rehearsal.Barrier, 1},
		{"SELECT set_config('search_path', '', true) | COMMIT", rehearsal.Barrier, 1},
		{"SELECT 1; COMMIT", rehearsal.Barrier, 1},
		{"COPY orders TO STDOUT | COMMIT", rehearsal.Barrier, 1},
		{"SELECT length('" + strings.Repeat("x", 2<<20) + "') | COMMIT", rehearsal.Barrier, 1},
		{"DEALLOCATE ALL | COMMIT", rehearsal.Barrier, 1}, // last, since pgx does not notice
	} {
		execute(t, s.observer, "UPDATE stock SET n = 0")
		check(t, s.Rehearse())
		s.rehearse(rehearsal.LockLast, restock)
		teach(t, db, restock, 1, 1)
		execute(t, db, "BEGIN; SAVEPOINT s")
		execute(t, db, restock, 1, 1)
		for sql := range strings.SplitSeq(c.then, " | ") {
			if _, err := db.Exec(t.Context(), sql); (err != nil) != (sql == "SELECT 1/0") {
				t.Fatalf("%.40s: %v", sql, err)
			}
		}
		t.Logf("after %.60s", c.then)
		if s.holds(c.stock, 0); c.why == "" {
			s.account(1, nil)
		} else {
			s.account(0, declined{c.why: 1})
		}
	}
}

func TestAHeldBackStatementWhoseNameIsReused(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	prepare := func(name, sql string) error {
		_, err := db.PgConn().Prepare(t.Context(), name, sql, nil)
		return err
	}
	call := func(name string) {
		check(t, db.PgConn().ExecPrepared(t.Context(), name, [][]byte{[]byte("1"), []byte("1")}, nil, nil).Read().Err)
	}
	const other = "INSERT INTO orders VALUES ($1), ($2)"
	check(t, prepare("before", restock))
	if check(t, prepare("taken", other)); sqlState(prepare("taken", restock)) != "42P05" {
		t.Fatal("a name was given twice")
	}
	s.rehearse(rehearsal.LockLast, restock)
	for _, name := range []string{"before", "during"} {
		if name == "during" {
			check(t, prepare(name, restock))
		}
		execute(t, db, "BEGIN")
		for range rehearsal.Lessons + 1 {
			call(name)
		}
		check(t, db.PgConn().Deallocate(t.Context(), name))
		check(t, prepare(name, other))
		execute(t, db, "COMMIT")
	}
	execute(t, db, "BEGIN")
	call("taken")
	execute(t, db, "COMMIT")
	s.account(rehearsal.Lessons+1, declined{rehearsal.StatementClosed: 1})
	s.holds(2*(rehearsal.Lessons+1), 2)
}

func TestLockLastDeclinesWhatTheServiceMayRead(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	const calls = rehearsal.Lessons + 2
	for _, c := range []struct {
		sql     string
		applied int64
		want    declined
	}{
		{"UPDATE stock SET n = 1 WHERE id = %d RETURNING 1", 0, declined{rehearsal.ReturnsRows: calls}},
		{"SELECT id FROM stock WHERE id = %d FOR UPDATE", 0, declined{rehearsal.ReplyVaries: calls - 2}},
		{"UPDATE stock SET n = 1 WHERE id <= %d", 0, declined{rehearsal.ReplyVaries: calls - 2}},
		{"SELECT 1 FROM stock WHERE id = %d FOR UPDATE", 2, nil},
		{"SELECT pg_advisory_xact_lock(%d)", 0, declined{rehearsal.Unsuitable: calls}},
		{"UPDATE stock SET n = %d; SELECT 1", 0, declined{rehearsal.SeveralStatements: calls}},
	} {
		s.rehearse(rehearsal.LockLast, fmt.Sprintf(c.sql, 1))
		for i := range calls {
			execute(t, db, "BEGIN")
			execute(t, db, fmt.Sprintf(c.sql, 1+i%2))
			execute(t, db, "COMMIT")
		}
		s.account(c.applied, c.want)
	}
	s.rehearse(rehearsal.LockLast, restock)
	teach(t, db, restock, 1, 1)
	execute(t, db, restock, 1, 1)
	s.account(0, declined{rehearsal.NoTransaction: 1})
}

func TestAClosedConnectionTakesItsHeldBackStatementWithIt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.rehearse(rehearsal.LockLast, restock)
	lost, ended := connect(t, s.tapped), connect(t, s.tapped)
	teach(t, lost, restock, 1, 1)
	for _, db := range []*pgx.Conn{lost, ended} {
		execute(t, db, "BEGIN")
		execute(t, db, restock, 1, 1)
	}
	check(t, lost.PgConn().Conn().Close())

	// The server ends the other while the tap waits for the held-back statement.
	execute(t, s.observer, "BEGIN; SELECT FROM stock FOR UPDATE")
	committed := make(chan error, 1)
	go func() { committed <- ended.PgConn().Exec(t.Context(), "COMMIT").Close() }()
	pid := ended.PgConn().PID()
	eventually(t, "it waits", func() bool { return number(t, s.observer, "SELECT cardinality(pg_blocking_pids($1))", pid) > 0 })
	execute(t, s.observer, "SELECT pg_terminate_backend($1)", pid)
	if err := <-committed; sqlState(err) != "57P01" {
		t.Errorf("COMMIT gave %v", err)
	}
	execute(t, s.observer, "ROLLBACK")
	eventually(t, "both are gone", func() bool { return s.seen().Open == 0 })
	s.account(2, nil)
	s.holds(0, 0)
}
