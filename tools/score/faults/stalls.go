package faults

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// upset is a healthy service whose top step goes wrong. The right answer is the
// finding, with no limit named: the steady part is judged, or there is no verdict.
func upset(d *draw, duration time.Duration, finding result.FindingKind) Case {
	t := d.table()
	c := healthy(d, t, sequence(t.slowRead(d.millis(5, 10)), pause(d.millis(15, 30))))
	c.Truth.Also, c.Truth.Findings, c.Truth.FindingsDecide = result.Unknown, kinds(finding), true
	c.Load = subject.Load{Users: []int{4, 16}, Duration: duration}
	return c
}

// suffering strikes about a second after the top step's warm-up begins.
func (c Case) suffering(d *draw, kind MishapKind, lasts time.Duration) Case {
	c.Mishap = &Mishap{Kind: kind, After: d.millis(800, 1100), Lasts: lasts}
	return c
}

func stallService(d *draw) Case {
	lasts := d.millis(1500, 3500)
	return upset(d, lasts+1500*time.Millisecond, result.Stall).suffering(d, PauseService, lasts).
		named("stall-service-paused", "the service is paused for some seconds")
}

func stallForGood(d *draw) Case {
	c := upset(d, 2500*time.Millisecond, result.Stall).suffering(d, PauseService, 0)
	c.Flags = []string{"--timeout", "2100ms"}
	return c.named("stall-for-good", "the service is paused, and never goes on")
}

func stallTool(d *draw) Case {
	return upset(d, 3200*time.Millisecond, result.Stall).suffering(d, PauseTool, 2*time.Second).
		named("stall-tool-paused", "chokepoint itself is paused")
}

func stallRestart(d *draw) Case {
	c := upset(d, 2*time.Second, result.Stall).suffering(d, RestartService, d.millis(300, 500))
	c.Truth = Truth{Limit: result.Unknown, Healthy: true}
	return c.named("stall-restart", "the service is killed and comes back, and the requests in between fail")
}

// starving holds up the first few requests that find the service crowded.
func starving(requests int64, wait time.Duration) step {
	var seen atomic.Int64
	return func(ctx context.Context, r request) error {
		if r.crowded && seen.Add(1) <= requests {
			return sleep(ctx, wait)
		}
		return nil
	}
}

func starvedUsers(d *draw) Case {
	c := upset(d, 3*time.Second, result.StarvedUsers)
	c.Broken.handle = sequence(starving(int64(d.between(5, 7)), d.millis(4500, 5500)), c.Broken.handle)
	return c.named("stall-starved-users", "a third of the users wait from the warm-up until after the step")
}

// manyUsers tempts a prediction of 500 users over the bare response time, which
// is some fifty times what the cores allow.
func manyUsers(d *draw) Case {
	t := d.table()
	handle := sequence(t.slowRead(d.millis(11, 14)), burn(time.Duration(d.between(2000, 2600))*time.Microsecond))
	return Case{
		Name:        "many-users",
		Description: "500 users wait for a small pool, and with a larger one the cores would fill",
		Truth:       Truth{Limit: result.Pool, Inside: true, LiftDecides: true},
		Load:        subject.Load{Users: []int{4, 500}, Duration: 2 * time.Second, Warmup: time.Second},
		Setup:       t.counters(),
		Broken:      Form{Pool: 3, handle: handle},
		Fixed:       Form{Pool: 30, Prefill: true, handle: handle},
	}
}
