package host

import (
	"cmp"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// A reading lists the busiest programs of the run, those of the time since the
// census before, and the clients, relays and unwatched servers.
const (
	maxBusiest   = 12
	maxLately    = 4
	maxConnected = 32
	maxServers   = 8
)

// program is a process with its workers and helpers.
type program struct {
	pid           int
	name          string
	kernel        bool
	client, relay bool
	// server is set for a PostgreSQL that the run does not watch, and called
	// once the service has held a connection to it or to a pooler.
	server, called bool
	calls          int // the service's connections to a pooler, at the last look
	// searches counts the looks for its listeners.
	searches int
	// used is its time since the run began, and lately since the last reading.
	used, lately time.Duration
	members      []int
	allowance    *allowance // nil until it is first needed
}

// resident is a process as the last census saw it.
type resident struct {
	process
	// program is nil in the generator, the watched nodes, the service and the command.
	program *program
}

// census charges the time of every other process on the machine to a program.
type census struct {
	machine   allowance
	takenAt   time.Time
	began     int64 // no process of the first census was born later
	residents map[int]resident
	launchers map[int]bool
	programs  []*program
	kernel    *program
	// maybeWatched are the postmasters that a watched server may be.
	maybeWatched []int
}

// take counts what each process has used since the census before. The claimed
// are counted elsewhere, and no child joins the program of a launcher.
func (c *census) take(now map[int]process, claimed, launchers map[int]bool) {
	first := c.residents == nil
	if first {
		for _, p := range now {
			c.began = max(c.began, p.birth)
		}
	}
	ended := c.ended(now)
	for _, p := range c.programs {
		p.members = nil
	}
	residents := make(map[int]resident, len(now))
	var place func(pid int) *program
	place = func(pid int) *program {
		if r, placed := residents[pid]; placed {
			return r.program
		}
		r := resident{process: now[pid]}
		residents[pid] = r // ends a loop of parents, which reused IDs could make
		parent, hasParent := now[r.parent]
		switch old, known := c.resident(pid, r.process); {
		case claimed[pid]:
			return nil
		case known && old.program != nil:
			if r.program = old.program; r.program.pid == pid && !r.kernel {
				r.program.name = r.executable() // a script may have become its program
			}
		case r.kernel && c.kernel != nil:
			r.program = c.kernel
		case hasParent && !launchers[r.parent] && (r.isWorkerOf(parent) || r.birth > c.began && r.group == parent.group):
			r.program = place(r.parent)
		}
		if r.program == nil {
			r.program = c.found(pid, r.process)
		}
		r.program.members = append(r.program.members, pid)
		residents[pid] = r
		return r.program
	}
	for _, pid := range slices.Sorted(maps.Keys(now)) {
		if place(pid) != nil && !first {
			c.charge(pid, residents[pid], ended[pid])
		}
	}
	c.residents, c.launchers, c.takenAt = residents, launchers, time.Now()
}

func (c *census) knows(pid int) bool {
	_, known := c.residents[pid]
	return known
}

func (c *census) resident(pid int, p process) (resident, bool) {
	if old, known := c.residents[pid]; known && old.birth == p.birth {
		return old, true
	}
	return resident{}, false
}

func (c *census) found(pid int, root process) *program {
	p := &program{pid: pid, name: root.executable(), kernel: root.kernel}
	if p.kernel {
		p.name, c.kernel = "kernel", p
	}
	c.programs = append(c.programs, p)
	return p
}

// ended returns the processes that have gone, by their nearest living ancestor,
// whose time for reaped children now includes all of theirs.
func (c *census) ended(now map[int]process) map[int][]resident {
	lives := func(pid int) bool {
		p, exists := now[pid]
		return exists && p.birth == c.residents[pid].birth
	}
	ended := map[int][]resident{}
	for pid, r := range c.residents {
		if lives(pid) {
			continue
		}
		heir := r.parent
		for steps := 0; heir != 0 && !lives(heir) && steps < maxDepth; steps++ {
			heir = c.residents[heir].parent
		}
		ended[heir] = append(ended[heir], r)
	}
	for heir := range ended {
		// It may have been read just before it reaped them.
		if again, ok := readProcess(heir); ok && lives(heir) && again.birth == now[heir].birth {
			now[heir] = again
		}
	}
	return ended
}

// charge adds a process's new time, and what its ended children used unseen.
func (c *census) charge(pid int, r resident, ended []resident) {
	old, _ := c.resident(pid, r.process)
	r.program.add(r.own - old.own)
	unseen, owner := r.reaped-old.reaped, r.program
	if len(ended) > 0 {
		// What is left is most likely the last work of the busiest.
		for _, child := range ended {
			unseen -= child.own + child.reaped
		}
		owner = slices.MaxFunc(ended, func(a, b resident) int { return cmp.Compare(a.own, b.own) }).program
	}
	// More than the machine had is the whole life of a child whose end was missed.
	if owner != nil && unseen <= time.Since(c.takenAt)*time.Duration(runtime.NumCPU())+2*tick {
		owner.add(unseen)
	}
}

func (p *program) add(d time.Duration) {
	p.used += max(d, 0)
	p.lately += max(d, 0)
}

// report lists the programs that matter, and forgets the ended that do not.
func (c *census) report() []record.Program {
	listed := map[*program]bool{}
	pick := func(most int, by func(*program) time.Duration, wanted func(*program) bool) {
		slices.SortStableFunc(c.programs, func(a, b *program) int { return cmp.Compare(by(b), by(a)) })
		for _, p := range c.programs {
			if most > 0 && wanted(p) {
				listed[p] = true
				most--
			}
		}
	}
	used, lately := func(p *program) time.Duration { return p.used }, func(p *program) time.Duration { return p.lately }
	pick(maxLately, lately, func(p *program) bool { return p.lately > 0 && c.sharesCores(p) })
	pick(maxBusiest, used, func(p *program) bool { return p.used > 0 && c.sharesCores(p) })
	pick(maxConnected, used, func(p *program) bool { return p.client || p.relay || p.called })
	pick(maxServers, used, func(p *program) bool { return p.server && len(p.members) > 0 })

	var list []record.Program
	c.programs = slices.DeleteFunc(c.programs, func(p *program) bool { return len(p.members) == 0 && !listed[p] })
	for _, p := range c.programs {
		if p.lately = 0; !listed[p] {
			continue
		}
		entry := record.Program{PID: p.pid, Name: p.name, Client: p.client, Relay: p.relay, Server: p.server, Called: p.called, Calls: p.calls}
		entry.Pooler = p.relay && hasPrefixAmong(p.name, poolers)
		entry.ProcessCPU = record.ProcessCPU{Used: p.used, Cores: c.allowanceOf(p).cores, Processes: len(p.members)}
		if !p.kernel && len(p.members) > 0 {
			entry.Quota = jointQuota([]allowance{c.allowanceOf(p)})
		}
		if p.client {
			entry.Threads = busiestThreads(p.members)
		}
		list = append(list, entry)
	}
	return list
}

func (c *census) allowanceOf(p *program) allowance {
	switch {
	case p.allowance != nil:
	case p.kernel:
		p.allowance = new(newAllowance(c.machine.cpus, nil))
	case len(p.members) == 0:
		p.allowance = &c.machine
	default:
		p.allowance = new(allowanceOf(p.members[0]))
	}
	return *p.allowance
}

// sharesCores says whether the program's time can be part of CPU.Busy.
func (c *census) sharesCores(p *program) bool {
	own := c.allowanceOf(p)
	if c.machine.quota != nil {
		return own.quota != nil && own.quota.folder == c.machine.quota.folder
	}
	return slices.ContainsFunc(own.cpus, func(number int) bool { return slices.Contains(c.machine.cpus, number) })
}

// maxDepth bounds a walk up through parents, whose IDs may have been reused.
const maxDepth = 64

// launchersOf returns this process, and the ancestors of it and of the others.
// Whatever else they started is no part of them.
func launchersOf(family *family, others ...int) map[int]bool {
	launchers := map[int]bool{os.Getpid(): true}
	for _, pid := range append(others, os.Getpid()) {
		for p, ok := family.process(pid); ok && p.parent != 0 && !launchers[p.parent]; p, ok = family.process(p.parent) {
			launchers[p.parent] = true
		}
	}
	return launchers
}
