package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// aimAt is a mix of a rare pay and a common browse, whose capacity is just what the queues allow.
func aimAt(objective Objective, resources ...Resource) *Aim {
	m := &Model{Weights: ByClass{"pay": 0.1, "browse": 0.9}, BareMS: ByClass{"pay": 100, "browse": 10}, Best: Measured{Rate: 1000}}
	a := &Aim{
		Judgement: &Judgement{Model: m, ease: 1}, Objectives: []Objective{objective}, Replicas: 1, Most: 1e5,
		Spread: map[string][]float64{"pay": {1}, "browse": {1}}, Room: map[ID]float64{},
	}
	for _, r := range resources {
		rung := Rung{Resource: r, Mix: m.Weights, LoneMS: r.DemandMS}
		a.Ladder = append(a.Ladder, rung)
		for _, fix := range r.Fixes {
			a.Offers = append(a.Offers, Step{Fix: fix, Of: rung})
		}
	}
	a.Limit = &a.Ladder[0]
	a.Held = a.network(state{}, likely).capacity(a.Objectives, math.Inf(1))
	return a
}

var payWithin300 = Objective{Class: "pay", Quantile: 0.95, BoundMS: 300}

func row() Resource {
	id := ID{Kind: "row"}
	return Resource{ID: id, Capacity: 1, Costs: Hold, DemandMS: ByClass{"pay": 90}, Fixes: []Fix{
		{Remedy: "shorten", Class: "pay", Change: &Change{Shortened: map[ID]ByClass{id: {"pay": 0.9}}}},
		{Remedy: "spread", Class: "pay", Change: &Change{Removed: []ID{id}}},
	}}
}

func poolOf(size float64) Resource {
	return Resource{ID: ID{Kind: "pool"}, Capacity: size, Costs: Connection, Grows: WithReplicas | WithPool, DemandMS: ByClass{"pay": 95, "browse": 8}}
}

func workersOf(size float64) Resource {
	return Resource{ID: ID{Kind: "workers"}, Capacity: size, Costs: Response, Grows: WithReplicas, Traits: Hidden, DemandMS: ByClass{"pay": 100, "browse": 10}}
}

func coresOf(cores float64) Resource {
	return Resource{ID: ID{Kind: "cores"}, Capacity: cores, Costs: DatabaseCPU, Grows: WithDatabaseServer, Traits: Cores, DemandMS: ByClass{"pay": 5, "browse": 5},
		Fixes: []Fix{{Remedy: "cores", Hardware: true, Change: &Change{Grows: WithDatabaseServer, Factor: 2}}}}
}

func remedies(route Route) (list []Remedy) {
	for _, leg := range route.Legs {
		if leg.Sizes != nil {
			leg.Remedy = "sizes"
		}
		list = append(list, leg.Remedy)
	}
	return list
}

func TestOneServerOfFixedTimeTakesWhatTheoryGives(t *testing.T) {
	n := network{
		weights: ByClass{"get": 1}, bareMS: ByClass{"get": 5}, spread: map[string][]float64{"get": {1}},
		rungs: []Rung{{Resource: Resource{Capacity: 1, DemandMS: ByClass{"get": 5}}}},
	}
	// The mean is Pollaczek and Khinchine's; the percentile is from the search's simulation.
	for want, objective := range map[float64]Objective{160: {BoundMS: 15}, 138: {Quantile: 0.95, BoundMS: 25}} {
		if got := n.capacity([]Objective{objective}, math.Inf(1)); math.Abs(got/want-1) > 0.05 {
			t.Errorf("%+v allows %.1f a second, want about %v", objective, got, want)
		}
	}
}

func TestARouteTakesTheCheapestWayAndNoNeedlessStep(t *testing.T) {
	for _, c := range []struct {
		name      string
		resources []Resource
		times     float64
		want      []Remedy
		shared    bool
	}{
		{"a pool alone is a number", []Resource{poolOf(2), coresOf(8)}, 3, []Remedy{"sizes"}, false},
		{"a lock gets its smallest fix", []Resource{row(), poolOf(20)}, 3, []Remedy{"shorten"}, true},
		{"or the one that is enough", []Resource{row(), poolOf(80)}, 30, []Remedy{"spread"}, true},
		{"and then the pool", []Resource{row(), poolOf(3)}, 4, []Remedy{"shorten", "sizes"}, true},
		{"the pool first, where that binds first", []Resource{poolOf(1), row()}, 4, []Remedy{"sizes", "shorten"}, true},
		{"hardware comes last", []Resource{coresOf(0.5), row()}, 5, []Remedy{"shorten", "cores"}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := aimAt(payWithin300, c.resources...)
			goal := c.times * a.Held
			route := a.Route(goal)
			if got := remedies(route); !route.Arrives || !slices.Equal(got, c.want) || (route.Shared != nil) != c.shared {
				t.Fatalf("from %.0f to %.0f it goes by %v, want %v: %+v", a.Held, goal, got, c.want, route)
			}
			for i, leg := range route.Legs {
				if r := leg.Reaches; r.Value >= goal != (i == len(route.Legs)-1) || r.Low > r.Value || r.Value > r.High {
					t.Errorf("for a goal of %.0f, leg %d reaches %+v", goal, i+1, r)
				}
			}
		})
	}
}

