package faults

import (
	"context"
	"crypto/sha256"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// hash keeps the service on a core. It counts rounds, not time: a loop on the
// clock would do less work as the cores fill, and so never saturate.
func hash(rounds int) step {
	return func(context.Context, request) error {
		var block [4096]byte
		for range rounds {
			sum := sha256.Sum256(block[:])
			copy(block[:], sum[:])
		}
		return nil
	}
}

func serviceCPU(d *draw) Case {
	t, pool := d.table(), d.between(8, 20)
	return Case{
		Name:        "service-cpu",
		Description: "works a figure out in the service each time, where it could be cached",
		Truth:       Truth{Limit: result.Service},
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, handle: sequence(t.readOwn(), hash(d.between(2500, 5000)))},
		Fixed:       Form{Pool: pool, handle: t.readOwn()},
	}
}

// fastest is the least time that s takes in a few tries, which is near its CPU
// time even on a busy machine.
func fastest(ctx context.Context, r request, s step) (time.Duration, error) {
	best := time.Duration(math.MaxInt64)
	for range 10 {
		start := time.Now()
		if err := s(ctx, r); err != nil {
			return 0, err
		}
		best = min(best, time.Since(start))
	}
	return best, nil
}

// burn hashes until its thread has used that much CPU time. A count of rounds
// would not do: hashing slows far more than a query when the cores are shared.
func burn(cpu time.Duration) step {
	return func(ctx context.Context, r request) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		start, err := threadTime()
		for now := start; err == nil && now-start < cpu; now, err = threadTime() {
			if err := hash(20)(ctx, r); err != nil {
				return err
			}
		}
		return err
	}
}

// matched follows statement with as much CPU time in the service. The first
// request measures how much that is, as it differs between processors.
func matched(statement step) step {
	var (
		mu   sync.Mutex
		cost time.Duration // guarded by mu; 0 until measured
	)
	measure := func(ctx context.Context, r request) (_ time.Duration, err error) {
		mu.Lock()
		defer mu.Unlock()
		if cost == 0 {
			cost, err = fastest(ctx, r, statement)
		}
		return cost, err
	}
	return func(ctx context.Context, r request) error {
		cpu, err := measure(ctx, r)
		if err != nil {
			return err
		}
		return sequence(statement, burn(cpu))(ctx, r)
	}
}

func hostCPU(d *draw) Case {
	t := d.table()
	return Case{
		Name:        "host-cpu",
		Description: "the service and the database each take half of the cores that they share",
		Truth:       Truth{Limit: result.HostCPU},
		Setup:       t.counters(),
		Broken:      Form{Pool: roomy, handle: matched(digest(d.between(2000, 4000)))},
		Fixed:       Form{Pool: roomy, handle: t.readOwn()},
	}
}
