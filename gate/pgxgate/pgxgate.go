// Package pgxgate applies the policies of package gate to the wait for a
// connection of a pgx pool. The application keeps its *pgxpool.Pool, and any
// call on it may then fail with a [*gate.Refusal].
//
// It holds no permits and keeps no queue. pgxpool has no hook for Hijack, so a
// permit tied to a connection would leak, until the pool locked up. Instead it
// counts the waiters, refuses or sets a deadline, and lets pgxpool do the queueing.
package pgxgate

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

// Config describes a guard. The limit is the pool's MaxConns, and the zero value
// refuses nobody.
type Config struct {
	// MaxWait, Predictive and MaxQueue are as in [gate.Config]. The time to open
	// or to check a connection is not waiting, and does not count.
	MaxWait    time.Duration
	Predictive bool
	MaxQueue   int
	// MaxHold is how long a connection may be out before that is reported. With 0
	// it never is. The connection is not taken away.
	MaxHold time.Duration
	// Report, if set, is told of each [Problem], from any goroutine. Setting it
	// makes every acquire record its stack.
	Report func(Problem)
	// Observe, if set, is told of every wait and hold, as in [gate.Config].
	Observe func(context.Context, gate.Event)
}

// Guard watches over one pool.
type Guard struct {
	config Config
	pool   atomic.Pointer[pgxpool.Pool] // known from its first acquire

	// mu guards the fields below, and every attempt.
	mu    sync.Mutex
	stats gate.Stats // without InUse and Waiting, which depend on the pool
	// unseated counts the acquires that have no place in the pool yet.
	unseated int
	holds    time.Duration // a count, up to meanWindow
}

// Install adds a guard to the configuration of a pool. Call it last before
// [pgxpool.NewWithConfig], and make only one pool from that configuration. The
// tracer and hooks that it already has keep working.
func Install(pool *pgxpool.Config, config Config) (*Guard, error) {
	switch {
	case pool == nil || pool.ConnConfig == nil:
		return nil, errors.New("pgxgate: the pool's configuration is empty; make it with pgxpool.ParseConfig")
	case config.MaxHold < 0:
		return nil, fmt.Errorf("pgxgate: MaxHold is %s; make it positive, or 0 for no reports", config.MaxHold)
	case config.MaxHold > 0 && config.Report == nil:
		return nil, errors.New("pgxgate: MaxHold is set, but there is nobody to tell; set Report too")
	}
	// The settings that a gate shares are valid exactly when a gate accepts them.
	if _, err := gate.New(gate.Config{Limit: int(pool.MaxConns), MaxWait: config.MaxWait, MaxQueue: config.MaxQueue}); err != nil {
		return nil, fmt.Errorf("pgxgate: %w", err)
	}
	g := &Guard{config: config, stats: gate.Stats{Limit: int(pool.MaxConns)}}
	g.hook(pool)
	return g, nil
}

// Stats returns a snapshot. InUse includes connections that are being opened,
// and Canceled the acquires that failed to connect.
func (g *Guard) Stats() gate.Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.snapshot()
}

// snapshot asks the pool what is in use, since only it knows of a hijack. g.mu is held.
func (g *Guard) snapshot() gate.Stats {
	s := g.stats
	if pool := g.pool.Load(); pool != nil {
		stat := pool.Stat()
		demand := int(stat.AcquiredConns()+stat.ConstructingConns()) + g.unseated
		s.InUse, s.Waiting = min(demand, s.Limit), max(demand-s.Limit, 0)
	}
	return s
}

type bypassKey struct{}

// Bypass returns a context whose acquires are never refused. Use it for health
// checks, or overload gets a working replica restarted. They still wait their
// turn in the pool, so give the context a deadline.
func Bypass(ctx context.Context) context.Context {
	return context.WithValue(ctx, bypassKey{}, true)
}

// WithRequest marks ctx as one request or job, within which a second acquire is
// a [Problem]. The middleware of httpgate does this already.
func WithRequest(ctx context.Context) context.Context {
	ctx, _ = ledger.Open(ctx)
	return ctx
}

// CheckDB returns an error if db, made by stdlib.OpenDBFromPool, is set up so
// that the guard can't work. Call it once db is configured.
func CheckDB(db *sql.DB) error {
	stats := db.Stats()
	if stats.MaxOpenConnections > 0 {
		return fmt.Errorf("pgxgate: with SetMaxOpenConns(%d), callers queue in database/sql, where nothing refuses them; remove it, and set the pool's MaxConns",
			stats.MaxOpenConnections)
	}
	if stats.Idle > 0 {
		return errors.New("pgxgate: database/sql keeps idle connections, which the pool counts as in use; remove SetMaxIdleConns")
	}
	return nil
}
