package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// lockLimit answers when requests queue for a lock that is hardly ever free.
func (s *study) lockLimit() *answer {
	i := slices.IndexFunc(s.top.queues, s.binds)
	if i < 0 {
		return nil
	}
	q := s.top.queues[i]
	a := &answer{queue: q, wouldNot: []string{"more replicas", "a larger pool", "PgBouncer"}}
	if q.limit == result.RowLock && q.single() {
		a.row = s.run.Rows[q.rows.top()].Key
	}
	holdMS := s.sampledHoldMS(q)
	a.rung = s.fit(s.lockRung(q), s.tappedHoldMS(q), holdMS)
	if a.cause = a.label; a.row != "" {
		a.cause += " (" + a.row + ")"
	}
	a.evidence = s.lockEvidence(q)
	if q.foreign >= 0.5 {
		s.blameOtherClient(a)
		return a
	}
	a.lines = []string{fmt.Sprintf("Each %s holds it for %s%s: %s.", s.noun(), units.Millis(a.demandMS), s.across(q), s.quotient(a.rung))}
	if s.peak == 0 {
		a.lines = []string{"No " + s.noun() + " finished: its holder never let go."}
	}
	if a.derived && holdMS > 0 {
		a.evidence = append(a.evidence, fmt.Sprintf("With one user, samples put the hold at about %s.", units.Millis(holdMS)))
	}
	a.remedies = s.lockRemedies(a)
	return a
}

// binds reports whether a queue is long and steady enough to be the limit. A
// lock with a waiter is in use, so one contended most of the time is full. That
// does not hold for a table's rows taken together, where chance collisions keep
// somebody waiting at all times: then the waiters must be most of the work.
func (s *study) binds(q *lockQueue) bool {
	share := facts.Ratio(q.waiters, s.top.db.busy)
	switch {
	case q.contended < 0.7:
		return false
	case q.foreign >= 0.5:
		return s.pressure != strained && share >= 0.5
	case q.limit == result.RowLock && s.top.rate*s.sampledHoldMS(q)/1000 > 1.6:
		// More requests pass than one row allows, though a short step may see waits for just one.
	case q.single():
		return q.contended >= 0.8 || share >= 0.4
	case q.holders < 1.3:
		return share >= 0.4 || q.contended >= 0.85 && q.waiters >= 2*q.holders
	}
	return share >= 0.5 && s.pressure != strained
}

func (s *study) lockRung(q *lockQueue) rung {
	r := rung{resource: q.limit, object: q.object, capacity: 1}
	if !q.single() {
		r.capacity = math.Round(q.holders)
	}
	switch {
	case q.limit == result.RowLock && r.capacity > 1:
		r.label = fmt.Sprintf("%s of %s", whole(r.capacity, "hot row"), shortName(q.object))
	case q.limit == result.RowLock:
		r.label = "one row of " + shortName(q.object)
	case q.limit == result.TableLock:
		r.label = "a lock on the table " + shortName(q.object)
	case q.limit == result.AdvisoryLock && r.capacity > 1:
		r.label = fmt.Sprintf("%s (such as %s)", whole(r.capacity, "advisory lock"), q.object)
	case q.limit == result.AdvisoryLock:
		r.label = "advisory lock " + q.object
	default:
		r.label = "the lock that NOTIFY takes at commit"
	}
	return r
}

// lockRungs are the single locks that had waiters, whether or not they bind.
func (s *study) lockRungs() []rung {
	var rungs []rung
	for _, q := range s.top.queues {
		if q.single() && q.foreign < 0.5 && q.contended >= 0.1 {
			r := s.lockRung(q)
			r.demandMS = s.sampledHoldMS(q)
			rungs = append(rungs, r)
		}
	}
	return rungs
}

// sampledHoldMS times a lock with one user: the share of the samples in which
// it is held, times the time a request takes. A row lock is in no view, so the
// table's intention lock, which lasts as long, stands for it.
func (s *study) sampledHoldMS(q *lockQueue) float64 {
	if q.limit == result.NotifyLock {
		return s.barePartMS(result.PartCommit)
	}
	return s.barePerRequestMS(func(l *level) float64 {
		var samples, held float64
		for _, sample := range l.Samples.List {
			if sample.Locks == nil || !sample.Locks.AllHeld {
				continue
			}
			samples++
			backends := backendsByPID(sample)
			if slices.ContainsFunc(sample.Locks.Held, func(lock record.HeldLock) bool {
				return s.cast.ours(backends[lock.PID]) && q.heldBy(lock, backends[lock.PID])
			}) {
				held++
			}
		}
		return facts.Ratio(held, samples)
	})
}

