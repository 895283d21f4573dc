package script

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// share turns the passes' weights into shares. With no weight at all, they are equal.
func (s *Script) share() error {
	weighted := slices.ContainsFunc(s.passes, func(p scenario.Flow) bool { return p.Weight != 0 })
	var sum float64
	for i := range s.passes {
		p := &s.passes[i]
		if !weighted {
			p.Weight = 1
		}
		if sum += p.Weight; !(p.Weight >= 0) || math.IsInf(sum, 0) {
			return fmt.Errorf("request %q: its weight must be a number above zero", s.Requests[p.From].Info.Name)
		}
		s.shares = append(s.shares, sum)
	}
	for i, p := range s.passes {
		s.shares[i] /= sum
		for _, r := range s.Requests[p.From:p.To] {
			// In flows it is how often the mean pass sends the request.
			if r.Info.Weight = p.Weight; s.Flow {
				r.Info.Weight /= sum
			}
			s.MeanThinkSeconds += r.Info.Think.Seconds() * p.Weight / sum
		}
		s.Requests[p.To-1].EndsPass = true
	}
	return nil
}

// Only returns the script of a mix in which First picks requests of one name.
func (s *Script) Only(name string) (*Script, error) {
	only := *s
	only.shares = nil
	var sum float64
	for _, r := range s.Requests {
		if r.Info.Name == name {
			sum += r.Info.Weight
		}
		only.shares = append(only.shares, sum)
	}
	if s.Flow || sum == 0 {
		return nil, fmt.Errorf("request %q cannot be sent alone: it is in a flow, or has no weight", name)
	}
	for i := range only.shares {
		only.shares[i] /= sum
	}
	return &only, nil
}

// First returns the index of the request that opens the pass numbered pass.
// Steps of the golden ratio keep even a short run close to the weights, which
// random draws would not. But they also keep two of a kind apart, so arrivals that
// are to be independent must be drawn.
func (s *Script) First(pass uint64, independent bool) int {
	if len(s.shares) == 1 {
		return 0
	}
	const goldenRatio = 0x9e3779b97f4a7c15 // its fraction, in units of 2⁻⁶⁴
	point := float64((s.seed+pass)*goldenRatio>>11) / (1 << 53)
	if independent {
		var random rand.PCG
		random.Seed(^s.seed, pass*goldenRatio)
		point = float64(random.Uint64()>>11) / (1 << 53)
	}
	return s.passes[slices.IndexFunc(s.shares, func(share float64) bool { return point < share })].From
}

// Passes yields the requests of each flow, or each request of a mix alone.
func (s *Script) Passes(yield func([]*Request) bool) {
	for _, p := range s.passes {
		if !yield(s.Requests[p.From:p.To]) {
			return
		}
	}
}

// Exhausted reports whether unique data has no row for the pass numbered pass.
func (s *Script) Exhausted(pass uint64) bool {
	return s.usesUpRows && pass >= uint64(s.data.Rows.Len())
}
