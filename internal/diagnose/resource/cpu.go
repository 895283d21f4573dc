package resource

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
)

// cpuDemand is the CPU time of a request of each class, on busy cores.
type cpuDemand struct {
	database, service, generator, others model.ByClass
	// spread is its range, as factors.
	spread model.Estimate
}

func (d cpuDemand) of(c *study.Class) study.Programs {
	return study.Programs{Database: d.database[c.Name], Service: d.service[c.Name], Generator: d.generator[c.Name], Others: d.others[c.Name]}
}

// here is the part of it that is spent on this host.
func (d cpuDemand) here(s *study.Study, c *study.Class) float64 {
	p := d.of(c)
	return p.Sum() - sureIf(s.Top.FarDatabase != nil, p.Database) - sureIf(s.Top.FarService != nil, p.Service)
}

// requestCPU takes the classes' proportions from their lone runs, and the total
// from the top level, as far as that kept the cores warm.
func requestCPU(s *study.Study) cpuDemand {
	var loaded study.Programs
	var warm float64
	trips := s.ByClass(func(c *study.Class) float64 { return c.Trips })
	// Refusals cost little, and say nothing of what a success does.
	if used := s.Top.RequestCores(); used.Sum() > 0 && s.Top.Rate > 0 && unrefused(s) > marks.Half {
		loaded, warm = used.Times(1000/s.Top.EndedRate), warmth(s.Top)
		loaded = loaded.Times(whenBusy(loaded.Sum(), s.Weighted(trips).Sum(), warm))
	}
	part := func(of func(study.Programs) float64) model.ByClass {
		lone := s.ByClass(func(c *study.Class) float64 {
			return of(c.LoneCPU) * whenBusy(c.LoneCPU.Sum(), c.Trips, marks.Warm.At(facts.Ratio(c.LoneCPU.Sum(), c.SpanMS)))
		})
		loneMS, loadedMS := s.Weighted(lone).Sum(), of(loaded)
		switch {
		case loneMS == 0:
			return evenly(s, loadedMS)
		case loaded.Sum() == 0:
			return lone
		}
		return lone.Times((warm*loadedMS + (1-warm)*min(loadedMS, loneMS)) / loneMS)
	}
	between := func(cold, busy float64) float64 { return cold + warm*(busy-cold) }
	return cpuDemand{
		database:  part(func(p study.Programs) float64 { return p.Database }),
		service:   part(func(p study.Programs) float64 { return p.Service }),
		generator: part(func(p study.Programs) float64 { return p.Generator }),
		others:    part(func(p study.Programs) float64 { return p.Others }),
		spread:    model.Estimate{Low: between(marks.IdleCPU.Low, marks.BusyCPU.Low), Value: 1, High: between(marks.IdleCPU.High, marks.BusyCPU.High)},
	}
}

// warmth is how far a level kept the busiest cores awake.
func warmth(l *study.Level) float64 {
	busy := l.ServiceUse().InUse()
	if l.CPU != nil {
		busy = max(busy, l.CPU.Busy/l.CPU.Cores)
	}
	for _, use := range []*facts.Use{l.ServiceUse(), l.DatabaseUse()} {
		if use != nil {
			busy = max(busy, facts.Ratio(use.Used, use.Cores))
		}
	}
	return marks.Warm.At(busy)
}

// whenBusy is the part of a request's CPU time that is left on busy cores. On
// idle ones its start and each round trip wake a core with cold caches, which a
// long computation does not feel.
func whenBusy(ms, trips, warm float64) float64 {
	return 1 - (1-warm)*min(marks.Half, facts.Ratio(marks.WakeMS+trips*marks.ColdTripMS, ms))
}

// beyondLoneCPU is the CPU time that only load makes a request spend.
func beyondLoneCPU(s *study.Study) []model.Saving {
	cpu := requestCPU(s)
	beyond := func(of func(study.Programs) float64) model.ByClass {
		return s.ByClass(func(c *study.Class) float64 { return max(of(cpu.of(c))-of(c.LoneCPU), 0) })
	}
	return []model.Saving{
		{Costs: model.DatabaseCPU, MS: beyond(func(p study.Programs) float64 { return p.Database })},
		{Costs: model.ServiceCPU, MS: beyond(func(p study.Programs) float64 { return p.Service })},
	}
}

// cores describes a number of them, of which some are in use at the top level.
func cores(s *study.Study, kind model.Kind, capacity, inUse float64) model.Resource {
	full := min(facts.Ratio(inUse, capacity), 1)
	return model.Resource{
		ID: model.ID{Kind: kind}, Capacity: capacity, Source: model.Derived, Traits: model.Cores, Error: requestCPU(s).spread,
		Full: full, Sure: marks.Full.At(full) * unrefused(s), Background: facts.Tally[string]{}, Owes: wasted(facts.Tally[model.Place]{}),
	}
}

// Throttled is the sign of cores that are a cgroup's quota, which it uses up.
const Throttled model.Sign = "throttled"

// throttle counts a quota as full when most of its periods end early, however
// little is used in the mean.
func throttle(r *model.Resource, use *facts.Use) {
	if sure := marks.Throttling.At(use.Throttled); sure > 0 {
		r.Sure, r.Full, r.Sign = max(r.Sure, sure), max(r.Full, use.Throttled), Throttled
	}
}

// yielding caps the background's use of cores that do not hold requests up: a
// fair scheduler would give those their share.
func yielding(r *model.Resource) {
	if most := marks.Half * r.Capacity; r.Sure < marks.Half && r.Background.Sum() > most {
		r.Background = r.Background.Times(most / r.Background.Sum())
	}
}

// matters is how far requests depend on cores that others may fill: they use or
// wait for many of them, or are mostly CPU time.
func matters(s *study.Study, requests, capacity float64) float64 {
	return max(marks.OurCores.At((requests+s.WaitingForCores())/capacity), marks.OfResponse.At(facts.Ratio(s.Top.PerRequestMS(requests), s.BareMS)), s.Crowded(capacity))
}
