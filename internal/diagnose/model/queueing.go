package model

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Objective bounds the latency of one class, or of the mix.
type Objective struct {
	Class string
	// Quantile is 0 for the mean.
	Quantile, BoundMS float64
}

// network is the rungs as queues before which requests arrive at random. A
// ceiling alone cannot say how full it may get: within 300 ms, a hold of 130 ms
// allows half of its ceiling, and one of 3 ms nearly all.
type network struct {
	weights, bareMS ByClass
	// spread has equally likely factors on each class's own time.
	spread map[string][]float64
	rungs  []Rung
}

// wait is how likely a request is to wait at a rung, and for how long if it does.
type wait struct{ chance, ms float64 }

func (w wait) meanMS() float64 { return w.chance * w.ms }

// capacity is the highest rate that meets the objectives, up to most.
func (n network) capacity(objectives []Objective, most float64) float64 {
	low, high := 0.0, min(most, marks.Lasting*n.ceiling())
	if n.meets(objectives, high) {
		return high
	}
	for range marks.Halvings {
		if middle := (low + high) / 2; n.meets(objectives, middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func (n network) ceiling() float64 {
	lowest := math.Inf(1)
	for _, r := range n.rungs {
		lowest = min(lowest, r.Ceiling(n.weights))
	}
	return lowest
}

// keeping returns the network with only some of its rungs.
func (n network) keeping(keep func(Rung) bool) network {
	n.rungs = slices.DeleteFunc(slices.Clone(n.rungs), func(r Rung) bool { return !keep(r) })
	return n
}

func (n network) meets(objectives []Objective, rate float64) bool {
	waits := n.waits(rate)
	return !slices.ContainsFunc(objectives, func(o Objective) bool { return n.strain(o, waits) >= 1 })
}

// strain is an objective's figure against its bound: a mean time, or else the part of the requests that are too slow.
func (n network) strain(o Objective, waits map[string][]wait) (strain float64) {
	for _, class := range facts.Keys(n.weights) {
		weight := n.weightIn(o, class)
		if weight == 0 {
			continue
		}
		var mean, variance float64
		for _, w := range waits[class] {
			mean, variance = mean+w.meanMS(), variance+w.meanMS()*(2*w.ms-w.meanMS())
		}
		if o.Quantile == 0 {
			strain += weight * (n.bareMS[class] + mean) / o.BoundMS
			continue
		}
		for _, factor := range n.spread[class] {
			late := exceeds(o.BoundMS-factor*n.bareMS[class], mean, variance)
			strain += weight * late / float64(len(n.spread[class])) / max(1-o.Quantile, marks.RarestTail)
		}
	}
	return strain
}

func (n network) weightIn(o Objective, class string) float64 {
	switch o.Class {
	case "":
		return n.weights[class]
	case class:
		return 1
	}
	return 0
}

// exceeds is the chance that waits of some mean and variance take longer than ms.
// Their sum is taken for one exponential wait, which either not all have or all begin late.
func exceeds(ms, mean, variance float64) float64 {
	switch {
	case ms <= 0 || math.IsInf(mean, 1):
		return 1
	case mean == 0:
		return 0
	case variance < mean*mean:
		deviation := math.Sqrt(variance)
		return min(math.Exp(-(ms-mean+deviation)/deviation), 1)
	}
	ifAny := (variance + mean*mean) / (2 * mean)
	return mean / ifAny * math.Exp(-ms/ifAny)
}

// waits returns each class's wait at each rung. Rungs of one family are one queue
// seen twice, such as a pool and the pooler behind it, so only the longest counts.
func (n network) waits(rate float64) map[string][]wait {
	all := map[string][]wait{}
	for class := range n.weights {
		all[class] = make([]wait, len(n.rungs))
	}
	for depth := range depths {
		for i, r := range n.rungs {
			if depthOf(r) != depth {
				continue
			}
			r.DemandMS = n.held(r, all, rate)
			at := n.queueAt(r, rate)
			for class, waits := range all {
				waits[i] = at(class)
				for j, other := range n.rungs {
					if j == i || !oneFamily(r, other) {
						continue
					}
					if waits[j].meanMS() >= waits[i].meanMS() {
						waits[i] = wait{}
					} else {
						waits[j] = wait{}
					}
				}
			}
		}
	}
	return all
}

// depths counts the layers: locks and cores, within a connection, within a place in the service.
const depths = 3

func depthOf(r Rung) int {
	switch {
	case r.Costs&Response != 0:
		return 2
	case r.Costs&Connection != 0:
		return 1
	}
	return 0
}

func oneFamily(a, b Rung) bool {
	return a.Is(Cores) && b.Is(Cores) || depthOf(a) > 0 && depthOf(a) == depthOf(b) && a.Server == b.Server
}

// held adds to a rung's demand what its holders wait further in. Those are some of its slots at most.
func (n network) held(r Rung, waits map[string][]wait, rate float64) ByClass {
	innerMS := ByClass{}
	for class, ms := range r.DemandMS {
		for i, inner := range n.rungs {
			within := depthOf(r) == 2 || inner.Server == r.Server && inner.Costs != ServiceCPU
			if ms > 0 && waits[class] != nil && depthOf(inner) < depthOf(r) && within {
				innerMS[class] += waits[class][i].meanMS()
			}
		}
	}
	waiting := rate * weighted(innerMS, n.weights).Sum() / 1000
	if math.IsInf(waiting, 1) {
		return r.DemandMS
	}
	held := innerMS.Times(min(facts.Ratio(max(r.Free()-1, 0)/2, waiting), 1))
	for class, ms := range r.DemandMS {
		held[class] += ms
	}
	return held
}

// queueAt gives each class's wait at one rung, as at an M/G/m queue. Cores take
// turns, so a request is stretched by its own demand; elsewhere it waits for others'.
func (n network) queueAt(r Rung, rate float64) func(class string) wait {
	slots := max(math.Round(r.Free()), 1)
	full := rate / r.Ceiling(n.weights)
	var squares float64
	for _, class := range facts.Keys(n.weights) {
		for _, factor := range n.spread[class] {
			ms := factor * r.DemandMS[class]
			squares += n.weights[class] * ms * ms / float64(len(n.spread[class]))
		}
	}
	chance, residualMS := erlangC(int(slots), full), squares/(2*r.MeanMS(n.weights))
	return func(class string) wait {
		switch {
		case r.DemandMS[class] == 0:
			return wait{}
		case full >= 1:
			return wait{1, math.Inf(1)}
		case r.Is(Cores) && !r.Is(Gate):
			return wait{chance, r.DemandMS[class] / (r.Free() * (1 - full))}
		}
		return wait{chance, residualMS / (r.Free() * (1 - full))}
	}
}

// erlangC is the chance that a random arrival finds all of some slots in use, when they are so full.
func erlangC(slots int, full float64) float64 {
	blocked, offered := 1.0, full*float64(slots)
	for k := 1; k <= slots && blocked > math.SmallestNonzeroFloat32; k++ {
		blocked = offered * blocked / (float64(k) + offered*blocked)
	}
	return min(blocked/(1-min(full, 1)*(1-blocked)), 1)
}

// longestWait returns the rung at which the requests of the objective that is
// under most strain wait longest, and for how long; at a rate past a ceiling, the lowest.
func (n network) longestWait(objectives []Objective, rate float64) (at Rung, meanMS float64) {
	waits, worst, most := n.waits(min(rate, marks.Lasting*n.ceiling())), Objective{}, 0.0
	for _, o := range objectives {
		if strain := n.strain(o, waits); strain > most {
			worst, most = o, strain
		}
	}
	if most < 1 {
		worst = Objective{}
	}
	var longest float64
	for i, r := range n.rungs {
		var mean, square float64
		for _, class := range facts.Keys(n.weights) {
			w := waits[class][i]
			mean, square = mean+n.weightIn(worst, class)*w.meanMS(), square+n.weightIn(worst, class)*w.meanMS()*w.ms
		}
		if square > longest || i == 0 { // it is the long waits that make a tail
			at, meanMS, longest = r, mean, square
		}
	}
	return at, meanMS
}