func (q *lockQueue) heldBy(lock record.HeldLock, holder record.Backend) bool {
	intention := lock.Mode == "RowExclusiveLock" || lock.Mode == "RowShareLock"
	switch q.limit {
	case result.RowLock:
		return lock.Table == q.object && intention && holder.Wrote
	case result.TableLock:
		return lock.Table == q.object && !intention && lock.Mode != "AccessShareLock"
	}
	return lock.Key == q.object
}

func (s *study) lockEvidence(q *lockQueue) []string {
	evidence := []string{
		fmt.Sprintf("At %s, %s waited for it on average, and at least one did %s of the time.",
			s.top.load(), count(q.waiters, "backend"), units.Percent(min(q.contended, 1))),
		"They wait in " + s.quote(q.statements.top()) + ".",
	}
	if state, share := q.holderStates.most(); share > 0 {
		doing := "is running"
		if state != record.StateActive {
			doing = "is waiting for its client, after"
		}
		evidence = append(evidence, fmt.Sprintf("In %s of samples the holder %s %s.", units.Percent(share), doing, s.quote(q.holderStatements.top())))
	}
	if q.tupleModes.top() == "AccessShareLock" {
		evidence = append(evidence, "The wait is a foreign-key check: the row is the parent of what they write.")
	}
	return evidence
}

func (s *study) blameOtherClient(a *answer) {
	q := a.queue
	holder := s.clientName(q.holderClients.top())
	a.cause += ", which another client holds"
	// The service's own hold says nothing of another client's.
	a.demandMS, a.derived = 1000*facts.Ratio(a.capacity, s.top.rate), true
	a.lines = []string{fmt.Sprintf("%s of the service wait behind %s, whose latest statement is %s.",
		count(q.waiters, "backend"), holder, s.quote(q.holderStatements.top()))}
	waitMS := s.barePerRequestMS(func(l *level) float64 { return l.db.lockWaits() })
	// What is left of a response that was nearly all waiting is too uncertain to divide by.
	a.lifting = relief{responseMS: waitMS, connectionMS: waitMS, unsized: waitMS > 0.8*s.bareMS}
	a.remedies = []remedy{{"shorten or move the transactions of " + holder + ", and give it a lock_timeout", new(a.lifted())}}
}

func (s *study) lockRemedies(a *answer) []remedy {
	q, lifted := a.queue, new(a.lifted())
	switch {
	case q.limit == result.TableLock:
		return []remedy{{"drop the table lock: lock only the rows concerned, or rely on a unique constraint", lifted}}
	case q.limit == result.AdvisoryLock:
		return []remedy{{s.advisoryAdvice(), lifted}}
	case q.limit == result.NotifyLock:
		return []remedy{{"send NOTIFY outside the writing transaction, in batches, or use a broker", lifted}}
	case s.jobQueue(q):
		return []remedy{{"add SKIP LOCKED, so that each worker takes the next free row", lifted}}
	case q.tupleModes.top() == "AccessShareLock", q.tupleModes.top() == "AccessExclusiveLock" && !s.run.Statements[q.statements.top()].ForUpdate:
		return []remedy{{"lock the row FOR NO KEY UPDATE and leave its key alone, so that foreign-key checks pass", lifted}}
	}
	remedies := []remedy{{"stop writing that row in every " + s.noun() + ": skip the write, or spread it over many rows", lifted}}
	// A holder that is past the locking statement could run it later. The tap sizes that better.
	goesOn := q.holderStates.top() == record.StateIdleTx ||
		q.holderStatements.top() != q.statements.top() && !s.run.Statements[q.holderStatements.top()].Ends
	if _, tapped := s.tappedLock(q); !tapped && goesOn && s.run.Statements[q.statements.top()].Writes {
		remedies = append([]remedy{{"move " + s.run.Statements[q.statements.top()].Label + " to just before COMMIT", lifted}}, remedies...)
	}
	return remedies
}

func (s *study) advisoryAdvice() string {
	return "key the advisory lock by what it protects, or hold it for less of the " + s.noun()
}

// blocking lists who blocks whom at the top level.
func (s *study) blocking() []result.Blocking {
	if s.top == nil {
		return nil
	}
	var edges []result.Blocking
	for _, q := range slices.Concat(s.top.queues, s.top.otherQueues) {
		if q.waiters >= 0.05 && len(edges) < 10 {
			edges = append(edges, result.Blocking{
				Lock: q.limit, Object: q.object, Waiters: q.waiters,
				WaitingStatement: s.run.Statements[q.statements.top()].Text,
				Holder:           s.clientName(q.holderClients.top()),
				HolderState:      string(q.holderStates.top()),
				HolderStatement:  s.run.Statements[q.holderStatements.top()].Text,
			})
		}
	}
	return edges
}
