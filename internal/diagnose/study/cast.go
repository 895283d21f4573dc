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
	clients   map[int]bool     // the groups of backends that requests use
	strangers map[tenancy]bool // backends of those groups that only do other work
	// pollers are those of the strangers that are idle but for a statement now and then.
	pollers map[int]record.StatementID
	// chores are the statements that run in the service's pool without any load.
	chores map[record.StatementID]bool
}

// tenancy is a backend in the hands of one group. A pooler passes it from one to another.
type tenancy struct{ pid, client int }

func tenancyOf(b record.Backend) tenancy { return tenancy{b.PID, b.Client} }

// estrange marks a backend as a stranger, in the hands of any group that requests use.
func (c *cast) estrange(pid int) {
	for client := range c.clients {
		c.strangers[tenancy{pid, client}] = true
	}
}

// pooled reports whether a backend is one of the service's connections.
func (c *cast) pooled(b record.Backend) bool {
	return c.clients[b.Client] && !c.strangers[tenancyOf(b)]
}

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
	c := &cast{clients: map[int]bool{}, strangers: map[tenancy]bool{}, chores: map[record.StatementID]bool{}}
	s.cast = c
	loaded := effort(s.Top, tenancyOf)
	for backend, atRest := range effort(s.Rest, tenancyOf) {
		if atRest >= marks.AtWork && loaded[backend] < atRest+marks.MoreWork {
			c.strangers[backend] = true
		}
	}
	s.findClients()
	s.findChores()
	s.findPollers()
	for _, l := range s.Lone() {
		s.findLongHolders(l)
	}
	s.findLoneHolders(all)
}

// effort returns the mean number of backends at work, by key. One that has just
// gone idle counts for a little.
func effort[K comparable](l *Level, key func(record.Backend) K) map[K]float64 {
	sums := map[K]float64{}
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
		if s.cast.strangers[tenancyOf(b)] {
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
	// One user sets the service to work too. Who was idle then, and is unlike it, merely ran at the time.
	lone := s.workingAlone(facts.Keys(growth), byClient)
	runs := s.statementsByClient(s.Top)
	prefer(func(id int) bool {
		return slices.ContainsFunc(lone, func(other int) bool {
			a, b := s.Run.Clients[id], s.Run.Clients[other]
			return a.Role == b.Role && a.Application == b.Application || slices.ContainsFunc(facts.Keys(runs[id]), func(statement record.StatementID) bool {
				_, both := runs[other][statement]
				return both && s.Statement(statement).Table != ""
			})
		})
	})
	after := effort(s.Settle, byClient)
	prefer(func(id int) bool { return loaded[id] > marks.Grown*max(alone[id], after[id]) })
	for id, grew := range growth {
		if grew >= marks.MinorClient*growth[growth.Top()] {
			s.cast.clients[id] = true
		}
	}
}

// workingAlone returns the groups that work beyond their rest in every step with
// one user, or in any probe.
func (s *Study) workingAlone(ids []int, byClient func(record.Backend) int) []int {
	atRest, ones, probes := effort(s.Rest, byClient), facts.Tally[int]{}, facts.Tally[int]{}
	for _, l := range s.Lone() {
		for id, work := range effort(l, byClient) {
			switch {
			case work < atRest[id]+marks.Trace:
			case l.Probe != "":
				probes[id]++
			default:
				ones[id]++
			}
		}
	}
	return slices.DeleteFunc(ids, func(id int) bool { return probes[id] == 0 && ones[id] < float64(max(len(s.Ones), 1)) })
}

func (s *Study) eachBackend(l *Level, visit func(record.Backend)) {
	for _, sample := range l.Samples.List {
		for _, b := range sample.Backends {
			visit(b)
		}
	}
}
