package tap

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func idOf(sql string) record.StatementID {
	return record.StatementID(sqltext.ID(sqltext.Normalize(sql)))
}

func TestTheWayToTheServerFollowsTheDSN(t *testing.T) {
	t.Parallel()
	sockets, err := proc.NewTempDir("tap", nil)
	check(t, err)
	t.Cleanup(func() { check(t, sockets.Remove()) })
	check(t, os.Chmod(sockets.Path, 0o777)) // the server may run as another user
	server := pgtest.Server(t, pglocal.Options{TLS: true, Settings: map[string]string{"unix_socket_directories": sockets.Path}})
	dsn := server.DSN("postgres")
	u, err := url.Parse(dsn)
	check(t, err)
	password, _ := u.User.Password()

	for upstream, encrypted := range map[string]string{
		"host=127.0.0.1 sslmode=require":                                             "t",
		"host=127.0.0.1 sslmode=prefer":                                              "t",
		"host=127.0.0.1 sslmode=disable":                                             "f",
		"host=127.0.0.1 sslmode=verify-full sslrootcert=" + server.CertificateFile(): "t",
		"host=" + sockets.Path + "/absent," + sockets.Path:                           "f",
	} {
		f := open(t, dsn, Config{Upstream: upstream + " port=" + u.Port()})
		// libpq, left to its default, asks the tap for TLS first, and refuses SCRAM-SHA-256-PLUS without it.
		got := run(t, client(t, "psql"), "-XAtc", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
			strings.Replace(f.tapped, "sslmode=disable", "sslmode=prefer", 1))
		if strings.TrimSpace(got) != encrypted {
			t.Errorf("%s: encrypted is %q", upstream, got)
		}
		f.cancelQuery(connect(t, f.tapped))
		_, err := pgx.Connect(t.Context(), strings.Replace(f.tapped, password, "wrong", 1))
		if s := f.seen(); sqlState(err) != "28P01" || s.Errors["28P01"] != 1 || strings.Contains(s.json, password) {
			t.Errorf("%s: a wrong password gave %v, and the tap saw %v", upstream, err, s.Errors)
		}
	}
}

