package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Judgement is the ranking's outcome, and the ladder that goes with it.
type Judgement struct {
	*Model
	// Limit is what caps throughput; nil if nothing can be named. Score is its score.
	Limit *Rung
	Score float64
	// Unnamed is set instead of Limit when the best case is against something Nameless.
	Unnamed *Resource
	// Others are the other resources with a case against them, the strongest first.
	Others []Ranked
	// Ladder is every known ceiling, the lowest first.
	Ladder []Rung

	// ease is how much less CPU time a request took at the best load than at the
	// top one, where cores are the limit. The ladder has the first figure, and a
	// prediction, which is for the top load, the second.
	ease float64
}

// Rung is a resource's ceiling for a mix.
type Rung struct {
	Resource
	Mix ByClass
	// LoneMS is the demand before it was set against the throughput.
	LoneMS ByClass
}

// PerSecond is the ceiling.
func (r Rung) PerSecond() float64 { return r.Ceiling(r.Mix) }

// Uses is each class's part of a request's demand.
func (r Rung) Uses() ByClass { return weighted(r.DemandMS, r.Mix) }

// Judge names the limit, if any. Resources that an experiment has cleared stay
// on the ladder, but are no longer suspects.
func (m *Model) Judge(cleared ...ID) *Judgement {
	open := *m
	open.Resources = slices.Clone(m.Resources)
	for i, r := range open.Resources {
		if slices.Contains(cleared, r.ID) {
			open.Resources[i].Sure = 0
		}
	}
	j, ranking := &Judgement{Model: &open, ease: 1}, open.Rank()
	if i := slices.IndexFunc(ranking, m.names); i >= 0 && ranking[i].Is(Cores) && ranking[i].Culprit(m.Top) == "" && m.Top.Rate > 0 {
		j.ease = m.Top.Rate / m.Best.Rate
	}
	for _, r := range ranking {
		estimated := r.DemandMS
		if r.Is(Cores) {
			r.DemandMS = estimated.Times(j.ease)
		}
		switch {
		case r.Is(Nameless):
			if j.Limit == nil && j.Unnamed == nil && m.names(r) {
				j.Unnamed = &r.Resource
			}
			continue
		case j.Limit == nil && j.Unnamed == nil && m.names(r):
			j.Limit, j.Score = new(m.settle(r.Resource)), r.Score
			j.Limit.LoneMS = estimated
			continue
		case (r.Score >= marks.RunnerUp || j.Unnamed != nil && r.Sure >= marks.Half) && (j.Limit == nil || !j.Limit.Is(Guard)):
			j.Others = append(j.Others, r)
		}
		if rung, sound := m.rung(r.Resource); sound {
			rung.LoneMS = estimated
			j.Ladder = append(j.Ladder, rung)
		}
	}
	slices.SortStableFunc(j.Ladder, func(a, b Rung) int { return cmp.Compare(a.PerSecond(), b.PerSecond()) })
	if j.Limit != nil {
		// Its estimate may be a little high, but the throughput was under every rung.
		if len(j.Ladder) > 0 && j.Ladder[0].PerSecond() < j.Limit.PerSecond() {
			j.Limit.allow(j.Ladder[0].PerSecond(), m.Top)
		}
		j.Ladder = slices.Insert(j.Ladder, 0, *j.Limit)
	}
	return j
}

// Culprit returns the background work that uses more of a resource, at a
// throughput, than any request does, and enough to matter; or "".
func (r Resource) Culprit(at Measured) string {
	uses := weighted(r.DemandMS, at.Mix).Times(at.Rate / 1000)
	source := r.Background.Top()
	if used := r.Background[source]; used >= marks.Much*r.Capacity && used >= marks.AsGuilty*uses[uses.Top()] {
		return source
	}
	return ""
}

// settle sets the limit's estimate against the measured ceiling. If they
// disagree, what was measured stands, and the rung is marked as derived.
func (m *Model) settle(r Resource) Rung {
	at, background := m.Best, r.Culprit(m.Top) != ""
	if background || m.Short == Queueing {
		at = m.Top
	}
	rung := Rung{Resource: r, Mix: at.Mix, LoneMS: r.DemandMS}
	if r.MeanMS(at.Mix) == 0 {
		rung.DemandMS, rung.Source = ByClass{}, Derived
		for class := range at.Mix {
			rung.DemandMS[class] = 1000 * facts.Ratio(max(r.Free(), marks.Trace*r.Capacity), at.Rate)
		}
	}
	switch {
	case m.Short == Queueing && rung.PerSecond() >= at.Rate:
	case r.Is(Cores) && rung.PerSecond() > at.Rate:
		rung.Capacity = r.Background.Sum() + at.Rate*rung.MeanMS(at.Mix)/1000 // what it got of them
	case background:
		// What is left of a resource that others fill is too small a difference to measure.
		used := at.Rate * rung.MeanMS(at.Mix) / 1000
		if used > r.Capacity*(1-marks.Much) {
			rung.allow(at.Rate, at)
		} else {
			rung.Background, rung.Source = r.Background.Times((r.Capacity-used)/r.Background.Sum()), Derived
		}
	case rung.PerSecond() < at.Rate || !rung.agrees(at.Rate, at):
		rung.allow(at.Rate, at)
	}
	return rung
}

// rung is the ceiling of a resource that is not the limit, unless the measured
// throughput is far above it: then it is no ceiling.
func (m *Model) rung(r Resource) (rung Rung, sound bool) {
	rung = Rung{Resource: r, Mix: m.Weights, LoneMS: r.DemandMS}
	if r.Is(Hidden|Suspected|Unsized|Guard) || r.MeanMS(m.Weights) == 0 || r.Capacity == 0 {
		return rung, false
	}
	if rung.PerSecond() < m.Best.Rate && r.MeanMS(m.Best.Mix) > 0 {
		rung.Mix = m.Best.Mix
	}
	if rung.PerSecond() >= m.Best.Rate {
		return rung, true
	}
	if r.Free() == 0 || rung.PerSecond() < marks.Contradicted*m.Best.Rate && !r.Is(Cores) {
		return rung, false
	}
	rung.allow(m.Best.Rate, m.Best)
	return rung, true
}

// agrees reports whether the ceiling is as near a rate as a step can measure.
// It counts a rare request only so often.
func (r Rung) agrees(rate float64, at Measured) bool {
	counted := at.Rate * at.Seconds * at.Mix[r.Uses().Top()]
	slack := marks.Agreement
	if len(at.Mix) > 1 {
		slack += facts.Ratio(1, counted)
	}
	return math.Abs(r.PerSecond()-rate) <= slack*rate
}

// allow gives the rung the demand at which its ceiling is a rate. Load never
// shortens a hold, so a slightly shorter one is just the better measurement.
func (r *Rung) allow(rate float64, at Measured) {
	if !r.agrees(rate, at) {
		r.Source = Derived
	}
	r.DemandMS = r.DemandMS.Times(facts.Ratio(r.PerSecond(), rate))
}
