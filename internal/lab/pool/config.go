package pool

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/gate"
)

// Policy says who pays when more requests arrive than the pool can serve.
type Policy string

// The policies.
const (
	Unbounded  Policy = "unbounded"  // no gate: requests queue in the pool, until its timeout
	Throttle   Policy = "throttle"   // they wait at the gate, for as long as it takes
	FailFast   Policy = "fail-fast"  // they wait at the gate, for at most the budget
	Predictive Policy = "predictive" // they are refused on arrival if they would wait longer
)

// Policies lists them all.
var Policies = []Policy{Unbounded, Throttle, FailFast, Predictive}

const (
	maxSize = 1000
	maxHold = 10 * time.Second
)

// Config holds the service's switches.
type Config struct {
	Database string
	Policy   Policy
	// Size is the pool's connections, and the gate's limit.
	Size int
	// Hold is how long each request sleeps on its connection.
	Hold time.Duration
	// Budget is the gate's, under FailFast and Predictive.
	Budget time.Duration
	// Timeout bounds the wait in the pool.
	Timeout time.Duration
	Log     *slog.Logger
}

// Defaults returns a pool whose ceiling is 200 requests a second.
func Defaults() Config {
	return Config{Policy: Unbounded, Size: 10, Hold: 50 * time.Millisecond, Budget: 100 * time.Millisecond, Timeout: time.Second}
}

// Validate says which switch is wrong.
func (c Config) Validate() error {
	switch {
	case !slices.Contains(Policies, c.Policy):
		return fmt.Errorf("there is no policy %q; --policy takes one of %v", c.Policy, Policies)
	case c.Size < 1 || c.Size > maxSize:
		return fmt.Errorf("--pool is %d; give 1 to %d connections", c.Size, maxSize)
	case c.Hold < time.Millisecond || c.Hold > maxHold:
		return fmt.Errorf("--hold is %s; give a time from 1ms to %s", c.Hold, maxHold)
	case c.Budget <= 0:
		return fmt.Errorf("--budget is %s; give a positive time, or use --policy %s", c.Budget, Throttle)
	case c.Timeout <= 0:
		return fmt.Errorf("--timeout is %s; give a positive time", c.Timeout)
	}
	return nil
}

// Ceiling is Little's law: the most requests a second, under any policy.
func (c Config) Ceiling() float64 { return float64(c.Size) / c.Hold.Seconds() }

// gate returns the policy's gate, which for Unbounded is nil.
func (c Config) gate() (*gate.Gate, error) {
	switch c.Policy {
	case Unbounded:
		return nil, nil
	case Throttle:
		return gate.New(gate.Config{Limit: c.Size})
	}
	return gate.New(gate.Config{Limit: c.Size, MaxWait: c.Budget, Predictive: c.Policy == Predictive})
}
