package diagnose

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
)

// recentUS is how long after its last statement a backend still counts as at
// work. It is just over the gap between samples, so quick statements show.
const recentUS = 60_000

// cast tells the service's backends from everyone else's. Role, application
// and address are not enough, since a batch job often shares all three with the
// service. So the service is whatever the load sets to work.
type cast struct {
	clients   map[int]bool // the groups of backends that the service uses
	strangers map[int]bool // by pid: backends that do someone else's work
}

func (c *cast) ours(b record.Backend) bool { return c.clients[b.Client] && !c.strangers[b.PID] }

func newCast(s *study, all []*level) *cast {
	c := &cast{clients: map[int]bool{}, strangers: map[int]bool{}}
	byPID := func(b record.Backend) int { return b.PID }
	loaded := effort(s.top, byPID)
	for pid, atRest := range effort(s.rest, byPID) {
		if atRest >= 0.15 && loaded[pid] < atRest+0.3 {
			c.strangers[pid] = true
		}
	}
	c.findClients(s)
	for _, l := range s.ones {
		c.findLongHolders(l)
	}
	c.findLoneHolders(s, all)
	return c
}

// effort returns the mean number of backends at work, by key. One that has just
// gone idle counts for a little.
func effort(l *level, key func(record.Backend) int) map[int]float64 {
	sums := map[int]float64{}
	if l == nil {
		return sums
	}
	each := 1 / float64(len(l.Samples.List))
	for _, sample := range l.Samples.List {
		for _, b := range sample.Backends {
			if facts.Busy(b) {
				sums[key(b)] += each
			} else if b.State == record.StateIdle && b.StateUS < recentUS {
				sums[key(b)] += each / 5
			}
		}
	}
	return sums
}

// findClients picks the groups whose work grows with the load. Those of the
// watched database come first; others count only if it has none.
func (c *cast) findClients(s *study) {
	byClient := func(b record.Backend) int {
		if c.strangers[b.PID] {
			return 0
		}
		return b.Client
	}
	atRest := effort(s.rest, byClient)
	growth := map[int]float64{}
	watched := false
	for id, loaded := range effort(s.top, byClient) {
		client, known := s.run.Clients[id]
		if known && client.Type == "" && loaded > 1.5*atRest[id] {
			growth[id] = loaded - atRest[id]
			watched = watched || s.inWatchedDatabase(client)
		}
	}
	var most float64
	for id := range growth {
		if watched && !s.inWatchedDatabase(s.run.Clients[id]) {
			delete(growth, id)
		}
		most = max(most, growth[id])
	}
	for id, grew := range growth {
		c.clients[id] = grew >= 0.15*most
	}
}

func (s *study) inWatchedDatabase(client record.Client) bool {
	return s.run.Server != nil && client.Database == s.run.Server.Database
}

// findLongHolders marks those who block a lone user for longer than a request
// lasts. One user cannot queue behind itself.
func (c *cast) findLongHolders(l *level) {
	longestUS := int64(0)
	if l.total.OK.Count() > 0 {
		longestUS = 2*l.total.OK.Quantile(0.5).Microseconds() + 5000
	}
	for _, sample := range l.Samples.List {
		if sample.Locks == nil || len(sample.Locks.Waits) == 0 {
			continue
		}
		backends := backendsByPID(sample)
		for _, wait := range sample.Locks.Waits {
			if root, seen := backends[wait.Root]; seen && max(root.TransactionUS, root.StateUS) > longestUS {
				c.strangers[root.PID] = true
			}
		}
	}
}

// findLoneHolders marks holders that never wait and run statements that no
// other backend runs. A pool's connections all take turns at the same work.
func (c *cast) findLoneHolders(s *study, all []*level) {
	const several = -1
	runBy := map[record.StatementID]int{}
	holders, waited := map[int]bool{}, map[int]bool{}
	eachBackend := func(visit func(record.Backend)) {
		for _, l := range all {
			for _, sample := range l.Samples.List {
				for _, b := range sample.Backends {
					if shape := s.run.Statements[b.Statement]; c.ours(b) && b.Statement != 0 && shape.Verb != "BEGIN" && !shape.Ends {
						visit(b)
					}
				}
			}
		}
	}
	for _, l := range all {
		for _, sample := range l.Samples.List {
			if sample.Locks != nil {
				for _, wait := range sample.Locks.Waits {
					holders[wait.Root], waited[wait.PID] = true, true
				}
			}
		}
	}
	eachBackend(func(b record.Backend) {
		if pid, seen := runBy[b.Statement]; seen && pid != b.PID {
			b.PID = several
		}
		runBy[b.Statement] = b.PID
	})
	own, shared := map[int]bool{}, map[int]bool{}
	eachBackend(func(b record.Backend) {
		own[b.PID] = true
		shared[b.PID] = shared[b.PID] || runBy[b.Statement] == several
	})
	for pid := range holders {
		if own[pid] && !shared[pid] && !waited[pid] && len(own) > 2 {
			c.strangers[pid] = true
		}
	}
}

func backendsByPID(sample record.Activity) map[int]record.Backend {
	backends := make(map[int]record.Backend, len(sample.Backends))
	for _, b := range sample.Backends {
		backends[b.PID] = b
	}
	return backends
}
