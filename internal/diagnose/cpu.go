package diagnose

import (
	"fmt"
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// fullShare is the use from which cores count as full. Work that passes
	// between processes leaves gaps, so they never reach 100%.
	fullShare = 0.8
	// mainShare is the part of the CPU in use that makes a program its main user.
	mainShare = 0.55
)

// hostFull reports whether this host's cores are full, and that matters: the
// test fills them, or its requests are mostly CPU and others take the rest.
// A closed loop of instant refusals fills them too, but caps nothing.
func (s *study) hostFull() bool {
	cpu := s.top.cpu
	if cpu == nil || cpu.Busy < fullShare*cpu.Cores || s.top.failedShare > 0.5 {
		return false
	}
	return cpu.Ours() >= 0.6*cpu.Cores || s.bareMS > 0 && s.top.perRequestMS(cpu.Ours()) >= 0.5*s.bareMS
}

// unseenCPU reports whether the cores are full of work that may be the
// service's, as when it runs in a container whose processes were not found.
func (s *study) unseenCPU() bool {
	cpu := s.top.cpu
	return cpu != nil && cpu.Service == nil && cpu.Busy >= 0.9*cpu.Cores && s.top.perRequestMS(cpu.Busy) >= 0.5*s.bareMS
}

// fullCPU says whose CPU is full at the top level, or returns "".
func (s *study) fullCPU() result.Limit {
	cpu := s.top.cpu
	if cpu == nil || s.top.failedShare > 0.5 {
		return ""
	}
	atQuota := func(u *facts.Use) bool { return u != nil && u.Used >= fullShare*u.Cores }
	main := func(used float64) bool { return s.hostFull() && used >= mainShare*cpu.Ours() }
	switch {
	case atQuota(cpu.Database), main(cpu.Database.InUse()):
		return result.DBCPU
	case atQuota(cpu.Service), main(cpu.Service.InUse()):
		return result.Service
	case atQuota(&cpu.Tool), main(cpu.Generator()):
		return result.LoadGenerator
	case s.oneThreadFull():
		return result.Service
	case s.hostFull():
		return result.HostCPU
	}
	return ""
}

// oneThreadFull reports whether each replica uses just one core, as an event
// loop or an interpreter's lock allows, with cores to spare or little else running.
func (s *study) oneThreadFull() bool {
	cpu := s.top.cpu
	each := cpu.Service.InUse() / float64(max(s.run.Header.Replicas, 1))
	// On full cores, one each is also just what a fair scheduler gives two busy programs.
	return each >= 0.85 && each <= 1.2 && (!s.hostFull() || each >= 0.95 && cpu.Database.InUse() < 0.75*each)
}

// cpuLimit answers when the database's, the service's or the host's cores are full.
func (s *study) cpuLimit() *answer {
	if s.poolExplains() && s.top.db.parts[result.PartCPU] < 0.5*s.top.db.busy {
		return nil // busy cores, but they do not stretch the hold
	}
	if s.connectsInTurn() || s.top.cpu != nil && s.top.cpu.Ours() < 0.8 && s.evenlySpaced() && s.fullCPU() != result.Service {
		return nil // one at a time, on cores that others fill
	}
	cpu := s.top.cpu
	switch s.fullCPU() {
	case result.DBCPU:
		return s.databaseCPU(s.cpuRung(result.DBCPU, func(c *facts.CPU) float64 { return c.Database.InUse() }),
			fmt.Sprintf("PostgreSQL used %s of %s.", units.Number(cpu.Database.Used), count(cpu.Database.Cores, "core")))
	case result.Service:
		a := s.cpuAnswer(s.cpuRung(result.Service, func(c *facts.CPU) float64 { return c.Service.InUse() }), "the service's CPU")
		a.replicasHelp, a.wouldNot = true, []string{"a larger pool", "a larger database server"}
		if !s.hostFull() && s.oneThreadFull() {
			a.lines = append(a.lines, "It fills one core and no more, as an event loop or an interpreter lock does.")
		}
		a.lifting.gone = []rung{{resource: result.HostCPU}}
		a.remedies = []remedy{{"profile the service, or run more of it on more cores", new(a.lifted())}}
		return a
	case result.HostCPU:
		a := s.cpuAnswer(s.cpuRung(result.HostCPU, (*facts.CPU).Ours), "this host's CPU, which service, database and generator share")
		a.wouldNot = []string{"more replicas on this host", "a larger pool"}
		a.lifting.gone = []rung{{resource: result.DBCPU}}
		a.remedies = []remedy{{"run the generator, the service and the database on cores of their own, and measure again", new(a.lifted())}}
		return a
	}
	return s.remoteDatabaseCPU()
}

// cpuRung is the ceiling of the cores that a program got at the top level.
func (s *study) cpuRung(resource result.Limit, used func(*facts.CPU) float64) rung {
	cores := math.Round(used(s.top.cpu)*100) / 100
	return s.fit(rung{resource: resource, label: count(cores, "core"), capacity: cores},
		s.barePerRequestMS(func(l *level) float64 { return coresOf(l, used) }))
}

