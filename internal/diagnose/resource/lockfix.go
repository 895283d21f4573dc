package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The remedies for a lock.
const (
	ShortenBackground model.Remedy = "shorten-background"
	DropTableLock     model.Remedy = "drop-table-lock"
	KeyAdvisoryLock   model.Remedy = "key-advisory-lock"
	MoveNotify        model.Remedy = "move-notify"
	SkipLocked        model.Remedy = "skip-locked"
	NoKeyUpdate       model.Remedy = "no-key-update"
	SpreadRow         model.Remedy = "spread-row"
	// WorkBeforeLock moves the service's own time out of the hold, and LockLast
	// the locking statement to the transaction's end.
	WorkBeforeLock model.Remedy = "work-before-lock"
	LockLast       model.Remedy = "lock-last"
	// WorkOutside moves the service's own time out of the transaction.
	WorkOutside model.Remedy = "work-outside"
	Batch       model.Remedy = "batch"
)

func lockFixes(s *study.Study, q *study.LockQueue, r model.Resource, holds map[string]study.Hold, sites []study.Site) []model.Fix {
	class, waiting := s.Heaviest(r.DemandMS).Name, s.Statement(q.Statements.Top())
	fix := model.Fix{Remedy: SpreadRow, Class: class, Change: removal(r.ID)}
	var first []model.Fix
	switch mode := q.TupleModes.Top(); {
	case q.Limit == result.TableLock:
		fix.Remedy = DropTableLock
	case q.Limit == result.AdvisoryLock:
		fix.Remedy = KeyAdvisoryLock
	case q.Limit == result.NotifyLock:
		fix.Remedy = MoveNotify
	case s.JobQueue(q):
		fix.Remedy = SkipLocked
	case mode == "AccessShareLock", mode == "AccessExclusiveLock" && !waiting.ForUpdate && q.TupleModes["AccessShareLock"] > 0:
		fix.Remedy = NoKeyUpdate
	case len(sites) > 0 && r.Source == model.Tapped:
		first = tappedLockLast(s, r, class, sites)
		// Rows of other tables that go by the same key are spread with it.
		for _, g := range sites[0].After {
			if table, hot := hotRow(s, g); hot && table != r.Object && g.Key == sites[0].Key {
				fix.Objects, fix.Change.Removed = append(fix.Objects, table), append(fix.Change.Removed, lockID(result.RowLock, table))
			}
		}
	default:
		first = sampledLockLast(s, r, class, holds)
	}
	return slices.Concat(first, soonerCommit(s, q, r), []model.Fix{fix}, shorten(s, sites, first != nil))
}

// soonerCommit is for a lock that is held mostly while its commit waits for a standby.
func soonerCommit(s *study.Study, q *study.LockQueue, r model.Resource) []model.Fix {
	share := facts.Ratio(q.HolderParts[result.PartCommit], q.HolderParts.Sum())
	if share < marks.Half || !s.WaitsForStandby() {
		return nil
	}
	return []model.Fix{{Remedy: NearerStandby, Change: &model.Change{
		Shortened: map[model.ID]model.ByClass{r.ID: evenly(s, share)},
		Saved:     []model.Saving{{Costs: everywhere, MS: partMS(s, result.PartCommit)}},
	}}}
}

// shortening is the fix that leaves only leftMS of each class's hold. The rest
// still keeps the connection, unless it leaves the transaction too.
func shortening(s *study.Study, r model.Resource, class string, idleMS, leftMS model.ByClass) []model.Fix {
	gone := s.ByClass(func(c *study.Class) float64 {
		return max(facts.Ratio(r.DemandMS[c.Name]-leftMS[c.Name], r.DemandMS[c.Name]), 0)
	})
	fix := model.Fix{
		Remedy: LockLast, Class: class, Statement: r.Statement, Share: gone[class],
		Change: &model.Change{
			Shortened: map[model.ID]model.ByClass{r.ID: gone},
			AtBest:    []model.Saving{{Costs: model.Connection, MS: idleMS}},
		},
	}
	if idle := facts.Ratio(idleMS[class], r.DemandMS[class]); idle >= marks.Half {
		fix.Remedy, fix.Share = WorkBeforeLock, min(idle, 1)
	} else if gone[class] < marks.Much || !s.Statement(r.Statement).Writes {
		return nil
	}
	return []model.Fix{fix}
}

