package pgstat

import (
	"context"

	"github.com/chokepoint/chokepoint/internal/record"
)

// aside leaves a stretch of time out of the counters: one in which the tool works
// on other connections, whose sessions and rollbacks would pass for the service's.
type aside struct {
	begun, ended bool
	// last is the latest reading as the server gave it, and skipped what is taken off each.
	last, skipped record.Counters
}

// SetAside stops the Counters, or lets them go on from where they stopped.
func (s *Sampler) SetAside(ctx context.Context, on bool) {
	if !s.awaitTurn(ctx) {
		return
	}
	defer s.release()
	if on || !s.aside.begun {
		s.aside.begun = on
		return
	}
	if s.aside.begun, s.aside.ended = false, true; s.session != nil {
		s.check("the counters", s.readCounters(s.ctx))
	}
}

// apply takes what was set aside off a reading.
func (a *aside) apply(c *record.Counters) {
	affected := func(c *record.Counters) [7]*int64 {
		return [...]*int64{&c.Commits, &c.Rollbacks, &c.Sessions, &c.BlocksRead, &c.BlocksHit, &c.OwnTransactions, &c.OwnSessions}
	}
	last, skipped := affected(&a.last), affected(&a.skipped)
	for i, now := range affected(c) {
		if a.ended {
			*skipped[i] += *now - *last[i]
		}
		*last[i] = *now
		*now -= *skipped[i]
	}
	a.ended = false
}
