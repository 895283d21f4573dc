package gate_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chokepoint/chokepoint/gate"
)

const budget = 100 * time.Millisecond

// policies all have one permit, and room for every waiter of the suite.
var policies = map[string]gate.Config{
	"throttle":      {Limit: 1},
	"fail-fast":     {Limit: 1, MaxWait: budget},
	"predictive":    {Limit: 1, MaxWait: budget, Predictive: true},
	"bounded queue": {Limit: 1, MaxWait: budget, MaxQueue: 8},
	"cap per key":   {Limit: 1, MaxWait: budget, MaxPerKey: 1},
	"observed":      {Limit: 1, MaxWait: budget, Observe: func(context.Context, gate.Event) {}},
}

// rig is a gate on virtual time.
type rig struct {
	*gate.Gate
	t      *testing.T
	config gate.Config
	ctx    context.Context
	calls  atomic.Int64
}

// onGate runs test, and then checks that the books balance and no permit is lost.
func onGate(t *testing.T, config gate.Config, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		g, err := gate.New(config)
		if err != nil {
			t.Fatal(err)
		}
		r := &rig{Gate: g, t: t, config: config, ctx: gate.WithKey(t.Context(), "tenant")}
		test(t, r)
		synctest.Wait()
		s := g.Stats()
		if s.InUse != 0 || s.Waiting != 0 || s.Admitted+s.Refused+s.Canceled != r.calls.Load() || gate.Keys(g) != 0 {
			t.Fatalf("after %d calls, %d keys are left, and %+v", r.calls.Load(), gate.Keys(g), s)
		}
		for range s.Limit {
			defer r.start(t.Context()).admitted().Release()
		}
	})
}

func everyPolicy(t *testing.T, test func(*testing.T, *rig)) {
	for name, config := range policies {
		t.Run(name, func(t *testing.T) { onGate(t, config, test) })
	}
}

// call is an Acquire under way.
type call struct {
	t      *testing.T
	done   atomic.Bool
	permit gate.Permit
	err    error
}

func (r *rig) start(ctx context.Context) *call {
	c := &call{t: r.t}
	r.calls.Add(1)
	go func() {
		c.permit, c.err = r.Acquire(ctx)
		c.done.Store(true)
	}()
	synctest.Wait()
	return c
}

func (r *rig) hold() gate.Permit { r.t.Helper(); return r.start(r.ctx).admitted() }

// patience is how long the policy lets a caller wait; for a throttle, a long time.
func (r *rig) patience() time.Duration {
	switch {
	case r.config.MaxWait == 0:
		return time.Hour
	case r.config.Predictive:
		return 2 * r.config.MaxWait
	}
	return r.config.MaxWait
}

func (c *call) waits() *call {
	c.t.Helper()
	if synctest.Wait(); c.done.Load() {
		c.t.Fatalf("the call returned %v, want it to wait", c.err)
	}
	return c
}

func (c *call) ends(want error) {
	c.t.Helper()
	if synctest.Wait(); !c.done.Load() {
		c.t.Fatalf("the call still waits, want %v", want)
	}
	if !errors.Is(c.err, want) || (c.permit == gate.Permit{}) != (want != nil) {
		c.t.Fatalf("got %+v and %v, want %v", c.permit, c.err, want)
	}
}

func (c *call) admitted() gate.Permit { c.t.Helper(); c.ends(nil); return c.permit }

func (c *call) refused(want gate.Reason) gate.Refusal {
	c.t.Helper()
	c.ends(gate.ErrRefused)
	refusal, _ := errors.AsType[*gate.Refusal](c.err)
	if refusal.Reason != want {
		c.t.Fatalf("got %v, want %s", refusal, want)
	}
	return *refusal
}

func TestWaitersAreAdmittedInOrderOfArrival(t *testing.T) {
	everyPolicy(t, func(_ *testing.T, r *rig) {
		permit := r.hold()
		calls := []*call{r.start(r.ctx), r.start(r.ctx), r.start(r.ctx)}
		for _, c := range calls {
			c.waits()
			permit.Release()
			permit = c.admitted()
		}
		permit.Release()
	})
}

func TestCancelledBeforeTheCallGetsNoFreePermit(t *testing.T) {
	everyPolicy(t, func(_ *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(r.ctx)
		cancel()
		r.start(ctx).ends(context.Canceled)
	})
}

func TestCancelledAnywhereInTheQueueLeavesTheOthersInOrder(t *testing.T) {
	for place := range 3 {
		everyPolicy(t, func(t *testing.T, r *rig) {
			permit := r.hold()
			ctx, cancel := context.WithCancel(r.ctx)
			var others []*call
			var leaver *call
			for i := range 3 {
				if i == place {
					leaver = r.start(ctx)
				} else {
					others = append(others, r.start(r.ctx))
				}
			}
			time.Sleep(time.Millisecond)
			cancel()
			leaver.ends(context.Canceled)
			if s := r.Stats(); s.Waiting != 2 || s.CanceledWait != time.Millisecond {
				t.Errorf("got %+v", s)
			}
			for _, c := range others {
				c.waits()
				permit.Release()
				permit = c.admitted()
			}
			permit.Release()
		})
	}
}

// unheard is a context that has ended, though its waiter has not been woken.
type unheard struct {
	context.Context
	ended atomic.Bool
}

