package resource

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Queued is the sign of a lock for which backends wait.
const Queued model.Sign = "queued"

// A lock's kind is the name of its limit.
func lockID(limit result.Limit, object string) model.ID {
	return model.ID{Kind: model.Kind(limit), Object: object}
}

// IsLock reports whether a limit is a lock.
func IsLock(limit result.Limit) bool {
	return slices.Contains([]result.Limit{result.RowLock, result.TableLock, result.AdvisoryLock, result.NotifyLock}, limit)
}

func newLock(limit result.Limit, object string) model.Resource {
	return model.Resource{
		ID: lockID(limit, object), Limit: limit, Node: model.Database, Capacity: 1, Costs: model.Hold, Source: model.Sampled,
	}
}

// locks describes each lock that requests waited for.
func locks(s *study.Study) []model.Resource {
	var all []model.Resource
	for _, q := range s.Top.Queues {
		if q.Contended >= marks.Minor {
			all = append(all, queuedLock(s, q))
		}
	}
	return all
}

func queuedLock(s *study.Study, q *study.LockQueue) model.Resource {
	r := newLock(q.Limit, q.Object)
	r.Sign, r.Claims, r.Statement, r.DemandMS = Queued, []model.Place{r.Place()}, q.Statements.Top(), model.ByClass{}
	holds := map[string]study.Hold{}
	for _, c := range s.Contenders(q) {
		holds[c.Name] = s.SampledHold(c, q.Limit, q.Object)
		r.DemandMS[c.Name] = holds[c.Name].MS
	}
	sites := s.SitesOf(q)
	if len(sites) > 0 && s.BareMS > 0 {
		r.DemandMS, r.Source = study.OverSites(sites, func(site study.Site) float64 { return site.HoldMS }), model.Tapped
	}
	inUse := s.Top.Rate * s.Weighted(r.DemandMS).Sum() / 1000
	if inUse == 0 && q.Foreign < marks.Half {
		r.DemandMS, r.Source = holdsUnderLoad(s, q), model.Derived
		r.Traits |= model.Doubtful // no request was seen to hold it alone
	}

	// A lock with a waiter is in use. That does not hold for a table's rows taken
	// together, where chance collisions keep somebody waiting at all times: then
	// the waiters must be most of the work.
	waiting := facts.Ratio(q.Waiters, s.Top.DB.Busy)
	r.Full = min(q.Contended, 1)
	switch passed := q.Limit == result.RowLock && inUse > marks.PassesOneRow; {
	case q.Foreign >= marks.Half:
		r.Sure = marks.Contended.At(r.Full) * marks.MostlyWaiting.At(waiting)
	case !passed && (q.Single() || q.Holders < marks.OneHolder && waiting >= marks.Much):
		if q.Single() && s.Top.Arrivals > 0 {
			r.Full = max(r.Full, min(inUse, 1)) // even arrivals leave it in use with nobody waiting
		}
		r.Sure = marks.Contended.At(r.Full)
	default:
		r.Capacity = max(math.Round(q.Holders), math.Floor(inUse), 1)
		r.Sure = marks.Contended.At(r.Full) * marks.MostlyWaiting.At(waiting)
		if r.Sure == 0 {
			r.DemandMS = nil // any number of rows may pass at once
		}
	}

	r.Owes = facts.Tally[model.Place]{model.Retries: 1}
	if q.Foreign >= marks.Half {
		heldByOthers(s, q, &r)
		return r
	}
	if inUse > 0 {
		r.Stretch = r.Full * r.Capacity / inUse
	}
	for part, share := range q.HolderParts.Times(facts.Ratio(marks.Stretched.At(r.Stretch), q.HolderParts.Sum())) {
		if place, known := partPlaces[part]; part == result.PartIdleTx {
			r.Owes[model.ServiceCores] = share
			oweElsewhere(s, r.Owes, share, r.Capacity)
		} else if known {
			r.Owes[place] = share
		}
	}
	r.Fixes = lockFixes(s, q, r, holds, sites)
	return r
}

// holdsUnderLoad shares the time for which a lock was contended among the
// classes whose statements its holders ran.
func holdsUnderLoad(s *study.Study, q *study.LockQueue) model.ByClass {
	held := model.ByClass{}
	for _, statements := range []facts.Tally[record.StatementID]{q.HolderStatements, q.Statements} {
		for _, id := range facts.Keys(statements) {
			if c := s.ClassOf(id); c != nil && s.Statement(id).Table != "" {
				held[c.Name] += statements[id]
			}
		}
	}
	meanMS := s.Top.PerRequestMS(min(q.Contended, 1))
	if s.Weighted(held).Sum() == 0 {
		return evenly(s, meanMS)
	}
	return s.ByClass(func(c *study.Class) float64 { return meanMS * facts.Ratio(held[c.Name]/held.Sum(), c.Share) })
}

// heldByOthers charges a lock to the background work that holds it.
func heldByOthers(s *study.Study, q *study.LockQueue, r *model.Resource) {
	r.Background = q.HolderSources.Times(r.Capacity * r.Full * q.Foreign / q.HolderSources.Sum())
	r.Statement = q.HolderStatements.Top()
	waitMS := s.ByClass(func(c *study.Class) float64 { return c.DB.LockWaits() })
	// Those who wait for a table all pass together when it is let go, however many they are.
	if q.Limit != result.TableLock && q.Waiters >= marks.Starving*s.Top.Present {
		r.Traits |= model.Starves
	}
	change := removal(r.ID)
	change.Saved = []model.Saving{{Costs: everywhere, MS: waitMS}}
	// What is left of a response that was nearly all waiting is a small difference of samples.
	for _, c := range s.Classes {
		if fastestMS := s.FastestMS(c); waitMS[c.Name] > marks.Half*c.BareMS && fastestMS < marks.Half*c.BareMS {
			waitMS[c.Name] = c.BareMS - fastestMS
		}
	}
	r.Fixes = []model.Fix{{Remedy: ShortenBackground, Source: q.HolderSources.Top(), Change: change}}
}
