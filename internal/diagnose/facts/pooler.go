package facts

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxPools bounds the pools that one step keeps.
const maxPools = 200

// poolSums sums the readings of one of a pooler's pools in a step's measure phase.
type poolSums struct {
	Node string
	// Pool is its latest reading.
	record.Pool
	clients, waiting, active, contended, mostOpen, mostWanted float64
}

// PoolUse is the mean of those readings.
type PoolUse struct {
	Node                          string
	Database, User, Mode, Setting string
	// Server is the node that it connects to, or "".
	Server string
	// Size includes as much of its reserve as it took, and Set is the setting's value.
	Size, Set float64
	// MostWanted is the most clients that had a connection or waited for one at once.
	MostWanted float64
	// Twins are other poolers with the same pool, whose figures are included.
	Twins                    []string
	Clients, Waiting, Active float64
	// Contended is the share of the readings in which a client waited.
	Contended float64
}

// Pooler is what a whole run shows of one.
type Pooler struct {
	Version string
	// MaxClients is its max_client_conn, and MostClients the most that it had.
	MaxClients, MostClients int
}

func (r *Run) addOfPooler(node string, rec record.Record) {
	if _, known := r.Poolers[node]; !known && len(r.Poolers) == maxNodes {
		return
	}
	pooler := r.Poolers[node]
	switch p := rec.Pooler; {
	case rec.Notice != nil:
		notice := *rec.Notice
		notice.Source, notice.Node = record.SourcePooler, node
		r.addNotice(notice)
	case p != nil:
		if p.Version != "" {
			pooler.Version = p.Version
		}
		pooler.MaxClients, pooler.MostClients = p.MaxClients, max(pooler.MostClients, p.Clients)
		if n := len(r.Steps); n > 0 && r.Steps[n-1].Measuring() {
			r.Steps[n-1].addPools(node, p.Pools)
		}
	}
	keep(&r.Poolers, node, pooler)
}

func (s *Step) addPools(node string, pools []record.Pool) {
	keep(&s.poolReadings, node, s.poolReadings[node]+1)
	for _, p := range pools {
		i := slices.IndexFunc(s.pools, func(have poolSums) bool {
			return have.Node == node && have.Database == p.Database && have.User == p.User
		})
		if i < 0 {
			if i = len(s.pools); i == maxPools {
				continue
			}
			s.pools = append(s.pools, poolSums{Node: node})
		}
		sum := &s.pools[i]
		if p.Server == "" {
			p.Server = sum.Server
		}
		sum.Pool, sum.mostOpen = p, max(sum.mostOpen, float64(p.Open))
		sum.mostWanted = max(sum.mostWanted, float64(p.Active+p.Waiting))
		sum.clients += float64(p.Clients)
		sum.waiting += float64(p.Waiting)
		sum.active += float64(p.Active)
		sum.contended += float64(min(p.Waiting, 1))
	}
}

// Pools returns the use of every pool that had a connection.
func (s *Step) Pools() []PoolUse {
	var all []PoolUse
	for _, p := range s.pools {
		n := s.poolReadings[p.Node]
		all = append(all, PoolUse{
			Node: p.Node, Database: p.Database, User: p.User, Mode: p.Mode, Setting: p.Setting, Server: p.Server,
			Size: min(max(float64(p.Size), p.mostOpen), float64(p.Size+p.Reserve)),
			Set:  float64(p.Size), MostWanted: p.mostWanted, Clients: p.clients / n, Waiting: p.waiting / n, Active: p.active / n, Contended: p.contended / n,
		})
	}
	return all
}
