package load

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// advance moves on to the phase that now belongs to. The tally's lock is held.
func (t *tally) advance(now time.Duration) {
	if t.phase == record.PhaseWarmup && now >= t.plan.warmup {
		t.enter(record.PhaseMeasure, t.plan.warmup)
	}
	if t.phase != record.PhaseMeasure || now < t.plan.soonestEnd {
		return
	}
	if t.measuredEnded >= t.plan.minRequests {
		t.enter(record.PhaseDrain, min(max(t.plan.soonestEnd, t.enoughAt), t.plan.latestEnd))
	} else if now >= t.plan.latestEnd {
		t.enter(record.PhaseDrain, t.plan.latestEnd)
	}
}

func (t *tally) enter(phase record.PhaseName, at time.Duration) {
	t.cut(at)
	t.phase = phase
	t.outbox = append(t.outbox, record.Record{Phase: &record.Phase{Name: phase}})
	if phase == record.PhaseDrain {
		t.measureEnd = at
		t.stop()
	}
	select {
	case t.phaseChanged <- struct{}{}:
	default:
	}
}

// cut ends the interval at the given moment.
func (t *tally) cut(at time.Duration) {
	load := t.interval.take(at)
	load.Backlog = min(t.traffic.waiting.Load(), t.open)
	load.InFlight = t.open - load.Backlog
	load.Ages = t.ages(at)
	load.Quiet = max(at-max(t.lastSuccess, 0), 0)
	load.Dialed = t.traffic.dialed.Swap(0)
	t.outbox = append(t.outbox, record.Record{Load: load})
}

// collect returns the records that are ready, and when to call again.
func (t *tally) collect() (records []record.Record, next time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	t.advance(now)
	if now >= t.nextCut(now) {
		t.cut(now)
	}
	records, t.outbox = t.outbox, nil
	return records, t.nextCut(now)
}

// nextCut lets the last interval of a phase run a little long, since a sliver
// of one would give a wild rate.
func (t *tally) nextCut(now time.Duration) time.Duration {
	boundary := never
	switch {
	case t.phase == record.PhaseWarmup:
		boundary = t.plan.warmup
	case t.phase == record.PhaseMeasure && now < t.plan.soonestEnd:
		boundary = t.plan.soonestEnd
	case t.phase == record.PhaseMeasure:
		boundary = t.plan.latestEnd
	}
	if next := t.interval.start + reportEvery; next+reportEvery/4 < boundary {
		return next
	}
	return boundary
}

// interrupt ends the measure phase at once. Closing thousands of connections
// takes a while, which would look like a gap in the replies.
func (t *tally) interrupt() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.beginDrain(t.now())
}

func (t *tally) beginDrain(now time.Duration) {
	if t.advance(now); t.phase != record.PhaseDrain {
		t.enter(record.PhaseDrain, now)
	}
}

// finish closes the books once every ticket is back. A step that ended early,
// by its count of requests or its data, is measured up to here.
func (t *tally) finish() []record.Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	t.beginDrain(now)
	t.open = 0 // those that were cut off
	t.cut(now)
	return t.outbox
}
