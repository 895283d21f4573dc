// Package gate is admission control: at most Limit callers work at once, the
// rest wait in order of arrival, and a policy decides who is turned away.
//
// A limit of n, held for d each, serves at most n/d a second under any policy.
// The policy only decides who pays for the demand beyond that:
//
//	gate.Config{Limit: 10}                               // throttle: everyone waits
//	gate.Config{Limit: 10, MaxWait: d}                   // fail fast: refused after waiting d
//	gate.Config{Limit: 10, MaxWait: d, Predictive: true} // refused on arrival if the wait would pass d
//
// The package imports only the standard library and starts no goroutine. Its
// subpackages adapt it to net/http, pgx and OpenTelemetry.
package gate

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Gate admits a limited number of callers at once. Make one with [New]. It is
// safe for concurrent use.
type Gate struct {
	config Config    // its Limit is only the first; stats has the current one
	epoch  time.Time // times are offsets from it, which take one clock reading, not two

	// mu guards the fields below, and every slot, waiter and share. Between
	// calls, queue is empty unless all permits are in use.
	mu     sync.Mutex
	stats  Stats
	queue  line
	shares map[string]*share // only keys that hold or await a permit
	spare  *slot
	holds  holdTimer

	spareWaiters line
}

// New returns a gate, or an error that names the field that is wrong.
func New(config Config) (*Gate, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return &Gate{
		config: config,
		epoch:  time.Now(),
		stats:  Stats{Limit: config.Limit},
		shares: map[string]*share{},
		holds:  holdTimer{alert: alertHolds},
	}, nil
}

// Acquire returns a permit, which the caller must release. Otherwise it returns
// the zero permit, and either a [*Refusal] or the error of ctx. A context that
// has ended never gets a permit, not even a free one.
func (g *Gate) Acquire(ctx context.Context) (Permit, error) {
	if g.config.Observe == nil {
		return g.acquire(ctx)
	}
	start := time.Now()
	permit, err := g.acquire(ctx)
	returned := false
	defer func() {
		if !returned { // the observer panicked, so the caller will never see the permit
			permit.Release()
		}
	}()
	g.config.Observe(ctx, Event{Phase: GateWait, Start: start, Duration: time.Since(start), Err: err})
	returned = true
	return permit, err
}

func (g *Gate) acquire(ctx context.Context) (Permit, error) {
	var key string
	if g.config.MaxPerKey > 0 {
		key = keyOf(ctx)
	}
	err := ctx.Err()

	g.mu.Lock()
	if err != nil {
		g.stats.Canceled++
		g.mu.Unlock()
		return Permit{}, err
	}
	if g.stats.InUse < g.stats.Limit && !g.atCap(key) {
		permit := g.issue(ctx, g.join(key), &moment{})
		g.stats.Admitted++
		g.mu.Unlock()
		return permit, nil
	}
	w, refusal := g.enqueue(ctx, key)
	g.mu.Unlock()
	if refusal != nil {
		return Permit{}, refusal
	}
	return g.await(w)
}

// SetLimit changes the limit, which must be positive. A higher one admits
// waiters at once. A lower one revokes nothing: it takes hold as permits return.
func (g *Gate) SetLimit(limit int) error {
	if err := validateLimit(limit); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stats.Limit = limit
	g.grant(&moment{})
	return nil
}

// Stats returns a consistent snapshot.
func (g *Gate) Stats() Stats {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stats
}

func (g *Gate) now() time.Duration { return time.Since(g.epoch) }

// moment reads the clock at most once, when first asked. A release ends a hold
// and a wait and starts the next hold, and three readings would cost more than the rest.
type moment struct {
	offset time.Duration
	known  bool
}

func (m *moment) now(g *Gate) time.Duration {
	if !m.known {
		m.offset, m.known = g.now(), true
	}
	return m.offset
}

func validateLimit(limit int) error {
	if limit < 1 {
		return fmt.Errorf("gate: the limit is %d, which would admit nobody; make it at least 1", limit)
	}
	return nil
}
