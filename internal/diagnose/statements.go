package diagnose

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// maxStatements is how many statements a result lists.
const maxStatements = 10

// topStatements lists where the database's time goes at the top level, from the
// sharpest source there is for each statement.
func (s *study) topStatements() []result.Statement {
	if s.top == nil || s.top.endedRate == 0 {
		return nil
	}
	costs := map[record.StatementID]result.Statement{}
	for id, t := range s.top.db.statements {
		costs[id] = result.Statement{MSPerRequest: s.top.perRequestMS(t.running), Source: "samples"}
	}
	requests := float64(s.top.EndedEver)
	if s.watching() {
		requests = s.top.endedRate * s.top.Seconds()
	}
	for id, used := range s.top.Statements {
		// It counts every client's statements, and omits a commit's wait.
		if !s.run.Statements[id].Ends && (s.top.db.statements[id] != nil || float64(used.Calls) >= requests/2) {
			costs[id] = result.Statement{
				MSPerRequest: facts.Ratio(ms(used.Time), requests), CallsPerRequest: facts.Ratio(float64(used.Calls), requests),
				Source: "pg_stat_statements",
			}
		}
	}
	if s.tapped() {
		clear(costs)
		loaded, _ := s.transactions()
		for _, t := range loaded {
			for _, g := range t.stages {
				sum := costs[g.id]
				costs[g.id] = result.Statement{
					MSPerRequest: sum.MSPerRequest + g.serverMS*t.perRequest, CallsPerRequest: sum.CallsPerRequest + g.calls*t.perRequest,
					Source: "tap",
				}
			}
		}
	}
	times := tally[record.StatementID]{}
	for id, cost := range costs {
		if s.run.Statements[id].Text != "" {
			times[id] = cost.MSPerRequest
		}
	}
	var top []result.Statement
	for _, id := range times.ranked()[:min(len(times), maxStatements)] {
		cost := costs[id]
		cost.Text, cost.LockMSPerRequest = s.run.Statements[id].Text, s.lockWaitMS(stage{id: id, serverMS: cost.MSPerRequest})
		top = append(top, cost)
	}
	return top
}

// heaviestStatement returns the statement that runs most at the top level, lock
// waits aside, and its share of all.
func (s *study) heaviestStatement() (record.StatementID, float64) {
	times := tally[record.StatementID]{}
	for id, t := range s.top.db.statements {
		times[id] = t.running - t.locked
	}
	return times.most()
}

// roundTripsPerRequest counts them with the tap. Without it, it takes the best
// of three lower bounds: pg_stat_statements' calls, the transactions, and the
// pace at which statements start within a transaction.
func (s *study) roundTripsPerRequest() (trips float64, exact bool) {
	if s.tapped() {
		return s.top.perRequest(s.top.Tap.RoundTrips) / (1 + s.serializationFailures()), true
	}
	var calls int64
	for _, used := range s.top.Statements {
		calls += used.Calls
	}
	// The counters cannot tell the service's work from others', or from retries.
	if c := s.top.Counters; len(s.cast.strangers) == 0 && s.serializationFailures() == 0 {
		trips = facts.Ratio(float64(max(calls, c.Transactions-c.Rollbacks)), float64(s.top.EndedEver))
	}
	return max(trips, s.pacedTrips()), false
}

// pacedTrips estimates an unhindered request's statements from their ages. If
// statements start every L, a sample finds the latest one L/2 old at the median.
func (s *study) pacedTrips() float64 {
	var agesUS []int64
	for _, l := range s.bare {
		for _, sample := range l.Samples.List {
			for _, b := range sample.Backends {
				if s.cast.ours(b) && facts.Busy(b) {
					agesUS = append(agesUS, b.StatementUS)
				}
			}
		}
	}
	if len(agesUS) < 20 {
		return 0
	}
	slices.Sort(agesUS)
	return s.bareHoldMS() / max(2*float64(agesUS[len(agesUS)/2])/1000, 0.1)
}
