package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Aim is a judgement set against objectives, and against the capacity that was measured for them.
type Aim struct {
	*Judgement
	Objectives []Objective
	// Spread has equally likely factors on each class's own time.
	Spread map[string][]float64
	// Held is the measured capacity, and Most the rate past which nothing is predicted.
	Held, Most float64
	// Replicas is how many there are.
	Replicas float64
	// Room is the most slots that each set of connections can be given, where that is known.
	Room map[ID]float64
	// Offers are the fixes to choose from, each rung's smallest change first. None is a mere number.
	Offers []Step
}

// Sizes are the numbers that take no change of code. Its zero value leaves them as they are.
type Sizes struct {
	Replicas float64
	// Slots has the connections of a pool, over all replicas, or of a pooler.
	Slots map[ID]float64
}

// state is the system with some fixes made and some sizes set.
type state struct {
	fixes []Step
	sizes Sizes
}

func (s state) with(fix Step) state {
	s.fixes = append(slices.Clip(s.fixes), fix)
	return s
}

// Elastic reports whether a rung grows by a mere number: replicas, or connections.
func (r Rung) Elastic() bool { return r.Grows&(WithReplicas|WithPool|WithPoolerSize) != 0 }

// Connections reports whether it is a pool or a pooler, whose own size can be set.
func (r Rung) Connections() bool {
	return r.Grows&(WithPool|WithPoolerSize) != 0 && !r.Is(Hidden)
}

// Crowded reports whether it is a pool that background work fills, and would at any size.
func (r Rung) Crowded() bool {
	return r.Grows&WithPool != 0 && r.Background.Sum() >= marks.Full.From*r.Capacity
}

func (a *Aim) network(s state, o outlook) network {
	var changes []Change
	for _, fix := range s.fixes {
		changes = append(changes, *fix.Change)
	}
	own := Rung{Resource: Resource{DemandMS: a.BareMS, Costs: Response}, LoneMS: a.BareMS}
	n := network{weights: a.Weights, bareMS: changed(own, changes, o).DemandMS, spread: a.Spread}
	for _, r := range a.remaining(changes, o) {
		if r.Is(Cores) {
			r.DemandMS = r.DemandMS.Times(a.ease) // under the ceiling nothing collapses
			if r.ID != a.Limit.ID {
				r.DemandMS = r.DemandMS.Times(1 / marks.Full.To) // only the limit's rung has the gaps that work leaves
			}
		}
		r.DemandMS, r.Capacity = r.DemandMS.Times(o.cost(r.Error)), a.slots(r, s.sizes)
		if r.MeanMS(a.Weights) > 0 {
			n.rungs = append(n.rungs, r)
		}
	}
	return n
}

func (a *Aim) slots(r Rung, sizes Sizes) float64 {
	replicas, slots := cmp.Or(sizes.Replicas, a.Replicas), r.Capacity
	if r.Grows&WithReplicas != 0 {
		slots *= replicas / a.Replicas
	}
	switch slots = max(slots, sizes.Slots[r.ID]); {
	case r.Crowded():
		return r.Capacity
	case !r.Connections() || r.Grows&WithPool == 0 || slots == r.Capacity:
		return slots
	}
	// Each replica has a whole pool, and all must fit into the server.
	each := math.Ceil(slots/replicas - marks.Trace)
	if room := a.Room[r.ID]; room > 0 {
		each = min(each, max(math.Floor(room/replicas), 1))
	}
	return max(each*replicas, r.Capacity)
}

// Modelled is the capacity that the ladder alone predicts.
func (a *Aim) Modelled() float64 {
	return a.network(state{}, likely).capacity(a.Objectives, marks.FarthestRate*a.Best.Rate)
}

// Fit is the measured capacity against the model's own figure for it. Far under 1,
// what breaks the objectives is not on the ladder. It is 1 when no rate held.
func (a *Aim) Fit() float64 {
	modelled := a.Modelled()
	switch {
	case a.Held == 0:
		return 1
	case modelled == 0:
		return math.Inf(1)
	}
	return a.Held / modelled
}

// Obstacle returns the rung at which the objectives break at a rate, and how full it is.
func (a *Aim) Obstacle(rate float64) (at Rung, full float64) {
	n := a.network(state{}, likely)
	if len(n.rungs) == 0 {
		return *a.Limit, 1
	}
	longest, _ := n.longestWait(a.Objectives, rate)
	at = a.Ladder[slices.IndexFunc(a.Ladder, func(r Rung) bool { return r.ID == longest.ID })]
	return at, min((rate*at.MeanMS(a.Weights)/1000+at.Capacity-at.Free())/at.Capacity, 1)
}

// gauge predicts capacities, with the headroom that the search measured.
type gauge struct {
	*Aim
	fit float64
	// first is the rung to which the fit is owed.
	first ID
}

func (a *Aim) gauge() gauge {
	if math.IsInf(a.Fit(), 1) {
		// The times with one user were worse than those at random: only the ceilings are left to go by.
		a = new(*a)
		a.Objectives = nil
	}
	at, _ := a.Obstacle(a.Modelled())
	return gauge{a, a.Fit(), at.ID}
}

// reach is the capacity of a network.
func (g gauge) reach(n network, o outlook) float64 {
	if len(n.rungs) == 0 {
		return n.capacity(g.Objectives, g.Most)
	}
	modelled := n.capacity(g.Objectives, g.Most/min(g.fit, 1))
	// Another rung may share the reason for the misfit, such as a noisy host, or not.
	fit := [...]float64{min(g.fit, 1), math.Sqrt(g.fit), max(g.fit, 1)}[o]
	if at, _ := n.longestWait(g.Objectives, modelled); at.ID == g.first {
		fit = g.fit
	}
	return min(modelled*fit, max(marks.Lasting*n.ceiling(), g.Held), g.Most)
}

func (g gauge) likely(s state) float64 {
	return g.reach(g.network(s, likely), likely) * yield(s, likely)
}

func (g gauge) estimate(s state) Estimate {
	at := func(o outlook) float64 { return max(g.reach(g.network(s, o), o)*yield(s, o), g.Held) }
	value := at(likely)
	return Estimate{at(worst), value, at(best)}.narrowed()
}

func yield(s state, o outlook) float64 {
	part := 1.0
	for _, fix := range s.fixes {
		part *= o.gain(fix.Change.Yield)
	}
	return part
}

// TooSlowAlone reports whether the objectives break with nothing to wait for.
func (a *Aim) TooSlowAlone() bool { return !a.network(state{}, likely).meets(a.Objectives, 0) }

// Needed is how many connections to a server a rate rarely finds all in use, at a route's end.
func (a *Aim) Needed(route Route, server string, holdMS ByClass, rate float64) float64 {
	var changes []Change
	for _, leg := range route.Legs {
		if leg.Change != nil {
			changes = append(changes, *leg.Change)
		}
	}
	held := changed(Rung{Resource: Resource{ID: ID{Server: server}, DemandMS: holdMS, Costs: Connection}, LoneMS: holdMS}, changes, worst)
	busy := marks.SizeMargin * rate * held.MeanMS(a.Weights) / 1000
	slots := math.Floor(busy) + 1
	for erlangC(int(slots), busy/slots) > marks.FindsNoConnection {
		slots = more(slots)
	}
	return slots
}
