package anatomy

import "time"

// hold is why the current chunk of replies is held back. Only a chunk that
// ends a round trip is, so a long result or a COPY pays the delay once.
type hold struct {
	roundTrip bool
	sent      time.Duration // the request of that round trip
	startUp   bool          // it ends a round trip of start-up
	connected bool          // the last of those

	standing time.Duration // the part of the wait that is the standing delay
	injected int64

	// The hold before this one.
	lastLength, lastRelease time.Duration
}

// endChunk returns when the chunk may be released, or 0 for now.
func (r *replies) endChunk() time.Duration {
	h := &r.hold
	if len(r.unsettled) > 0 {
		r.settle()
	}
	if !h.roundTrip && !h.startUp {
		return 0
	}
	h.standing = r.analysis.Delay()
	if h.roundTrip && h.sent < h.lastRelease && r.now-h.lastRelease < h.standing {
		// This reply of a pipeline lay unread while the one before it was held.
		// On a network the two would have travelled together.
		arrived := max(h.sent, r.now-h.lastLength)
		h.standing = max(arrived+h.standing-r.now, 0)
	}
	wait := h.standing + r.injection.delay
	h.injected, r.injection = r.injection.count, owedInjection{}
	if wait == 0 {
		r.release(r.now)
		return 0
	}
	return r.now + wait
}

func (r *replies) release(now time.Duration) {
	h, held := r.hold, now-r.now
	r.hold = hold{lastLength: h.lastLength, lastRelease: h.lastRelease}
	if h.connected {
		took := now - r.mark
		r.mark = now
		r.analysis.update(func(in *interval) {
			in.totals.Connects++
			in.totals.ConnectTime += took
		})
	}
	if !h.roundTrip {
		return
	}
	if held > 0 {
		r.hold.lastLength, r.hold.lastRelease = held, now
	}
	standing := held
	if h.injected > 0 {
		standing = min(h.standing, held)
	}
	r.delayed(now)
	counts := r.counts
	r.counts = trafficCounts{}
	r.analysis.update(func(in *interval) {
		in.totals.Statements += counts.statements
		in.totals.RoundTrips += counts.roundTrips
		in.totals.Delayed += standing
		in.totals.Injected += held - standing
		in.totals.Injections += h.injected
	})
}
