// Package host reads CPU time on this machine: in all, and of the generator,
// each server and pooler, the service and the other programs that run here.
//
// It only reads. It signals no process, connects to nothing and judges nothing.
package host

import (
	"os"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	readInterval = 250 * time.Millisecond
	// Within a long phase, new programs are looked for after censusInterval, or
	// after censusPerProcess for each process if that is longer.
	censusInterval   = 2 * time.Second
	censusPerProcess = 10 * time.Millisecond
)

// Config says which processes to look for.
type Config struct {
	// BackendPID and BackendStarted identify one backend of the database, as the
	// server reports them. A BackendPID of 0 means that there is no database.
	BackendPID     int
	BackendStarted time.Time
	// DatabaseAddresses are where the database is known to be reached, directly or
	// not: each a host:port, or the path of a Unix socket.
	DatabaseAddresses []string
	// Nodes are the further servers, and the poolers.
	Nodes []Node
	// Taps gives, for the address of each tap, the address to which it leads.
	Taps map[string]string
	// ServicePIDs are the roots of the service's process trees, if known.
	ServicePIDs []int
	// Target is the service's URL or host:port. Without ServicePIDs, the
	// processes that listen there are taken for the service.
	Target string
}

// Monitor emits CPU records. Its methods are safe for concurrent use.
type Monitor struct {
	sink    record.Sink
	stop    chan struct{}
	running sync.WaitGroup

	// mu guards the fields below, and keeps readings in order.
	mu           sync.Mutex
	stopped      bool
	machine      allowance
	busy, stolen time.Duration
	census       census
	// launchers started the generator or a server.
	launchers        map[int]bool
	family           family
	nodes            []*localNode
	service, command *forest
}

// Start finds the processes, emits a first reading and goes on until Stop.
// What it cannot find it names in a NoticeUnavailable.
func Start(config Config, sink record.Sink) *Monitor {
	m := &Monitor{sink: sink, stop: make(chan struct{}), machine: allowanceOf(os.Getpid())}
	nodes := append([]Node{{
		Name: record.NodeDatabase, Kind: record.KindServer, Addresses: config.DatabaseAddresses,
		BackendPID: config.BackendPID, BackendStarted: config.BackendStarted,
	}}, config.Nodes...)
	m.findNodes(nodes)
	pids := config.ServicePIDs
	if len(pids) == 0 && config.Target != "" {
		var err error
		if pids, err = findService(config.Target); err != nil {
			m.unavailable(record.NodeService, "The service's CPU time: "+err.Error()+".")
		}
	}
	m.service = newForest(pids...)
	m.census.machine = m.machine
	var postmasters, roots []int
	for _, n := range m.nodes {
		if roots = append(roots, n.forest.trees[0].root); n.postmaster != nil {
			postmasters = append(postmasters, n.postmaster.pid)
		}
	}
	m.launchers = launchersOf(&m.family, postmasters...)
	m.Read()
	var addresses []string
	for _, n := range nodes {
		addresses = append(addresses, n.Addresses...)
	}
	if len(addresses) > 0 || m.service != nil {
		lookout := newLookout(addresses, roots, config.Taps)
		m.running.Go(func() { m.findClients(lookout) })
	}
	m.running.Go(func() {
		ticker := time.NewTicker(readInterval)
		defer ticker.Stop()
		for {
			select {
			case <-m.stop:
				return
			case <-ticker.C:
				m.read(false)
			}
		}
	})
	return m
}

func (m *Monitor) findClients(l *lookout) {
	for {
		m.mu.Lock()
		pause := l.look(&m.census, m.service.members())
		m.mu.Unlock()
		select {
		case <-m.stop:
			return
		case <-time.After(pause):
		}
	}
}

func (m *Monitor) unavailable(node, text string) {
	m.sink(record.Record{Notice: &record.Notice{Source: record.SourceHost, Kind: record.NoticeUnavailable, Node: node, Text: text}})
}

// WatchCommand adds the tree of a command that makes the load.
func (m *Monitor) WatchCommand(pid int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.command = newForest(pid)
}

// Read emits a reading now, with programs and threads, unless the monitor has stopped.
func (m *Monitor) Read() { m.read(true) }

func (m *Monitor) read(detailed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped {
		return
	}
	forests := []*forest{m.service, m.command}
	for _, n := range m.nodes {
		n.follow()
		forests = append(forests, n.forest)
	}
	// One harness may be the parent of everything, so each tree stops where
	// another begins.
	self := os.Getpid()
	taken := map[int]bool{self: true}
	for _, f := range forests {
		f.markRoots(taken)
	}
	family := &m.family
	due := time.Since(m.census.takenAt) > max(censusInterval, censusPerProcess*time.Duration(len(m.census.residents)))
	if takesCensus && (detailed || due) {
		family = scanFamily()
	}
	if busy, stolen, ok := m.machine.busy(); ok {
		m.busy, m.stolen = max(m.busy, busy), max(m.stolen, stolen)
	}
	own, _ := ProcessCPU(self)
	reading := &record.CPU{
		Cores:     m.machine.cores,
		Busy:      m.busy,
		Stolen:    m.stolen,
		Generator: record.ProcessCPU{Used: own, Cores: m.machine.cores, Quota: jointQuota([]allowance{m.machine}), Processes: 1},
		Service:   m.service.read(family, taken, m.launchers),
		Command:   m.command.read(family, taken, m.launchers),
	}
	for _, n := range m.nodes {
		cpu := n.forest.read(family, taken, m.launchers)
		if detailed {
			cpu.Threads = n.threads()
		}
		if n.Name == record.NodeDatabase {
			reading.Database = cpu
		} else {
			reading.Nodes = append(reading.Nodes, record.NodeCPU{Node: n.Name, ProcessCPU: *cpu})
		}
	}
	if family.everyone != nil {
		for _, f := range forests {
			for _, pid := range f.members() {
				taken[pid] = true
			}
		}
		m.census.take(family.everyone, taken, m.launchers)
	}
	if detailed {
		reading.Programs = m.census.report()
		if reading.Service != nil {
			reading.Service.Threads = busiestThreads(m.service.members())
		}
	}
	m.sink(record.Record{CPU: reading})
}

// Stop ends the readings. No record is emitted after it returns.
func (m *Monitor) Stop() {
	m.mu.Lock()
	if !m.stopped {
		m.stopped = true
		close(m.stop)
	}
	m.mu.Unlock()
	m.running.Wait()
}
