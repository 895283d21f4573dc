package diagnose

import (
	"fmt"
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// httpMS allows for the time that an idle service takes to wake and to answer.
const httpMS = 2

// poolSize is the connections that the load uses.
func (s *study) poolSize() float64 { return math.Round(s.top.db.inUse) }

// poolCapped reports whether the service has fewer connections than requests,
// with none to spare. One or two idle ones may be another part's of it.
func (s *study) poolCapped() bool {
	size := s.poolSize()
	return size >= 2 && s.top.present > size+0.9 && s.top.db.spare < max(1.5, size/4)
}

// poolFull reports whether a capped pool's connections are seen to be all busy.
func (s *study) poolFull() bool { return s.poolCapped() && s.top.db.busy >= 0.8*s.poolSize() }

// poolExplains reports whether the pool is full at the hold time of an
// unhindered request. If load stretches the hold, the cause lies deeper.
func (s *study) poolExplains() bool {
	if s.bareMS == 0 {
		return s.poolCapped() && s.top.db.busy >= 0.92*s.poolSize() && s.top.present >= 1.5*s.poolSize() &&
			s.top.db.parts[result.PartSleep]+s.top.db.parts[result.PartIdleTx] >= 0.5*s.top.db.busy
	}
	// Refused requests hold no connection, and collisions are no fault of the hold.
	holdMS := 1000 * facts.Ratio(s.top.db.busy-s.top.db.lockWaits(), s.top.rate)
	return s.poolFull() && s.top.rate > 0 && s.top.db.lockWaits() < 0.5*s.top.db.busy && holdMS <= 1.35*s.bareHoldMS()+1
}

// poolHeldIdle reports whether requests hold every connection while the server
// sees them idle: there are as many slots as connections, and none rests.
func (s *study) poolHeldIdle() bool {
	size := s.poolSize()
	// HTTP's own share of a response is outside any hold, and weighs on a short one.
	most := min(1.2*size+s.top.rate*httpMS/1000, 1.5*size)
	return s.poolCapped() && s.top.db.live >= 0.9*size && s.slots() >= 0.8*size && s.slots() <= most
}

// poolLimit answers when every connection is in use and nothing deeper says why.
func (s *study) poolLimit() *answer {
	if !s.seesDatabase() || !s.poolExplains() && !s.poolHeldIdle() && !s.poolByServerTiming() {
		return nil
	}
	size := max(s.poolSize(), 1)
	a := &answer{
		rung:         s.fit(rung{resource: result.Pool, label: whole(size, "connection"), capacity: size}, s.bareHoldMS(), s.bareMS),
		cause:        "the connection pool: all " + whole(size, "connection") + " are in use",
		replicasHelp: true,
	}
	a.lines = []string{
		fmt.Sprintf("Each %s holds one for %s: %s.", s.noun(), units.Millis(a.demandMS), s.quotient(a.rung)),
		fmt.Sprintf("%s with a connection each would look the same.", whole(size, "worker")),
	}
	a.evidence = append([]string{
		fmt.Sprintf("At %s, %s were busy on average, and %s queued in the service.", s.top.load(),
			count(s.top.db.busy, "backend"), count(max(s.top.present-size, 0), "request")),
	}, s.serverTimingEvidence()...)
	if !s.poolFull() {
		a.evidence = append(a.evidence, "The server sees them idle between statements, but each serves one request after another without rest.")
	}
	a.remedies = []remedy{{s.poolAdvice(a.demandMS), new(a.lifted())}}
	if idleMS := a.demandMS - s.barePerRequestMS(func(l *level) float64 { return l.db.inStatement() }); idleMS > 0.3*a.demandMS && !s.tapped() {
		a.remedies = append(a.remedies, remedy{
			fmt.Sprintf("give the connection back during the %s for which it sits idle", units.Millis(idleMS)),
			&relief{connectionMS: idleMS},
		})
	}
	a.wouldNot = []string{"a larger database server"}
	if s.top.db.parts[result.PartCPU] > 0.3*s.top.db.busy {
		a.wouldNot = nil
	}
	return a
}

// poolAdvice sizes the pool by Little's law, against what the database can take.
func (s *study) poolAdvice(holdMS float64) string {
	wanted := s.top.Rate
	if s.top.Users > 0 {
		wanted = 1000 * facts.Ratio(float64(s.top.Users), max(s.bareMS, holdMS)+s.top.thinkMS)
	}
	need := max(math.Ceil(wanted*holdMS/1000-0.1), s.poolSize()+1)
	advice := fmt.Sprintf("raise the pool, or add replicas, to %s in all (%s × %s)", whole(need, "connection"), s.rate(wanted), units.Millis(holdMS))
	if cpu, known := s.databaseCPURung(); known && cpu.perSecond() < wanted {
		advice += fmt.Sprintf("; past about %s the database's CPU is full", units.Number(math.Ceil(cpu.perSecond()*holdMS/1000)))
	}
	if usable := s.usableConnections(); usable > 0 {
		advice += fmt.Sprintf("; the server allows %d", usable)
	}
	return advice
}

// poolRungs gives the pool's rung where its size is known: the load filled it,
// or it was opened in full before the load came.
func (s *study) poolRungs(a *answer) []rung {
	size := s.poolSize()
	switch {
	case a.resource == result.ConnectionLimit:
		return nil
	case s.poolFull():
	case s.rest != nil && size+s.top.db.spare >= 3 && s.rest.db.inUse+s.rest.db.spare >= size+s.top.db.spare-0.5:
		size = math.Round(size + s.top.db.spare)
	default:
		return nil
	}
	holdMS := min(s.bareHoldMS(), s.bareMS)
	// Load never shortens a hold, so a much shorter one shows that the lone user was disturbed.
	if loadedMS := s.top.perRequestMS(s.top.db.busy - s.top.db.lockWaits()); s.poolFull() && loadedMS > 0 && loadedMS < 0.6*holdMS {
		holdMS = loadedMS
	}
	return []rung{{resource: result.Pool, label: whole(size, "connection"), capacity: size, demandMS: holdMS}}
}

// poolDeadlock answers when throughput has collapsed while every connection
// sits in a transaction and waits for nothing in the database.
func (s *study) poolDeadlock() *answer {
	if !s.poolStuck() {
		return nil
	}
	size := s.poolSize()
	a := &answer{
		rung:  rung{resource: result.Pool, label: whole(size, "connection"), capacity: size, derived: true},
		cause: "the connection pool, which has locked up",
		lines: []string{
			fmt.Sprintf("At %s all %s sit idle in a transaction, for %s so far, and none waits for the database.",
				s.top.load(), whole(size, "connection"), units.Millis(s.top.db.idleAgeMS)),
			"That is what happens when each request holds one connection and waits for a second.",
		},
		wouldNot: []string{"more replicas or a larger pool, which only raise the load at which it locks up"},
	}
	a.demandMS = 1000 * facts.Ratio(size, s.top.rate)
	a.remedies = []remedy{{"use one connection for the whole request, or give the first back before asking for a second", nil}}
	return a
}

func (s *study) poolStuck() bool {
	db := s.top.db
	return s.bareMS > 0 && s.poolSize() >= 1 && s.top.present >= s.poolSize() && s.slots() < 0.5 &&
		db.parts[result.PartIdleTx] >= 0.8*s.poolSize() && db.idleAgeMS > 5*s.bareMS
}
