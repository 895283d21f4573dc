package faults

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// step is a piece of a request's work. Handlers are nested steps, so that what
// is held across what can be read off a case at a glance.
type step func(context.Context, request) error

// request is passed by value: a step that takes a connection hands it to the
// steps inside it alone.
type request struct {
	// id is a row from 1 to tableRows that no other request in flight has.
	id   int64
	path string
	// crowded is set when the service is as busy as only the top step makes it.
	crowded bool
	db      database
	pool    *pgxpool.Pool
	config  *pgx.ConnConfig
}

// database is what a pool, a connection and a transaction have in common.
type database interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	Begin(ctx context.Context) (pgx.Tx, error)
}

func sequence(steps ...step) step {
	return func(ctx context.Context, r request) error {
		for _, s := range steps {
			if err := s(ctx, r); err != nil {
				return err
			}
		}
		return nil
	}
}

func repeat(times int, steps ...step) step {
	var all []step
	for range times {
		all = append(all, steps...)
	}
	return sequence(all...)
}

func exec(sql string, args ...any) step {
	return func(ctx context.Context, r request) error {
		_, err := r.db.Exec(ctx, sql, args...)
		return err
	}
}

// execOwn passes the request's own row as $1.
func execOwn(sql string, args ...any) step {
	return func(ctx context.Context, r request) error {
		return exec(sql, append([]any{r.id}, args...)...)(ctx, r)
	}
}

// pause stands for work that the service waits on, such as a call to another.
func pause(d time.Duration) step {
	return func(ctx context.Context, _ request) error { return sleep(ctx, d) }
}

func sleep(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func transaction(steps ...step) step {
	body := sequence(steps...)
	return func(ctx context.Context, r request) error {
		return pgx.BeginFunc(ctx, r.db, func(tx pgx.Tx) error {
			r.db = tx
			return body(ctx, r)
		})
	}
}

// holding keeps one pooled connection across steps, outside any transaction.
func holding(steps ...step) step {
	body := sequence(steps...)
	return func(ctx context.Context, r request) error {
		return r.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			r.db = conn
			return body(ctx, r)
		})
	}
}

// onPool runs s on a pooled connection, even if the request holds one already.
func onPool(s step) step {
	return func(ctx context.Context, r request) error {
		r.db = r.pool
		return s(ctx, r)
	}
}

// connected opens a connection for steps, and closes it.
func connected(steps ...step) step {
	body := sequence(steps...)
	return func(ctx context.Context, r request) error {
		conn, err := pgx.ConnectConfig(ctx, r.config)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		r.db = conn
		return body(ctx, r)
	}
}

// atMost lets that many requests into steps at once; one makes a mutex.
func atMost(slots int, steps ...step) step {
	body := sequence(steps...)
	taken := make(chan struct{}, slots)
	return func(ctx context.Context, r request) error {
		select {
		case taken <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		defer func() { <-taken }()
		return body(ctx, r)
	}
}

// uncancelled finishes s though its client has gone.
func uncancelled(s step) step {
	return func(ctx context.Context, r request) error { return s(context.WithoutCancel(ctx), r) }
}

// The SQLSTATEs that cases bring about.
const (
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	tooManyConnections   = "53300"
)

func hasState(err error, sqlstate string) bool {
	var pgErr *pgconn.PgError
	return errors.As(err, &pgErr) && pgErr.Code == sqlstate
}

// retrying runs s again for as long as it fails with sqlstate.
func retrying(sqlstate string, s step) step {
	return func(ctx context.Context, r request) error {
		for {
			if err := s(ctx, r); !hasState(err, sqlstate) {
				return err
			}
		}
	}
}
