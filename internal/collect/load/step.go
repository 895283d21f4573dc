package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load/script"
)

const (
	// maxRate is far above what one process can send, and keeps merely counting
	// the dropped arrivals from outlasting the step.
	maxRate = 2_000_000
	// maxUsers bounds the memory that a slip of the finger can ask for.
	maxUsers = 200_000
	// maxOpenConnections is the cap of a fixed rate that has none. Without it
	// a hung service would take all the generator's memory and ports.
	maxOpenConnections = 16_384
	// never stands for no bound in time, and leaves room to add to it.
	never = time.Duration(math.MaxInt64 / 4)
)

// Step is one level of load: Users in a closed loop, or Rate arrivals a second.
// With shards it describes the load of all of them together.
type Step struct {
	Users int
	Rate  float64
	// Duration is the measure phase's, after Warmup; 0 is no bound, if Requests
	// is one. Timeout bounds a request from when it gets a connection slot; 0
	// means the scenario's, or else 30 s.
	Warmup, Duration, Timeout time.Duration
	// Requests is how many are measured at most; 0 is no bound.
	Requests int64
	// Connections caps the requests under way; 0 is no cap.
	Connections int
	// Pause is added to a user's think time after each reply.
	Pause time.Duration
	// The measure phase runs past Duration until MinRequests have ended, but
	// not past MaxDuration.
	MinRequests int64
	MaxDuration time.Duration
	// Random scatters a rate's arrivals. Steps of one rate differ in that by their Draw.
	Random bool
	Draw   uint64
	// Only, if set, is the one name of a mix to send, with no think time.
	Only string
}

// plan is one shard's part of a step, with its times counted from the step's start.
type plan struct {
	users, connections int
	timeout, pause     time.Duration
	pace               time.Duration // the least time from one of a user's passes to the next
	schedule           schedule      // its rate is 0 in a closed loop

	// The measure phase starts at warmup. It ends at soonestEnd, or later when
	// minRequests have ended, and at latestEnd whatever happens.
	warmup, soonestEnd, latestEnd time.Duration
	minRequests                   int64
	// requests is how many may be measured.
	requests int64

	mix *script.Script // picks the request that opens a pass
	// probing is set when it picks one name only, and solo when one user sends several.
	probing, solo bool
}

func (s Step) check(shards int) error {
	switch {
	case s.Users < 0 || !(s.Rate >= 0) || (s.Users > 0) == (s.Rate > 0):
		return errors.New("a step needs either users or a rate, above zero")
	case s.Rate/float64(shards) > maxRate || s.Users/shards > maxUsers:
		return fmt.Errorf("one process takes at most %d users or %d arrivals a second; spread the load over shards", maxUsers, maxRate)
	case min(s.Warmup, s.Duration, s.Timeout, s.Pause) < 0 || s.Requests < 0 || s.Connections < 0:
		return errors.New("a step's times and counts cannot be negative")
	case s.Duration == 0 && s.Requests == 0:
		return errors.New("a step needs a duration or a number of requests")
	}
	return nil
}

func (e *Engine) plan(s Step) (plan, error) {
	if err := s.check(e.shard.count); err != nil {
		return plan{}, err
	}
	p := plan{
		users:       int(e.shard.share(int64(s.Users))),
		timeout:     min(cmp.Or(s.Timeout, e.scenario.Load.Timeout, defaultTimeout), never),
		pause:       s.Pause,
		schedule:    schedule{rate: s.Rate, warmup: min(s.Warmup, never)},
		warmup:      min(s.Warmup, never),
		minRequests: e.shard.share(s.MinRequests),
		requests:    math.MaxInt64,
	}
	if p.mix, p.probing = e.script, s.Only != ""; p.probing {
		var err error
		if p.mix, err = e.script.Only(s.Only); err != nil {
			return plan{}, err
		}
	}
	p.solo = s.Users == 1 && !p.probing && slices.ContainsFunc(e.script.Requests, func(r *script.Request) bool {
		return r.Info.Name != e.script.Requests[0].Info.Name
	})
	p.soonestEnd = p.warmup + min(cmp.Or(s.Duration, never), never)
	p.latestEnd = max(p.soonestEnd, p.warmup+min(s.MaxDuration, never))

	switch {
	case s.Requests == 0:
	case s.Users > 0:
		// A shard that has no user can send none of them.
		p.requests = shard{e.shard.index, min(e.shard.count, s.Users)}.share(s.Requests)
	case e.script.Flow:
		p.requests = e.shard.share(s.Requests)
	default:
		// Ending when the next arrival would be due admits exactly that many,
		// and makes the throughput of a service that keeps up equal the rate.
		end := p.warmup + p.schedule.offset(uint64(s.Requests))
		p.soonestEnd, p.latestEnd = min(p.soonestEnd, end), min(p.latestEnd, end)
	}

	if s.Random {
		p.schedule.random = max(p.soonestEnd-p.warmup, 1)
		if p.soonestEnd >= never {
			p.schedule.random = p.schedule.offset(uint64(s.Requests))
		}
		p.schedule.seed = [2]uint64{e.scenario.Seed, math.Float64bits(s.Rate) + s.Draw}
	}
	if most := e.scenario.Load.MaxRate; most > 0 {
		p.pace = schedule{rate: most}.offset(uint64(s.Users))
	}

	p.connections = cmp.Or(p.users, maxOpenConnections)
	if s.Connections > 0 {
		p.connections = max(int(e.shard.share(int64(s.Connections))), 1)
	}
	return p, nil
}
