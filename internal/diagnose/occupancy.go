package diagnose

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// occupancy is what the service's backends did in one step. Each figure is a
// mean number of backends unless it says otherwise.
type occupancy struct {
	// busy ones run a statement or are in a transaction. live ones are busy, or
	// idle for less than a response time, so a request may still hold them.
	busy, live float64
	// inUse is the connections that the load uses at all, and spare those of the
	// same pool that it leaves alone.
	inUse, spare float64
	// together is the share of samples with two or more busy.
	together float64

	parts      tally[string] // by Part name
	waits      tally[string] // by wait event
	statements map[record.StatementID]*statementTime
	// idleAfter counts those idle in a transaction by their last statement, and
	// idleAgeMS is how long they had been so.
	idleAfter tally[record.StatementID]
	idleAgeMS float64
}

// statementTime is the backends that were running one statement.
type statementTime struct {
	running, locked float64
	// ageMS is the mean age of those not waiting for a lock: half a call's length.
	ageMS float64
}

func (o occupancy) inStatement() float64 { return o.busy - o.parts[result.PartIdleTx] }

func (o occupancy) lockWaits() float64 {
	return o.parts[result.PartRowLock] + o.parts[result.PartTableLock] + o.parts[result.PartOtherLock]
}

func (s *study) occupy(l *level) occupancy {
	o := occupancy{
		parts: tally[string]{}, waits: tally[string]{}, idleAfter: tally[record.StatementID]{},
		statements: map[record.StatementID]*statementTime{},
	}
	each := facts.Ratio(1, float64(len(l.Samples.List)))
	for _, sample := range l.Samples.List {
		busy := 0
		leader := s.flushLeader(sample)
		for _, b := range sample.Backends {
			if !s.cast.ours(b) || !facts.Busy(b) {
				continue
			}
			busy++
			part := facts.Part(b)
			if b.PID == leader {
				part = result.PartCommit
			}
			o.addBusy(b, part, each)
		}
		if busy > 1 {
			o.together += each
		}
	}
	o.idleAgeMS = facts.Ratio(o.idleAgeMS, o.parts[result.PartIdleTx])
	for _, t := range o.statements {
		t.ageMS = facts.Ratio(t.ageMS, t.running-t.locked)
	}
	s.countConnections(l, &o)
	return o
}

func (o *occupancy) addBusy(b record.Backend, part string, weight float64) {
	o.busy += weight
	o.parts[part] += weight
	if part == result.PartIdleTx {
		o.idleAfter[b.Statement] += weight
		o.idleAgeMS += weight * float64(b.StateUS) / 1000
		return
	}
	if b.Wait != "" {
		o.waits[b.Wait] += weight
	}
	t := o.statements[b.Statement]
	if t == nil {
		t = &statementTime{}
		o.statements[b.Statement] = t
	}
	t.running += weight
	if isLockPart(part) {
		t.locked += weight
	} else {
		t.ageMS += weight * float64(b.StatementUS) / 1000
	}
}

func isLockPart(part string) bool {
	return part == result.PartRowLock || part == result.PartTableLock || part == result.PartOtherLock
}

// flushLeader returns the backend that sleeps in commit_delay, or 0. Before
// PostgreSQL 18 it shows no wait: it is the one that runs a COMMIT for
// milliseconds, or that runs while others queue for a WAL write that nobody does.
func (s *study) flushLeader(sample record.Activity) int {
	queued := slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return b.Wait == "LWLock:walwrite" })
	var leader record.Backend
	for _, b := range sample.Backends {
		switch {
		case b.Wait != "LWLock:walwrite" && facts.Part(b) == result.PartCommit:
			return 0
		case b.State != record.StateActive || b.Wait != "" || !b.Wrote:
		case s.run.Statements[b.Statement].Verb == "COMMIT" && b.StatementUS > 1000:
			return b.PID
		case queued && b.StatementUS > leader.StatementUS:
			leader = b
		}
	}
	return leader.PID
}

func (s *study) countConnections(l *level, o *occupancy) {
	liveUS := int64(1300*s.bareMS) + 2000
	if s.bareMS == 0 {
		liveUS = recentUS
	}
	type use struct {
		present, recent float64
		last            record.StatementID
	}
	uses := map[int]*use{}
	work := map[record.StatementID]bool{}
	each := facts.Ratio(1, float64(len(l.Samples.List)))
	for _, sample := range l.Samples.List {
		for _, b := range sample.Backends {
			if !s.cast.ours(b) {
				continue
			}
			if uses[b.PID] == nil {
				uses[b.PID] = &use{}
			}
			u := uses[b.PID]
			u.present, u.last = u.present+each, b.Statement
			if facts.Busy(b) || b.StateUS < max(liveUS, recentUS) {
				u.recent += each
				work[b.Statement] = true
			}
			if facts.Busy(b) || b.StateUS < liveUS {
				o.live += each
			}
		}
	}
	for _, pid := range sortedKeys(uses) {
		// An idle connection whose last statement is not the load's, nor a
		// driver's greeting, belongs to another pool or a listener.
		u := uses[pid]
		last := s.run.Statements[u.last]
		greeting := last.Table == "" && slices.Contains([]string{"", "SET", "SHOW", "SELECT"}, last.Verb)
		if u.recent >= 0.1*u.present {
			o.inUse += u.present
		} else if work[u.last] || greeting {
			o.spare += u.present
		}
	}
}
