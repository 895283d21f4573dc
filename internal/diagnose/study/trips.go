package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// roundTrips is how many a request of a class makes. The tap counts them. Without
// it, the best of several lower bounds stands in: pg_stat_statements' calls,
// how often the backends were woken, the pace at which statements start, and,
// for a lone request name, the transactions.
func (s *Study) roundTrips(c *Class) (trips float64) {
	if s.Tapped() {
		for _, t := range s.Transactions {
			for _, g := range t.Bare.Stages {
				trips += g.RoundTrips * t.Runs[c.Name]
			}
		}
		if !s.Mixed() {
			trips /= 1 + s.Retries()
		}
		return trips
	}
	if !c.Apart {
		return 0
	}
	trips = s.pacedTrips(c)
	for _, l := range c.levels {
		trips = max(trips, s.calls(l), s.wakeUps(c, l))
	}
	// The counters cannot tell the service's work from others', from retries, or from parallel workers'.
	if counters := s.Top.Counters; !s.Mixed() && len(s.Sources) == 0 && s.Retries() == 0 && !s.runsInParallel(s.Top) {
		trips = max(trips, s.calls(s.Top), facts.Ratio(float64(counters.Transactions-counters.Rollbacks), float64(s.Top.EndedEver)))
	}
	return trips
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

// wakeUps is how often a class's backends were put on a core, for each request:
// once for each round trip, now and then in a long statement, and several
// times in one that waits, as for its commit. Parallel workers wake their
// leader any number of times.
func (s *Study) wakeUps(c *Class, l *Level) float64 {
	if l.Connections.Chores > 0 || s.runsInParallel(l) {
		return 0
	}
	var runs float64
	for _, t := range s.ourBackends(l) {
		runs += max(t.RunsPerSecond-1000*t.Used/marks.TimeSliceMS, 0)
	}
	if c.DB.InStatement() > 2*c.LoneCPU.Database {
		runs /= marks.WakeUpsInAWait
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
