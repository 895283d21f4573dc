package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Occupancy is what the requests' backends did. For a level each figure is a
// mean number of backends; for a class it is milliseconds of one request.
type Occupancy struct {
	// Busy ones run a statement or are in a transaction.
	Busy  float64
	Parts facts.Tally[string] // by Part name
	Waits facts.Tally[string] // by wait event
	// Running and Locked are those in each statement: at work, and waiting for
	// a lock. Working is the part of Running that its plan
	// causes, without commits and sleeps, and OnCore the part that shows no wait.
	Running, Locked, Working, OnCore facts.Tally[record.StatementID]
	// IdleAfter counts those idle in a transaction by their last statement.
	IdleAfter facts.Tally[record.StatementID]

	// Together is the share of the samples with two or more busy.
	Together float64
	// IdleAgeMS is how long those idle in a transaction had been so, and
	// CallMS the length of a call of each statement, from its mean age.
	IdleAgeMS float64
	CallMS    facts.Tally[record.StatementID]
}

// InStatement is the part of Busy that is not idle in a transaction.
func (o Occupancy) InStatement() float64 { return o.Busy - o.Parts[result.PartIdleTx] }

// LockWaits is the part of Busy that waits for a lock.
func (o Occupancy) LockWaits() float64 {
	return o.Parts[result.PartRowLock] + o.Parts[result.PartTableLock] + o.Parts[result.PartOtherLock]
}

func (s *Study) occupy(samples []facts.Sample) Occupancy {
	type byStatement = facts.Tally[record.StatementID]
	o := Occupancy{
		Parts: facts.Tally[string]{}, Waits: facts.Tally[string]{},
		Running: byStatement{}, Locked: byStatement{}, Working: byStatement{}, OnCore: byStatement{}, IdleAfter: byStatement{}, CallMS: byStatement{},
	}
	each := facts.Ratio(1, float64(len(samples)))
	for _, sample := range samples {
		busy := 0
		leader := s.flushLeader(sample)
		for _, b := range sample.Backends {
			if !s.Ours(b) || !facts.Busy(b) {
				continue
			}
			busy++
			part := facts.Part(b)
			if b.PID == leader {
				part = result.PartCommit
			}
			o.add(b, part, each)
		}
		if busy > 1 {
			o.Together += each
		}
	}
	o.IdleAgeMS = facts.Ratio(o.IdleAgeMS, o.Parts[result.PartIdleTx])
	for id, ages := range o.CallMS {
		o.CallMS[id] = 2 * facts.Ratio(ages, o.Running[id])
	}
	return o
}

func (o *Occupancy) add(b record.Backend, part string, weight float64) {
	o.Busy += weight
	o.Parts[part] += weight
	if part == result.PartIdleTx {
		o.IdleAfter[b.Statement] += weight
		o.IdleAgeMS += weight * float64(b.StateUS) / 1000
		return
	}
	if b.Wait != "" {
		o.Waits[b.Wait] += weight
	}
	if facts.IsLockPart(part) {
		o.Locked[b.Statement] += weight
		return
	}
	o.Running[b.Statement] += weight
	o.CallMS[b.Statement] += weight * float64(b.StatementUS) / 1000
	if part != result.PartCommit && part != result.PartSleep {
		o.Working[b.Statement] += weight
	}
	if part == result.PartCPU {
		o.OnCore[b.Statement] += weight
	}
}

// Over turns mean numbers of backends into the time that they spend in a span.
func (o Occupancy) Over(spanMS float64) Occupancy {
	o.Busy *= spanMS
	o.Parts, o.Waits = o.Parts.Times(spanMS), o.Waits.Times(spanMS)
	o.Running, o.Locked, o.OnCore = o.Running.Times(spanMS), o.Locked.Times(spanMS), o.OnCore.Times(spanMS)
	o.Working, o.IdleAfter = o.Working.Times(spanMS), o.IdleAfter.Times(spanMS)
	return o
}

// flushLeader returns the backend that sleeps in commit_delay, or 0. It
// shows no wait: it is the one that runs a COMMIT for
// milliseconds, or that runs while others queue for a WAL write that nobody does.
func (s *Study) flushLeader(sample facts.Sample) int {
	queued := slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return b.Wait == "LWLock:walwrite" })
	var leader record.Backend
	for _, b := range sample.Backends {
		switch {
		case b.Wait != "LWLock:walwrite" && facts.Part(b) == result.PartCommit:
			return 0
		case b.State != record.StateActive || b.Wait != "" || !b.Wrote:
		case s.Statement(b.Statement).Verb == "COMMIT" && b.StatementUS > marks.SlowCommitUS:
			return b.PID
		case queued && b.StatementUS > leader.StatementUS:
			leader = b
		}
	}
	return leader.PID
}
