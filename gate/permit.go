package gate

import (
	"context"
	"time"
)

// Permit is the right to work, until it is released. It may be copied, and
// handed to another goroutine.
type Permit struct {
	slot       *slot
	generation uint64
}

// slot is the state behind a permit. Slots are reused so that Acquire allocates
// nothing; the generation keeps a stale permit from releasing its successor.
type slot struct {
	gate       *Gate // constant
	generation uint64
	share      *share
	timed      bool
	since      time.Duration
	ctx        context.Context // only for an observer
	next       *slot           // among the spare ones
}

// Release gives the permit back. Only the first call counts, whichever copy it
// is made on, and on the zero permit it does nothing.
func (p Permit) Release() {
	s := p.slot
	if s == nil {
		return
	}
	g := s.gate
	g.mu.Lock()
	if s.generation != p.generation {
		g.mu.Unlock()
		return
	}
	ctx, since := s.ctx, s.since
	var hold time.Duration
	var at moment
	if s.timed {
		hold = at.now(g) - since
		g.stats.MeanHold = g.holds.average(g.stats.MeanHold, hold)
	}
	g.retire(s, &at)
	g.mu.Unlock()
	if ctx != nil {
		g.config.Observe(ctx, Event{Phase: GateHold, Start: g.epoch.Add(since), Duration: hold})
	}
}

// issue hands out a permit. g.mu is held.
func (g *Gate) issue(ctx context.Context, sh *share, at *moment) Permit {
	s := g.spare
	if s == nil {
		s = &slot{gate: g}
	}
	g.spare = s.next
	s.share, s.timed = sh, g.holds.timesNext()
	if g.config.Observe != nil {
		s.ctx, s.timed = ctx, true
	}
	if s.timed {
		s.since = at.now(g)
	}
	g.stats.InUse++
	return Permit{s, s.generation}
}

// retire takes a permit back, and passes its place on. g.mu is held.
func (g *Gate) retire(s *slot, at *moment) {
	g.leave(s.share)
	s.generation++
	s.share, s.ctx = nil, nil
	s.next, g.spare = g.spare, s
	g.stats.InUse--
	g.grant(at)
}
