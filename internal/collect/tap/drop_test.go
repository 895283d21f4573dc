package tap

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestADroppedWriteIsLostUnlessItsTransactionUsesTheTable(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, kind := range []rehearsal.Kind{rehearsal.Drop, rehearsal.Cheap} {
		for _, mode := range pgxModes {
			db := connect(t, s.tapped+"&default_query_exec_mode="+mode)
			execute(t, s.observer, "DELETE FROM orders; UPDATE stock SET n = 0")
			check(t, s.Rehearse())
			s.rehearse(kind, order)
			teach(t, db, order, 1)
			execute(t, db, order, 1)
			s.sell(db)
			s.holds(1, 0)

			execute(t, db, "BEGIN")
			execute(t, db, order, 1)
			if n := number(t, db, "SELECT count(*) FROM orders WHERE id = $1", 1); n != 1 {
				t.Errorf("%s, %s: the transaction sees %d of its own rows", kind, mode, n)
			}
			execute(t, db, "COMMIT")
			s.account(2, declined{rehearsal.TableUsed: 1})
			s.holds(1, 1)
		}
	}
}

func TestADroppedWriteInABatch(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	s.rehearse(rehearsal.Drop, order)
	teach(t, db, order, 1)
	for _, last := range []string{"SELECT 1", "SELECT count(*) FROM orders"} {
		var batch pgx.Batch
		batch.Queue(restock, 1, 1)
		for id := range 500 {
			batch.Queue(order, id)
		}
		batch.Queue(last)
		check(t, db.SendBatch(t.Context(), &batch).Close())
	}
	s.holds(2, 500)
}

func TestADroppedReadIsAnsweredFromMemory(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const read = "SELECT 1111111 * $1"
	for _, mode := range pgxModes {
		db := connect(t, s.tapped+"&default_query_exec_mode="+mode)
		check(t, s.Rehearse())
		s.rehearse(rehearsal.Drop, read)
		for i := range rehearsal.Lessons {
			number(t, db, read, 100+i)
		}
		same, other := number(t, db, read, 102), number(t, db, read, 500)
		got := s.account(2, nil)
		if same != 102*1111111 || other != (99+rehearsal.Lessons)*1111111 || got.SameParameters != 1 || got.OtherParameters != 1 {
			t.Errorf("%s: got %d and %d, and %+v", mode, same, other, got)
		}
		check(t, s.Rehearse())
		if n := number(t, db, read, 500); n != 500*1111111 {
			t.Errorf("%s: got %d after the rehearsal", mode, n)
		}
	}
	if seen := s.seen(); strings.Contains(seen.json, "113333322") || seen.Dropped != 0 {
		t.Errorf("a reply reached a record, or the anatomy lost count: %s", seen.json)
	}
}

// A delay that no test could outlast shows who goes to the server.
func TestOnlyACheapStatementMakesARoundTrip(t *testing.T) {
	t.Parallel()
	for kind, wantTrip := range map[rehearsal.Kind]bool{rehearsal.Drop: false, rehearsal.Cheap: true} {
		s := newShop(t)
		db := connect(t, s.tapped)
		s.rehearse(kind, order)
		teach(t, db, order, 1)
		const lastHeard = "SELECT state_change FROM pg_stat_activity WHERE pid = $1"
		var before, after time.Time
		eventually(t, "the server is idle", func() bool {
			return s.observer.QueryRow(t.Context(), lastHeard+" AND state = 'idle'", db.PgConn().PID()).Scan(&before) == nil
		})
		if !wantTrip {
			s.Handle.(*collector).source.(*proxy).analysis.SetDelay(24 * time.Hour)
		}
		execute(t, db, order, 1)
		check(t, s.observer.QueryRow(t.Context(), lastHeard, db.PgConn().PID()).Scan(&after))
		if after.After(before) != wantTrip {
			t.Errorf("%s: the server last heard of the client at %v, and then at %v", kind, before, after)
		}
		s.holds(0, 0)
	}
}

func TestALargeReplyIsNotRemembered(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	const read = "SELECT repeat('x', $1)"
	s.rehearse(rehearsal.Drop, read)
	for i := range rehearsal.Lessons + 1 {
		var text string
		if check(t, db.QueryRow(t.Context(), read, 1<<20+i).Scan(&text)); len(text) != 1<<20+i {
			t.Errorf("got %d bytes", len(text))
		}
	}
	s.account(0, declined{rehearsal.TooLarge: rehearsal.Lessons})
}

func TestARehearsalLeavesOtherRolesAndDatabasesAlone(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const read = "SELECT current_user || current_database() || $1"
	role := fmt.Sprintf("guest_%d", s.observer.PgConn().PID())
	execute(t, s.observer, "CREATE ROLE "+role+" LOGIN PASSWORD 'guest'")
	guest, err := url.Parse(s.tapped)
	check(t, err)
	guest.User = url.UserPassword(role, "guest")
	elsewhere, err := redirect(pgtest.Database(t), s.Addr())
	check(t, err)

	s.rehearse(rehearsal.Drop, read)
	teach(t, connect(t, s.tapped), read, " remembered")
	for dsn, want := range map[string]string{s.tapped: "remembered", guest.String(): "real", elsewhere: "real"} {
		var got string
		if check(t, connect(t, dsn).QueryRow(t.Context(), read, " real").Scan(&got)); !strings.HasSuffix(got, want) {
			t.Errorf("want a %s reply; got %q", want, got)
		}
	}
	s.account(1, nil)
}

func TestAWinnerStaysInForceWhileTheNextIsTried(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	db := connect(t, s.tapped)
	winner, next := rehearsalOf(t, s.direct, rehearsal.LockLast, restock), rehearsalOf(t, s.direct, rehearsal.Drop, order)
	check(t, s.Rehearse(winner))
	teach(t, db, restock, 1, 1)
	s.sell(db)
	check(t, s.Rehearse(winner, next))
	teach(t, db, order, 1)
	if s.sell(db) {
		t.Error("the row was locked")
	}
	s.account(2, nil)
	s.holds(2, 1)

	noKind, noRole := winner, winner
	noKind.Kind, noRole.Role = "faster", ""
	for _, list := range [][]rehearsal.Rehearsal{{noKind}, {noRole}, {winner, winner}} {
		if s.Rehearse(list...) == nil {
			t.Errorf("%+v was accepted", list)
		}
	}
}