// sampledLockLast leaves of a hold the locking statement and the commit.
func sampledLockLast(s *study.Study, r model.Resource, class string, holds map[string]study.Hold) []model.Fix {
	idleMS, leftMS := model.ByClass{}, model.ByClass{}
	for name, hold := range holds {
		idleMS[name] = hold.IdleMS
		for _, id := range facts.Keys(hold.Running) {
			if shape := s.Statement(id); shape.Ends || id == r.Statement || !s.Statement(r.Statement).Writes {
				leftMS[name] += hold.Running[id]
			}
		}
	}
	if holds[class].MS == 0 {
		return nil
	}
	return shortening(s, r, class, idleMS, leftMS)
}

// tappedLockLast does the same from the tap's times, and also moves any other
// hot row's statement, which would otherwise take its place as the limit.
func tappedLockLast(s *study.Study, r model.Resource, class string, sites []study.Site) []model.Fix {
	if !sites[0].Bare.Open || len(sites[0].After) == 0 {
		return nil
	}
	leftMS := study.OverSites(sites, func(site study.Site) float64 {
		if len(site.After) == 0 {
			return site.HoldMS
		}
		if !s.Statement(site.ID).Writes {
			return site.HoldMS - pausedMS(site)
		}
		return site.ServerMS + site.DelayMS + site.After[len(site.After)-1].ServerMS
	})
	fixes := shortening(s, r, class, study.OverSites(sites, pausedMS), leftMS)
	if fixes == nil || !s.Statement(r.Statement).Writes {
		return fixes
	}
	all := fixes[0]
	all.Remedy, all.Change = LockLast, new(*all.Change)
	for _, g := range sites[0].After {
		if table, hot := hotRow(s, g); hot && table != r.Object {
			all.Objects = append(all.Objects, table)
			all.Change.Removed = append(all.Change.Removed, lockID(result.RowLock, table))
		}
	}
	if all.Objects != nil {
		fixes = append(fixes, all)
	}
	return fixes
}

// pausedMS is the service's own time after a site, between statements that it does not repeat.
func pausedMS(site study.Site) (ms float64) {
	for _, g := range site.After {
		if g.RoundTrips < 2 {
			ms += g.GapMS
		}
	}
	return ms
}

// shorten sizes two ways to cut the time after each site: moving the service's
// own work out, and sending repeated statements together.
func shorten(s *study.Study, sites []study.Site, besideAnother bool) []model.Fix {
	const costs = model.Hold | model.Connection
	if len(sites) == 0 {
		return nil
	}
	repeated := func(each func(study.Stage) float64) model.ByClass {
		return study.OverSites(sites, func(site study.Site) (sum float64) {
			for _, g := range site.After {
				if g.RoundTrips >= 2 {
					sum += each(g)
				}
			}
			return sum
		})
	}
	trips := repeated(func(g study.Stage) float64 { return g.RoundTrips })
	// A trip costs the gap, the added delay and an empty query's time.
	repeatedMS := repeated(func(g study.Stage) float64 {
		return (g.RoundTrips - 1) * ((g.GapMS+g.DelayMS)/g.RoundTrips + min(g.ServerMS/g.RoundTrips, roundTripMS(s)))
	})
	holdMS, idleMS := study.OverSites(sites, func(site study.Site) float64 { return site.HoldMS }), study.OverSites(sites, pausedMS)
	class := s.Heaviest(holdMS).Name
	var fixes []model.Fix
	if share := facts.Ratio(idleMS[class], holdMS[class]); share >= marks.Much && idleMS[class] >= marks.WorthMovingMS {
		fixes = append(fixes, model.Fix{
			Remedy: WorkOutside, IfBetter: besideAnother, Class: class, Share: share, Change: &model.Change{Saved: []model.Saving{{Costs: costs, MS: idleMS}}},
		})
	}
	if repeatedMS[class] >= marks.Much*holdMS[class] && trips[class] > marks.FewRequests {
		fixes = append(fixes, model.Fix{
			Remedy: Batch, Class: class, Count: trips[class],
			Change: &model.Change{Saved: []model.Saving{{Costs: costs | model.Response, MS: repeatedMS}}, Effect: model.Estimate(marks.Batching)},
		})
	}
	return fixes
}

func roundTripMS(s *study.Study) float64 {
	if s.Run.Server == nil {
		return 0
	}
	return facts.MS(s.Run.Server.RoundTrip)
}

// lockingStatement returns the statement with which a class locks rows of a table, or 0.
func lockingStatement(s *study.Study, c *study.Class, table string) record.StatementID {
	for _, id := range c.Runs.Ranked() {
		if limit, object := s.LockTakenBy(id); limit == result.RowLock && object == table {
			return id
		}
	}
	return 0
}
