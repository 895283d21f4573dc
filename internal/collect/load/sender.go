package load

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load/script"
	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/record"
)

// sender is one goroutine's means of making requests: a user of a closed loop,
// or a worker of a fixed rate.
type sender struct {
	*run
	user *script.User
	// session is nil without a setup. At a fixed rate it is that of the pass under way.
	session *session
	// line is nil when the sender borrows one from shared for each request.
	line   *line
	shared chan *line

	flight   *flight
	call     call
	response wire.Response
	outcome  outcome
	timer    *time.Timer
	// unanswered counts the requests in a row that got no reply.
	unanswered int
}

func (r *run) newSender(index int) *sender {
	return &sender{run: r, flight: r.tally.newFlight(), user: r.engine.script.NewUser(r.engine.shard.global(uint64(index)) + 1)}
}

// pass sends the request of a ticket and, in a flow, those that follow it. A
// failure ends the pass, since later requests build on earlier ones. It returns
// the last request that it sent.
func (s *sender) pass(k ticket, now time.Duration) *script.Request {
	requests := s.engine.script.Requests
	if s.session != nil {
		s.user.Adopt(s.session.login.Load())
	}
	s.user.Begin(k.pass)
	for {
		request := requests[k.request]
		if !s.send(k, now) || request.EndsPass || !s.think(request) || s.ctx.Err() != nil {
			return request
		}
		now = s.tally.now()
		var admitted bool
		if k, admitted = s.tally.continuePass(k, now); !admitted {
			return request
		}
	}
}

// send makes one request, gives its ticket back, and reports whether it succeeded.
func (s *sender) send(k ticket, now time.Duration) bool {
	l := s.line
	if l == nil {
		if l = s.borrowLine(); l == nil {
			s.leaveUnsent(k)
			return false
		}
		defer func() { s.shared <- l }()
		now = s.tally.now()
	}
	var err error
	if s.session != nil {
		err = s.exchangeLoggedIn(l, &k, now)
	} else {
		err = s.exchange(l, &k, now)
	}

	o := &s.outcome
	*o = outcome{sent: s.call.sent.Sub(s.tally.started), ended: s.tally.now(), timings: o.timings[:0]}
	switch {
	case err == nil:
		s.unanswered = 0
		o.status, o.bytes = s.response.Status, s.response.Bytes
		o.timings = appendTimings(o.timings, s.response.Timing)
		o.failure = s.user.Judge(s.engine.script.Requests[k.request], &s.response)
	case s.ctx.Err() != nil:
		o.failure = record.ErrorInterrupted
	default:
		s.unanswered++
		o.failure = classify(err)
	}
	if o.failure != "" && s.stopped() {
		s.tally.cutOff(k)
		return false
	}
	s.tally.end(k, o, s.flight)
	return o.failure == ""
}

// exchange sends the ticket's request, and reads the reply into s.response.
func (s *sender) exchange(l *line, k *ticket, now time.Duration) error {
	request, c := s.engine.script.Requests[k.request], &s.call
	*c = call{target: k.target, response: &s.response, sent: s.tally.started.Add(now), timeout: s.plan.timeout, flight: s.flight}
	token, err := s.token(request, k, c)
	if err != nil {
		return err
	}
	c.request = s.user.Render(request, k.target, token)
	if s.plan.solo {
		s.engine.solo.begin(k.request)
		defer s.engine.solo.end()
	}
	return l.do(s.ctx, c, &s.tally.traffic)
}

// borrowLine waits its turn for a line, and returns nil if the run is interrupted.
func (s *sender) borrowLine() *line {
	s.tally.traffic.waiting.Add(1)
	defer s.tally.traffic.waiting.Add(-1)
	l := <-s.shared
	if s.ctx.Err() != nil {
		s.shared <- l
		return nil
	}
	return l
}

// token returns the request's Authorization header, if it needs one. A wait
// for the token endpoint is not the service's doing, so it moves the request's
// times on.
func (s *sender) token(request *script.Request, k *ticket, c *call) (string, error) {
	if !request.NeedsToken {
		return "", nil
	}
	if header, ok := s.engine.tokens.Current(c.sent); ok {
		return header, nil
	}
	header, err := s.engine.tokens.Renew(s.ctx)
	waited := time.Since(c.sent)
	k.due, c.sent = k.due+waited, c.sent.Add(waited)
	return header, err
}

// think pauses after a request, and reports whether the step still goes on.
func (s *sender) think(after *script.Request) bool {
	d := after.Info.Think + s.plan.pause
	if d <= 0 || s.plan.probing {
		return true
	}
	from := s.tally.now()
	slept := s.sleep(d)
	s.tally.paused(from, s.tally.now())
	return slept
}

// sleep reports whether all of d passed before the step ended.
func (s *sender) sleep(d time.Duration) bool {
	if s.timer == nil {
		s.timer = time.NewTimer(d)
	} else {
		s.timer.Reset(d)
	}
	select {
	case <-s.timer.C:
		return true
	case <-s.tally.over:
	case <-s.ctx.Done():
	}
	return false
}