func TestAClientIsToldWhyTheServerCannotBeReached(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Shared(t).DSN("postgres")
	base, _, _ := strings.Cut(dsn, "?")
	for upstream, reason := range map[string]string{
		base + "?sslmode=require": "does not offer TLS",
		"host=" + t.TempDir():     "no such file",
	} {
		f := open(t, dsn, Config{Upstream: upstream})
		if _, err := pgx.Connect(t.Context(), f.tapped); sqlState(err) != "08006" || !strings.Contains(err.Error(), reason) {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
}

func TestMistakesInAConfigAreRefusedWithoutThePassword(t *testing.T) {
	const upstream = "postgres://u:hunter2@127.0.0.1:1/db"
	for reason, config := range map[string]Config{
		"no database":         {},
		"is not valid":        {Upstream: "postgres://u:hunter2@127.0.0.1:port/db"},
		"must be from 0":      {Upstream: upstream, Delay: -time.Second},
		"give a host":         {Upstream: upstream, Listen: "127.0.0.1:70000"},
		"looks like a DSN":    {Upstream: upstream, Listen: upstream},
		"also the database's": {Upstream: upstream, Listen: ":1"},
	} {
		_, err := Open(t.Context(), config)
		if _, ok := errors.AsType[*ConfigError](err); !ok || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
}

func TestDelayIsAddedToEachRoundTripAndConnection(t *testing.T) {
	t.Parallel()
	const delay = 5 * time.Millisecond
	dsn := pgtest.Shared(t).DSN("postgres")
	f := open(t, dsn, Config{Upstream: dsn, Delay: delay})
	db := connect(t, f.tapped)
	start := time.Now()
	for range 10 {
		execute(t, db, "SELECT 1")
	}
	took, s := time.Since(start), f.expect("SELECT", 10)
	// TCP's handshake, and three round trips of SCRAM.
	if s.RoundTrips != 10 || s.Delayed < 10*delay || s.Delayed > took || s.ConnectTime < 4*delay || s.Overhead <= 0 {
		t.Errorf("took %v, and saw %+v", took, s.Tap)
	}
}

func TestAnInjectedDelayHoldsTheLockOnlyAtTheReply(t *testing.T) {
	t.Parallel()
	const lock, unlock = "SELECT pg_advisory_lock(7)", "SELECT pg_advisory_unlock(7)"
	for at, wantLocks := range map[Point]int{AtReply: 1, AtEnd: 0} {
		f := newFixture(t)
		db, observer := connect(t, f.tapped), connect(t, f.direct)
		check(t, f.Inject(Injection{Statement: idOf(lock), At: at, Delay: maxDelay}))
		finished := make(chan error, 1)
		go func() {
			_, err := db.Exec(t.Context(), lock)
			if err == nil {
				_, err = db.Exec(t.Context(), unlock)
			}
			finished <- err
		}()
		eventually(t, "the reply is held", func() (held bool) {
			check(t, observer.QueryRow(t.Context(), `SELECT state = 'idle' AND query = $2
				AND $3 = (SELECT count(*) FROM pg_locks l WHERE l.pid = a.pid AND locktype = 'advisory')
				FROM pg_stat_activity a WHERE pid = $1`,
				db.PgConn().PID(), map[Point]string{AtReply: lock, AtEnd: unlock}[at], wantLocks).Scan(&held))
			return held
		})
		check(t, f.Close())
		if err := <-finished; err == nil {
			t.Errorf("point %d: the client was not held", at)
		}
	}
}

func stand(t *testing.T, config Config) (addr string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	standing, err := Stand(ctx, config)
	check(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := standing.Serve(ctx); err != nil {
			t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return standing.Addr().String(), stop
}

func TestAStandingTapServesOneRunAfterAnother(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	addr, stop := stand(t, Config{Upstream: dsn, Delay: time.Microsecond})
	_, port, _ := net.SplitHostPort(addr)

	first := open(t, dsn, Config{Listen: ":" + port, Delay: time.Millisecond})
	db := connect(t, first.tapped)
	check(t, first.Inject(Injection{Statement: idOf("SELECT 1"), At: AtEnd, Delay: time.Millisecond}))
	execute(t, db, "SELECT 1")
	if s := first.expect("SELECT", 1); !first.Standing() || s.Delayed < time.Millisecond || s.Injections != 1 || s.Injected < time.Millisecond {
		t.Errorf("the first run saw %+v", s.Tap)
	}
	if _, err := Open(t.Context(), Config{Listen: addr}); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("a second run at once got %v", err)
	}
	check(t, first.Handle.(*collector).source.(*remote).conn.Close()) // as when the run is killed
	execute(t, db, "SELECT 2")

	eventually(t, "the tap is free", func() bool {
		h, err := Open(t.Context(), Config{Listen: addr})
		return err == nil && h.Close() == nil
	})
	second := open(t, dsn, Config{Listen: addr})
	execute(t, db, "SELECT 3")
	if s := second.expect("SELECT", 1); second.Delay() != time.Microsecond || s.Injections != 0 || s.Open != 1 {
		t.Errorf("the second run has a delay of %v, and saw %+v", second.Delay(), s.Tap)
	}
	stop()
	if s := second.seen(); strings.Count(s.json, "stopped answering") != 1 {
		t.Errorf("want one notice of the tap's end: %s", s.json)
	}
}

func TestRecordsComeWithoutAFlush(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	eventually(t, "two records have come", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return len(f.records) >= 2
	})
}

func TestOnlyAPrivateFolderHoldsControlSockets(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o700))
	check(t, checkPrivate(dir))
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(dir, link))
	if checkPrivate(link) == nil {
		t.Error("a link was accepted")
	}
	check(t, os.Chmod(dir, 0o750))
	if checkPrivate(dir) == nil {
		t.Error("a folder open to the group was accepted")
	}
}

func TestAStandingTapHoldsExamplesForOneRunOnly(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	addr, _ := stand(t, Config{Upstream: dsn})
	const sql = "SELECT 'a' || $1"

	first := open(t, dsn, Config{Listen: addr})
	execute(t, connect(t, first.tapped), sql, "b")
	if got := first.Example(idOf(sql)); got.Text != sql || len(got.Values) != 1 || string(got.Values[0]) != "b" {
		t.Errorf("got %+v", got)
	}
	check(t, first.Close())
	if got := open(t, dsn, Config{Listen: addr}).Example(idOf(sql)); got.Text != "" {
		t.Errorf("the next run got %+v", got)
	}
}
