// Package host reads CPU time on this machine: in all, and of the generator,
// the database and the service where they run here.
//
// It only reads. It signals no process, connects to nothing and judges nothing.
package host

import (
	"os"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const readInterval = 250 * time.Millisecond

// Config says which processes to look for.
type Config struct {
	// BackendPID and BackendStarted identify one backend of the database, as the
	// server reports them. A BackendPID of 0 means that there is no database.
	BackendPID     int
	BackendStarted time.Time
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
	mu                         sync.Mutex
	stopped                    bool
	machine                    allowance
	busy                       time.Duration
	family                     family
	postmaster                 *postmaster
	database, service, command *forest
}

// Start finds the processes, emits a first reading and goes on until Stop.
// What it cannot find it names in a NoticeUnavailable.
func Start(config Config, sink record.Sink) *Monitor {
	m := &Monitor{sink: sink, stop: make(chan struct{}), machine: allowanceOf(os.Getpid())}
	if config.BackendPID != 0 {
		if m.postmaster = findPostmaster(config.BackendPID, config.BackendStarted); m.postmaster != nil {
			m.database = newForest(m.postmaster.pid)
		} else {
			m.unavailable("The database's CPU time: its processes are not visible on this host.")
		}
	}
	pids := config.ServicePIDs
	if len(pids) == 0 && config.Target != "" {
		var err error
		if pids, err = findService(config.Target); err != nil {
			m.unavailable("The service's CPU time: " + err.Error() + ".")
		}
	}
	m.service = newForest(pids...)
	m.Read()
	m.running.Go(func() {
		ticker := time.NewTicker(readInterval)
		defer ticker.Stop()
		for {
			select {
			case <-m.stop:
				return
			case <-ticker.C:
				m.Read()
			}
		}
	})
	return m
}

func (m *Monitor) unavailable(text string) {
	m.sink(record.Record{Notice: &record.Notice{Source: record.SourceHost, Kind: record.NoticeUnavailable, Text: text}})
}

// WatchCommand adds the tree of a command that makes the load.
func (m *Monitor) WatchCommand(pid int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.command = newForest(pid)
}

// Read emits a reading now, unless the monitor has stopped.
func (m *Monitor) Read() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped {
		return
	}
	if m.database != nil && !m.database.alive() && m.postmaster.findAgain() {
		m.database.add(m.postmaster.pid)
	}
	// One harness may be the parent of everything, so each tree stops where
	// another begins.
	self := os.Getpid()
	taken := map[int]bool{self: true}
	for _, f := range []*forest{m.database, m.service, m.command} {
		f.markRoots(taken)
	}
	if busy, ok := m.machine.busy(); ok {
		m.busy = max(m.busy, busy)
	}
	own, _ := ProcessCPU(self)
	m.sink(record.Record{CPU: &record.CPU{
		Cores:     m.machine.cores,
		Busy:      m.busy,
		Generator: record.ProcessCPU{Used: own, Cores: m.machine.cores, Processes: 1},
		Database:  m.database.read(&m.family, taken),
		Service:   m.service.read(&m.family, taken),
		Command:   m.command.read(&m.family, taken),
	}})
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