func coresOf(l *level, used func(*facts.CPU) float64) float64 {
	if l.cpu == nil {
		return 0
	}
	return used(l.cpu)
}

func (s *study) cpuAnswer(r rung, cause string) *answer {
	a := &answer{rung: r, cause: cause}
	a.lines = []string{fmt.Sprintf("Each %s takes %s of it: %s.", s.noun(), units.Millis(r.demandMS), s.quotient(r))}
	if cpu := s.top.cpu; cpu != nil && cpu.Ours() > 0.2 {
		a.evidence = []string{fmt.Sprintf("Of this host's %s, the database used %s, the service %s and the generator %s.", count(cpu.Cores, "core"),
			units.Number(cpu.Database.InUse()), units.Number(cpu.Service.InUse()), units.Number(cpu.Generator()))}
	}
	return a
}

func (s *study) databaseCPU(r rung, evidence string) *answer {
	a := s.cpuAnswer(r, "the database's CPU")
	a.evidence = append([]string{evidence}, a.evidence...)
	a.wouldNot = []string{"more replicas", "a larger pool", "PgBouncer"}
	a.lifting.gone = []rung{{resource: result.HostCPU}}
	a.remedies = []remedy{{"give the database more cores", new(a.lifted())}}
	if id, share := s.heaviestStatement(); share >= 0.4 {
		savedMS := share * min(r.demandMS, s.bareMS)
		cheaper := relief{responseMS: savedMS, connectionMS: savedMS, lockMS: savedMS, databaseCPUMS: share * r.demandMS}
		advice := "make " + s.quote(id) + " cheaper"
		if scans := s.seqScans(); len(scans) > 0 {
			advice = "index " + shortName(scans[0].Table) + " for " + s.quote(id)
		}
		a.remedies = append([]remedy{{advice, &cheaper}}, a.remedies...)
	}
	return a
}

// remoteDatabaseCPU infers a full CPU from the samples. A backend with no wait
// is running or waiting for a core, so statements that slow down under load
// while showing no wait are short of cores.
func (s *study) remoteDatabaseCPU() *answer {
	if s.top.cpu != nil && s.top.cpu.Database != nil {
		return nil
	}
	running, cores := s.top.db.parts[result.PartCPU], s.run.Header.DBCores
	bareMS := s.barePartMS(result.PartCPU)
	stretched := bareMS > 0 && s.top.perRequestMS(running) >= 1.5*bareMS && running >= 2
	if running < 0.6*s.top.db.busy || !stretched && (cores == 0 || running < 0.9*cores) {
		return nil
	}
	if cores == 0 {
		cores = max(math.Round(s.peak*bareMS/1000), 1)
	}
	return s.databaseCPU(s.fit(rung{resource: result.DBCPU, label: count(cores, "core"), capacity: cores}, bareMS),
		fmt.Sprintf("This is inferred, as the server's CPU time cannot be read from here: %s were running or waiting for a core.", count(running, "backend")))
}

// databaseCPURung is the database's ceiling, if its cores and demand are known.
func (s *study) databaseCPURung() (rung, bool) {
	r := rung{resource: result.DBCPU, capacity: s.run.Header.DBCores, demandMS: s.barePartMS(result.PartCPU)}
	if cpu := s.top.cpu; cpu != nil && cpu.Database != nil {
		sampler := facts.Ratio(s.top.Counters.SamplerCPU.Seconds(), s.top.Counters.Span.Seconds())
		r.capacity, r.demandMS = cpu.Database.Cores, s.top.perRequestMS(max(cpu.Database.Used-sampler, 0))
	}
	r.label = "the database's " + count(r.capacity, "core")
	return r, r.capacity > 0 && r.demandMS > 0
}

// cpuRungs are a part of every ladder: with the cores left out, a prediction
// can be more than twice too high.
func (s *study) cpuRungs(a *answer) []rung {
	if s.top.failedShare > 0.5 && a.named() {
		return nil // the CPU went to refusals
	}
	var rungs []rung
	if r, known := s.databaseCPURung(); known {
		rungs = append(rungs, r)
	}
	if cpu := s.top.cpu; cpu != nil && (cpu.Database != nil || cpu.Service != nil) {
		rungs = append(rungs, rung{
			resource: result.HostCPU, label: "this host's " + count(cpu.Cores, "core"),
			capacity: cpu.Cores, demandMS: whenBusy(cpu) * s.top.perRequestMS(max(cpu.Ours()-s.idleCores(), cpu.Ours()/4)),
		})
	}
	return rungs
}

// whenBusy is the part of a request's CPU time that is left on busy cores. On
// idle ones each step of it wakes a core with cold caches, and the same request
// can cost three times as much. Counting all of that would put the ceiling under
// what a fix then reaches.
func whenBusy(cpu *facts.CPU) float64 {
	const idle, warmFrom = 0.5, 0.4
	return idle + (1-idle)*min(cpu.Busy/cpu.Cores/warmFrom, 1)
}

// idleCores is what the test's programs use without any load: sampling, mostly.
func (s *study) idleCores() float64 {
	if s.rest == nil || s.rest.cpu == nil {
		return 0
	}
	return s.rest.cpu.Ours()
}
