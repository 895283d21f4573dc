package load

import "time"

const (
	// A user whose requests keep failing without a reply waits between them,
	// twice as long each time, so that a dead target does not cost a core.
	firstBackoff = time.Millisecond
	maxDoublings = 6
)

// startUsers starts every user of a closed loop at once.
func (r *run) startUsers() {
	if r.plan.users == 0 {
		r.senders.Go(r.sitOut)
		return
	}
	var shared chan *line
	if r.plan.connections < r.plan.users {
		shared = make(chan *line, r.plan.connections)
	}
	for i := range min(r.plan.users, r.plan.connections) {
		if l := r.engine.line(i); shared != nil {
			shared <- l
		}
	}
	for i := range r.plan.users {
		s := r.newSender(i)
		if len(r.engine.script.Setup) > 0 {
			s.session = r.engine.sessions.list[i]
		}
		if s.shared = shared; shared == nil {
			s.line = r.engine.line(i)
		}
		r.senders.Go(s.loop)
	}
}

// sitOut keeps a shard that has no user in step with the others.
func (r *run) sitOut() {
	if r.plan.requests == 0 {
		return
	}
	select {
	case <-r.tally.over:
	case <-r.ctx.Done():
	}
}

// loop is one user: each request follows the reply to the one before.
func (s *sender) loop() {
	for s.ctx.Err() == nil {
		now := s.tally.now()
		k, admitted := s.tally.beginPass(now, now)
		if !admitted {
			return
		}
		if last := s.pass(k, now); !s.think(last) {
			return
		}
		if s.plan.pace > 0 && !s.holdBack(now+s.plan.pace) {
			return
		}
		if s.unanswered > 1 && !s.sleep(firstBackoff<<min(s.unanswered-2, maxDoublings)) {
			return
		}
	}
}

// holdBack pauses until a pass may begin, and reports whether the step still goes on.
func (s *sender) holdBack(until time.Duration) bool {
	from := s.tally.now()
	if from >= until {
		return true
	}
	slept := s.sleep(until - from)
	s.tally.paused(from, s.tally.now())
	return slept
}
