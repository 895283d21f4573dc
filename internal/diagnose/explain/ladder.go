package explain

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/result"
)

func (c Case) ceilings() []result.Ceiling {
	ceilings := []result.Ceiling{}
	if c.Judgement == nil {
		return ceilings
	}
	for _, r := range c.Judgement.Ladder {
		// Cores that are named after their main user stand for its own too.
		if slices.ContainsFunc(ceilings, func(have result.Ceiling) bool {
			return have.Resource == r.Limit && have.Node == r.Node && r.Is(model.Cores)
		}) {
			continue
		}
		ceilings = append(ceilings, result.Ceiling{
			Node: r.Node, Resource: r.Limit, Object: r.Object, Label: c.words(r).label,
			Capacity: r.Capacity, Background: r.Capacity - r.Free(), DemandMS: r.MeanMS(r.Mix), PerSecond: r.PerSecond(),
			Derived: r.Source == model.Derived, Full: r.Full, Shares: c.shares(r),
		})
	}
	return ceilings
}

// shares splits a rung's use at the top level.
func (c Case) shares(r model.Rung) []result.Share {
	uses := r.Uses().Times(c.Judgement.Top.Rate / 1000)
	var shares []result.Share
	for _, name := range uses.Ranked() {
		if uses[name] > 0 && name != "" {
			shares = append(shares, result.Share{Class: name, Share: uses[name], DemandMS: r.DemandMS[name]})
		}
	}
	for _, name := range r.Background.Ranked() {
		if name != resource.Idle && r.Background[name] >= marks.Trace*r.Capacity {
			shares = append(shares, result.Share{Class: name, Background: true, Share: r.Background[name]})
		}
	}
	var sum float64
	for _, share := range shares {
		sum += share.Share
	}
	for i := range shares {
		shares[i].Share /= sum
	}
	slices.SortStableFunc(shares, func(a, b result.Share) int { return cmp.Compare(b.Share, a.Share) })
	return shares
}
