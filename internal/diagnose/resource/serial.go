package resource

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// A part of the service that takes one request at a time, its signs and its remedies.
const (
	Serial model.Kind = "serial"

	OneSlot        model.Sign = "one-slot"
	ConnectsInTurn model.Sign = "connects-in-turn"
	OneBackend     model.Sign = "one-backend"
	EvenlySpaced   model.Sign = "evenly-spaced"

	RemoveSerial model.Remedy = "remove-serial"
	// PoolThenSerial mends both faults of a serial service that also connects for each request.
	PoolThenSerial model.Remedy = "pool-then-serial"
)

// serial describes a service that behaves like one request at a time, for all
// of a request or a part of it. A mutex cannot be seen, only its effects.
func serial(s *study.Study) []model.Resource {
	// A rate that is met says nothing of how many could pass at once.
	if !s.QueuesOutside() || s.KeptUp() {
		return nil
	}
	r := hidden(s, Serial, result.ServiceSerial)
	db, slots := s.Top.DB, s.Top.Rate*s.Weighted(r.DemandMS).Sum()/1000
	r.Capacity, r.Sure = 1, marks.Inferred
	switch {
	case slots >= marks.OneSlot.From && slots <= marks.OneSlot.To:
		r.Sign = OneSlot
	case connectsInTurn(s):
		r.Sign = ConnectsInTurn
	case db.Busy >= marks.Full.From && db.Together < marks.Negligible:
		r.Sign, r.DemandMS, r.Source = OneBackend, s.ByClass(func(c *study.Class) float64 { return c.DB.Busy }), model.Sampled
	case evenlySpaced(s, r.DemandMS):
		r.Sign = EvenlySpaced
	default:
		return nil
	}
	if s.Top.Connections.Open() < marks.OneHolder && s.Churn(s.Top) < marks.SomeChurn {
		r.Lookalikes, r.Grows = []result.Limit{result.Pool}, r.Grows|model.WithPool
	}
	r.Fixes = []model.Fix{{Remedy: RemoveSerial, Class: s.Heaviest(r.DemandMS).Name, Change: removal(r.ID)}}
	if s.Reconnects().ResponseMS >= marks.Minor*s.BareMS {
		alone := poolingFixes(s)[0]
		both := model.Fix{Remedy: PoolThenSerial, Change: pooling(s, 1)}
		both.Change.Removed = []model.ID{r.ID}
		r.Fixes = []model.Fix{r.Fixes[0], both, alone}
	}
	return []model.Resource{r}
}

// hidden describes something in the service for which requests wait. The classes
// that use it are those that load slows down.
func hidden(s *study.Study, kind model.Kind, limit result.Limit) model.Resource {
	waitMS := s.ByClass(s.WaitMS)
	longestMS := waitMS[waitMS.Top()]
	r := model.Resource{
		ID: model.ID{Kind: kind}, Limit: limit, Node: model.Service, Source: model.Timed, Costs: model.Response,
		Grows: model.WithReplicas, Traits: model.Hidden, Full: 1, Claims: []model.Place{model.Door, model.InService},
		Owes: wasted(facts.Tally[model.Place]{}),
	}
	r.DemandMS = s.ByClass(func(c *study.Class) float64 { return sureIf(waitMS[c.Name] >= marks.WaitsToo*longestMS, c.BareMS) })
	return r
}

// connectsInTurn reports whether a service that connects for each request does
// so for one at a time. It may have well over one slot, since a backend exits
// while the next one starts; but load adds no connections that are open at once.
func connectsInTurn(s *study.Study) bool {
	if s.Churn(s.Top) < marks.Much || len(s.Bare) == 0 || s.Slots() > 2 {
		return false
	}
	parallel := s.Top.CPU != nil && s.Top.CPU.Requests.Sum() >= marks.OneHolder
	return !parallel && s.Top.Connections.Open() <= min(2*s.Bare[0].Connections.Open()+marks.AtWork, 1+marks.Minor)
}

// evenlySpaced reports whether the replies of the classes that wait kept a
// turn's distance at every level with several users. Users start together, so
// workers or connections that run side by side finish together; a serial section
// spaces them out. At a fixed rate the arrivals are spaced already.
func evenlySpaced(s *study.Study, demandMS model.ByClass) bool {
	gaps, rate := func(l *study.Level) record.Histogram { return l.Ended.Gaps }, s.Top.Rate
	if c := s.Heaviest(demandMS); s.Mixed() && demandMS[c.Name] == demandMS.Sum() {
		gaps, rate = func(l *study.Level) record.Histogram { return l.GapsByName[c.Name] }, rate*c.Share
	}
	if s.Top.Users < 2 || gaps(s.Top).Count() < marks.EnoughSamples || s.Top.FailedShare > marks.Negligible {
		return false
	}
	short := time.Duration(facts.Ratio(marks.ShortGap, rate) * float64(time.Second))
	return !slices.ContainsFunc(s.Levels, func(l *study.Level) bool {
		return l.Users > 1 && facts.Ratio(float64(gaps(l).CountBelow(short)), float64(gaps(l).Count())) > marks.FewShortGaps
	})
}
