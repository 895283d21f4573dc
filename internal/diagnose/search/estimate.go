package search

import (
	"cmp"
	"math"
	"slices"
)

// Point is what came of a step.
type Point struct {
	Rate, Seconds float64
	Long          bool
	Held          bool
	// Strain is the worst figure against its bound: 1 at the bound, and infinite for one that has none.
	Strain float64
	// Void is set when the step says nothing of its rate.
	Void bool
}

const (
	// tight is the widest ratio of the rate that fails to a confirmed one.
	tight = 1.12
	// Past maxStrain, and under its inverse, a figure no longer tells how far off the answer is.
	maxStrain = 3
)

// Answer is the highest rate that held and the lowest above it that did not. Either may be nil.
type Answer struct {
	Held, Failed *Point
	// Lucky is set when the steps together put the capacity under Held, but none near under it was seen to hold.
	Lucky bool
}

// Confirmed reports whether the rate held for long, with a failure close above it, if any.
func (a Answer) Confirmed() bool {
	return a.Held != nil && !a.Lucky && a.Held.Long && (a.Failed == nil || a.Failed.Rate <= tight*a.Held.Rate)
}

// Conclude reads the answer off the steps, and points into them. A step that
// held above the estimate was luck, and is passed over if any other held.
func Conclude(points []Point) (a Answer) {
	estimate := Estimate(sound(points))
	worth := func(p *Point) float64 {
		if p.Long {
			return p.Rate * tight
		}
		return p.Rate
	}
	for i := range points {
		if p := &points[i]; !p.Void && p.Held && p.Rate <= estimate && (a.Held == nil || worth(p) > worth(a.Held)) {
			a.Held = p
		}
	}
	// With none near under the estimate, the nearest over it says more.
	far := a.Held == nil || a.Held.Rate*tight*tight < estimate
	for i := range points {
		p := &points[i]
		if far && !p.Void && p.Held && p.Rate > estimate && (a.Held == nil || p.Long && p.Rate < estimate*over && !a.Lucky || a.Lucky && p.Rate < a.Held.Rate) {
			a.Held, a.Lucky = p, true
		}
	}
	for i := range points {
		p := &points[i]
		if !p.Void && !p.Held && (a.Held == nil || p.Rate > a.Held.Rate) && (a.Failed == nil || p.Rate < a.Failed.Rate || p.Rate == a.Failed.Rate && p.Long) {
			a.Failed = p
		}
	}
	return a
}

// Estimate is the rate at which the strain is 1: 0 if every step was past it, and infinite if none was.
func Estimate(points []Point) float64 {
	held, failed := bracket(points)
	switch {
	case failed.rate == 0:
		return math.Inf(1)
	case held.rate == 0:
		return 0
	}
	// A queue's time grows as 1 / (ceiling - rate), so its inverse is a straight line.
	spare, short := 1/held.strain-1, 1-1/failed.strain
	return held.rate + (failed.rate-held.rate)*spare/(spare+short)
}

func sound(points []Point) []Point {
	return slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return p.Void })
}

// block is some neighbouring steps, averaged by their requests.
type block struct{ rate, strain, weight float64 }

// bracket returns the blocks on either side of the answer; one that is missing is zero.
// More load never strains less, so steps that say otherwise are pooled until none does.
func bracket(points []Point) (held, failed block) {
	var blocks []block
	for _, p := range slices.SortedStableFunc(slices.Values(points), func(a, b Point) int { return cmp.Compare(a.Rate, b.Rate) }) {
		b := block{p.Rate, p.strain(), p.Rate * p.Seconds}
		for n := len(blocks); n > 0 && belong(blocks[n-1], b); n-- {
			b, blocks = pool(blocks[n-1], b), blocks[:n-1]
		}
		blocks = append(blocks, b)
	}
	for _, b := range blocks {
		if b.strain >= 1 {
			return held, b
		}
		held = b
	}
	return held, block{}
}

// belong leaves far neighbours on one side apart: it changes nothing which of them is worse.
func belong(lighter, heavier block) bool {
	near, across := heavier.rate < tight*lighter.rate, lighter.strain >= 1 && heavier.strain < 1
	return lighter.rate >= heavier.rate || across || near && lighter.strain > heavier.strain
}

func pool(a, b block) block {
	weight := a.weight + b.weight
	part := b.weight / weight
	return block{a.rate + part*(b.rate-a.rate), a.strain * math.Pow(b.strain/a.strain, part), weight}
}

// strain keeps a step on its own side of the bound.
func (p Point) strain() float64 {
	const margin = 1e-3
	if p.Held {
		return min(max(p.Strain, 1.0/maxStrain), 1-margin)
	}
	return min(max(p.Strain, 1+margin), maxStrain)
}
