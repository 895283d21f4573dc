package experiment

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
)

const (
	// claimClass is the first key of every claim's advisory lock: "chkp".
	claimClass = 0x63686b70
	// retakeEvery is how often a lost lock is tried for. A newcomer to a server
	// that has just started waits for retakeGrace, so that the holder is back first.
	retakeEvery = 50 * time.Millisecond
	retakeGrace = 500 * time.Millisecond
	// A newcomer that meets another stays for yieldPatience at most, so a holder
	// that waits for holdPatience sees it leave.
	yieldPatience = time.Second
	holdPatience  = 5 * time.Second
)

var errClaimed = errors.New("another experiment is running")

// claim keeps other experiments off a server, whatever their machine or database.
//
// An advisory lock excludes only within one database, but pg_locks shows those
// of all. So each claim locks a number of its own and then looks for others': of
// two, at least one sees the other. Nothing is written, so a kill leaves nothing.
type claim struct {
	db     *database
	ticket int32
	// home is the database that the lock is held in. It is nil if there is no
	// connection to spare, and the claim then only looks for others.
	home   *database
	pooled bool
	// measuring is set during a trial, when the claim must send nothing.
	measuring atomic.Bool
	// letGo ends the holding, and waits for the lock to be free.
	letGo func()
}

// claim takes the server, or fails with errClaimed. Call letGo on the result.
func (d *database) claim(ctx context.Context) (*claim, error) {
	c := &claim{db: d, ticket: 1 + rand.Int32N(1<<31-1), letGo: func() {}}
	seen, err := c.look(ctx)
	if err != nil {
		return nil, err
	}
	if len(seen.rivals) == 0 {
		c.settle(ctx, seen.started)
		if seen.young {
			time.Sleep(retakeGrace)
		}
		// Of two that came at once, the one with the higher number leaves.
		_, err = poll(ctx, yieldPatience, func() (done bool, err error) {
			seen, err = c.look(ctx)
			return err != nil || len(seen.rivals) == 0 || slices.Min(seen.rivals) < c.ticket, err
		})
	}
	if err == nil && len(seen.rivals) > 0 {
		err = c.refusal()
	}
	if err != nil {
		c.letGo()
		return nil, err
	}
	return c, nil
}

func (c *claim) refusal() error {
	return fmt.Errorf("%w on the PostgreSQL at %s, here or on another machine; wait for it to end", errClaimed, c.db.server.address())
}

// settle finds a home for the lock. It prefers the database postgres: there it
// takes nothing from a pooler's pool for the service, and `reset` can drop the other.
func (c *claim) settle(ctx context.Context, started time.Time) {
	homes := []*database{c.db}
	if c.db.config.Database != "postgres" {
		other := *c.db
		other.config = c.db.config.Copy()
		other.config.Database = "postgres"
		homes = []*database{&other, c.db}
	}
	for _, c.home = range homes {
		conn, pooled, err := c.lock(ctx)
		if err != nil {
			continue
		}
		c.pooled = pooled
		c.keep(conn)
		// A pooler may lead that name to another server, or have no second connection.
		if seen, err := c.look(ctx); err == nil && seen.own && seen.started.Equal(started) {
			return
		}
		c.letGo()
	}
	c.home = nil
}

// sight is what the server shows of claims.
type sight struct {
	own     bool
	rivals  []int32
	started time.Time
	young   bool // it may have just been restarted by a variant
}

func (c *claim) look(ctx context.Context) (s sight, err error) {
	ctx, cancel := context.WithTimeout(ctx, max(connectTimeout, c.db.config.ConnectTimeout))
	defer cancel()
	conn, err := c.db.connect(ctx)
	if err != nil {
		return s, err
	}
	defer conn.Close(ctx)
	var tickets []int32
	err = conn.QueryRow(ctx, fmt.Sprintf(`SELECT pg_postmaster_start_time(), now() - pg_postmaster_start_time() < '10 minutes',
		ARRAY(SELECT objid::int FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = %d)`, claimClass)).
		Scan(&s.started, &s.young, &tickets)
	s.own = slices.Contains(tickets, c.ticket)
	s.rivals = slices.DeleteFunc(tickets, func(ticket int32) bool { return ticket == c.ticket })
	return s, err
}

