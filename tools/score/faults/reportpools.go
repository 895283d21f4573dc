package faults

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/internal/result"
)

const (
	uniqueViolation    = "23505"
	transactionAborted = "25P02"
)

// failing expects s to fail with sqlstate.
func failing(sqlstate string, s step) step {
	return func(ctx context.Context, r request) error {
		err := s(ctx, r)
		switch {
		case err == nil:
			return fmt.Errorf("a statement that should fail with %s did not", sqlstate)
		case hasState(err, sqlstate):
			return nil
		}
		return err
	}
}

// https://github.com/swaldman/c3p0/issues/47
func reportErrorsCloseConnections(d *draw) Case {
	m := d.mix(3, brisk)
	m.setup += `CREATE TABLE deliveries (id bigint PRIMARY KEY, seen_at timestamptz NOT NULL DEFAULT now());
		INSERT INTO deliveries SELECT generate_series(1, 1000);`
	duplicate := sequence(exec(`BEGIN`), failing(uniqueViolation, execOwn(`INSERT INTO deliveries (id) VALUES ($1)`)))
	check, answer := exec(`SELECT 1`), pause(d.millis(3, 6))
	// The pool closes a connection that comes back in a failed transaction.
	m.fault(d.between(28, 36), "POST redeliver",
		sequence(holding(duplicate, failing(transactionAborted, check)), answer),
		sequence(holding(duplicate, exec(`ROLLBACK`), check), answer))
	return m.report(roomy, Truth{Limit: result.Connecting, Findings: kinds(result.ConnectionChurn)}).
		named("report-errors-close-connections", "the pool tests a connection before the rollback, and so replaces it after every duplicate key")
}

// forever repeats steps until its loop ends.
func forever(steps ...step) step {
	body := sequence(steps...)
	return func(ctx context.Context, r request) error {
		for {
			if err := body(ctx, r); err != nil {
				return err
			}
		}
	}
}

// https://github.com/dotCMS/core/issues/36801
func reportListenersKeepPool(d *draw) Case {
	const pool, poll = 20, "pg_listening_channels"
	m := d.mix(2, brisk)
	m.add(d.between(30, 36), "GET page", m.counters().slowRead(d.millis(12, 18)))
	m.add(d.between(20, 26), "GET menu", m.counters().slowRead(d.millis(15, 22)))
	listen := sequence(exec(`LISTEN cache_changes`), forever(exec(`SELECT `+poll+`()`), pause(500*time.Millisecond)))
	onBorrowed := func(ctx context.Context, r request) error {
		r.pool = r.db.(*pgxpool.Pool)
		return holding(listen)(ctx, r)
	}
	// Each rebuild of the listener has left one behind, and the pool is all but gone.
	listeners := pool - d.between(2, 3)
	c := m.report(pool, Truth{Limit: result.Pool, BackgroundStatement: poll})
	c.Broken.Background = []Background{{InService: true, Loops: listeners, round: onBorrowed}}
	c.Fixed.Background = []Background{{Application: serviceApplication, SameRole: true, Loops: listeners, round: listen}}
	return c.named("report-listeners-keep-pool", "listeners keep most of the pool's connections for good, and leave them idle")
}
