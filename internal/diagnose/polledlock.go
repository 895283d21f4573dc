package diagnose

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// polledLockLimit answers when requests try an advisory lock until they get it.
// Nobody waits in the database, so the lock is known by its hold alone: one
// user always takes the same key, for just as long as the throughput allows.
// It comes before conflicts, as each failed try may be rolled back.
func (s *study) polledLockLimit() *answer {
	key, single := s.bareAdvisoryKey()
	if !single || s.top.db.lockWaits() >= 0.2 || !s.triesLocks() && s.serializationFailures() < 0.25 {
		return nil
	}
	q := &lockQueue{limit: result.AdvisoryLock, object: key}
	holdMS := s.sampledHoldMS(q)
	// The lock lies free between one holder and the next try.
	if inUse := s.top.rate * holdMS / 1000; inUse < 0.6 || inUse > 1+2*agreement {
		return nil
	}
	a := &answer{
		rung:     s.fit(rung{resource: q.limit, object: key, label: "advisory lock " + key, capacity: 1}, holdMS),
		cause:    "advisory lock " + key + ", which requests try until they get it",
		evidence: []string{"A failed try waits in the service, so the database shows no queue."},
		wouldNot: []string{"more replicas", "a larger pool", "more tries"},
		polled:   true,
	}
	a.lines = []string{fmt.Sprintf("Each %s holds it for %s: %s.", s.noun(), units.Millis(a.demandMS), s.quotient(a.rung))}
	if cpu := s.top.cpu; cpu != nil {
		// The tries' CPU goes with the lock, and leaves what a lone request takes.
		wasted := func(used func(*facts.CPU) float64) float64 {
			return max(s.top.perRequestMS(used(cpu))-s.barePerRequestMS(func(l *level) float64 { return coresOf(l, used) }), 0)
		}
		a.lifting.databaseCPUMS = wasted(func(c *facts.CPU) float64 { return c.Database.InUse() })
		a.lifting.serviceCPUMS = wasted(func(c *facts.CPU) float64 { return c.Service.InUse() })
	}
	a.remedies = []remedy{{s.advisoryAdvice(), new(a.lifted())}}
	return a
}

// bareAdvisoryKey returns the advisory lock that a lone user holds most, and
// whether it is nearly the only one.
func (s *study) bareAdvisoryKey() (key string, single bool) {
	keys := tally[string]{}
	var samples float64
	for _, l := range s.bare {
		for _, sample := range l.Samples.List {
			if sample.Locks == nil {
				continue
			}
			samples++
			backends := backendsByPID(sample)
			for _, lock := range sample.Locks.Held {
				// A holder that rests for longer than a request, as an elected leader does, is no request.
				holder := backends[lock.PID]
				if lock.Key != "" && lock.Mode == "ExclusiveLock" && s.cast.ours(holder) && float64(holder.StateUS) < 2000*s.bareMS {
					keys[lock.Key]++
				}
			}
		}
	}
	key, share := keys.most()
	return key, share >= 0.9 && keys.sum() >= 0.05*samples
}

// triesLocks reports whether the service was seen to call pg_try_advisory_lock.
func (s *study) triesLocks() bool {
	for _, l := range s.levels {
		for _, sample := range l.Samples.List {
			for _, b := range sample.Backends {
				if shape := s.run.Statements[b.Statement]; shape.AdvisoryTry && !shape.AdvisoryShared && s.cast.ours(b) {
					return true
				}
			}
		}
	}
	return false
}
