package pgstat

import (
	"math"
	"math/rand/v2"
	"time"
)

const (
	sampleInterval   = 50 * time.Millisecond
	holdsInterval    = 7 * time.Millisecond
	locksInterval    = 115 * time.Millisecond
	countersInterval = 500 * time.Millisecond

	// The shares of a core to stay under. The two points of the ordinary budget
	// leave a margin below the promised 1% and 4%.
	fewBackends, fewBudget   = 20, 0.0085
	manyBackends, manyBudget = 200, 0.034
	// Timing holds is promised 4%, and twice that in a step too brief to collect
	// some 250 samples otherwise.
	holdsBudget, briefBudget = 0.035, 0.08
	briefStep                = 4 * time.Second

	maxSlowdown = 40
	// A step of two seconds needs about eight samples a second to be judged, so
	// a pace slower than keptSlowdown must be forced by several times the budget.
	keptSlowdown = 2.4
	keptOverrun  = 3
)

// mode is what the samples are for.
type mode int32

const (
	ordinary mode = iota
	timingHolds
	timingBriefly
	modes
)

// pace decides when to sample, from what sampling has cost.
type pace struct {
	// slowdown stretches each mode's intervals. It is zero until first used.
	slowdown [modes]float64

	// The window over which the cost is being measured.
	since time.Time
	spent time.Duration
	mode  mode

	backends    int
	locksDue    time.Time
	countersDue time.Time
}

func (p *pace) factor(m mode) *float64 {
	f := &p.slowdown[m]
	if *f == 0 && m == timingHolds {
		*f = briefBudget / holdsBudget // so that its first seconds do not overspend
	}
	*f = max(*f, 1)
	return f
}

// pause returns the time until the next sample. It is random so that samples
// do not fall into step with the requests.
func (p *pace) pause(m mode) time.Duration {
	interval := sampleInterval
	if m != ordinary {
		interval = holdsInterval
	}
	return time.Duration(float64(interval) * *p.factor(m) * (0.5 + rand.Float64()))
}

// wantsLocks says whether a sample that shows a waiter should read the locks.
func (p *pace) wantsLocks(now time.Time) bool {
	if now.Before(p.locksDue) {
		return false
	}
	interval := time.Duration(float64(locksInterval) * max(*p.factor(ordinary)/keptSlowdown, 1))
	// Counting from when it was due keeps the rate, though samples come late.
	if now.Sub(p.locksDue) > interval {
		p.locksDue = now
	}
	p.locksDue = p.locksDue.Add(interval)
	return true
}

// restart opens a new window without judging the last.
func (p *pace) restart(now time.Time, spent time.Duration, m mode) {
	p.since, p.spent, p.mode = now, spent, m
}

// budget is the share of a core that the present mode may take.
func (p *pace) budget() float64 {
	switch p.mode {
	case timingHolds:
		return holdsBudget
	case timingBriefly:
		return briefBudget
	}
	along := float64(p.backends-fewBackends) / (manyBackends - fewBackends)
	return fewBudget + (manyBudget-fewBudget)*min(max(along, 0), 1)
}

// adjust moves the pace towards the budget, given the server's time so far.
func (p *pace) adjust(now time.Time, spent time.Duration) {
	overrun := float64(spent-p.spent) / float64(max(now.Sub(p.since), 1)) / p.budget()
	f := p.factor(p.mode)
	// The root damps the reaction to one odd window.
	toward := func(overrun float64) float64 { return *f * math.Sqrt(min(max(overrun, 0.25), 9)) }
	next := toward(overrun)
	if p.mode == ordinary && p.backends <= 2*fewBackends && next > keptSlowdown {
		next = max(toward(overrun/keptOverrun), keptSlowdown)
	}
	*f = min(max(next, 1), maxSlowdown)
	p.restart(now, spent, p.mode)
}
