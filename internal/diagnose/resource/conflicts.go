package resource

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Conflicts, their signs and their remedies.
const (
	Conflicts model.Kind = "conflicts"

	Deadlocked model.Sign = "deadlocked"
	RolledBack model.Sign = "rolled-back"

	OrderLocks model.Remedy = "order-locks"
	KeepApart  model.Remedy = "keep-apart"
)

// conflicts describes work that deadlocks or serialization failures waste.
func conflicts(s *study.Study) []model.Resource {
	deadlocked, retried := marks.Deadlocks.At(s.DeadlockedShare()), marks.Retries.At(s.Retries())
	if deadlocked+retried == 0 {
		return nil
	}
	r := model.Resource{
		ID: model.ID{Kind: Conflicts}, Limit: result.Conflicts, Node: model.Database, Capacity: 1, Source: model.Derived,
		Full: 1, Sure: max(deadlocked, retried), Sign: RolledBack, Traits: model.Unsized,
		Claims: []model.Place{model.Retries, model.Door}, Owes: facts.Tally[model.Place]{model.Polling: 1},
	}
	// Locks seen while transactions conflict are a part of the conflict.
	change := &model.Change{Saved: beyondLoneCPU(s)}
	for _, lock := range append(locks(s), hotKeys(s)...) {
		change.Removed = append(change.Removed, lock.ID)
	}
	waitMS := s.ByClass(s.WaitMS)
	if len(s.Top.Queues) > 0 {
		q := s.Top.Queues[0]
		r.Object, r.Statement, waitMS = q.Object, q.Statements.Top(), holdsUnderLoad(s, q)
		r.Claims = append(r.Claims, lockID(q.Limit, q.Object).Place())
	}
	r.DemandMS = waitMS.Times(facts.Ratio(s.Top.PerRequestMS(1), s.Weighted(waitMS).Sum()))
	change.Removed = append(change.Removed, r.ID)
	r.Fixes = []model.Fix{{Remedy: KeepApart, Change: change}}
	if deadlocked >= retried {
		// Locks taken in order are still waited for, and nothing shows for how long.
		r.Sign, r.Fixes[0].Remedy, change.Yield = Deadlocked, OrderLocks, model.Estimate(marks.OrderedLocks)
	}
	return []model.Resource{r}
}
