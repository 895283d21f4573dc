package diagnose

import (
	"fmt"
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// churning is the connections opened per request from which connecting can be
// the limit.
const churning = 0.3

// churn is the connections opened for each request, beyond those with which a
// pool grew and those that others open anyway.
func (s *study) churn(l *level) float64 {
	kept := math.Ceil(l.db.inUse + l.db.spare)
	if l.Tap.Transactions > 0 {
		return l.perRequest(max(l.Tap.Connects-int64(kept), 0))
	}
	opened := float64(l.Counters.Sessions) - kept
	if s.rest != nil && s.rest.Counters.Sessions > int64(kept)+2 {
		opened -= float64(s.rest.Counters.Sessions) * facts.Ratio(l.Counters.Span.Seconds(), s.rest.Counters.Span.Seconds())
	}
	requests := float64(l.EndedEver)
	if s.watching() {
		// A new connection's start-up counts as a transaction of its own.
		requests = max(float64(l.Counters.Transactions)-opened, opened)
	}
	if opened < 5 {
		return 0
	}
	return facts.Ratio(opened, requests)
}

// connectMS is the time to open one connection: the service's own if the tap
// saw it, else a bare one of the sampler's.
func (s *study) connectMS() float64 {
	for _, l := range s.bare {
		if l.Tap.Connects >= 3 {
			return ms(l.Tap.ConnectTime) / float64(l.Tap.Connects)
		}
	}
	if s.run.Server == nil {
		return 0
	}
	return ms(s.run.Server.Connect)
}

// connectCPUMS is the database's CPU per request that no statement accounts
// for: forking, authenticating and exiting.
func (s *study) connectCPUMS() float64 {
	if s.top.cpu == nil {
		return 0
	}
	return max(s.top.perRequestMS(s.top.cpu.Database.InUse())-s.barePartMS(result.PartCPU), 0)
}

// poolingRelief is what reusing connections saves. A new backend's first
// statements also run on cold caches, which no timing of the connect shows, so
// the saving is taken as all but what a warm request must cost.
func (s *study) poolingRelief() relief {
	waitMS := s.barePartMS(result.PartSleep) + s.barePartMS(result.PartIdleTx)
	r := relief{responseMS: max(s.churn(s.top)*s.connectMS(), s.connectCPUMS())}
	if cpu := s.top.cpu; cpu != nil && cpu.Database != nil {
		coldMS := min(s.barePartMS(result.PartCPU), s.churn(s.top)*s.connectMS()/3)
		r.databaseCPUMS = s.connectCPUMS() + coldMS
		r.serviceCPUMS = min(s.top.perRequestMS(cpu.Service.InUse()), s.churn(s.top)*s.connectMS()) * 0.8
		r.responseMS = max(r.responseMS, r.databaseCPUMS+r.serviceCPUMS)
	}
	r.responseMS = min(r.responseMS, max(s.bareMS-waitMS, 0)*0.95)
	return r
}

// connectsInTurn reports whether a service that connects for each request does
// so for one at a time. Its k may be well above 1, since a backend exits while
// the next one starts; but load adds no connections that are open at once.
func (s *study) connectsInTurn() bool {
	if s.churn(s.top) < churning || len(s.bare) == 0 || s.slots() > 2 {
		return false
	}
	open := func(l *level) float64 { return l.db.inUse + l.db.spare }
	parallel := s.top.cpu != nil && s.top.cpu.Ours() >= 1.5
	return s.evenlySpaced() || !parallel && (s.oneSlot() && !s.hostFull() || open(s.top) <= min(2*open(s.bare[0])+0.15, 1.1))
}

// connectingLimit answers when opening connections is what fills the cores, or
// takes most of each request.
func (s *study) connectingLimit() *answer {
	churn := s.churn(s.top)
	if churn < churning || s.connectsInTurn() {
		return nil
	}
	costMS := churn * s.connectMS()
	cpu := s.top.cpu
	a := &answer{cause: "opening a connection for each " + s.noun(), wouldNot: []string{"more replicas"}}
	switch {
	case s.hostFull() || s.fullCPU() != "":
		demandMS := s.top.perRequestMS(cpu.Ours())
		if max(costMS, s.connectCPUMS()) < 0.25*demandMS || s.barePartMS(result.PartCPU) > 0.5*demandMS {
			return nil
		}
		a.rung = s.fit(rung{resource: result.Connecting, label: count(cpu.Ours(), "core"), capacity: cpu.Ours()},
			s.barePerRequestMS(func(l *level) float64 { return coresOf(l, (*facts.CPU).Ours) }))
		a.lines = []string{fmt.Sprintf("Each %s takes %s of CPU, mostly to connect, and the cores are full: %s.", s.noun(), units.Millis(a.demandMS), s.quotient(a.rung))}
	case s.bareMS > 0 && costMS >= 0.4*s.bareMS && s.pressure == saturated:
		slots := max(math.Round(s.slots()), 1)
		a.rung = s.fit(rung{resource: result.Connecting, label: whole(slots, "request") + " at once", capacity: slots}, s.bareMS)
		a.lines = []string{fmt.Sprintf("Connecting takes %s of each request's %s: %s.", units.Millis(costMS), units.Millis(s.bareMS), s.quotient(a.rung))}
	default:
		return nil
	}
	a.evidence = []string{s.churnEvidence()}
	a.lifting = s.poolingRelief()
	a.remedies = []remedy{
		{"reuse connections from a pool", new(a.lifted())},
		{"if the service cannot keep a pool, put PgBouncer beside it", nil},
	}
	return a
}

func (s *study) churnEvidence() string {
	return fmt.Sprintf("The service opens %s for each %s, and one takes about %s to open.",
		units.Count(math.Round(s.churn(s.top)*100)/100, "connection"), s.noun(), units.Millis(s.connectMS()))
}
