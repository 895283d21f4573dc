package study

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Programs is CPU by who used it: cores for a level, milliseconds for a request.
type Programs struct {
	Database, Service, Generator float64
	// Others is what else follows the load, such as a cache, a pooler or the kernel.
	Others float64
}

// Sum is all of it.
func (p Programs) Sum() float64 { return p.Database + p.Service + p.Generator + p.Others }

// Times multiplies each part.
func (p Programs) Times(factor float64) Programs {
	return Programs{p.Database * factor, p.Service * factor, p.Generator * factor, p.Others * factor}
}

func (p Programs) plus(q Programs) Programs {
	return Programs{p.Database + q.Database, p.Service + q.Service, p.Generator + q.Generator, p.Others + q.Others}
}

// Books split a level's busy cores among their users. Requests, Anyway,
// Background and Strangers add up to Busy.
type Books struct {
	*facts.CPU
	// Requests is what the load caused, and Anyway what the same programs use without it.
	Requests, Anyway Programs
	// Background is the database's work for each Source.
	Background facts.Tally[string]
	// Strangers is the other programs' that the load did not cause, by name.
	// The name "" has what no process explains.
	Strangers facts.Tally[string]
	// Named is every other program's and node's, and Unaccounted what no process explains,
	// whether the load caused it or not.
	Named       facts.Tally[string]
	Unaccounted float64
}

// findService adds to the service the programs that hold connections to the
// database and work harder under load: behind a proxy, the port's owner is not the service.
func (s *Study) findService() {
	top := s.Top.Step.CPU()
	if top == nil {
		return
	}
	for _, p := range top.Programs {
		if atRest := s.atRest(p); p.Client && !p.Server && !p.Pooler && p.Used > marks.Grown*atRest && p.Used-atRest >= marks.CPUTick {
			s.service = append(s.service, p.PID)
		}
	}
}

// FoundService reports whether any of the service was found by its connections.
func (s *Study) FoundService() bool { return len(s.service) > 0 }

// atRest is the cores that a program used without load.
func (s *Study) atRest(p facts.Program) float64 {
	var most float64
	for _, l := range []*Level{s.Rest, s.Settle} {
		if l == nil || l.Step.CPU() == nil || l == s.Settle && p.Client {
			continue // the service may still be finishing
		}
		for _, was := range l.Step.CPU().Programs {
			if was.PID == p.PID {
				most = max(most, was.Used)
			}
		}
	}
	return most
}

// wholeService returns a level's CPU with the service's programs counted as the service.
func (s *Study) wholeService(l *Level) *facts.CPU {
	if l == nil {
		return nil
	}
	cpu := l.Step.CPU()
	if cpu == nil {
		return nil
	}
	cpu.Programs = slices.DeleteFunc(cpu.Programs, func(p facts.Program) bool {
		if !slices.Contains(s.service, p.PID) {
			return false
		}
		if cpu.Service == nil {
			cpu.Service = &facts.Use{}
		}
		if p.Used > cpu.Service.Used || cpu.Service.Cores == 0 {
			cpu.Service.Cores = p.Cores
		}
		cpu.Service.Used += p.Used
		cpu.Service.Quota, cpu.Service.Throttled = cpu.Service.Quota || p.Quota, max(cpu.Service.Throttled, p.Throttled)
		cpu.Service.Threads = append(cpu.Service.Threads, p.Threads...)
		return true
	})
	return cpu
}

func (s *Study) books(l *Level) *Books {
	cpu := s.wholeService(l)
	if cpu == nil {
		return nil
	}
	s.claimUnaccounted(l, cpu)
	b := &Books{CPU: cpu, Background: s.backgroundCPU(l, cpu.Database), Strangers: facts.Tally[string]{}, Named: facts.Tally[string]{}}
	// Quick requests are seldom caught on connections that background work fills.
	if l.Connections.Chores > 0 && s.Rest != nil && l != s.Rest && s.Rest.Step.CPU() != nil {
		atRest := s.backgroundCPU(s.Rest, s.Rest.Step.CPU().Database)
		for _, c := range s.Clients() {
			if name := cmp.Or(c.Application, c.Role); b.Background[name] > atRest[name] {
				b.Background[name] = atRest[name]
			}
		}
	}
	all := Programs{Database: max(cpu.Database.InUse()-b.Background.Sum(), 0), Service: cpu.Service.InUse(), Generator: cpu.Generator()}
	b.Anyway.Database = min(samplerCores(l), all.Database)
	rest := s.wholeService(s.Rest)
	if rest != nil {
		s.claimUnaccounted(s.Rest, rest)
		b.Anyway.Service = min(rest.Service.InUse(), s.steadyServiceCPU(), all.Service)
		// The tool's own work without load is sampling, whose pace varies.
		pace := facts.Ratio(samplesPerSecond(l), samplesPerSecond(s.Rest))
		b.Anyway.Generator = min(rest.Tool.Used*pace, all.Generator)
		if b.Anyway.Database == 0 && len(b.Background) == 0 {
			b.Anyway.Database = min(rest.Database.InUse()*pace, all.Database)
		}
	}
	b.Requests = all.plus(b.Anyway.Times(-1))
	for _, p := range cpu.Programs {
		b.Named[p.Name] += p.Used
		if atRest := s.atRest(p); s.followsLoad(p) {
			b.Requests.Others += max(p.Used-atRest, 0)
			b.Strangers[p.Name] += min(p.Used, atRest)
		} else {
			b.Strangers[p.Name] += p.Used
		}
	}
	for _, node := range facts.Keys(cpu.Nodes) {
		used, atRest := cpu.Nodes[node].Used, 0.0
		if rest != nil {
			atRest = min(rest.Nodes[node].InUse(), used)
		}
		b.Named[node] += used
		b.Strangers[node] += atRest
		b.Requests.Others += used - atRest
	}
	b.Unaccounted = max(cpu.Busy-cpu.Database.InUse()-cpu.Service.InUse()-cpu.Generator()-b.Named.Sum(), 0)
	// The kernel's share of the requests' work, such as the network, is charged to no process.
	kernel := min(max(b.Unaccounted-cpu.Stolen, 0), marks.KernelShare*b.Requests.Sum())
	b.Requests.Others += kernel
	b.Strangers[""] = b.Unaccounted - kernel
	return b
}

