package load

import (
	"context"
	"errors"
)

// ErrGaveUp is the cause with which a step's context ends once its
// requests have had their time. Those under way then count against the service.
var ErrGaveUp = errors.New("gave up on the requests under way")

// stopped reports whether the step was ended from outside, which says nothing
// of the requests under way.
func (r *run) stopped() bool {
	return r.ctx.Err() != nil && !errors.Is(context.Cause(r.ctx), ErrGaveUp)
}

// leaveUnsent gives back the ticket of a request that will not be sent.
func (r *run) leaveUnsent(k ticket) {
	if r.stopped() {
		r.tally.cutOff(k)
	} else {
		r.tally.drop(k)
	}
}

// cutOff counts a request whose end a stop kept from being seen. It stays open,
// since it was still waiting when the step ended.
func (t *tally) cutOff(k ticket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if k.measured {
		t.interval.of(k.request).cutOff++
	}
}
