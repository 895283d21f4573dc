package diagnose

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// generatorLimit answers when the load could not be made as asked. It comes
// first: nothing measured under such a load says anything of the service.
func (s *study) generatorLimit() *answer {
	l := s.top
	limit := float64(l.Connections)
	r := rung{resource: result.LoadGenerator, label: "the load generator", capacity: 1}
	var a *answer
	var advice string
	switch {
	case l.errorShare(record.ErrorOutOfFiles, record.ErrorOutOfPorts) >= 0.05:
		a = &answer{rung: s.fit(r), cause: "the load generator, which ran out of file descriptors or ports"}
		a.lines = []string{fmt.Sprintf("At %s requests could not be sent: %s.", l.load(), commonestError(l))}
		advice = "raise `ulimit -n`, or cap the connections with --connections"
	case limit > 0 && (l.present > limit+0.5 || l.Ended.Backlog > 0) && s.bareMS > 0 && s.slots() >= 0.75*limit:
		r.capacity, r.label = limit, "--connections "+units.Integer(int64(l.Connections))
		a = &answer{rung: s.fit(r, s.bareMS), cause: "the load generator's own cap of " + whole(limit, "connection")}
		a.lines = []string{fmt.Sprintf("The service answers as fast as with one user, and the rest wait to be sent: %s.", s.quotient(a.rung))}
		advice = "raise --connections, or leave it out"
	case s.fullCPU() == result.LoadGenerator && l.db.lockWaits() < 0.5*max(l.db.busy, 1):
		a = s.cpuAnswer(s.cpuRung(result.LoadGenerator, (*facts.CPU).Generator), "the load generator's CPU")
		a.lifting.unsized = true
		advice = "run the generator on a host of its own, or on several with `chokepoint distribute`"
	case s.behindSchedule():
		a = &answer{rung: s.fit(r), cause: "the load generator, which fell behind its schedule", lifting: relief{unsized: true}}
		a.lines = []string{fmt.Sprintf("Half of the requests were released over %s late.", units.Millis(ms(l.Ended.Lag.Quantile(0.5))))}
		advice = "ask for a lower rate, or spread it over several hosts with `chokepoint distribute`"
	default:
		return nil
	}
	a.lines = append(a.lines, "The service's own ceiling was not reached.")
	a.remedies = []remedy{{advice, new(a.lifted())}}
	a.wouldNot = []string{"any change to the service or the database"}
	return a
}

// behindSchedule reports whether the generator's own lateness is a large part
// of the step, and of the latency that it measured.
func (s *study) behindSchedule() bool {
	lagMS := ms(s.top.Ended.Lag.Quantile(0.5))
	return lagMS > 20*s.top.Seconds() && lagMS > 0.5*ms(s.top.total.OK.Quantile(0.5))
}
