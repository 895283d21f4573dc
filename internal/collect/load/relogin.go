package load

import (
	"sync"
	"time"
)

// While logging in does not help, it is tried once in a while, twice as long each time.
const (
	firstLoginPause = 125 * time.Millisecond
	maxLoginPause   = 2 * time.Second
)

// brake spaces out attempts for as long as they fail.
type brake struct {
	mu    sync.Mutex
	pause time.Duration // 0 while it is off
	until time.Time
}

// allows reports whether an attempt may start now.
func (b *brake) allows() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if b.pause > 0 && now.Before(b.until) {
		return false
	}
	b.until = now.Add(b.pause)
	return true
}

func (b *brake) note(failed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pause = min(max(2*b.pause, firstLoginPause), maxLoginPause); !failed {
		b.pause = 0
	}
	b.until = time.Now().Add(b.pause)
}

// exchangeLoggedIn is exchange for a session. A request that meets an expired
// login is sent once more after a new one, and only that sending counts: the
// quick refusal would flatter the latency, and as a failure it would blame the
// service for the length of the test. If no login helps, the refusal stands.
func (s *sender) exchangeLoggedIn(l *line, k *ticket, now time.Duration) error {
	all, request := &s.engine.sessions, s.engine.script.Requests[k.request]
	s.user.Adopt(s.session.login.Load())
	if s.user.Login().Expired(s.tally.started.Add(now)) {
		s.renew(l, k.request)
		now = s.skip(k, now)
	}
	if err := s.exchange(l, k, now); err != nil || !s.engine.script.Refused(request, &s.response) {
		return err
	}
	s.flight.end()
	answered := s.tally.now()
	if !s.renew(l, k.request) {
		// The attempt to log in is no part of the refused request's latency.
		waited := s.skip(k, answered) - answered
		s.call.sent = s.call.sent.Add(waited)
		return s.ctx.Err()
	}
	if err := s.exchange(l, k, s.skip(k, now)); err != nil {
		return err
	}
	refused := s.engine.script.Refused(request, &s.response)
	if all.futile[k.request].note(refused); refused {
		all.refusal.Store(&request.Info.Name)
	}
	return nil
}

// skip leaves the time since from out of the request's latency, and returns the
// present. To a closed loop it is a pause, so that its users still add up.
func (s *sender) skip(k *ticket, from time.Duration) time.Duration {
	now := s.tally.now()
	if k.due += now - from; s.plan.users > 0 {
		s.tally.paused(from, now)
	}
	return now
}

// renew reports whether it got the user a newer login than the one it held.
func (s *sender) renew(l *line, request int) bool {
	all, stale := &s.engine.sessions, s.user.Login()
	// An interrupt ends the setups under way, and so both of these waits.
	s.session.renewing <- struct{}{}
	defer func() { <-s.session.renewing }()
	if s.session.login.Load() == stale {
		all.logins <- struct{}{}
		if all.futile[request].allows() && all.broken.allows() {
			err := s.engine.runSetup(s.ctx, l, s.session)
			if all.broken.note(err != nil); err == nil {
				all.renewed.Add(1)
			} else if s.ctx.Err() == nil {
				all.failure.Store(new(err.Error()))
			}
		}
		<-all.logins
	}
	s.user.Adopt(s.session.login.Load())
	return s.user.Login() != stale
}
