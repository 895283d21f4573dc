package host

import (
	"fmt"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Node is a further PostgreSQL server, or a pooler.
type Node struct {
	Name string
	Kind record.NodeKind
	// BackendPID and BackendStarted are as in Config, and find a server.
	BackendPID     int
	BackendStarted time.Time
	// Addresses are as Config.DatabaseAddresses. A pooler is whatever listens there.
	Addresses []string
}

// localNode is the database, a further server or a pooler that runs on this host.
type localNode struct {
	Node
	postmaster *postmaster // nil for a pooler
	forest     *forest
	searchedAt time.Time
}

// findNodes keeps those of the nodes that run here, and names the others.
func (m *Monitor) findNodes(nodes []Node) {
	servers := slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return n.Kind != record.KindServer || n.BackendPID == 0 })
	var candidates [][]int
	for _, server := range servers {
		candidates = append(candidates, postmastersOf(server.BackendPID, server.BackendStarted))
	}
	m.census.maybeWatched = slices.Concat(candidates...)
	for i, pid := range assign(candidates) {
		if f := newForest(pid); f != nil {
			m.nodes = append(m.nodes, &localNode{Node: servers[i], postmaster: describePostmaster(pid), forest: f})
		} else if name := servers[i].Name; name == record.NodeDatabase {
			m.unavailable(name, "The database's CPU time: its processes are not visible on this host.")
		} else {
			m.unavailable(name, fmt.Sprintf("The CPU time of %s: its processes are not visible on this host.", name))
		}
	}
	for _, n := range nodes {
		if n.Kind != record.KindPooler {
			continue
		}
		if pids, err := findPooler(n.Addresses); err != nil {
			m.unavailable(n.Name, fmt.Sprintf("The CPU time of %s: %v.", n.Name, err))
		} else if f := newForest(pids...); f != nil {
			m.nodes = append(m.nodes, &localNode{Node: n, forest: f})
		}
	}
}

// follow looks for the node after a restart, at most once a second.
func (n *localNode) follow() {
	if n.forest.alive() || time.Since(n.searchedAt) < time.Second {
		return
	}
	n.searchedAt = time.Now()
	if n.postmaster == nil {
		pids, _ := findPooler(n.Addresses) // none while it is down
		for _, pid := range pids {
			n.forest.add(pid)
		}
	} else if n.postmaster.findAgain() {
		n.forest.add(n.postmaster.pid)
	}
}

// threads gives a server's processes the IDs by which it knows them.
func (n *localNode) threads() []record.Thread {
	threads := busiestThreads(n.forest.members())
	if n.postmaster != nil && innermostPID(n.postmaster.pid) != n.postmaster.pid {
		for i := range threads {
			threads[i].PID = innermostPID(threads[i].PID)
		}
		threads = slices.DeleteFunc(threads, func(t record.Thread) bool { return t.PID == 0 })
	}
	return threads
}
