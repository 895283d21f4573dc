package model

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Route is the way to a goal.
type Route struct {
	Legs []Leg
	// Sizes are those at its end, and Rungs what is left there, with their demands and slots.
	Sizes Sizes
	Rungs []Rung
	// Arrives is set when it gets there. Else Stuck is the rung in the way, or nil
	// when the requests are too slow even alone.
	Arrives bool
	Stuck   *Rung
	// ByNumbers is what replicas and connections alone would reach, and Shared the
	// rung that stops them under the goal, if one does.
	ByNumbers float64
	Shared    *Rung
}

// Leg is one step of a route: a fix, or else Sizes, which are set for the rung Of.
type Leg struct {
	Step
	Sizes   *Sizes
	Reaches Estimate
}

// Route walks up the ladder. Numbers are cheaper than code and code than
// hardware, so it fixes only what no number lifts, and then sets the least numbers that do.
func (a *Aim) Route(goal float64) Route {
	g, need := a.gauge(), goal*marks.GoalMargin
	s := state{sizes: a.largest()}
	route := Route{ByNumbers: g.likely(s)}
	if route.ByNumbers < goal {
		route.Shared = g.inTheWay(s, goal)
	}
	for range marks.MostLegs {
		if g.likely(s) >= need {
			break
		}
		fix, found := g.cheapest(s, need)
		if !found {
			break
		}
		s = s.with(fix)
	}
	most := g.likely(s)
	if route.Arrives = most >= goal; !route.Arrives {
		route.Stuck = g.inTheWay(s, goal)
	}
	enough := min(need, most*(1-marks.Trace))
	for i := len(s.fixes) - 1; i >= 0; i-- { // a later fix may have made an earlier one needless
		if without := (state{slices.Delete(slices.Clone(s.fixes), i, i+1), s.sizes}); g.likely(without) >= enough {
			s = without
		}
	}
	s.sizes = g.least(s, enough, goal*marks.SizeMargin)
	route.Arrives = route.Arrives && g.likely(s) >= goal
	route.Sizes, route.Rungs, route.Legs = s.sizes, a.network(s, likely).rungs, g.order(s)
	return route
}

// largest are the sizes past which none may go.
func (a *Aim) largest() Sizes {
	sizes := Sizes{Replicas: max(marks.MostReplicas, a.Replicas), Slots: map[ID]float64{}}
	for _, r := range a.Ladder {
		if r.Connections() {
			sizes.Slots[r.ID] = max(cmp.Or(a.Room[r.ID], marks.MostReplicas*r.Capacity), r.Capacity)
		}
		if room := a.Room[r.ID]; room > 0 && r.Grows&WithPool != 0 {
			sizes.Replicas = max(min(sizes.Replicas, room), a.Replicas) // each needs a connection
		}
	}
	return sizes
}

// inTheWay returns the rung that keeps a state from a rate; nil if none would have to be there for that.
func (g gauge) inTheWay(s state, rate float64) *Rung {
	n := g.network(s, likely)
	if len(n.rungs) == 0 || g.reach(n.keeping(func(Rung) bool { return false }), likely) == 0 {
		return nil
	}
	at, _ := n.longestWait(g.Objectives, min(rate, marks.AsFast*n.capacity(g.Objectives, g.Most)+marks.Trace*rate))
	return &at
}

// cheapest picks a fix for what is in the way: the smallest change that clears
// it, or else the one that gains most. A guess comes after those, and hardware last.
func (g gauge) cheapest(s state, need float64) (Step, bool) {
	at := g.inTheWay(s, need)
	gain := func(s state) float64 {
		n := g.network(s, likely).keeping(func(r Rung) bool { return at != nil && r.ID == at.ID })
		if at != nil {
			return min(g.reach(n, likely), need)
		}
		var strain float64
		for _, o := range g.Objectives {
			strain += n.strain(Objective{Class: o.Class, BoundMS: o.BoundMS}, nil)
		}
		return 1 / strain
	}
	now, candidates := gain(s), g.candidates(s, at)
	for _, guess := range []bool{false, true} {
		var pick Step
		most := marks.Helps * now
		for _, fix := range candidates {
			if fix.Hardware || fix.Guess != guess {
				continue
			}
			if after := gain(s.with(fix)); after > most && (pick.Change == nil || after > marks.Helps*most || after >= need) || pick.Change == nil && after >= need {
				pick, most = fix, after
			}
		}
		if pick.Change != nil {
			return pick, true
		}
	}
	for _, fix := range candidates {
		if !fix.Hardware || at == nil || fix.Of.ID != at.ID || fix.Change.Grows == 0 {
			continue
		}
		for fix.Change = new(*fix.Change); gain(s.with(fix)) < need && fix.Change.Factor < marks.MostHardware; {
			fix.Change.Factor++
		}
		return fix, gain(s.with(fix)) > marks.Helps*now
	}
	return Step{}, false
}