func TestReplicasShareWhatTheServerAllows(t *testing.T) {
	a := aimAt(payWithin300, workersOf(2), poolOf(10))
	a.Replicas, a.Room[ID{Kind: "pool"}] = 2, 30
	route := a.Route(6 * a.Held)
	pool := route.Rungs[1].Capacity
	if n := route.Sizes.Replicas; !route.Arrives || n < 9 || n > 16 || pool > 30 || math.Mod(pool, n) != 0 {
		t.Errorf("%v replicas have %v connections in all; want about 12, with whole pools, within 30", n, pool)
	}
}

func TestAServerWithoutRoomStopsAnyNumberOfReplicas(t *testing.T) {
	a := aimAt(payWithin300, poolOf(4))
	a.Room[a.Limit.ID] = 6
	route := a.Route(3 * a.Held)
	if route.Arrives || route.Shared == nil || route.Stuck == nil || route.Sizes.Slots[a.Limit.ID] > 6 {
		t.Errorf("it should end at the server's 6 connections: %+v", route)
	}
}

func TestTheMeasuredHeadroomCarriesOver(t *testing.T) {
	reach := func(held float64) float64 {
		a := aimAt(payWithin300, workersOf(4))
		a.Held *= held
		return a.gauge().likely(state{sizes: Sizes{Replicas: 3}})
	}
	if got := reach(0.7) / reach(1); math.Abs(got-0.7) > 0.01 {
		t.Errorf("a capacity of 0.7 of the model's gives %.2f of its prediction", got)
	}
}

func TestRequestsThatAreTooSlowAloneNeedAFixOfTheirOwnTime(t *testing.T) {
	r := coresOf(8)
	r.Fixes = []Fix{{Remedy: "index", Class: "pay", Change: &Change{Saved: []Saving{{Costs: Response, MS: ByClass{"pay": 80}}}}}}
	a := aimAt(Objective{Class: "pay", Quantile: 0.95, BoundMS: 50}, r)
	if route := a.Route(100); !a.TooSlowAlone() || route.ByNumbers != 0 || !route.Arrives || !slices.Equal(remedies(route), []Remedy{"index"}) {
		t.Errorf("want the index alone: %+v", route)
	}
}

func TestARouteThatArrivesEndsAtItsGoalAndWithinTheServersRoom(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 3))
		draw := func(most int) float64 { return float64(1 + random.IntN(most)) }
		replicas, room := draw(3), 30+draw(70)
		resources := []Resource{poolOf(replicas * draw(10)), row(), workersOf(replicas * draw(4)), coresOf(draw(16))}
		random.Shuffle(3, func(i, j int) { resources[i+1], resources[j+1] = resources[j+1], resources[i+1] })
		a := aimAt(Objective{Class: "pay", Quantile: 0.95, BoundMS: 120 + draw(600)}, resources[:int(draw(4))]...)
		a.Replicas, a.Room[ID{Kind: "pool"}], a.Held = replicas, room, a.Held*(0.5+draw(50)/100)
		goal := a.Held * (0.1 + math.Pow(20, random.Float64()))
		route := a.Route(goal)
		if !route.Arrives {
			continue
		}
		n, pool := len(route.Legs), route.Rungs[0].Capacity
		if n == 0 || route.Legs[n-1].Reaches.Value < goal || n > 1 && route.Legs[n-2].Reaches.Value >= 1.05*goal {
			t.Errorf("seed %d: a goal of %.0f is not reached by its last leg: %+v", seed, goal, route.Legs)
		}
		if math.Ceil(pool/route.Sizes.Replicas)*route.Sizes.Replicas > room {
			t.Errorf("seed %d: %v replicas have %v connections, of %v", seed, route.Sizes.Replicas, pool, room)
		}
	}
}

func TestAPoolThatBackgroundWorkFillsIsNoMereNumber(t *testing.T) {
	pool := poolOf(10)
	pool.Grows, pool.Background = WithPool, ByClass{"loops": 9.5}
	pool.Fixes = []Fix{{Remedy: "own-pool", Change: &Change{Freed: pool.ID}}}
	a := aimAt(Objective{Quantile: 0.95, BoundMS: 900}, pool)
	if route := a.Route(3 * a.Held); !slices.Equal(remedies(route), []Remedy{"own-pool"}) || route.Shared == nil {
		t.Errorf("the loops would take any new connection too: %+v", route)
	}
}
