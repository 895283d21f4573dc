package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// maxCostly is how many statements of one server have their plans read.
const maxCostly = 8

// Costly is a statement that takes a part worth naming of a server's time.
type Costly struct {
	ID     record.StatementID
	Client record.Client
}

// Costly lists the requests' and the background's, the costliest first. A quick
// one is there too if the service spends long after it, as on a large result.
func (s *Study) Costly() []Costly {
	if s.Top == nil {
		return nil
	}
	weights, clients := facts.Tally[record.StatementID]{}, map[record.StatementID]record.Client{}
	s.eachBackend(s.Top, func(b record.Backend) {
		client := s.Run.Clients[b.Client]
		if client.Type != "" || s.Statement(b.Statement).Table == "" && !s.Statement(b.Statement).Partial {
			return
		}
		switch {
		case s.works(b):
			weights[b.Statement]++
		case atWork(b) && s.Ours(b):
			weights[b.Statement] += marks.Negligible
		default:
			return
		}
		if _, known := clients[b.Statement]; !known || s.Ours(b) {
			clients[b.Statement] = client
		}
	})
	var all []Costly
	for _, id := range weights.Ranked() {
		if weights[id] >= marks.Trace*weights.Sum() {
			all = append(all, Costly{id, clients[id]})
		}
	}
	return slices.Clip(all[:min(len(all), maxCostly)])
}

// works reports whether a client's backend runs a statement, and waits for no lock or commit.
func (s *Study) works(b record.Backend) bool {
	part := facts.Part(b)
	return b.State == record.StateActive && s.Run.Clients[b.Client].Type == "" && !facts.IsLockPart(part) && part != result.PartCommit && part != result.PartSleep
}
