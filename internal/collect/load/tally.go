package load

import (
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// ticket is a request's admission to a step. Each is given back once, to end,
// drop or cutOff.
type ticket struct {
	// due is when the request was scheduled, from the step's start.
	due             time.Duration
	pass            uint64
	request, target int
	measured        bool
	// queued is set once it has been through the backlog.
	queued bool
}

// outcome is how a request ended. Its times are from the step's start.
type outcome struct {
	sent, ended time.Duration
	status      int
	bytes       int64
	failure     string // empty for a success
	timings     []timing
}

// tally is a step's clock and its books. Whoever first notices that a phase is
// over closes it, at the planned moment, so no request is counted in the wrong
// phase because the reporting goroutine woke late.
type tally struct {
	engine  *Engine
	plan    plan
	started time.Time
	traffic traffic
	// phaseChanged wakes the reporter. Over is closed once the step's time or
	// its count of requests is used up.
	phaseChanged chan struct{}
	over         chan struct{}

	// mu guards the rest. It is held for well under a microsecond a request.
	mu    sync.Mutex
	phase record.PhaseName
	// measureEnd is when the drain began; never until then.
	measureEnd time.Duration
	isOver     bool
	exhausted  bool
	// open counts the tickets that are out, and turn all that were given.
	open, turn int64
	// measured counts the measured tickets, and measuredEnded those that ended.
	measured, measuredEnded int64
	enoughAt                time.Duration // when the plan's minRequests had ended
	lastSuccess             time.Duration // negative before the first
	interval                interval
	flights                 []*flight // one for each sender
	traces                  traces
	outbox                  []record.Record
}

func newTally(e *Engine, p plan, first record.PhaseName) *tally {
	return &tally{
		engine: e, plan: p, started: time.Now(), phase: first, measureEnd: never, lastSuccess: -1,
		phaseChanged: make(chan struct{}, 1), over: make(chan struct{}),
		interval: newInterval(e.script.Requests, len(e.targets)),
	}
}

func (t *tally) now() time.Duration { return time.Since(t.started) }

// beginPass admits the first request of a pass, unless the step is over. At a
// fixed rate, now may be later than due.
func (t *tally) beginPass(due, now time.Duration) (ticket, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(now)
	measured := due >= t.plan.warmup
	if due >= t.measureEnd || t.isFull(measured) {
		return ticket{}, false
	}
	pass := t.engine.shard.global(t.engine.passes)
	if t.engine.script.Exhausted(pass) {
		t.exhausted = true
		return ticket{}, false
	}
	t.engine.passes++
	if t.plan.schedule.rate > 0 {
		t.interval.lag.Add(now - due)
	}
	return t.admit(ticket{due: due, pass: pass, request: t.plan.mix.First(pass, t.plan.schedule.random > 0), measured: measured}), true
}

// continuePass admits the request of a flow that follows previous. A pass that
// arrived at a fixed rate is measured whole or not at all, and goes on in the
// drain like any arrival that is still owed.
func (t *tally) continuePass(previous ticket, now time.Duration) (ticket, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(now)
	next := ticket{due: now, pass: previous.pass, request: previous.request + 1, measured: previous.measured}
	if t.plan.schedule.rate == 0 {
		if now >= t.measureEnd {
			return ticket{}, false
		}
		next.measured = now >= t.plan.warmup
	}
	if t.isFull(next.measured) {
		return ticket{}, false
	}
	return t.admit(next), true
}

func (t *tally) isFull(measured bool) bool {
	if measured && t.measured >= t.plan.requests {
		t.stop()
		return true
	}
	return false
}

func (t *tally) admit(k ticket) ticket {
	replicas := int64(len(t.engine.targets))
	k.target = int(t.turn % replicas)
	t.turn++
	t.open++
	if k.measured {
		t.interval.of(k.request).scheduled++
		t.measured++
		t.isFull(true)
	}
	return k
}

// end counts a request that was sent, or that failed in the attempt.
func (t *tally) end(k ticket, o *outcome, f *flight) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(o.ended)
	t.open--
	f.end()
	if o.failure != "" {
		t.interval.load.EndedFailed++
	} else {
		t.interval.load.EndedOK++
		t.interval.load.Bytes += o.bytes
		if t.lastSuccess >= 0 {
			t.interval.gaps.Add(o.ended - t.lastSuccess)
		}
		t.lastSuccess = max(t.lastSuccess, o.ended)
		t.interval.addEnded(k.request, o.ended)
	}
	if !k.measured {
		return
	}
	t.interval.add(k, o)
	t.traces.offer(t.interval.of(k.request).name, k.due-t.plan.warmup, k.due, o)
	if t.measuredEnded++; t.measuredEnded == t.plan.minRequests {
		t.enoughAt = o.ended
		t.advance(o.ended)
	}
}

// drop counts a request that was never sent.
func (t *tally) drop(k ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open--
	if k.measured {
		t.interval.of(k.request).dropped++
	}
}

// paused counts a user's think time.
func (t *tally) paused(from, to time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(to)
	t.interval.load.Paused += to - from
	t.interval.load.Pauses++
}

func (t *tally) stop() {
	if !t.isOver {
		t.isOver = true
		close(t.over)
	}
}
