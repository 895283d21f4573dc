package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
)

// serviceApplication is every case's application_name, which so gives nothing away.
const serviceApplication = "api"

var errRateLimited = errors.New("over the rate limit")

// Service is a running form. It answers any method and path alike.
type Service struct {
	handle   step
	pool     *pgxpool.Pool // nil for a form without one
	config   *pgx.ConnConfig
	requests atomic.Int64
}

// Open starts the form against Logins.Service, or a tap in front of it.
func (f Form) Open(ctx context.Context, dsn string) (*Service, error) {
	if f.handle == nil {
		return nil, errors.New("the case has no such form: only a case with a limit has a fixed one")
	}
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		return nil, fmt.Errorf("read the service's database address: %w", err)
	}
	config.ConnConfig.RuntimeParams["application_name"] = serviceApplication
	s := &Service{handle: f.handle, config: config.ConnConfig}
	if f.Pool == 0 {
		return s, nil
	}
	config.MaxConns = int32(f.Pool)
	if f.Prefill {
		config.MinConns = config.MaxConns
	}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("open the service's pool: %w", err)
	}
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := s.requests.Add(1)%tableRows + 1
	err := s.handle(r.Context(), request{id: id, db: s.pool, pool: s.pool, config: s.config})
	switch {
	case err == nil:
		fmt.Fprintln(w, "ok")
	case errors.Is(err, errRateLimited):
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// Close waits for the connections in use, and closes them all.
func (s *Service) Close() {
	if s.pool != nil {
		s.pool.Close()
	}
}

// RunBackground plays the form's other client until ctx ends, and calls ready
// once it is connected. With no such client it is ready, and done, at once.
// dsn is Logins.Background, never a tap's.
func (f Form) RunBackground(ctx context.Context, dsn string, ready func()) error {
	b := f.Background
	if b == nil {
		ready()
		return nil
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil {
		return fmt.Errorf("read the database address of %s: %w", b.Application, err)
	}
	config.RuntimeParams["application_name"] = b.Application
	conns := make([]*pgx.Conn, b.Connections)
	for i := range conns {
		if conns[i], err = pgx.ConnectConfig(ctx, config); err != nil {
			return fmt.Errorf("connect %s: %w", b.Application, err)
		}
		defer conns[i].Close(context.WithoutCancel(ctx))
	}
	ready()

	group, groupCtx := errgroup.WithContext(ctx)
	for _, conn := range conns {
		group.Go(func() error {
			for {
				if err := b.round(groupCtx, request{db: conn}); err != nil {
					return err
				}
			}
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return fmt.Errorf("run %s: %w", b.Application, err)
	}
	return nil
}
