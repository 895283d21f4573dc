package load

import (
	"fmt"
	"sync/atomic"

	"github.com/chokepoint/chokepoint/internal/collect/load/script"
)

// session is a user who has made the setup. It lasts from step to step.
type session struct {
	index uint64 // among all shards', from 0
	login atomic.Pointer[script.Login]
	// renewing is held by whoever makes the setup again, and guards attempts.
	renewing chan struct{}
	attempts uint64
}

func newSession(index uint64) *session {
	return &session{index: index, renewing: make(chan struct{}, 1)}
}

// sessions is an engine's, with what became of them under load.
type sessions struct {
	list []*session
	// logins has room for the setups that may run at once during a step.
	logins chan struct{}
	// broken is on while the setup fails. The brake of a request, by its index,
	// is on while a new login does not get it accepted.
	broken brake
	futile []brake

	renewed, arrivals, overlaps atomic.Int64
	// failure is the last setup's that failed, and refusal the last futile request's name.
	failure, refusal atomic.Pointer[string]
}

// rota deals a fixed rate's arrivals to sessions: to the one that has been idle
// longest or, when all are busy, to each in turn. Waiting for an idle one would
// cap the requests under way, and so put a ceiling of the tool's into the result.
type rota struct {
	*sessions
	count int
	idle  chan *session
}

func newRota(s *sessions, count int) *rota {
	r := &rota{s, count, make(chan *session, count)}
	for _, session := range s.list[:count] {
		r.idle <- session
	}
	return r
}

// pass makes an arrival's pass as the next session.
func (r *rota) pass(s *sender, send func()) {
	r.arrivals.Add(1)
	select {
	case s.session = <-r.idle:
		send()
		r.idle <- s.session
	default:
		s.session = r.list[r.overlaps.Add(1)%int64(r.count)]
		send()
	}
}

// Warnings says how the users' logins bore on the figures of all steps so far.
func (e *Engine) Warnings() (warnings []string) {
	s := &e.sessions
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if rows := e.script.Accounts(); rows > 0 && len(s.list) > 0 && s.list[len(s.list)-1].index >= uint64(rows) {
		warn("There were more users than rows of data (%d), so some shared an account, and may have waited for each other's locks. Add rows.", rows)
	}
	if overlaps, arrivals := s.overlaps.Load(), s.arrivals.Load(); 100*overlaps > arrivals {
		warn("%d of %d arrivals found every session busy, and went to a user who had a request under way. "+
			"If those wait for each other's locks, raise --sessions.", overlaps, arrivals)
	}
	if failure := s.failure.Load(); failure != nil {
		warn("An expired login could not be renewed, so its requests went without one: %s.", *failure)
	}
	if name := s.refusal.Load(); name != nil {
		warn("%s was refused even after a new login, and counts as failed. Check that the setup logs in, and that the request sends what it captured.", *name)
	}
	if renewed := s.renewed.Load(); renewed > 0 {
		warn("Logins that had expired or were refused were renewed by the setup: %d in all. That is in no count or latency, "+
			"but it took time from the users, and work from the service and the database, during the load.", renewed)
	}
	return warnings
}
