package anatomy

import (
	"cmp"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// maxSessionLock is how long a session's advisory lock joins transactions into
// one. A lock held for longer elects a leader or has leaked, and would hide
// all else that the connection does.
const maxSessionLock = 10 * time.Second

// timeline gives every instant of a connection to exactly one account: idle
// time, or the gap, server time or delay of one step.
type timeline struct {
	analysis *Analysis
	now      time.Duration // when the current chunk of replies came
	mark     time.Duration // all time before it is accounted for

	tx        transaction
	unsettled []int // the steps of the calls answered since mark
	last      int   // the step of the latest call
	calledNow bool  // the current round trip has had a call
	lastTrip  bool  // the round trip just closed had one
	closed    bool  // the transaction has ended, and so has its last round trip
	// carried is the cost of round trips that ran nothing, such as a Parse on
	// its own. It goes to the next call.
	carried cost
	// subject is the first statement of the current round trip, and preparedFor
	// that of one that ran nothing, outside a transaction.
	subject, preparedFor *statement
	sessionLocks         int

	counts    trafficCounts
	injection owedInjection
}

type trafficCounts struct{ statements, roundTrips int64 }

// owedInjection is injected delay that waits for the round trip's end.
type owedInjection struct {
	delay time.Duration
	count int64
}

// reach accounts for the time before the server turned to next.
func (t *timeline) reach(next *request) {
	if t.preparedFor != nil && (next.kind != wire.Bind || next.statement != t.preparedFor) {
		t.carried = cost{} // it was prepared for some later time
	}
	t.preparedFor = nil
	if t.subject == nil {
		t.subject = next.statement
	}
	if wait := next.sent - t.mark; wait > 0 && len(t.unsettled) == 0 {
		t.mark = next.sent
		if len(t.tx.steps) > 0 {
			t.carried.gap += wait
		} else {
			t.tx.idleBefore += wait
		}
	}
}

// call records that the server has answered a Query, an Execute or a FunctionCall.
func (t *timeline) call(r *request, result outcome) {
	if t.tx.ended {
		t.settle()
		t.finish()
	}
	if !r.resumed {
		t.counts.statements += int64(max(result.statements, 1))
	}
	t.tx.failed = t.tx.failed || result.failed
	if r.statement == nil {
		t.tx.incomplete = true
		return
	}
	t.last, t.calledNow = t.tx.stepOf(r.statement), true
	t.unsettled = append(t.unsettled, t.last)
	st := &t.tx.steps[t.last]
	if !r.resumed || st.calls == 0 {
		st.calls++
	}
	st.rows, st.bytes = st.rows+result.rows, st.bytes+result.bytes
	t.tx.addSighting(r)
	if result.failed || result.refused {
		return
	}
	if !result.noRows {
		st.addKey(r.key)
	}
	t.inject(r.statement)
	shape := &r.statement.shape
	if shape.AdvisoryLock && shape.AdvisorySession {
		t.sessionLocks++
	}
	if shape.AdvisoryAll {
		t.sessionLocks = 0
	} else if shape.AdvisoryUnlock {
		t.sessionLocks = max(t.sessionLocks-1, 0)
	}
	if shape.Ends { // a pipeline or AND CHAIN may go on without ever being idle
		t.end()
	}
}

func (t *timeline) inject(s *statement) {
	injection := t.analysis.injection.Load()
	if injection.Statement != s.id || injection.Delay <= 0 || t.tx.injected {
		return
	}
	t.tx.injected = true
	if injection.At == AtEnd {
		t.tx.delayAtEnd = injection.Delay
	} else {
		t.injection.add(injection.Delay)
	}
}

func (o *owedInjection) add(delay time.Duration) {
	o.delay += delay
	o.count++
}

// end marks the transaction as over, unless a session's lock keeps it open.
func (t *timeline) end() {
	if t.sessionLocks > 0 && t.tx.total < maxSessionLock {
		return
	}
	t.tx.ended, t.sessionLocks = true, 0
	if t.tx.delayAtEnd > 0 {
		t.injection.add(t.tx.delayAtEnd)
		t.tx.delayAtEnd = 0
	}
}

// settle gives the server's time since mark to the calls that it answered. The
// answers to a batch come together, so its calls share the time equally, except
// for a BEGIN: drivers send it along with the first statement, and it never waits.
func (t *timeline) settle() {
	elapsed := max(t.now-t.mark, 0)
	t.mark += elapsed
	calls := t.unsettled
	t.unsettled = t.unsettled[:0]
	if len(calls) == 0 {
		t.carried.server += elapsed
		return
	}
	for i, index := range calls {
		c := t.carried
		t.carried = cost{}
		if left := len(calls) - i; left == 1 || t.tx.steps[index].statement.shape.Verb != "BEGIN" {
			share := elapsed / time.Duration(left)
			c.server, elapsed = c.server+share, elapsed-share
		}
		t.tx.charge(index, c)
	}
}

func (t *timeline) closeRoundTrip() {
	t.settle()
	t.counts.roundTrips++
	t.lastTrip, t.calledNow = t.calledNow, false
	t.chargeRoundTrip(cost{roundTrips: 1})
	switch {
	case !t.tx.ended:
		t.tx.open = t.tx.open || len(t.tx.steps) > 0 && t.lastTrip
	case len(t.tx.steps) > 0 || t.tx.incomplete:
		t.closed = true
	default: // nothing ran, so there was no transaction
		t.tx.ended, t.tx.failed = false, false
		t.preparedFor = cmp.Or(t.subject, functionCall)
	}
	t.subject = nil
}

// chargeRoundTrip adds to the cost of the round trip just closed.
func (t *timeline) chargeRoundTrip(c cost) {
	if t.lastTrip {
		t.tx.charge(t.last, c)
		return
	}
	t.carried.delay += c.delay
	t.carried.roundTrips += c.roundTrips
}

// delayed accounts for the time that the current chunk was held, until now.
func (t *timeline) delayed(now time.Duration) {
	held := max(now-t.mark, 0)
	t.chargeRoundTrip(cost{delay: held})
	t.mark += held
	if t.closed {
		t.finish()
	}
}

// finish hands the transaction over and starts the next.
func (t *timeline) finish() {
	if len(t.tx.steps) > 0 {
		t.tx.charge(t.last, t.carried)
	}
	if len(t.tx.steps) > 0 || t.tx.incomplete {
		t.analysis.update(func(in *interval) { in.addTransaction(&t.tx) })
	}
	t.tx = transaction{steps: t.tx.steps[:0], sightings: t.tx.sightings[:0]}
	t.unsettled, t.carried = t.unsettled[:0], cost{}
	t.closed, t.lastTrip, t.calledNow = false, false, false
}
