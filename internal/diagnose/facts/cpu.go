package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// minCPUSpan is the least time over which the kernel's 10 ms ticks say anything.
const minCPUSpan = 200 * time.Millisecond

type cpuReading struct {
	at time.Duration
	record.CPU
}

// seenFrom makes a server the reading's Database, and the run's own one of its Nodes.
func seenFrom(server string, cpu record.CPU) record.CPU {
	if server == record.NodeDatabase {
		return cpu
	}
	nodes, main := cpu.Nodes, cpu.Database
	if cpu.Nodes, cpu.Database = nil, nil; main != nil {
		cpu.Nodes = []record.NodeCPU{{Node: record.NodeDatabase, ProcessCPU: *main}}
	}
	for _, n := range nodes {
		if n.Node == server {
			cpu.Database = &n.ProcessCPU
		} else {
			cpu.Nodes = append(cpu.Nodes, n)
		}
	}
	return cpu
}

func (r *cpuReading) node(name string) *record.ProcessCPU {
	if i := slices.IndexFunc(r.Nodes, func(n record.NodeCPU) bool { return n.Node == name }); i >= 0 {
		return &r.Nodes[i].ProcessCPU
	}
	return nil
}

// detailed reports whether a reading lists programs and threads, as those at
// the edges of a phase do.
func (r *cpuReading) detailed() bool {
	threads := func(p *record.ProcessCPU) bool { return p != nil && len(p.Threads) > 0 }
	return len(r.Programs) > 0 || threads(r.Database) || threads(r.Service) ||
		slices.ContainsFunc(r.Nodes, func(n record.NodeCPU) bool { return len(n.Threads) > 0 })
}

// CPU is the cores in use over a step. A nil Use does not run on this host.
type CPU struct {
	Cores, Busy, Stolen        float64
	Tool                       Use
	Database, Service, Command *Use
	// Nodes are the other servers, and the poolers.
	Nodes    map[string]*Use
	Programs []Program
}

// Use is the cores that a set of processes used, of those that they may use.
type Use struct {
	Used, Cores float64
	Processes   int
	Threads     []Thread
	// Quota is set when a cgroup's bounds Cores, and Throttled is the share of its periods in which they used it up.
	Quota     bool
	Throttled float64
}

// Program is another tree of processes on this host.
type Program struct {
	Use
	PID  int
	Name string
	// Client is set when it connects to the database.
	Client bool
	// Pooler and Server say what it is, and Called that the service connects to it.
	Pooler, Server, Called bool
	// Calls is how many such connections there were at the step's end.
	Calls int
}

// Thread is one thread's part of a core, spent running and waiting to run.
type Thread struct {
	PID           int
	Used, Waited  float64
	RunsPerSecond float64
}

func (s *Step) addCPU(reading *cpuReading) {
	if !s.Measuring() {
		return
	}
	if s.firstCPU == nil {
		s.firstCPU = reading
	}
	if s.lastCPU = reading; reading.detailed() {
		s.lastDetail = reading
	}
}

// CPU returns nil when the step was too short, or CPU time could not be read.
func (s *Step) CPU() *CPU {
	first, last := s.firstCPU, s.lastCPU
	if first == nil || last == nil || last.at-first.at < minCPUSpan || last.Cores <= 0 {
		return nil
	}
	seconds := (last.at - first.at).Seconds()
	cpu := &CPU{
		Cores:   last.Cores,
		Busy:    min(max(last.Busy-first.Busy, 0).Seconds()/seconds, last.Cores),
		Stolen:  max(last.Stolen-first.Stolen, 0).Seconds() / seconds,
		Tool:    *use(&first.Generator, &last.Generator, seconds, last.Cores),
		Command: use(first.Command, last.Command, seconds, last.Cores), // it starts with the step
	}
	if first.Database != nil {
		cpu.Database = use(first.Database, last.Database, seconds, last.Cores)
	}
	if first.Service != nil {
		cpu.Service = use(first.Service, last.Service, seconds, last.Cores)
	}
	for _, n := range first.Nodes {
		if u := use(&n.ProcessCPU, last.node(n.Node), seconds, last.Cores); u != nil {
			keep(&cpu.Nodes, n.Node, u)
		}
	}
	s.addDetail(cpu)
	return cpu
}

func use(old, now *record.ProcessCPU, seconds, hostCores float64) *Use {
	if now == nil {
		return nil
	}
	u := &Use{Used: now.Used.Seconds() / seconds, Cores: now.Cores, Processes: now.Processes}
	if u.Cores <= 0 {
		u.Cores = hostCores
	}
	if old != nil {
		u.Used = max(now.Used-old.Used, 0).Seconds() / seconds
	}
	if u.Quota = now.Quota != nil; u.Quota && old != nil && old.Quota != nil {
		u.Throttled = min(Ratio(float64(max(now.Quota.ThrottledPeriods-old.Quota.ThrottledPeriods, 0)), float64(now.Quota.Periods-old.Quota.Periods)), 1)
	}
	return u
}

func (s *Step) addDetail(cpu *CPU) {
	first, last := s.firstDetail, s.lastDetail
	if first == nil || last == nil || last.at-first.at < minCPUSpan {
		return
	}
	seconds := (last.at - first.at).Seconds()
	// The load's work fell in the part of the step that is being looked at.
	working := seconds
	if s.detailScale > 0 {
		working /= s.detailScale
	}
	if cpu.Database != nil {
		cpu.Database.Threads = threads(first.Database, last.Database, working)
	}
	if cpu.Service != nil {
		cpu.Service.Threads = threads(first.Service, last.Service, working)
	}
	for name, u := range cpu.Nodes {
		u.Threads = threads(first.node(name), last.node(name), working)
	}
	for _, now := range last.Programs {
		old := &record.ProcessCPU{}
		if i := slices.IndexFunc(first.Programs, func(p record.Program) bool { return p.PID == now.PID && p.Name == now.Name }); i >= 0 {
			old = &first.Programs[i].ProcessCPU
		}
		span := seconds
		if now.Client {
			span = working
		}
		p := Program{Use: *use(old, &now.ProcessCPU, span, cpu.Cores), PID: now.PID, Name: now.Name, Client: now.Client}
		p.Pooler, p.Server, p.Called, p.Calls = now.Pooler, now.Server, now.Called, now.Calls
		p.Used, p.Threads = min(p.Used, cpu.Busy), threads(old, &now.ProcessCPU, span)
		cpu.Programs = append(cpu.Programs, p)
	}
}

// threads returns those that were there throughout.
func threads(old, now *record.ProcessCPU, seconds float64) []Thread {
	if old == nil || now == nil {
		return nil
	}
	before := map[[2]int]record.Thread{}
	for _, t := range old.Threads {
		before[[2]int{t.PID, t.TID}] = t
	}
	var all []Thread
	for _, t := range now.Threads {
		if was, seen := before[[2]int{t.PID, t.TID}]; seen && t.Used >= was.Used {
			all = append(all, Thread{
				PID: t.PID, Used: (t.Used - was.Used).Seconds() / seconds, Waited: (t.Waited - was.Waited).Seconds() / seconds,
				RunsPerSecond: float64(t.Runs-was.Runs) / seconds,
			})
		}
	}
	return all
}

// InUse is Used, or 0 for a nil Use.
func (u *Use) InUse() float64 {
	if u == nil {
		return 0
	}
	return u.Used
}

// Generator is the cores that making the load took.
func (c *CPU) Generator() float64 { return c.Tool.Used + c.Command.InUse() }
