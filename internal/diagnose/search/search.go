// Package search owns the way to the capacity: which rate to send next, for how
// long, and what the steps so far say. It is a pure function of their outcomes,
// and knows neither a clock nor what an objective is about.
//
// Near the answer one step can go either way, so plain bisection would lock in
// its first piece of bad luck. Each step is aimed by an estimate from all of them.
package search

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"
)

// Space is where to search. Rates count arrivals a second.
type Space struct {
	// Ceiling is the most that got through at any latency.
	Ceiling float64
	// Unsaturated is set when more might have.
	Unsaturated bool
	// Guess is where the ladder puts the answer; 0 if it cannot.
	Guess float64
	// Lightest and Highest bound the rates.
	Lightest, Highest float64
	// Goal, if it lies near the answer, is itself tried.
	Goal float64
	// Time is what the search has in all. Overhead comes on top of each step.
	Time, Overhead time.Duration
	// Least is the time that a step needs to show every objective, and LeastLong that
	// of one that is to confirm. Long, if set, is the user's word for that.
	Least, LeastLong, Long time.Duration
	// Rarest is how many of the rarest request with an objective come with an arrival.
	Rarest float64
}

// Step is a rate to send.
type Step struct {
	Rate     float64
	Duration time.Duration
	// Long is set for one that can confirm its rate.
	Long bool
}

const (
	// The search starts between these parts of the ceiling, or without a guess in their
	// middle. That is under the ceiling, so that no backlog builds up.
	lowStart, highStart = 0.5, 0.9
	// narrow is the ratio of two rates from which the steps lengthen.
	narrow = 1.3
	// The long steps take turns a little under the estimate, and a little over it.
	under, over = 0.96, 1.03
	// A short step has shortRequests of the rarest request, and a long one longRequests.
	shortRequests, longRequests = 250, 4000
	leastShort, leastLong       = 2 * time.Second, 10 * time.Second
	// A short step takes at most one part of the time in shortParts, and likewise a long one.
	shortParts, longParts = 16, 8
	// Any step has fewestRequests, within one part in fewestParts.
	fewestRequests, fewestParts = 50, 5
	// enoughRequests near the answer put it within about 2%: the error is 2/√n.
	enoughRequests = 10_000
	// maxSteps ends a search whose steps take no time, or are all void.
	maxSteps = 40
)

// Next returns the step to run with the time that is left, unless the search is over.
func (s Space) Next(points []Point, left time.Duration) (next Step, more bool) {
	rate, long, more := s.aim(sound(points), left)
	if rate = max(rate, s.Lightest); rate != s.Goal && rate != s.Lightest && rate < s.Highest {
		rate = round(rate)
	}
	rate = min(rate, s.Highest)
	next = Step{Rate: rate, Duration: s.length(rate, long), Long: long}
	if room := left - s.Overhead; room < next.Duration {
		// A part of a step is still worth having, unless the user said how long one must be.
		more = more && s.Long == 0 && room >= max(next.Duration/2, s.Least)
		next.Duration = room
	}
	return next, more && next.Duration > 0 && len(points) < maxSteps
}

func (s Space) aim(points []Point, left time.Duration) (rate float64, long, more bool) {
	if len(points) == 0 && s.Unsaturated {
		return s.Ceiling, false, true
	} else if len(points) == 0 {
		return min(max(cmp.Or(s.Guess/s.Ceiling, (lowStart+highStart)/2), lowStart), highStart) * s.Ceiling, false, true
	}
	held, failed := bracket(points)
	late := left < 3*s.length(max(held.rate, failed.rate), true)
	switch {
	case failed.rate == 0 && held.rate >= s.Highest:
		return s.Highest, true, !slices.ContainsFunc(points, func(p Point) bool { return p.Long && p.Held && p.Rate >= s.Highest })
	case failed.rate == 0 && s.Unsaturated:
		return 2 * held.rate, late, true
	case failed.rate == 0 && held.rate < narrow*s.Ceiling:
		return max(min(narrow*held.rate, s.Ceiling), 1.1*held.rate), late, true
	case failed.rate == 0:
		return 1.5 * held.rate, late, true
	case held.rate == 0 && failed.rate <= s.Lightest:
		return s.Lightest, true, !slices.ContainsFunc(points, func(p Point) bool { return p.Long && !p.Held && p.Rate <= s.Lightest })
	case held.rate == 0 && Conclude(points).Held != nil:
		// Some held, but were outweighed: the answer is not far under the lightest of them all.
		return slices.MinFunc(points, func(a, b Point) int { return cmp.Compare(a.Rate, b.Rate) }).Rate / tight, true, true
	case held.rate == 0 && len(points) > 2:
		return failed.rate / 4, late, true
	case held.rate == 0:
		return failed.rate * min(max(1/failed.strain, 0.5), 0.8), late, true
	}
	estimate := Estimate(points)
	if failed.rate > narrow*held.rate && !late {
		// Keep off the ends, where a cliff would have the estimate creep.
		quarter := math.Pow(failed.rate/held.rate, 0.25)
		return min(max(estimate, held.rate*quarter), failed.rate/quarter), false, true
	}
	return s.closeIn(points, estimate, left)
}

// closeIn looks for a long step that holds just under the estimate, and for one that fails just over it.
func (s Space) closeIn(points []Point, estimate float64, left time.Duration) (rate float64, long, more bool) {
	answer := Conclude(points)
	last := left < 2*(s.length(estimate, true)+s.Overhead)
	var near float64
	for _, p := range points {
		if p.Rate > estimate/tight && p.Rate < estimate*tight {
			near += s.Rarest * p.Rate * p.Seconds
		}
	}
	firm := answer.Held != nil && answer.Held.Long && !answer.Lucky && answer.Held.Rate > estimate*under*under
	open := s.Goal > 0 && s.Goal <= estimate*over && (answer.Held == nil || s.Goal > answer.Held.Rate) && (answer.Failed == nil || s.Goal < answer.Failed.Rate)
	switch {
	case open && last:
		return s.Goal, true, true
	case !firm && last:
		rate = estimate * under * math.Sqrt(under)
	case !firm:
		rate = estimate * under
	case answer.Failed == nil || answer.Failed.Rate > tight*answer.Held.Rate:
		rate = max(estimate, answer.Held.Rate) * over
	case s.Goal > answer.Held.Rate && s.Goal < answer.Failed.Rate:
		return s.Goal, true, true
	case near >= enoughRequests:
		return 0, true, false
	case points[len(points)-1].Held && !last:
		rate = estimate * over
	default:
		rate = estimate * under
	}
	return rate, true, true
}

func (s Space) length(rate float64, long bool) time.Duration {
	timeFor := func(requests float64) time.Duration {
		return time.Duration(min(requests/(s.Rarest*rate), s.Time.Seconds()) * float64(time.Second))
	}
	length := min(max(timeFor(shortRequests), leastShort), s.Time/shortParts)
	if long && s.Long > 0 {
		return s.Long
	} else if long {
		length = max(min(max(timeFor(longRequests), leastLong), s.Time/longParts), s.LeastLong)
	}
	// Where time is short, a few steps that show something beat many that do not.
	return max(length, min(timeFor(fewestRequests), s.Time/fewestParts), s.Least).Round(100 * time.Millisecond)
}

// round keeps three digits, so that the rate that is reported is the one that was sent.
func round(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 3, 64), 64) // it reads what it wrote
	return rounded
}
