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
	return max(s.rollbacks(s.Top)-marks.CounterLag*max(s.rollbacks(s.Ones[0]), 0), 0)
}

// rollbacks is those of a level that nothing else explains, for each request.
func (s *Study) rollbacks(l *Level) float64 {
	// A request that its client gave up on is rolled back too.
	explained := l.Counters.Deadlocks + l.Total.Errors[record.ErrorTimeout] + l.Total.Errors[record.ErrorInterrupted]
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
		top.DB.Parts[result.PartIdleTx] >= marks.Full.Middle()*size && top.DB.IdleAgeMS > marks.StarvedTimes*s.slowestMS()
}

// RoundTrips is how many a request of a class makes. The tap counts them. Without
// it, the best of several lower bounds stands in: pg_stat_statements' calls,
// how often the backends were woken, the pace at which statements start, and,
// for a lone request name, the transactions.
func (s *Study) RoundTrips(c *Class) (trips float64, exact bool) {
	if s.Tapped() {
		for _, t := range s.Transactions {
			for _, g := range t.Bare.Stages {
				trips += g.RoundTrips * t.Runs[c.Name]
			}
		}
		if !s.Mixed() {
			trips /= 1 + s.Retries()
		}
		return trips, true
	}
	if !c.Apart {
		return 0, false
	}
	trips = s.pacedTrips(c)
	for _, l := range c.levels {
		trips = max(trips, s.calls(l), s.wakeUps(l))
	}
	// The counters cannot tell the service's work from others', or from retries.
	if counters := s.Top.Counters; !s.Mixed() && len(s.Sources) == 0 && s.Retries() == 0 {
		trips = max(trips, s.calls(s.Top), facts.Ratio(float64(counters.Transactions-counters.Rollbacks), float64(s.Top.EndedEver)))
	}
	return trips, false
}

// calls is pg_stat_statements' count for each request, without what runs at rest too.
func (s *Study) calls(l *Level) float64 {
	var calls int64
	for id, used := range l.Whole.Statements {
		if s.Rest == nil || s.Rest.Statements[id].Calls == 0 {
			calls += used.Calls
		}
	}
	return facts.Ratio(float64(calls), float64(l.EndedEver))
}

// wakeUps is how often the requests' backends were put on a core, for each
// request: once for each round trip, and now and then in a long statement.
func (s *Study) wakeUps(l *Level) float64 {
	if l.CPU == nil || l.CPU.Database == nil || l.Connections.Chores > 0 {
		return 0
	}
	ours := map[int]bool{}
	s.eachBackend(l, func(b record.Backend) { ours[b.PID] = s.Ours(b) })
	var runs float64
	for _, t := range l.CPU.Database.Threads {
		if ours[t.PID] {
			runs += max(t.RunsPerSecond-1000*t.Used/marks.TimeSliceMS, 0)
		}
	}
	return facts.Ratio(runs, l.EndedRate)
}

// pacedTrips estimates an unhindered request's statements from their ages. If
// statements start every L, a sample finds the latest one L/2 old at the median.
func (s *Study) pacedTrips(c *Class) float64 {
	var agesUS []int64
	for _, sample := range c.Samples {
		for _, b := range sample.Backends {
			if s.Ours(b) && facts.Busy(b) {
				agesUS = append(agesUS, b.StatementUS)
			}
		}
	}
	if len(agesUS) < marks.EnoughSamples {
		return 0
	}
	slices.Sort(agesUS)
	return c.DB.Busy / max(2*float64(agesUS[len(agesUS)/2])/1000, marks.QuickestTripMS)
}

// Scan is a table that requests read from end to end.
type Scan struct {
	record.TableUsage
	// Statement reads it longest, and Class runs that; either may be unknown.
	Statement record.StatementID
	Class     *Class
}

// Scans lists them, the worst first.
func (s *Study) Scans() []Scan {
	rows := facts.Tally[string]{}
	for name, t := range s.Run.Tables {
		if t.SeqScans >= marks.FewRequests && t.SeqRows >= marks.TinyTableRows*t.SeqScans {
			rows[name] = float64(t.SeqRows)
		}
	}
	var scans []Scan
	for _, name := range rows.Ranked() {
		scan := Scan{TableUsage: s.Run.Tables[name]}
		ours, others := s.readers(name)
		if scan.Statement = ours.Top(); len(ours) > 0 {
			scan.Class = s.ClassOf(scan.Statement)
		}
		// The counters are everyone's. Beside a background reader, ours must be slow too.
		slow := scan.Class != nil && scan.Class.DB.CallMS[scan.Statement] >= marks.ScanMS
		if slow || !others && facts.Ratio(rows[name], s.RequestsEver()) >= marks.TinyTableRows*marks.Broken {
			scans = append(scans, scan)
		}
	}
	return scans
}

// readers returns the requests' statements on a table, by their time at the top
// level, and whether the background has one too.
func (s *Study) readers(table string) (ours facts.Tally[record.StatementID], others bool) {
	ours = facts.Tally[record.StatementID]{}
	s.eachBackend(s.Top, func(b record.Backend) {
		switch {
		case s.Run.Clients[b.Client].Type != "" || !s.Reads(b.Statement, table):
		case s.Ours(b):
			ours[b.Statement] = s.Top.DB.OnCore[b.Statement]
		default:
			others = true
		}
	})
	return ours, others
}

// Reads reports whether a statement names a table, given as "schema.table".
func (s *Study) Reads(id record.StatementID, table string) bool {
	return slices.ContainsFunc(s.Statement(id).Tables, func(name string) bool {
		return len(table) > len(name) && table[len(table)-len(name)-1:] == "."+name
	})
}

// TimingGrowth returns the Server-Timing metric that grew most from the bare
// level to the top, and its share of the growth in response time.
func (s *Study) TimingGrowth() (name string, fromMS, toMS, share float64) {
	if len(s.Bare) == 0 {
		return "", 0, 0, 0
	}
	means := func(l *Level) facts.Tally[string] {
		t := facts.Tally[string]{}
		for _, timing := range l.Total.Timings {
			t[timing.Name] = facts.Ratio(facts.MS(timing.Total), float64(l.Total.OK.Count()))
		}
		return t
	}
	before, after, growth := means(s.Bare[0]), means(s.Top), facts.Tally[string]{}
	for name, mean := range after {
		if name != "total" {
			growth[name] = mean - before[name]
		}
	}
	name = growth.Top()
	return name, before[name], after[name], facts.Ratio(growth[name], s.Top.MeanMS-s.BareMS)
}
