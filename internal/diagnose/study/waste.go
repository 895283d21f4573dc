package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The SQLSTATEs that only the tap sees.
const (
	SerializationFailure = "40001"
	DeadlockDetected     = "40P01"
	TooManyConnections   = "53300"
)

// DeadlockedShare is the part of the requests' waiting that is due to deadlocks,
// provided that waiting is much of what they do.
func (s *Study) DeadlockedShare() float64 {
	var waiters, inCycles float64
	for _, q := range s.Top.Queues {
		waiters += q.Waiters
		inCycles += q.Waiters * q.Cycles
	}
	if waiters < marks.Much*s.Top.DB.Busy {
		return 0
	}
	return facts.Ratio(inCycles, waiters)
}

// Retries is the serialization failures for each request at the top level.
// Without the tap they are the rollbacks that come with load: a pool that rolls
// back on every release does so with one user too.
func (s *Study) Retries() float64 {
	if s.Tapped() {
		return s.Top.PerRequest(s.Top.Tap.Errors[SerializationFailure])
	}
	if s.PoolStuck() {
		return 0 // the rollbacks are of requests that gave up waiting
	}
	if s.Watching() {
		// With nothing to compare with, rollbacks count only beside lock waits.
		if s.Top.DB.LockWaits() < marks.Broken*s.Top.DB.Busy {
			return 0
		}
		c := s.Top.Counters
		return facts.Ratio(float64(c.Rollbacks-c.Deadlocks), float64(c.Transactions))
	}
	if len(s.Ones) == 0 || s.Ones[0] == s.Top {
		return 0
	}
	first, loaded := s.Ones[0].Counters, s.Top.Counters
	retries := s.rollbacks(s.Top) - marks.CounterLag*max(s.rollbacks(s.Ones[0]), 0)
	// As a part of the transactions, the counters' lag cancels out.
	if first.Transactions >= marks.FewRequests {
		usual := float64(first.Rollbacks) / float64(first.Transactions) * float64(loaded.Transactions)
		retries = min(retries, facts.Ratio(float64(loaded.Rollbacks)-marks.AsFast*usual, float64(s.Top.EndedEver)))
	}
	return max(retries, 0)
}

// rollbacks is those of a level that nothing else explains, for each request.
func (s *Study) rollbacks(l *Level) float64 {
	// A request that its client gave up on is rolled back too.
	explained := l.Counters.Deadlocks + l.Total.Errors[record.ErrorTimeout] + l.Total.Errors[record.ErrorInterrupted] + l.Total.CutOff
	if l.Total.Errors[record.ErrorTimeout] > 0 || l.Ended.EndedOK == 0 {
		explained += int64(l.Users) // those stuck since the warm-up are in no count
	}
	return facts.Ratio(float64(l.Counters.Rollbacks-explained), float64(l.EndedEver))
}

// PoolStuck reports whether throughput has collapsed while every connection sits
// in a transaction, and waits for nothing in the database. A service that was
// merely paused looks the same, but has a steady part, or goes on by itself.
func (s *Study) PoolStuck() bool {
	top, size := s.Top, s.Top.Connections.InUse
	resumed := slices.ContainsFunc(s.Stalls, func(stall Stall) bool {
		return stall.Level == top && (stall.Own || !stall.Open && top.FailedShare == 0 && top.Ended.EndedOK > 0)
	})
	return s.BareMS > 0 && size >= marks.Half && top.Present >= size-marks.Half && s.Slots() < marks.Half && !resumed &&
		s.Others().Sum(func(s *Study) float64 { return s.Top.DB.InStatement() }) < marks.Half &&
		top.DB.Parts[result.PartIdleTx] >= marks.Full.Middle()*size && top.DB.IdleAgeMS > marks.StarvedTimes*s.slowestMS()
}

// Spills reports whether the requests' sorts or hashes write temporary files. The
// counters are everyone's, so spills that go on without load are not the requests'.
func (s *Study) Spills() bool {
	files := s.Run.Counters.TempFiles
	return files >= marks.FewRequests && (s.Rest == nil || s.Rest.Counters.TempFiles == 0) &&
		facts.Ratio(float64(files), s.RequestsEver()) >= marks.Negligible/float64(len(s.Classes))
}
