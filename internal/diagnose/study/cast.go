package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// cast tells the requests' backends from the background's. Role, application
// and address are not enough, since a job often shares all three with the
// service, and even its connections. So the requests' work is whatever the
// load sets going, and the rest is background.
type cast struct {
	clients   map[int]bool // the groups of backends that requests use
	strangers map[int]bool // by pid: backends of those groups that only do other work
	// chores are the statements that run in the service's pool without any load.
	chores map[record.StatementID]bool
}

// pooled reports whether a backend is one of the service's connections.
func (c *cast) pooled(b record.Backend) bool { return c.clients[b.Client] && !c.strangers[b.PID] }

// Ours reports whether a backend works, or last worked, for a request.
func (s *Study) Ours(b record.Backend) bool { return s.cast.pooled(b) && !s.cast.chores[b.Statement] }

// Clients returns the groups of backends that requests use.
func (s *Study) Clients() []record.Client {
	var clients []record.Client
	for _, id := range facts.Keys(s.cast.clients) {
		clients = append(clients, s.Run.Clients[id])
	}
	return clients
}

// InWatchedDatabase reports whether a client is connected to the database that --db names.
func (s *Study) InWatchedDatabase(client record.Client) bool {
	return s.Run.Server != nil && client.Database == s.Run.Server.Database
}

func (s *Study) findCast(all []*Level) {
	c := &cast{clients: map[int]bool{}, strangers: map[int]bool{}, chores: map[record.StatementID]bool{}}
	s.cast = c
	byPID := func(b record.Backend) int { return b.PID }
	loaded := effort(s.Top, byPID)
	for pid, atRest := range effort(s.Rest, byPID) {
		if atRest >= marks.AtWork && loaded[pid] < atRest+marks.MoreWork {
			c.strangers[pid] = true
		}
	}
	s.findClients()
	s.findChores()
	for _, l := range s.Lone() {
		s.findLongHolders(l)
	}
	s.findLoneHolders(all)
}

// effort returns the mean number of backends at work, by key. One that has just
// gone idle counts for a little.
func effort(l *Level, key func(record.Backend) int) facts.Tally[int] {
	sums := facts.Tally[int]{}
	if l == nil {
		return sums
	}
	each := 1 / float64(len(l.Samples.List))
	for _, sample := range l.Samples.List {
		for _, b := range sample.Backends {
			if facts.Busy(b) {
				sums[key(b)] += each
			} else if atWork(b) {
				sums[key(b)] += each * marks.JustIdleWeight
			}
		}
	}
	return sums
}

// atWork reports whether a backend is busy, or was a moment ago.
func atWork(b record.Backend) bool {
	return facts.Busy(b) || b.State == record.StateIdle && b.StateUS < marks.RecentUS
}

// findClients picks the groups whose work grows with the load. Those of the
// watched database come first; others count only if it has none. A job that
// happened to sleep through the rest step works no harder for many users than
// for one, so groups that do come first too.
func (s *Study) findClients() {
	byClient := func(b record.Backend) int {
		if s.cast.strangers[b.PID] {
			return 0
		}
		return b.Client
	}
	atRest, alone := effort(s.Rest, byClient), facts.Tally[int]{}
	for _, l := range s.Lone() {
		for id, work := range effort(l, byClient) {
			alone[id] = max(alone[id], work)
		}
	}
	loaded, growth := effort(s.Top, byClient), facts.Tally[int]{}
	for id, work := range loaded {
		if client, known := s.Run.Clients[id]; known && client.Type == "" && work > marks.Grown*atRest[id] {
			growth[id] = work - atRest[id]
		}
	}
	prefer := func(fits func(id int) bool) {
		if slices.ContainsFunc(facts.Keys(growth), fits) {
			for _, id := range slices.DeleteFunc(facts.Keys(growth), fits) {
				delete(growth, id)
			}
		}
	}
	prefer(func(id int) bool { return s.InWatchedDatabase(s.Run.Clients[id]) })
	after := effort(s.Settle, byClient)
	prefer(func(id int) bool { return loaded[id] > marks.Grown*max(alone[id], after[id]) })
	for id, grew := range growth {
		if grew >= marks.MinorClient*growth[growth.Top()] {
			s.cast.clients[id] = true
		}
	}
}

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
				delete(s.cast.strangers, pid)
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

func (s *Study) eachBackend(l *Level, visit func(record.Backend)) {
	for _, sample := range l.Samples.List {
		for _, b := range sample.Backends {
			visit(b)
		}
	}
}