// lock returns the connection that holds the lock. Behind a pooler only an open
// transaction ties the lock to it; that one holds no snapshot, so vacuum goes on.
func (c *claim) lock(ctx context.Context) (conn *pgx.Conn, pooled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.home.config.ConnectTimeout)
	defer cancel()
	if conn, pooled, err = c.home.dial(ctx); err != nil {
		return nil, false, err
	}
	begin, lock := "", "pg_advisory_lock"
	if pooled {
		begin, lock = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; ", "pg_advisory_xact_lock"
	}
	// The name keeps it out of the samples, and the keepalive frees the lock of a machine that has vanished.
	_, err = conn.Exec(ctx, fmt.Sprintf(`%[1]sSET LOCAL statement_timeout = 0;
		SELECT %[2]s set_config(name, value, %[3]t) FROM pg_settings JOIN (VALUES ('application_name', '%[4]s'), ('tcp_keepalives_idle', '60'),
			('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('transaction_timeout', '0')) AS own (name, value) USING (name);
		SELECT %[2]s %[5]s(%[6]d, %[7]d)`, begin, dsn.Marker, pooled, dsn.ApplicationName, lock, claimClass, c.ticket))
	if err != nil {
		conn.Close(ctx)
		return nil, false, err
	}
	return conn, pooled, nil
}

// keep holds the lock until letGo, and takes it again whenever it is lost, as in
// a restart. conn holds it already, or is nil.
func (c *claim) keep(conn *pgx.Conn) {
	ctx, cancel := context.WithCancel(context.Background())
	var keeper sync.WaitGroup
	c.letGo = func() {
		cancel()
		keeper.Wait()
	}
	keeper.Go(func() {
		for {
			if conn != nil {
				c.watch(ctx, conn)
				c.unlock(conn)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(retakeEvery):
				conn, _, _ = c.lock(ctx)
			}
		}
	})
}

// watch returns when ctx or the connection ends, or when the server is in a
// smart shutdown, which would wait for the connection for ever.
func (c *claim) watch(ctx context.Context, conn *pgx.Conn) {
	const shuttingDown = "57P03"
	for ctx.Err() == nil {
		second, cancel := context.WithTimeout(ctx, time.Second)
		_, _ = conn.WaitForNotification(second)
		broken := second.Err() == nil || conn.IsClosed()
		cancel()
		if broken {
			return
		}
		if c.measuring.Load() {
			continue
		}
		if probe, err := c.home.connect(ctx); err == nil {
			probe.Close(ctx)
		} else if sqlState(err) == shuttingDown {
			return
		}
	}
}

// unlock does not leave it to the connection's end, which the server sees later.
func (c *claim) unlock(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	sql := "SELECT pg_advisory_unlock_all()"
	if conn.PgConn().TxStatus() != 'I' {
		sql = "ROLLBACK"
	}
	_, _ = conn.Exec(ctx, sql)
	conn.Close(ctx)
}

// makeWayFor runs a command that may drop the scenario's database, which the
// lock's connection would prevent. No change is in force meanwhile.
func (c *claim) makeWayFor(command func() error) error {
	if c.home == c.db && !c.pooled && c.db.config.Database != "postgres" {
		c.letGo()
		defer c.keep(nil)
	}
	return command()
}

// confirm waits for a lost lock to be taken again, and fails if another
// experiment has come in meanwhile.
func (c *claim) confirm(ctx context.Context) error {
	var seen sight
	_, err := poll(ctx, holdPatience, func() (alone bool, err error) {
		seen, err = c.look(ctx)
		return err == nil && len(seen.rivals) == 0 && (seen.own || c.home == nil), err
	})
	if err == nil && len(seen.rivals) > 0 {
		return c.refusal()
	}
	return err
}
