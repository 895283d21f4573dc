package load

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

// schedule says when each arrival of a fixed rate is due. It is a pure
// function, so a late wake-up delays one request and shifts none after it.
type schedule struct {
	rate   float64
	warmup time.Duration
	// random, if set, scatters the arrivals over the warm-up, and then over each
	// stretch of that length, as seed says.
	random time.Duration
	seed   [2]uint64
}

// offset returns when the nth even arrival of a phase is due, from the phase's
// start. A phase of length d therefore has ⌈rate × d⌉ arrivals.
func (s schedule) offset(n uint64) time.Duration {
	return time.Duration(min(math.Round(float64(n)*float64(time.Second)/s.rate), float64(never)))
}

// arrivals yields when a shard's arrivals are due, without end. The count
// starts again with the measure phase, so that the warm-up does not change it.
func (s schedule) arrivals(shard shard) iter.Seq[time.Duration] {
	if s.random > 0 {
		return s.scattered(shard)
	}
	return func(yield func(time.Duration) bool) {
		for n := uint64(0); s.offset(shard.global(n)) < s.warmup; n++ {
			if !yield(s.offset(shard.global(n))) {
				return
			}
		}
		for n := uint64(0); yield(s.warmup + s.offset(shard.global(n))); {
			n++
		}
	}
}

// scattered is a Poisson process that is known to have its mean count: each
// stretch has as many arrivals as even ones would give, at independent, uniform
// times. A count left to chance would only blur the rate that a step stands for.
// Every shard draws them all and takes its turns, so together they send what one would.
func (s schedule) scattered(shard shard) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		random := rand.New(rand.NewPCG(s.seed[0], s.seed[1]))
		turn := 0
		stretch := func(from, length time.Duration, count uint64) bool {
			for ahead := 1.0; count > 0; count-- {
				ahead *= math.Exp(-random.ExpFloat64() / float64(count)) // the earliest of those left
				due := from + min(time.Duration((1-ahead)*float64(length)), length-1)
				mine := turn == shard.index
				if turn = (turn + 1) % shard.count; mine && !yield(due) {
					return false
				}
			}
			return true
		}
		if !stretch(0, s.warmup, s.count(s.warmup)) {
			return
		}
		for from := time.Duration(0); from < never; from += s.random {
			if !stretch(s.warmup+from, s.random, s.count(from+s.random)-s.count(from)) {
				return
			}
		}
	}
}

// count is how many even arrivals are due within d.
func (s schedule) count(d time.Duration) uint64 {
	n := uint64(s.rate * d.Seconds())
	for s.offset(n) < min(d, never) {
		n++
	}
	return n
}