func (u *unheard) Err() error {
	if u.ended.Load() {
		return context.Canceled
	}
	return nil
}

func TestCancelledAsItIsGrantedPassesThePermitOn(t *testing.T) {
	everyPolicy(t, func(_ *testing.T, r *rig) {
		permit := r.hold()
		ctx := &unheard{Context: r.ctx}
		first, second := r.start(ctx), r.start(r.ctx)
		ctx.ended.Store(true)
		permit.Release()
		first.ends(context.Canceled)
		second.admitted().Release()
	})
}

func TestCancelledAfterAdmissionKeepsThePermit(t *testing.T) {
	everyPolicy(t, func(_ *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(r.ctx)
		permit := r.start(ctx).admitted()
		cancel()
		next := r.start(r.ctx).waits()
		permit.Release()
		next.admitted().Release()
	})
}

func TestADeadlineInTheQueueIsNotARefusal(t *testing.T) {
	everyPolicy(t, func(_ *testing.T, r *rig) {
		defer r.hold().Release()
		ctx, cancel := context.WithTimeout(r.ctx, budget/2)
		defer cancel()
		c := r.start(ctx).waits()
		time.Sleep(budget / 2)
		c.ends(context.DeadlineExceeded)
	})
}

func TestAWaitLastsExactlyAsLongAsThePolicySays(t *testing.T) {
	everyPolicy(t, func(t *testing.T, r *rig) {
		permit := r.start(t.Context()).admitted()
		defer permit.Release()
		c := r.start(r.ctx)
		time.Sleep(r.patience() - time.Nanosecond)
		c.waits()
		time.Sleep(time.Nanosecond)
		if r.config.MaxWait == 0 {
			permit.Release()
			c.admitted().Release()
			return
		}
		c.refused(gate.TimedOut)
		c.permit.Release()
		if s := r.Stats(); s.InUse != 1 || s.RefusedWait != r.patience() {
			t.Errorf("got %+v", s)
		}
	})
}

func TestAGrantRacingATimeoutLosesNoPermit(t *testing.T) {
	everyPolicy(t, func(t *testing.T, r *rig) {
		for range 200 {
			// Short holds keep the prediction hopeful.
			for range 64 {
				r.calls.Add(1)
				permit, _ := r.Acquire(r.ctx)
				permit.Release()
			}
			time.AfterFunc(r.patience(), r.hold().Release)
			c := r.start(r.ctx).waits()
			time.Sleep(r.patience())
			synctest.Wait()
			if inUse := r.Stats().InUse; !c.done.Load() || (c.err == nil) != (inUse == 1) {
				t.Fatalf("got %v with %d in use", c.err, inUse)
			}
			c.permit.Release()
		}
	})
}

func TestASecondReleaseDoesNotFreeTheNextHoldersPermit(t *testing.T) {
	everyPolicy(t, func(_ *testing.T, r *rig) {
		permit := r.hold()
		duplicate := permit
		permit.Release()
		next := r.hold()
		c := r.start(r.ctx)
		permit.Release()
		duplicate.Release()
		gate.Permit{}.Release()
		c.waits()
		go next.Release()
		go next.Release()
		c.admitted().Release()
	})
}

func TestSetLimitAdmitsAtOnceAndRevokesNothing(t *testing.T) {
	everyPolicy(t, func(t *testing.T, r *rig) {
		first, c := r.hold(), r.start(t.Context()).waits()
		if r.SetLimit(0) == nil || r.SetLimit(2) != nil {
			t.Fatal("want 0 rejected, and 2 accepted")
		}
		second := c.admitted()
		if err := r.SetLimit(1); err != nil {
			t.Fatal(err)
		}
		c = r.start(t.Context())
		first.Release()
		c.waits()
		second.Release()
		c.admitted().Release()
	})
}

func TestAStormNeverPassesTheLimitOrTheCap(t *testing.T) {
	everyPolicy(t, func(t *testing.T, r *rig) {
		const limit = 2
		if err := r.SetLimit(limit); err != nil {
			t.Fatal(err)
		}
		random := rand.New(rand.NewPCG(1, 2))
		// Coarse times make grants, timeouts and deadlines coincide.
		ticks := func(n int) time.Duration { return time.Duration(random.IntN(n)) * budget / 10 }
		var working atomic.Int32
		var byKey [4]atomic.Int32
		var all sync.WaitGroup
		for range 1000 {
			arrival, deadline, hold, key := ticks(400), ticks(30), ticks(5), random.IntN(len(byKey))
			r.calls.Add(1)
			all.Go(func() {
				time.Sleep(arrival)
				ctx, cancel := context.WithTimeout(gate.WithKey(r.ctx, string(rune('a'+key))), deadline)
				defer cancel()
				permit, err := r.Acquire(ctx)
				defer permit.Release()
				if err != nil {
					return
				}
				if n, ofKey := working.Add(1), byKey[key].Add(1); n > limit || r.config.MaxPerKey > 0 && ofKey > 1 {
					t.Errorf("%d are working, %d of them for one key", n, ofKey)
				}
				time.Sleep(hold)
				working.Add(-1)
				byKey[key].Add(-1)
			})
		}
		all.Wait()
		if s := r.Stats(); s.Admitted < 100 || s.Canceled == 0 {
			t.Errorf("the storm was too mild to tell: %+v", s)
		}
	})
}
