package pgxgate

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/multitracer"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

// pingAfter is when pgxpool checks an idle connection, if ShouldPing is not set.
const pingAfter = time.Second

// tracer keeps pgx's hooks out of the Guard's methods. It is also the context
// key of that guard's attempt.
type tracer struct{ *Guard }

func (g *Guard) hook(pool *pgxpool.Config) {
	all := multitracer.New()
	if existing := pool.ConnConfig.Tracer; existing != nil {
		all = multitracer.New(existing)
	}
	// Last, so that the pool sees our context itself and not one derived from it.
	all.PoolAcquireTracers = append(all.PoolAcquireTracers, tracer{g})
	all.PoolReleaseTracers = append(all.PoolReleaseTracers, tracer{g})
	pool.ConnConfig.Tracer = all

	// One of these two is the first sign that an acquire has left the queue.
	beforeConnect, shouldPing := pool.BeforeConnect, pool.ShouldPing
	pool.BeforeConnect = func(ctx context.Context, config *pgx.ConnConfig) error {
		g.seat(ctx)
		if beforeConnect == nil {
			return nil
		}
		return beforeConnect(ctx, config)
	}
	pool.ShouldPing = func(ctx context.Context, params pgxpool.ShouldPingParams) bool {
		g.seat(ctx)
		if shouldPing == nil {
			return params.IdleDuration > pingAfter
		}
		return shouldPing(ctx, params)
	}
}

// attempt is one acquire, and the context under which the pool runs it.
type attempt struct {
	context.Context
	cancel context.CancelCauseFunc
	caller context.Context
	key    tracer
	start  time.Time

	// The Guard's mu guards these.
	unseated bool
	waited   time.Duration
	timer    *time.Timer
}

// Err returns the refusal itself. A tracer can only stop an acquire by ending
// its context, and the pool then returns Err, not the cause.
func (a *attempt) Err() error {
	err := a.Context.Err()
	if err == nil {
		return nil
	}
	// A refusal stands even if the caller's context has ended since.
	if refusal, ok := errors.AsType[*gate.Refusal](context.Cause(a.Context)); ok && !errors.Is(context.Cause(a.caller), refusal) {
		return refusal
	}
	return err
}

func (a *attempt) Value(key any) any {
	if key == a.key {
		return a
	}
	return a.Context.Value(key)
}

func (t tracer) TraceAcquireStart(ctx context.Context, pool *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	t.pool.CompareAndSwap(nil, pool)
	t.reportSecondAcquire(ctx)
	a := &attempt{caller: ctx, key: t, start: time.Now()}
	a.Context, a.cancel = context.WithCancelCause(ctx)
	bypass := ctx.Value(bypassKey{}) != nil

	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.snapshot(); s.InUse == s.Limit && !bypass {
		if reason := t.reasonToRefuse(ctx, s); reason != "" {
			a.cancel(&gate.Refusal{Reason: reason, RetryAfter: s.ExpectedWait()})
			return a
		}
	}
	a.unseated = true
	t.unseated++
	// Also when there seems to be room: another acquire may get there first.
	if patience := t.patience(); patience > 0 && !bypass {
		a.timer = time.AfterFunc(patience, func() { t.expire(a) })
	}
	return a
}

// reasonToRefuse judges an arrival at a full pool, and returns "" to let it wait.
func (g *Guard) reasonToRefuse(ctx context.Context, s gate.Stats) gate.Reason {
	if g.config.MaxQueue > 0 && s.Waiting >= g.config.MaxQueue {
		return gate.QueueFull
	}
	if !g.config.Predictive {
		return ""
	}
	wait := s.ExpectedWait()
	if deadline, ok := ctx.Deadline(); ok && wait > time.Until(deadline) || g.config.MaxWait > 0 && wait > g.config.MaxWait {
		return gate.Predicted
	}
	return ""
}

func (g *Guard) patience() time.Duration {
	if g.config.Predictive {
		return 2 * min(g.config.MaxWait, math.MaxInt64/2)
	}
	return g.config.MaxWait
}

func (g *Guard) expire(a *attempt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !a.unseated {
		return
	}
	s := g.snapshot()
	if s.Waiting == 0 { // it has a place, and the scheduler has yet to run it
		a.timer.Reset(max(g.patience(), time.Millisecond))
		return
	}
	g.endWait(a)
	s.Waiting--
	a.cancel(&gate.Refusal{Reason: gate.TimedOut, RetryAfter: s.ExpectedWait()})
}

// seat stops the clock of the acquire that ctx belongs to. The pool's own
// background connects belong to none.
func (g *Guard) seat(ctx context.Context) {
	if a, ok := ctx.Value(tracer{g}).(*attempt); ok {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.endWait(a)
	}
}

// endWait may be called again. g.mu is held.
func (g *Guard) endWait(a *attempt) {
	if !a.unseated {
		return
	}
	a.unseated, a.waited = false, time.Since(a.start)
	g.unseated--
	if a.timer != nil {
		a.timer.Stop()
	}
}

func (t tracer) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	a, ok := ctx.Value(t).(*attempt)
	if !ok {
		return
	}
	a.cancel(nil)

	t.mu.Lock()
	t.endWait(a)
	waited := a.waited
	switch {
	case data.Conn != nil:
		t.stats.Admitted++
		t.stats.AdmittedWait += waited
	case errors.Is(data.Err, gate.ErrRefused):
		t.stats.Refused++
		t.stats.RefusedWait += waited
	default:
		t.stats.Canceled++
		t.stats.CanceledWait += waited
	}
	t.mu.Unlock()

	ledger.From(ctx).Waited(waited)
	if data.Conn != nil {
		t.lend(a.caller, data.Conn)
	}
	t.observe(a.caller, gate.Event{Phase: gate.PoolWait, Start: a.start, Duration: waited, Err: data.Err})
}

func (g *Guard) observe(ctx context.Context, event gate.Event) {
	if g.config.Observe != nil {
		g.config.Observe(ctx, event)
	}
}
