package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// serviceApplication is every case's application_name, which so gives nothing away.
const serviceApplication = "api"

var errRateLimited = errors.New("over the rate limit")

// crowd is more requests in flight than any step but the top one has.
const crowd = 9

// Service is a running form.
type Service struct {
	handle   step
	pool     *pgxpool.Pool // nil for a form without one
	config   *pgx.ConnConfig
	requests atomic.Int64
	inFlight atomic.Int64

	// Crowded is closed when the top step begins, and Failed gets the error
	// that ends the service's own background work.
	Crowded   chan struct{}
	Failed    chan error
	onCrowd   sync.Once
	stopLoops context.CancelFunc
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
	s := &Service{handle: f.handle, config: config.ConnConfig, Crowded: make(chan struct{}), Failed: make(chan error, 1)}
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
	ctx, s.stopLoops = context.WithCancel(ctx)
	go func() {
		if err := f.runInService(ctx, s.pool); err != nil {
			s.Failed <- err
		}
	}()
	return s, nil
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := s.requests.Add(1)%tableRows + 1
	crowded := s.inFlight.Add(1) >= crowd
	defer s.inFlight.Add(-1)
	if crowded {
		s.onCrowd.Do(func() { close(s.Crowded) })
	}
	err := s.handle(r.Context(), request{id: id, path: r.URL.Path, crowded: crowded, db: s.pool, pool: s.pool, config: s.config})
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
		s.stopLoops()
		s.pool.Close()
	}
}
