package diagnose

import (
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// serialLimit answers when the service behaves like one request at a time, for
// all of a request or a part of it, and no lock in the database is the reason.
func (s *study) serialLimit() *answer {
	if !s.canBlameService() {
		return nil
	}
	db := s.top.db
	var evidence string
	switch {
	case s.oneSlot():
		evidence = fmt.Sprintf("%s get no more done than one: %s × %s = %s at once.",
			s.top.load(), s.rate(s.top.rate), units.Millis(s.bareMS), count(s.slots(), "request"))
	case s.connectsInTurn():
		evidence = fmt.Sprintf("At %s no more connections are open at once than with one.", s.top.load())
	case db.busy >= 0.75 && db.together < 0.05:
		evidence = "One backend is busy nearly all the time, and never two."
	case s.evenlySpaced() && (!s.poolExplains() || s.slots() >= 3.5):
		evidence = "Replies come evenly spaced, never two close together, as they do after a turnstile."
	default:
		return nil
	}
	a := &answer{
		rung:         s.fit(rung{resource: result.ServiceSerial, label: "one request at a time", capacity: 1}, s.bareMS, s.bareHoldMS()),
		cause:        "the service, which behaves like one request at a time",
		evidence:     append([]string{evidence}, s.serverTimingEvidence()...),
		replicasHelp: true,
		wouldNot:     []string{"a larger database server", "PgBouncer"},
	}
	a.lines = []string{fmt.Sprintf("Each request takes its turn for %s, while nothing queues in the database: %s.", units.Millis(a.demandMS), s.quotient(a.rung))}
	suspects := "a mutex, a single worker or a blocked event loop"
	if db.inUse+db.spare < 1.5 && s.churn(s.top) < churning {
		suspects = "a mutex, a single worker, or a pool of one connection"
	}
	a.remedies = []remedy{{"find what is serial (" + suspects + ") and remove it; replicas help if each has its own", new(a.lifted())}}
	if s.churn(s.top) >= churning {
		s.addPooling(a)
	}
	return a
}

// addPooling reads the second fault of a serial service that also connects for
// each request, and sizes each fix alone and both together.
func (s *study) addPooling(a *answer) {
	pooling := s.poolingRelief()
	pooling.lockMS = pooling.responseMS
	both := pooling
	both.gone = []rung{a.rung}
	a.lines = append(a.lines, fmt.Sprintf("Each also opens a connection, which takes about %s of that turn.",
		units.Millis(min(pooling.responseMS, a.demandMS))))
	a.remedies[0].advice = "remove only what is serial (a mutex or a single worker), and go on connecting"
	a.remedies = append([]remedy{
		{"reuse connections from a pool, and then remove what is serial", &both},
		{"reuse connections from a pool, and change nothing else", &pooling},
	}, a.remedies...)
	a.wouldNot = nil
}

// oneSlot reports whether the service does about one request at once.
func (s *study) oneSlot() bool { return s.slots() >= 0.6 && s.slots() <= 1.3 }

// evenlySpaced reports whether replies kept a turn's distance at every level
// with several users. Users start together, so workers or connections that run
// side by side finish together; a serial section spaces them out. At a fixed
// rate the arrivals are spaced already, and the gaps say nothing.
func (s *study) evenlySpaced() bool {
	if s.top.Users < 2 || s.top.Ended.Gaps.Count() < 20 || s.top.failedShare > 0.05 {
		return false
	}
	short := time.Duration(0.6 / s.top.rate * float64(time.Second))
	for _, l := range s.levels {
		gaps := l.Ended.Gaps
		if l.Users > 1 && facts.Ratio(float64(gaps.CountBelow(short)), float64(gaps.Count())) > 0.15 {
			return false
		}
	}
	return true
}
