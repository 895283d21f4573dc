package faults

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/chokepoint/chokepoint/internal/result"
)

// together runs steps at the same time, and waits for them all.
func together(steps ...step) step {
	return func(ctx context.Context, r request) error {
		var group errgroup.Group
		for _, s := range steps {
			group.Go(func() error { return s(ctx, r) })
		}
		return group.Wait()
	}
}

// poolFanOut uses more connection time than it takes to answer, so it does
// fewer requests at once than it has connections.
func poolFanOut(d *draw) Case {
	const panels, topUsers = 3, 16
	var (
		setup string
		reads []step
	)
	for range panels {
		t := d.table()
		setup += t.counters()
		reads = append(reads, t.slowRead(d.millis(35, 55)))
	}
	return Case{
		Name:        "pool-fan-out",
		Description: "each request runs three slow reads at once, on a connection each",
		Truth:       Truth{Limit: result.Pool, Inside: true, Findings: kinds(result.SlowStatement)},
		Setup:       setup,
		Broken:      Form{Pool: d.between(7, 10), handle: together(reads...)},
		Fixed:       Form{Pool: panels * topUsers, handle: together(reads...)},
	}
}

// blockedEventLoop fills its pool with transactions that wait for the one thread.
func blockedEventLoop(d *draw) Case {
	t, call, pool := d.table(), pause(d.millis(12, 25)), d.between(8, 12)
	around := func(call step) Form {
		return Form{Pool: pool, handle: transaction(t.readOwn(), call, t.updateOwn(), call)}
	}
	return Case{
		Name:        "serial-event-loop",
		Description: "blocking calls take turns on one thread, in open transactions that fill the pool",
		Truth:       Truth{Limit: result.ServiceSerial, Decoy: result.Pool, Findings: kinds(result.IdleInTransaction)},
		Setup:       t.counters(),
		Broken:      around(atMost(1, call)),
		Fixed:       around(call),
	}
}

// coalesced lets requests that arrive during a run of s share its outcome.
func coalesced(s step) step {
	var flights singleflight.Group
	return func(ctx context.Context, r request) error {
		_, err, _ := flights.Do("", func() (any, error) { return nil, uncancelled(s)(ctx, r) })
		return err
	}
}

func healthyCoalesced(d *draw) Case {
	t := d.table()
	c := healthy(d, t, coalesced(t.slowRead(d.millis(40, 70))))
	c.Broken.Pool, c.Truth.Decoy = 1, result.Pool
	return c.named("healthy-coalesced", "requests share the read in flight, on one connection that is always busy")
}

// oneIn runs s for one request in every n.
func oneIn(n int, s step) step {
	return func(ctx context.Context, r request) error {
		if r.id%int64(n) != 0 {
			return nil
		}
		return s(ctx, r)
	}
}

func healthyLongTail(d *draw) Case {
	t, misses := d.table(), d.table()
	hit := d.millis(25, 35)
	miss := sequence(t.slowRead(hit*time.Duration(d.between(5, 7))), misses.updateHot())
	c := healthy(d, t, sequence(pause(hit), oneIn(d.between(6, 9), miss)))
	c.Setup += misses.counters()
	return c.named("healthy-long-tail", "most requests hit a cache; the few that miss are slow, and count it in one row")
}
