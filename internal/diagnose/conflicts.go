package diagnose

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// The SQLSTATEs that only the tap sees.
const (
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	tooManyConnections   = "53300"
)

// conflictsLimit answers when deadlocks or serialization failures waste the
// work. It comes before the locks, for which such transactions also queue.
func (s *study) conflictsLimit() *answer {
	a := &answer{wouldNot: []string{"more replicas", "a larger pool", "more retries"}}
	a.rung = s.fit(rung{resource: result.Conflicts, label: "conflicting transactions", capacity: 1})
	if len(s.top.queues) > 0 {
		a.object = s.top.queues[0].object
	}
	// Locks seen while transactions conflict are a part of the conflict.
	a.lifting.gone = append(s.lockRungs(), s.hotKeyRungs()...)
	switch retried := s.serializationFailures(); {
	case s.deadlockedShare() >= 0.3:
		a.cause = "deadlocks"
		a.lines = []string{fmt.Sprintf("%s of the time spent waiting for locks is spent in a deadlock, which the server breaks only after deadlock_timeout.",
			units.Percent(s.deadlockedShare()))}
		// Locks taken in order are still waited for, and nothing shows for how long.
		a.lifting.unsized = true
		a.remedies = []remedy{{"take the locks in one fixed order in every transaction", nil}}
	case retried >= 0.25:
		a.cause = "transactions that are rolled back under contention"
		a.lines = []string{fmt.Sprintf("At %s there are %s for each %s, and their work is lost.", s.top.load(), count(retried, "rollback"), s.noun())}
		if cpu, wasted := s.top.cpu, retried/(1+retried); cpu != nil {
			a.lifting.databaseCPUMS = wasted * s.top.perRequestMS(cpu.Database.InUse())
			a.lifting.serviceCPUMS = wasted * s.top.perRequestMS(cpu.Service.InUse())
		}
		a.remedies = []remedy{{"make the transactions touch different rows, or use one atomic UPDATE under READ COMMITTED", new(a.lifted())}}
	default:
		return nil
	}
	return a
}

// deadlockedShare is the part of the service's waiting that is due to deadlocks,
// provided that waiting is much of what it does.
func (s *study) deadlockedShare() float64 {
	var waiters, inCycles float64
	for _, q := range s.top.queues {
		waiters += q.waiters
		inCycles += q.waiters * q.cycles
	}
	if waiters < 0.3*s.top.db.busy {
		return 0
	}
	return facts.Ratio(inCycles, waiters)
}

// serializationFailures is how many there are for each request at the top
// level. Without the tap they are the rollbacks that come with load: a pool
// that rolls back on every release does so with one user too.
func (s *study) serializationFailures() float64 {
	if s.top.Tap.Transactions > 0 {
		return s.top.perRequest(s.top.Tap.Errors[serializationFailure])
	}
	if s.poolStuck() {
		return 0 // the rollbacks are of requests that gave up waiting
	}
	rollbacks := func(l *level) float64 {
		// A request that its client gave up on is rolled back too.
		explained := l.Counters.Deadlocks + l.total.Errors[record.ErrorTimeout] + l.total.Errors[record.ErrorInterrupted]
		if l.total.Errors[record.ErrorTimeout] > 0 || l.Ended.EndedOK == 0 {
			explained += int64(l.Users) // those stuck since the warm-up are in no count
		}
		return facts.Ratio(float64(l.Counters.Rollbacks-explained), float64(l.EndedEver))
	}
	if s.watching() {
		// With nothing to compare with, rollbacks count only beside lock waits.
		if s.top.db.lockWaits() < 0.2*s.top.db.busy {
			return 0
		}
		c := s.top.Counters
		return facts.Ratio(float64(c.Rollbacks-c.Deadlocks), float64(c.Transactions))
	}
	if len(s.ones) == 0 || s.ones[0] == s.top {
		return 0
	}
	// The counters lag by up to a second, so a short first step shows only half of its own.
	return max(rollbacks(s.top)-2*max(rollbacks(s.ones[0]), 0), 0)
}
