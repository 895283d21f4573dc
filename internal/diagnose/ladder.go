package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// agreement is how near a ceiling worked out from an unsaturated step must come
// to the measured one to stand for it.
const agreement = 0.1

// rung is one resource's ceiling: capacity / demandMS.
type rung struct {
	resource           result.Limit
	object, label      string
	capacity, demandMS float64
	derived            bool
}

func (r rung) perSecond() float64 { return 1000 * facts.Ratio(r.capacity, r.demandMS) }

func (r rung) same(other rung) bool { return r.resource == other.resource && r.object == other.object }

func (r rung) arithmetic() string { return r.label + " / " + units.Millis(r.demandMS) }

func (r rung) isLock() bool {
	return r.resource == result.RowLock || r.resource == result.TableLock ||
		r.resource == result.AdvisoryLock || r.resource == result.NotifyLock
}

// fit gives the limit's rung its demand: the first estimate that agrees with
// the measured ceiling or, if none does, the demand that the ceiling implies.
func (s *study) fit(r rung, estimatesMS ...float64) rung {
	// A reader checks it against the table, whose count is coarser than the pace.
	counted := s.peak
	if s.peak == s.top.rate && !s.watching() {
		counted = s.top.Throughput()
	}
	agrees := func(measured float64) bool { return math.Abs(r.perSecond()-measured) <= agreement*measured }
	for _, r.demandMS = range estimatesMS {
		if r.demandMS > 0 && agrees(s.peak) && agrees(counted) {
			return r
		}
	}
	r.demandMS, r.derived = 1000*facts.Ratio(r.capacity, s.peak), true
	return r
}

// quotient writes a rung's arithmetic: "5 / 119 ms = 42 req/s".
func (s *study) quotient(r rung) string {
	text := fmt.Sprintf("%s / %s = %s", units.Number(r.capacity), units.Millis(r.demandMS), s.rate(r.perSecond()))
	if r.derived {
		text += " (worked back from the throughput)"
	}
	return text
}

// ladder is every known ceiling, the lowest first.
type ladder []rung

func (s *study) ladder(a *answer) ladder {
	if s.brokenData() != "" {
		return nil
	}
	var rungs ladder
	floor := s.peak
	if a.named() {
		rungs, floor = ladder{a.rung}, a.perSecond()
	}
	for _, r := range slices.Concat(s.hotKeyRungs(), s.lockRungs(), s.poolRungs(a), s.cpuRungs(a)) {
		if r.demandMS <= 0 || slices.ContainsFunc(rungs, r.same) || r.perSecond() < 0.7*s.peak {
			continue // a ceiling far below what was measured is no ceiling
		}
		if r.perSecond() < floor {
			r.demandMS, r.derived = math.Nextafter(1000*r.capacity/floor, 0)*(1-1e-9), true
		}
		rungs = append(rungs, r)
	}
	slices.SortStableFunc(rungs, func(a, b rung) int { return cmp.Compare(a.perSecond(), b.perSecond()) })
	return rungs
}

func (l ladder) ceilings() []result.Ceiling {
	ceilings := []result.Ceiling{}
	for _, r := range l {
		ceilings = append(ceilings, result.Ceiling{
			Resource: r.resource, Object: r.object, Label: r.label,
			Capacity: r.capacity, DemandMS: r.demandMS, PerSecond: r.perSecond(), Derived: r.derived,
		})
	}
	return ceilings
}

// relief is what a fix changes. Times are saved on each request.
type relief struct {
	gone, added []rung
	// responseMS comes off the bare response time, connectionMS off the time a
	// connection is held, and lockMS off each lock's hold or serial section.
	responseMS, connectionMS, lockMS float64
	databaseCPUMS, serviceCPUMS      float64
	// unsized is set when too little is known to predict anything.
	unsized bool
}

// saved is what comes off a rung's demand.
func (r relief) saved(of rung) float64 {
	switch {
	case of.isLock(), of.resource == result.ServiceSerial:
		return r.lockMS
	case of.resource == result.Pool:
		return r.connectionMS
	case of.resource == result.DBCPU:
		return r.databaseCPUMS
	case of.resource == result.HostCPU:
		return r.databaseCPUMS + r.serviceCPUMS
	}
	return 0
}

// less takes savedMS off a time, but leaves a twentieth: no work becomes free.
func less(timeMS, savedMS float64) float64 { return max(timeMS-savedMS, timeMS/20) }

// predict returns the throughput after a fix, at the top level's load: the
// least of what that load can offer and the ceilings that remain. next is the
// ceiling that binds, or nil when the load does. Queueing models did no better
// than these plain bounds.
func (s *study) predict(ladder ladder, r relief) (perSecond *float64, next *rung) {
	if r.unsized || s.bareMS == 0 {
		return nil, nil
	}
	bound := s.top.Rate
	if s.top.Users > 0 {
		bound = 1000 * float64(s.top.Users) / (less(s.bareMS, r.responseMS) + s.top.thinkMS)
	}
	remaining := slices.Clone(r.added)
	for _, kept := range ladder {
		if !slices.ContainsFunc(r.gone, kept.same) {
			kept.demandMS = less(kept.demandMS, r.saved(kept))
			remaining = append(remaining, kept)
		}
	}
	for i, candidate := range remaining {
		if candidate.demandMS > 0 && candidate.perSecond() < bound {
			bound, next = candidate.perSecond(), &remaining[i]
		}
	}
	return new(max(bound, s.top.rate)), next
}
