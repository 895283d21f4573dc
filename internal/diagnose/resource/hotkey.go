package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// hotKeys describes the locks that have no waiters, since something before them
// lets only one request through: another lock, a mutex, a pool of one. The tap
// sees that their key is always the same. Without it a row can only be suspected.
func hotKeys(s *study.Study) []model.Resource {
	found := map[model.ID]*model.Resource{}
	var all []*model.Resource
	lock := func(limit result.Limit, object string) *model.Resource {
		id := lockID(limit, object)
		if found[id] == nil {
			r := newLock(limit, object)
			r.DemandMS, r.Fixes = model.ByClass{}, []model.Fix{{Remedy: removalOf[limit], Change: removal(id)}}
			found[id], all = &r, append(all, &r)
		}
		return found[id]
	}
	for _, t := range s.Transactions {
		var taken []string
		for at, g := range t.Bare.Stages {
			if table, hot := hotRow(s, g); hot && !slices.Contains(taken, table) {
				taken = append(taken, table)
				r := lock(result.RowLock, table)
				r.Source, r.Statement = model.Tapped, g.ID
				for class, runs := range t.Runs {
					r.DemandMS[class] += runs * g.SameKey * max(s.ReleasedAtMS(t.Bare, at)-g.StartMS, 0)
				}
			}
		}
	}
	for _, c := range s.Classes {
		if !c.Apart {
			continue
		}
		for _, held := range s.HeldBy(c) {
			row := held.Limit == result.RowLock
			if !held.Steady || s.HeldAtOnce(held) || row && (s.Tapped() || !mayUpdate(s, c, held.Object)) {
				continue
			}
			r := lock(held.Limit, held.Object)
			r.DemandMS[c.Name] = s.SampledHold(c, held.Limit, held.Object).MS
			// Readers share some table locks, and a table of several rows may have no hot one.
			// Nor may one whose rows come and go, though it happens to have just one.
			if table := s.Run.Tables[held.Object]; held.Limit == result.TableLock || row && (table.LiveRows != 1 || table.Deletes > 0) {
				r.Traits |= model.Suspected
			}
		}
	}
	var unqueued []model.Resource
	polled, _ := polledKey(s)
	for _, r := range all {
		if q := s.Queue(r.Limit, r.Object); (q == nil || q.Contended < marks.Minor) && r.Object != polled {
			r.Full = min(facts.Ratio(s.Top.Rate*s.Weighted(r.DemandMS).Sum(), 1000), 1)
			unqueued = append(unqueued, *r)
		}
	}
	return unqueued
}

// removalOf is the remedy that does away with each kind of lock.
var removalOf = map[result.Limit]model.Remedy{
	result.RowLock: SpreadRow, result.TableLock: DropTableLock, result.AdvisoryLock: KeyAdvisoryLock,
}

// hotRow reports whether a stage locks the same row in most transactions. One
// that takes whichever row comes first has equal parameters, but not the same row.
func hotRow(s *study.Study, g study.Stage) (table string, hot bool) {
	limit, table := s.LockTakenBy(g.ID)
	anyRow := slices.ContainsFunc(s.Top.Queues, func(q *study.LockQueue) bool { return q.Statements.Top() == g.ID && s.JobQueue(q) })
	return table, limit == result.RowLock && g.SameKey >= marks.Half && !anyRow
}

// mayUpdate reports whether a class may lock existing rows of a table, and not just add new ones.
func mayUpdate(s *study.Study, c *study.Class, table string) bool {
	usage, counted := s.Run.Tables[table]
	return !counted || usage.Updates+usage.Deletes > 0 || lockingStatement(s, c, table) != 0
}
