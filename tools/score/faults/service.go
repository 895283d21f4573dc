package faults

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/chokepoint/chokepoint/internal/result"
)

func mutexWhole(d *draw) Case {
	t, pool := d.table(), d.between(16, 24)
	work := sequence(t.readOwn(), pause(d.millis(25, 60)), t.updateOwn())
	return Case{
		Name:        "mutex-whole",
		Description: "one mutex around the whole request",
		Truth:       Truth{Limit: result.ServiceSerial, Inside: true},
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, handle: atMost(1, work)},
		Fixed:       Form{Pool: pool, handle: work},
	}
}

// mutexBrief can be told from a few workers, and from a pool of one, because
// many connections are open and never more than one is busy.
func mutexBrief(d *draw) Case {
	t, hold, pool := d.table(), d.millis(10, 15), d.between(10, 14)
	before, read := pause(hold*time.Duration(d.between(3, 4))), t.slowRead(hold)
	return Case{
		Name:        "mutex-brief",
		Description: "a mutex around one statement, a quarter or a fifth of the request",
		Truth:       Truth{Limit: result.ServiceSerial, Inside: true},
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, Prefill: true, handle: sequence(before, atMost(1, read))},
		Fixed:       Form{Pool: pool, Prefill: true, handle: sequence(before, read)},
	}
}

func mutexAndConnect(d *draw) Case {
	t := d.table()
	work := sequence(connected(t.readOwn()), pause(d.millis(35, 60)))
	return Case{
		Name:        "mutex-and-connect",
		Description: "one mutex around a request that also opens its own connection",
		Truth: Truth{
			Limit: result.ServiceSerial, Findings: kinds(result.ConnectionChurn),
			Inside: true,
		},
		Setup:  t.counters(),
		Broken: Form{handle: atMost(1, work)},
		Fixed:  Form{handle: work},
	}
}

func serviceWorkers(d *draw) Case {
	t, pool := d.table(), d.between(16, 20)
	work := sequence(t.slowRead(d.millis(10, 25)), pause(d.millis(15, 30)))
	return Case{
		Name:        "service-workers",
		Description: "a few workers, with connections to spare",
		Truth:       Truth{Limit: result.Service},
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, Prefill: true, handle: atMost(d.between(3, 5), work)},
		Fixed:       Form{Pool: pool, Prefill: true, handle: work},
	}
}

func serviceOutsideCall(d *draw) Case {
	t, call, pool := d.table(), pause(d.millis(25, 60)), d.between(10, 14)
	return Case{
		Name:        "service-outside-call",
		Description: "calls something else that takes only a few calls at once",
		Truth:       Truth{Limit: result.Service},
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, Prefill: true, handle: sequence(t.readOwn(), atMost(d.between(2, 4), call))},
		Fixed:       Form{Pool: pool, Prefill: true, handle: sequence(t.readOwn(), call)},
	}
}

func serviceRateLimit(d *draw) Case {
	t, hold := d.table(), d.millis(20, 40)
	// Without work before the check, refused users would spin and fill the cores.
	before, read := pause(10*time.Millisecond), t.slowRead(hold)
	limiter := rate.NewLimiter(rate.Every(hold/time.Duration(d.between(2, 3))), 3)
	admit := func(context.Context, request) error {
		if !limiter.Allow() {
			return errRateLimited
		}
		return nil
	}
	return Case{
		Name:        "service-rate-limit",
		Description: "answers 429 above a fixed rate",
		Truth:       Truth{Limit: result.Service},
		Setup:       t.counters(),
		Broken:      Form{Pool: roomy, handle: sequence(before, admit, read)},
		Fixed:       Form{Pool: roomy, handle: sequence(before, read)},
	}
}