// candidates lists the offers that are still open, a rung's own first.
func (g gauge) candidates(s state, at *Rung) []Step {
	open := slices.DeleteFunc(slices.Clone(g.Offers), func(fix Step) bool {
		return slices.ContainsFunc(s.fixes, func(made Step) bool { return made.overlaps(fix) })
	})
	slices.SortStableFunc(open, func(a, b Step) int {
		return cmp.Compare(last(at == nil || a.Of.ID != at.ID), last(at == nil || b.Of.ID != at.ID))
	})
	return open
}

// overlaps reports whether two fixes would take the same time off twice.
func (s Step) overlaps(other Step) bool {
	if s.Hardware || other.Hardware {
		return s.Hardware == other.Hardware && s.Of.ID == other.Of.ID
	}
	same := s.Remedy == other.Remedy && s.Class == other.Class && s.Statement == other.Statement && s.Source == other.Source
	if len(other.Change.Removed) > 0 {
		return same && s.Of.ID == other.Of.ID
	}
	return same || s.Class == other.Class && s.Of.ID == other.Of.ID && (s.Statement == 0 || other.Statement == 0 || s.Statement == other.Statement)
}

// least returns the smallest sizes for a state's fixes. One that must grow at all gets room to spare, which costs little.
func (g gauge) least(s state, enough, ample float64) Sizes {
	largest := s.sizes
	ample = max(min(ample, g.likely(s)*(1-marks.Negligible)), enough)
	s.sizes = Sizes{Replicas: g.Replicas, Slots: map[ID]float64{}}
	canGrow := func(r Rung) bool {
		if r.Connections() {
			return !r.Crowded() && max(r.Capacity, s.sizes.Slots[r.ID]) < largest.Slots[r.ID]
		}
		return r.Elastic() && s.sizes.Replicas < largest.Replicas
	}
	grown := map[ID]bool{}
	for _, target := range []float64{enough, ample} {
		for g.likely(s) < target {
			n := g.network(s, likely).keeping(func(r Rung) bool { return canGrow(r) && (target == enough || grown[r.ID]) })
			if len(n.rungs) == 0 {
				break
			}
			at, waitMS := n.longestWait(g.Objectives, target/min(g.fit, 1))
			if target != enough && waitMS < marks.Trace*at.MeanMS(g.Weights) {
				break // what is missing is another rung's doing
			}
			if grown[at.ID] = true; at.Connections() {
				s.sizes.Slots[at.ID] = min(more(max(at.Capacity, s.sizes.Slots[at.ID])), largest.Slots[at.ID])
			} else {
				s.sizes.Replicas = min(more(s.sizes.Replicas), largest.Replicas)
			}
		}
	}
	// More replicas bring their pools, which may be all that it takes.
	for _, r := range g.Ladder {
		if slots := s.sizes.Slots[r.ID]; slots > 0 && slots <= g.slots(r, Sizes{Replicas: s.sizes.Replicas}) {
			delete(s.sizes.Slots, r.ID)
		}
	}
	return s.sizes
}

func more(n float64) float64 { return math.Floor(n*(1+marks.Negligible)) + 1 }

// order puts first, each time, the leg that gains most; where none does, the fixes as they were found.
func (g gauge) order(end state) (legs []Leg) {
	var left []Leg
	for _, fix := range end.fixes {
		left = append(left, Leg{Step: fix})
	}
	if end.sizes.Replicas != g.Replicas || len(end.sizes.Slots) > 0 {
		sizes := Sizes{end.sizes.Replicas, maps.Clone(end.sizes.Slots)}
		sized := g.network(state{fixes: end.fixes}, likely).keeping(func(r Rung) bool { return g.slots(r, sizes) > r.Capacity })
		at, _ := sized.longestWait(g.Objectives, g.Most)
		left = append(left, Leg{Step: Step{Of: at}, Sizes: &sizes})
	}
	var s state
	after := func(leg Leg) state {
		if leg.Sizes != nil {
			return state{s.fixes, *leg.Sizes}
		}
		return s.with(leg.Step)
	}
	for len(left) > 0 {
		next := 0
		for i, leg := range left {
			if left[next].Hardware && !leg.Hardware || !leg.Hardware && g.likely(after(leg)) > marks.Helps*g.likely(after(left[next])) {
				next = i
			}
		}
		leg := left[next]
		s, left = after(leg), slices.Delete(left, next, next+1)
		leg.Reaches = g.estimate(s)
		legs = append(legs, leg)
	}
	return legs
}
