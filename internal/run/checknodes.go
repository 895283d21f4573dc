package run

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// lookTime is what the host's monitor is given to see who connects to whom.
const lookTime = 250 * time.Millisecond

// localCPU returns a reading of this host, which has the nodes that run on it
// and the programs that the service is connected to.
func (s *Session) localCPU() *record.CPU {
	var last atomic.Pointer[record.CPU]
	monitor := host.Start(s.hostConfig(), func(r record.Record) {
		if r.CPU != nil && (r.CPU.Programs != nil || last.Load() == nil) {
			last.Store(r.CPU)
		}
	})
	time.Sleep(lookTime)
	monitor.Read()
	monitor.Stop()
	return cmp.Or(last.Load(), &record.CPU{})
}

// checkNodes lists the nodes that a run would watch, and then those it would not.
func (s *Session) checkNodes(ctx context.Context) []result.CheckedNode {
	nodes := []result.CheckedNode{{Name: record.NodeService, Kind: result.NodeService, Address: s.target}}
	for _, p := range s.poolers {
		nodes = append(nodes, result.CheckedNode{
			Name: p.name, Kind: result.NodePooler, What: "PgBouncer " + p.console.Version(), Address: p.console.Address(), Activity: true,
		})
	}
	for _, v := range s.servers {
		server := v.sampler.Server()
		node := result.CheckedNode{
			Name: v.name, Kind: result.NodePrimary, What: describe(server), Address: v.sampler.Address(),
			Activity: server.Monitor, MissingGrant: v.sampler.Grant(), StatStatements: server.StatStatements,
		}
		if server.Standby {
			node.Kind = result.NodeStandby
		}
		if tap := s.tapInfo(v.name); tap != nil {
			node.Tap = tap.Listen
		}
		nodes = append(nodes, node)
	}
	local := s.localCPU()
	for i := range nodes {
		nodes[i].Watched = true
		s.checkCPU(&nodes[i], local)
	}
	poolers, standbys := s.unwatchedPoolers(ctx), s.unwatchedStandbys(ctx)
	nodes = slices.Concat(nodes, poolers, standbys)
	// A process is left out where it is most likely one of those.
	standbyHere := slices.ContainsFunc(standbys, func(n result.CheckedNode) bool {
		return n.Address == "" || net.ParseIP(n.Address).IsLoopback() // one on a Unix socket has no address
	})
	for _, program := range local.Programs {
		what := fmt.Sprintf("%s, process %d on this host, to which the service is connected", program.Name, program.PID)
		switch {
		case program.Called && program.Pooler && poolers == nil:
			nodes = append(nodes, result.CheckedNode{Kind: result.NodePooler, What: what, Add: "--pooler DSN"})
		case program.Called && program.Server && !standbyHere:
			nodes = append(nodes, result.CheckedNode{Kind: result.NodePrimary, What: what, Add: "--also-db DSN"})
		}
	}
	return nodes
}

func describe(server record.Server) string {
	return fmt.Sprintf("%s on PostgreSQL %s, as %s", server.Database, server.Version, server.Role)
}

func (s *Session) checkCPU(node *result.CheckedNode, local *record.CPU) {
	if s.remoteCPU != nil {
		for _, source := range s.remoteCPU.Describe() {
			if source.Node == node.Name {
				node.CPUEndpoints = append(node.CPUEndpoints, result.CPUEndpoint{URL: source.Address, What: source.Text})
			}
		}
	}
	node.LocalCPU = node.Name == record.NodeService && local.Service != nil || node.Name == record.NodeDatabase && local.Database != nil ||
		slices.ContainsFunc(local.Nodes, func(n record.NodeCPU) bool { return n.Node == node.Name })
	if !node.LocalCPU && node.CPUEndpoints == nil {
		node.Add = "--cpu " + node.Name + "=URL"
	}
}

// unwatchedPoolers finds those that the run's DSNs and the service's go through.
func (s *Session) unwatchedPoolers(ctx context.Context) (nodes []result.CheckedNode) {
	sc := s.config.Scenario
	ways := []string{sc.Database, sc.ServiceDatabase()}
	if sc.Service != nil {
		ways = append(ways, sc.Service.Env["DATABASE_URL"])
	}
	for _, other := range sc.OtherDatabases {
		ways = append(ways, other.DSN, sc.ServiceDatabaseOn(other))
	}
	for _, t := range s.taps {
		ways = append(ways, t.upstream)
	}
	var known []string
	for _, p := range s.poolers {
		known = append(known, p.addresses...)
	}
	for _, way := range ways {
		config, err := dsn.Config(way)
		if way == "" || err != nil {
			continue
		}
		address := net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
		if slices.ContainsFunc(known, func(a string) bool { return sameAddress(a, address) }) {
			continue
		}
		if known = append(known, address); s.throughPooler(ctx, way) {
			nodes = append(nodes, result.CheckedNode{Kind: result.NodePooler, What: "a pooler", Address: address, Add: "--pooler DSN"})
		}
	}
	return nodes
}

func (s *Session) unwatchedStandbys(ctx context.Context) (nodes []result.CheckedNode) {
	for _, v := range s.servers {
		for _, standby := range v.sampler.Standbys(ctx) {
			if standby.Node != "" || standby.Archiver {
				continue
			}
			node := result.CheckedNode{Kind: result.NodeStandby, What: "a standby", Address: standby.Address, Add: "--also-db DSN"}
			switch {
			case standby.Logical:
				node.Kind, node.What = result.NodePrimary, "a logical subscriber"
			case standby.Synchronous:
				node.What = "a synchronous standby"
			}
			node.What += fmt.Sprintf(" of %s (%s)", v.name, cmp.Or(standby.Application, "unnamed"))
			nodes = append(nodes, node)
		}
	}
	return nodes
}
