package study

import (
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// findChores finds background work inside the service's own pool: statements
// that run at rest and no more under load, on connections that requests use too.
func (s *Study) findChores() {
	if s.Rest == nil {
		return
	}
	atRest := s.statementsByClient(s.Rest)
	loaded, runs := s.statementsByClient(s.Top), map[int]map[record.StatementID]bool{}
	for _, l := range slices.Concat([]*Level{s.Rest}, s.Levels, s.Lone()) {
		s.eachBackend(l, func(b record.Backend) {
			if atWork(b) && !s.isControl(b.Statement) {
				if runs[b.PID] == nil {
					runs[b.PID] = map[record.StatementID]bool{}
				}
				runs[b.PID][b.Statement] = true
			}
		})
	}
	for _, client := range facts.Keys(atRest) {
		chores := map[record.StatementID]bool{}
		for id, busy := range atRest[client] {
			if loaded[client][id] <= marks.Grown*busy+marks.MoreWork && (busy >= marks.AtWork/2 || loaded[client][id] < marks.AtWork/2) {
				chores[id] = true
			}
		}
		if pids := s.workers(client, chores); s.sharesPool(client, pids, runs, atRest[client]) {
			s.cast.clients[client] = true
			for id := range chores {
				s.cast.chores[id] = atRest[client][id] >= marks.AtWork/2
			}
			for pid := range pids {
				delete(s.cast.strangers, tenancy{pid, client})
			}
		}
	}
}

// statementsByClient is the mean number of backends busy with each statement,
// lock waits aside. One that ran but was never caught at it is there with 0.
func (s *Study) statementsByClient(l *Level) map[int]facts.Tally[record.StatementID] {
	busy := map[int]facts.Tally[record.StatementID]{}
	s.eachBackend(l, func(b record.Backend) {
		if !atWork(b) || s.Run.Clients[b.Client].Type != "" {
			return
		}
		if busy[b.Client] == nil {
			busy[b.Client] = facts.Tally[record.StatementID]{}
		}
		var weight float64
		if facts.Busy(b) && !facts.IsLockPart(facts.Part(b)) {
			weight = 1 / float64(len(l.Samples.List))
		}
		busy[b.Client][b.Statement] += weight
	})
	return busy
}

// workers returns the backends of a group that run any of the statements.
func (s *Study) workers(client int, statements map[record.StatementID]bool) map[int]bool {
	pids := map[int]bool{}
	for _, l := range []*Level{s.Rest, s.Top} {
		s.eachBackend(l, func(b record.Backend) {
			if b.Client == client && facts.Busy(b) && statements[b.Statement] && !s.isControl(b.Statement) {
				pids[b.PID] = true
			}
		})
	}
	return pids
}

// sharesPool reports whether requests run on the backends that do a group's
// background work. In a pool that the background fills, a quick request is
// hardly ever caught. It then shows in the server's count of transactions.
func (s *Study) sharesPool(client int, pids map[int]bool, runs map[int]map[record.StatementID]bool, atRest facts.Tally[record.StatementID]) bool {
	var mixed bool
	for pid := range pids {
		for id := range runs[pid] {
			_, restless := atRest[id]
			mixed = mixed || !restless && s.runsElsewhere(id, pid, runs)
		}
	}
	if s.cast.clients[client] || len(s.cast.clients) > 0 {
		return mixed && s.cast.clients[client]
	}
	if len(pids) < 2 || !s.InWatchedDatabase(s.Run.Clients[client]) {
		return false
	}
	perSecond := func(l *Level) float64 {
		return facts.Ratio(float64(l.Counters.Transactions), l.Counters.Span.Seconds())
	}
	calm := s.Rest
	if len(s.Ones) > 0 {
		calm = s.Ones[0]
	}
	return mixed || s.Top.Rate > calm.Rate && perSecond(s.Top)-perSecond(calm) >= (s.Top.Rate-calm.Rate)/marks.CounterLag
}

// runsElsewhere reports whether another backend runs a statement too.
func (s *Study) runsElsewhere(id record.StatementID, pid int, runs map[int]map[record.StatementID]bool) bool {
	for other, statements := range runs {
		if other != pid && statements[id] {
			return true
		}
	}
	return false
}

// findPollers finds backends that repeat a statement with and without load, and
// never run another. They are nearly always idle, but no request can have them.
func (s *Study) findPollers() {
	if s.Rest == nil {
		return
	}
	ran := func(l *Level) map[int]record.StatementID {
		latest := map[int]record.StatementID{}
		for _, sample := range l.Samples.List {
			for _, b := range sample.Backends {
				if s.cast.pooled(b) && b.Statement != 0 && b.StatementUS < (sample.At-l.Measured.From).Microseconds() {
					latest[b.PID] = b.Statement
				}
			}
		}
		return latest
	}
	atRest, pollers := ran(s.Rest), ran(s.Top)
	maps.DeleteFunc(pollers, func(pid int, id record.StatementID) bool {
		return atRest[pid] != id || s.cast.chores[id] || s.isControl(id)
	})
	busy := facts.Tally[int]{}
	for _, l := range s.Levels {
		s.eachBackend(l, func(b record.Backend) {
			if pollers[b.PID] != b.Statement {
				delete(pollers, b.PID)
			}
			if l == s.Top && facts.Busy(b) {
				busy[b.PID] += 1 / float64(len(l.Samples.List))
			}
		})
	}
	// Light traffic of the service's own runs the requests' statement at rest too.
	others := map[record.StatementID]bool{}
	s.eachBackend(s.Top, func(b record.Backend) {
		if _, polls := pollers[b.PID]; s.cast.pooled(b) && (!polls && facts.Busy(b) || busy[b.PID] >= marks.AtWork) {
			others[b.Statement] = true
		}
	})
	maps.DeleteFunc(pollers, func(_ int, id record.StatementID) bool { return others[id] })
	for pid := range pollers {
		s.cast.estrange(pid)
	}
	s.cast.pollers = pollers
}

// Pollers counts the connections of the service's own name that only repeat a
// statement, and returns the commonest one.
func (s *Study) Pollers() (int, record.StatementID) {
	statements := facts.Tally[record.StatementID]{}
	for _, id := range s.cast.pollers {
		statements[id]++
	}
	return len(s.cast.pollers), statements.Top()
}
