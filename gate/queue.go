package gate

import (
	"context"
	"time"
)

// maxSpareWaiters bounds what a gate keeps after a burst.
const maxSpareWaiters = 1024

// waiter is a call of Acquire that found no permit for it. Waiters are reused,
// with their channel and timer, so that a wait allocates nothing.
type waiter struct {
	ctx     context.Context
	share   *share
	arrived time.Duration
	granted chan struct{} // with room for the one signal
	timer   *time.Timer   // nil without a MaxWait

	// These are set as it is granted.
	permit Permit
	waited time.Duration

	line       *line // nil once it has left
	prev, next *waiter
}

// line is a first-in, first-out list that a waiter can leave from any place.
type line struct {
	first, last *waiter
	length      int
}

func (l *line) push(w *waiter) {
	w.line, w.prev, w.next = l, l.last, nil
	if l.last == nil {
		l.first = w
	} else {
		l.last.next = w
	}
	l.last = w
	l.length++
}

func (l *line) remove(w *waiter) {
	if w.prev == nil {
		l.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		l.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.line, w.prev, w.next = nil, nil, nil
	l.length--
}

// enqueue puts a caller in line, unless the policy refuses it. g.mu is held.
func (g *Gate) enqueue(ctx context.Context, key string) (*waiter, *Refusal) {
	g.holds.alert = alertHolds
	l, sh := &g.queue, (*share)(nil)
	if g.atCap(key) {
		sh = g.shares[key]
		l = &sh.overflow
	}
	if g.config.MaxQueue > 0 && l.length >= g.config.MaxQueue {
		return nil, g.refuse(l, QueueFull)
	}
	if g.config.Predictive && g.tooLong(ctx, g.expectedWait(l)) {
		return nil, g.refuse(l, Predicted)
	}
	if sh == nil {
		sh = g.join(key)
	}
	w := g.spareWaiters.last
	if w == nil {
		w = &waiter{granted: make(chan struct{}, 1)}
	} else {
		g.spareWaiters.remove(w)
	}
	w.ctx, w.share, w.arrived = ctx, sh, g.now()
	l.push(w)
	g.stats.Waiting++
	return w, nil
}

func (g *Gate) tooLong(ctx context.Context, wait time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return g.config.MaxWait > 0 && wait > g.config.MaxWait || ok && wait > time.Until(deadline)
}

// expectedWait is for a caller that joins l now. g.mu is held.
func (g *Gate) expectedWait(l *line) time.Duration {
	s := g.stats
	s.Waiting = l.length
	if l != &g.queue {
		s.Limit = min(s.Limit, g.config.MaxPerKey)
	}
	return s.ExpectedWait()
}

// refuse counts a refusal by l. g.mu is held.
func (g *Gate) refuse(l *line, reason Reason) *Refusal {
	if l != &g.queue {
		reason = KeyLimit
	}
	g.stats.Refused++
	return &Refusal{Reason: reason, RetryAfter: g.expectedWait(l)}
}

// grant hands free permits straight to the longest waiting, so that a new
// arrival can't overtake them. g.mu is held.
func (g *Gate) grant(at *moment) {
	for g.queue.first != nil && g.stats.InUse < g.stats.Limit {
		w := g.queue.first
		g.dequeue(w, at)
		g.holds.alert = alertHolds
		w.permit = g.issue(w.ctx, w.share, at)
		w.granted <- struct{}{}
	}
}

func (g *Gate) dequeue(w *waiter, at *moment) {
	w.line.remove(w)
	w.waited = at.now(g) - w.arrived
	g.stats.Waiting--
}

// await blocks until w is granted, runs out of patience or is cancelled.
func (g *Gate) await(w *waiter) (Permit, error) {
	if patience := g.config.patience(); patience == 0 {
		select {
		case <-w.granted:
		case <-w.ctx.Done():
		}
	} else {
		w.awaitFor(patience)
	}
	return g.settle(w)
}

func (w *waiter) awaitFor(patience time.Duration) {
	if w.timer == nil {
		w.timer = time.NewTimer(patience)
	} else {
		w.timer.Reset(patience)
	}
	select {
	case <-w.granted:
	case <-w.timer.C:
	case <-w.ctx.Done():
	}
	if !w.timer.Stop() {
		w.timer = nil // under GODEBUG=asynctimerchan=1, its tick could end the next wait
	}
}

// settle ends a wait, for which several things may have happened at once. A grant
// beats a timeout, since the caller still wants it; a cancellation beats both.
func (g *Gate) settle(w *waiter) (Permit, error) {
	err := w.ctx.Err()
	g.mu.Lock()
	defer g.mu.Unlock()
	defer g.keepSpare(w)

	l := w.line
	switch {
	case l == nil && err == nil:
		g.stats.Admitted++
		g.stats.AdmittedWait += w.waited
		return w.permit, nil
	case l == nil:
		g.retire(w.permit.slot, &moment{})
	default:
		g.dequeue(w, &moment{})
		if l == &g.queue {
			g.leave(w.share)
		}
	}
	if err != nil {
		g.stats.Canceled++
		g.stats.CanceledWait += w.waited
		return Permit{}, err
	}
	g.stats.RefusedWait += w.waited
	return Permit{}, g.refuse(l, TimedOut)
}

// keepSpare takes a waiter that has been settled. g.mu is held.
func (g *Gate) keepSpare(w *waiter) {
	if len(w.granted) > 0 { // it was woken by something else
		<-w.granted
	}
	if w.ctx, w.share = nil, nil; g.spareWaiters.length < maxSpareWaiters {
		g.spareWaiters.push(w)
	}
}
