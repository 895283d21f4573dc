package gate

import (
	"context"
	"fmt"
	"math"
	"time"
)

// Config describes a gate. Only Limit is required.
type Config struct {
	// Limit is how many permits may be out at once. It must be positive.
	Limit int
	// MaxWait is how long a caller may wait before it is refused. With 0 it
	// waits until its context ends.
	MaxWait time.Duration
	// Predictive refuses on arrival a caller whose [Stats.ExpectedWait] passes
	// MaxWait or its context's deadline. A caller that finds a free permit is
	// always admitted. A prediction can be wrong, so one that was let into the
	// queue is refused after twice MaxWait.
	Predictive bool
	// MaxQueue is how many callers may wait; the next is refused on arrival.
	// With 0 there is no bound.
	MaxQueue int
	// MaxPerKey is how many permits one key may hold; see [WithKey]. With 0 keys
	// are ignored. A key's further callers wait in a line of their own, to which
	// MaxQueue and Predictive apply separately, so they crowd out nobody else.
	MaxPerKey int
	// Observe, if set, is told of every wait and hold as it ends, with the
	// context given to Acquire. It runs in the caller's goroutine, under no lock.
	Observe func(context.Context, Event)
}

func (c Config) validate() error {
	switch {
	case c.MaxWait < 0:
		return fmt.Errorf("gate: MaxWait is %s; make it positive, or 0 to wait without a bound", c.MaxWait)
	case c.MaxQueue < 0:
		return fmt.Errorf("gate: MaxQueue is %d; make it positive, or 0 for no bound", c.MaxQueue)
	case c.MaxPerKey < 0:
		return fmt.Errorf("gate: MaxPerKey is %d; make it positive, or 0 for no cap", c.MaxPerKey)
	}
	return validateLimit(c.Limit)
}

// patience is how long a caller in the queue may wait; 0 is no bound.
func (c Config) patience() time.Duration {
	if c.Predictive {
		return 2 * min(c.MaxWait, math.MaxInt64/2)
	}
	return c.MaxWait
}

// Event is a wait or a hold that has ended.
type Event struct {
	Phase    Phase
	Start    time.Time
	Duration time.Duration
	// Err says why a wait ended without admission: a [*Refusal], the context's
	// error, or in a pool the failure to connect.
	Err error
}

// Phase says what an [Event] timed.
type Phase string

// The phases. Package pgxgate reports those of a pool.
const (
	GateWait Phase = "gate-wait"
	GateHold Phase = "gate-hold"
	PoolWait Phase = "pool-wait"
	PoolHold Phase = "pool-hold"
)
