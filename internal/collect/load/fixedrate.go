package load

import (
	"runtime"
	"sync"
	"time"
)

const (
	// maxBacklog is how many arrivals may wait for a connection.
	maxBacklog = 100_000
	// yieldEvery is how many overdue arrivals are released before the workers
	// get a turn. Else catching up would open a connection for each.
	yieldEvery = 16
)

// dispatcher hands arrivals to workers, each of which has a line. It starts a
// worker only when none is idle, and queues arrivals once at the cap.
type dispatcher struct {
	*run
	workers int // the scheduling goroutine's alone

	mu sync.Mutex
	// idle is a stack, so that a light load stays on a few warm connections.
	idle    []chan ticket
	backlog queue
	closed  bool
}

// sendAtRate releases each arrival when it is due, whatever became of the ones
// before it.
func (r *run) sendAtRate() {
	d := &dispatcher{run: r}
	defer d.close()
	alarm := r.engine.newAlarm()
	finished := make(chan struct{})
	defer close(finished)
	r.senders.Go(func() {
		defer alarm.Close()
		select {
		case <-r.tally.over:
		case <-r.ctx.Done():
		case <-finished:
		}
	})

	overdue := 0
	for due := range r.plan.schedule.arrivals(r.engine.shard) {
		now := r.tally.now()
		if now < due {
			alarm.Sleep(due - now)
			now = r.tally.now()
		} else if overdue++; overdue%yieldEvery == 0 {
			runtime.Gosched()
		}
		if now < due || r.ctx.Err() != nil {
			return // the alarm was closed
		}
		k, admitted := r.tally.beginPass(due, now)
		if !admitted {
			return
		}
		d.dispatch(k)
	}
}

func (d *dispatcher) dispatch(k ticket) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case len(d.idle) > 0:
		d.idle[len(d.idle)-1] <- k
		d.idle = d.idle[:len(d.idle)-1]
	case d.workers < d.plan.connections:
		s := d.newSender(d.workers)
		s.line = d.engine.line(d.workers)
		d.workers++
		d.senders.Go(func() { d.work(s, k) })
	case d.backlog.length < maxBacklog:
		d.backlog.push(k)
		d.tally.traffic.waiting.Add(1)
	default:
		d.tally.drop(k)
	}
}

func (d *dispatcher) work(s *sender, k ticket) {
	inbox := make(chan ticket, 1)
	for more := true; more; k, more = d.next(inbox) {
		// An arrival that has queued for longer than the timeout is one whose
		// client would have left. Giving up on it also bounds the drain.
		now := d.tally.now()
		if d.ctx.Err() != nil || d.hasExpired(k, now) {
			d.leaveUnsent(k)
			continue
		}
		if d.rota != nil {
			d.rota.pass(s, func() { s.pass(k, now) })
			continue
		}
		s.user.ForgetCookies()
		s.pass(k, now)
	}
}

func (d *dispatcher) hasExpired(k ticket, now time.Duration) bool {
	return k.queued && now-k.due >= d.plan.timeout
}

// next waits for an arrival, and reports false when there will be no more.
func (d *dispatcher) next(inbox chan ticket) (ticket, bool) {
	d.mu.Lock()
	if d.backlog.length > 0 {
		defer d.mu.Unlock()
		d.tally.traffic.waiting.Add(-1)
		k := d.backlog.pop()
		k.queued = true
		return k, true
	}
	if d.closed {
		d.mu.Unlock()
		return ticket{}, false
	}
	d.idle = append(d.idle, inbox)
	d.mu.Unlock()
	k, more := <-inbox
	return k, more
}

// close lets the workers go once the backlog is empty.
func (d *dispatcher) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, inbox := range d.idle {
		close(inbox)
	}
}

// queue is a ring that grows as needed.
type queue struct {
	ring         []ticket
	head, length int
}

func (q *queue) push(k ticket) {
	if q.length == len(q.ring) {
		grown := make([]ticket, 2*q.length+1)
		copy(grown[copy(grown, q.ring[q.head:]):], q.ring[:q.head])
		q.ring, q.head = grown, 0
	}
	q.ring[(q.head+q.length)%len(q.ring)] = k
	q.length++
}

func (q *queue) pop() ticket {
	k := q.ring[q.head]
	q.head = (q.head + 1) % len(q.ring)
	q.length--
	return k
}
