package pgstat

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"
)

const (
	sampleInterval   = 50 * time.Millisecond
	holdsInterval    = 7 * time.Millisecond
	locksInterval    = 115 * time.Millisecond
	countersInterval = 500 * time.Millisecond

	// The shares of a core to stay under. They leave a margin below the promised
	// 1% for few backends, and 4% for many or while timing holds.
	fewBackends, fewBudget   = 20, 0.0085
	manyBackends, manyBudget = 200, 0.034
	holdsBudget              = 0.035

	maxSlowdown = 40
	// firstHoldsSlowdown is about what the budget allows on a small server. A
	// lone step is too short to find that out by overspending.
	firstHoldsSlowdown = 2
	// A step of two seconds needs about eight samples a second to be judged, so
	// a pace slower than keptSlowdown must be forced by several times the budget.
	keptSlowdown = 2.4
	keptOverrun  = 3
)

// pace decides when to sample, from what sampling has cost.
type pace struct {
	// slowdown stretches the intervals: [0] ordinarily, [1] while timing holds.
	// Zero stands for the first value.
	slowdown [2]float64

	// The window over which the cost is being measured.
	since time.Time
	spent time.Duration
	holds bool

	backends    int
	locksDue    time.Time
	countersDue time.Time
}

func (p *pace) factor(holds bool) *float64 {
	f := &p.slowdown[0]
	if holds {
		f = &p.slowdown[1]
		*f = cmp.Or(*f, firstHoldsSlowdown)
	}
	*f = max(*f, 1)
	return f
}

// pause returns the time until the next sample. It is random so that samples
// do not fall into step with the requests.
func (p *pace) pause(holds bool) time.Duration {
	interval := sampleInterval
	if holds {
		interval = holdsInterval
	}
	return time.Duration(float64(interval) * *p.factor(holds) * (0.5 + rand.Float64()))
}

// wantsLocks says whether a sample that shows a waiter should read the locks.
func (p *pace) wantsLocks(now time.Time) bool {
	if now.Before(p.locksDue) {
		return false
	}
	interval := time.Duration(float64(locksInterval) * max(*p.factor(false)/keptSlowdown, 1))
	// Counting from when it was due keeps the rate, though samples come late.
	if now.Sub(p.locksDue) > interval {
		p.locksDue = now
	}
	p.locksDue = p.locksDue.Add(interval)
	return true
}

// restart opens a new window without judging the last.
func (p *pace) restart(now time.Time, spent time.Duration, holds bool) {
	p.since, p.spent, p.holds = now, spent, holds
}

// adjust moves the pace towards the budget, given the server's time so far.
func (p *pace) adjust(now time.Time, spent time.Duration) {
	budget := holdsBudget
	if !p.holds {
		along := float64(p.backends-fewBackends) / (manyBackends - fewBackends)
		budget = fewBudget + (manyBudget-fewBudget)*min(max(along, 0), 1)
	}
	overrun := float64(spent-p.spent) / float64(max(now.Sub(p.since), 1)) / budget
	f := p.factor(p.holds)
	// The root damps the reaction to one odd window.
	toward := func(overrun float64) float64 { return *f * math.Sqrt(min(max(overrun, 0.25), 9)) }
	next := toward(overrun)
	if !p.holds && p.backends <= 2*fewBackends && next > keptSlowdown {
		next = max(toward(overrun/keptOverrun), keptSlowdown)
	}
	*f = min(max(next, 1), maxSlowdown)
	p.restart(now, spent, p.holds)
}