// steadyServiceCPU is the most that the service can use whatever the load: where
// the line through its lightest and its top level meets no load. What it does at
// rest may instead be the backlog of an earlier load.
func (s *Study) steadyServiceCPU() float64 {
	top := s.wholeService(s.Top)
	for _, l := range s.Bare {
		if light := s.wholeService(l); light != nil && top != nil && s.Top.EndedRate >= 2*l.EndedRate {
			each := max(top.Service.InUse()-light.Service.InUse(), 0) / (s.Top.EndedRate - l.EndedRate)
			return max(light.Service.InUse()-each*l.EndedRate, 0)
		}
	}
	return math.Inf(1)
}

// followsLoad reports whether a program works in step with the requests.
func (s *Study) followsLoad(p facts.Program) bool {
	used := func(l *Level) float64 {
		if cpu := l.Step.CPU(); cpu != nil {
			if i := slices.IndexFunc(cpu.Programs, func(q facts.Program) bool { return q.PID == p.PID }); i >= 0 {
				return cpu.Programs[i].Used
			}
		}
		return 0
	}
	atTop := used(s.Top)
	if s.Rest == nil || atTop <= marks.Grown*s.atRest(p) {
		return false
	}
	// What it costs a request is about the same at any load.
	return !slices.ContainsFunc(s.Levels, func(l *Level) bool {
		expected := atTop * facts.Ratio(l.EndedRate, s.Top.EndedRate)
		return used(l)+marks.CPUTick < expected/marks.ColdCores || used(l)-marks.CPUTick > expected*marks.ColdCores
	})
}

func samplerCores(l *Level) float64 {
	return facts.Ratio(l.Counters.SamplerCPU.Seconds(), l.Counters.Span.Seconds())
}

func samplesPerSecond(l *Level) float64 {
	return facts.Ratio(float64(l.Whole.Samples.Seen()), l.Whole.Seconds())
}

// backgroundCPU is the database's cores that each Source used. A backend's own
// clock says how much, and its samples for whom. What no clock covers, such as
// a parallel worker's, is split by the samples alone.
func (s *Study) backgroundCPU(l *Level, database *facts.Use) facts.Tally[string] {
	used := facts.Tally[string]{}
	if database == nil {
		return used
	}
	const requests = ""
	owners := map[int]facts.Tally[string]{}
	each := facts.Ratio(1, float64(len(l.Samples.List)))
	s.eachBackend(l, func(b record.Backend) {
		if owners[b.PID] == nil {
			owners[b.PID] = facts.Tally[string]{}
		}
		weight := each * marks.Trace // of one that is never caught running
		if b.State == record.StateActive && facts.Part(b) == result.PartCPU {
			weight = each
		}
		owners[b.PID][s.sourceOf(b)] += weight
	})
	left := database.Used - samplerCores(l)
	for _, t := range database.Threads {
		if owner, seen := owners[t.PID]; seen {
			for name, share := range owner.Times(1 / owner.Sum()) {
				used[name] += share * t.Used
			}
			left -= t.Used
			delete(owners, t.PID)
		}
	}
	running := facts.Tally[string]{}
	for _, pid := range facts.Keys(owners) {
		for name, backends := range owners[pid] {
			running[name] += backends
		}
	}
	for name, backends := range running {
		used[name] += backends * min(facts.Ratio(max(left, 0), running.Sum()), 1)
	}
	delete(used, requests)
	for name, cores := range used {
		if cores < marks.CPUTick {
			delete(used, name)
		}
	}
	return used
}

// Unbalanced reports whether much of busy cores went to no process in sight.
func (s *Study) Unbalanced() bool {
	b := s.Top.CPU
	return b != nil && b.Busy >= marks.Full.From*b.Cores && b.Strangers[""] >= marks.Broken*b.Cores
}

// WaitingForCores is the mean number of the service's threads, and of the
// requests' backends, that were ready to run at the top level but had no core.
func (s *Study) WaitingForCores() (waiting float64) {
	if s.Top.CPU == nil {
		return 0
	}
	if service := s.Top.CPU.Service; service != nil {
		for _, t := range service.Threads {
			waiting += t.Waited
		}
	}
	for _, t := range s.ourBackends(s.Top) {
		waiting += t.Waited
	}
	return waiting
}

// ourBackends returns the scheduler's account of a level's backends that work for requests.
func (s *Study) ourBackends(l *Level) []facts.Thread {
	if l.CPU == nil || l.CPU.Database == nil {
		return nil
	}
	ours := map[int]bool{}
	s.eachBackend(l, func(b record.Backend) { ours[b.PID] = s.Ours(b) })
	return slices.DeleteFunc(slices.Clone(l.CPU.Database.Threads), func(t facts.Thread) bool { return !ours[t.PID] })
}
