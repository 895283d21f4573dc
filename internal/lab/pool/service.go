// Package pool owns the lab service whose only limit is its connection pool:
// each request holds a connection in pg_sleep, behind one of four admission
// policies. It uses the gate as any application would, and creates nothing in
// the database.
package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate/httpgate"
	"github.com/chokepoint/chokepoint/gate/pgxgate"
)

const (
	sleepSQL = "SELECT pg_sleep($1)"
	// databaseTimeout is how long the database may take, beyond the hold.
	databaseTimeout = 10 * time.Second
)

// Service answers GET /work and GET /health.
type Service struct {
	http.Handler
	pool *pgxpool.Pool
	hold time.Duration
}

// Open fills the pool, so that no request pays for a connect. A database that
// can't be reached is no error: the service answers 503 until it can be.
func Open(ctx context.Context, c Config) (*Service, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	g, err := c.gate()
	if err != nil {
		return nil, err
	}
	s := &Service{hold: c.Hold}
	if s.pool, err = newPool(ctx, c); err != nil {
		return nil, err
	}
	if err := s.fill(ctx, c.Size); err != nil {
		// A server that answers and says no will not change its mind.
		if _, rejected := errors.AsType[*pgconn.PgError](err); rejected || ctx.Err() != nil {
			s.pool.Close()
			return nil, fmt.Errorf("fill a pool of %d connections (check --db and --pool): %w", c.Size, err)
		}
		cmp.Or(c.Log, slog.Default()).Warn("the database can't be reached, so requests get 503 until it can", "error", err)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /work", httpgate.Middleware(g, httpgate.Config{ServerTiming: true})(answer(s.work)))
	mux.Handle("GET /health", answer(s.ping))
	s.Handler = mux
	return s, nil
}

func newPool(ctx context.Context, c Config) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(c.Database)
	if err != nil { // which may quote a password
		return nil, errors.New("the database's DSN can't be read; give one like postgres://user@host/name")
	}
	config.MaxConns = int32(c.Size)
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, databaseTimeout)
	config.ConnConfig.RuntimeParams["application_name"] = "lab-pool"
	if _, err := pgxgate.Install(config, pgxgate.Config{MaxWait: c.Timeout}); err != nil {
		return nil, err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// fill holds every connection at once, and has each prepare the statement.
func (s *Service) fill(ctx context.Context, size int) error {
	for range size {
		conn, err := s.pool.Acquire(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		if _, err := conn.Exec(ctx, sleepSQL, 0.0); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the pool.
func (s *Service) Close() error {
	s.pool.Close()
	return nil
}

func (s *Service) work(ctx context.Context) error {
	return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		// Cancelling a query closes its connection, so clients that give up would
		// otherwise turn this into a test of reconnecting.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.hold+databaseTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, sleepSQL, s.hold.Seconds())
		return err
	})
}

func (s *Service) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(pgxgate.Bypass(ctx), databaseTimeout)
	defer cancel()
	return s.pool.Ping(ctx)
}

func answer(do func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := do(r.Context()); err == nil {
			fmt.Fprintln(w, "ok")
		} else if !httpgate.Refuse(w, err) {
			http.Error(w, "The database is not available.", http.StatusServiceUnavailable)
		}
	}
}
