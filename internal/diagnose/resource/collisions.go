package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// withCollisions settles the locks that stood behind the ramp's limit, where
// nobody waits. Random arrivals meet long before a lock is full: on one row they
// collide, and on many they pass. So a search puts the first on the ladder, and clears the others.
func withCollisions(all, searched study.System, j *model.Judgement) *model.Judgement {
	m, settled := *j.Model, *j
	m.Resources, settled.Model, settled.Ladder = slices.Clone(m.Resources), &m, slices.Clone(j.Ladder)
	for i, s := range all {
		for _, q := range longestQueues(searched[i].Levels) {
			waited, passed := meetings(searched[i], q.Limit, q.Object)
			r := collided(s, q)
			single := q.Foreign < marks.Half && waited >= marks.MetSeconds && passed < marks.Much*waited && r.MeanMS(m.Weights) > 0
			if !single || slices.ContainsFunc(settled.Ladder, func(rung model.Rung) bool { return rung.ID == r.ID }) {
				continue
			}
			settled.Ladder = append(settled.Ladder, model.Rung{Resource: r, Mix: m.Weights, LoneMS: r.DemandMS})
			m.Resources = slices.DeleteFunc(m.Resources, func(suspect model.Resource) bool { return suspect.ID == r.ID })
		}
		m.Resources = slices.DeleteFunc(m.Resources, func(r model.Resource) bool {
			if !r.Is(model.Suspected) || r.Limit != result.RowLock || r.Server != s.Run.Node {
				return false
			}
			waited, passed := meetings(searched[i], r.Limit, r.Object)
			return passed >= marks.MetSeconds && waited < marks.Much*passed
		})
	}
	return &settled
}

// longestQueues returns each lock's queue from the level in which it had most waiters.
func longestQueues(levels []*study.Level) (queues []*study.LockQueue) {
	for _, l := range levels {
		for _, q := range l.Queues {
			i := slices.IndexFunc(queues, func(have *study.LockQueue) bool { return have.Limit == q.Limit && have.Object == q.Object })
			if i < 0 {
				queues = append(queues, q)
			} else if q.Waiters > queues[i].Waiters {
				queues[i] = q
			}
		}
	}
	return queues
}

// collided describes a queue's lock as a single one.
func collided(s *study.Study, q *study.LockQueue) model.Resource {
	r, holds := newLock(q.Limit, q.Object), map[string]study.Hold{}
	r.Statement, r.DemandMS = q.Statements.Top(), model.ByClass{}
	for _, c := range s.Contenders(q) {
		holds[c.Name] = s.SampledHold(c, q.Limit, q.Object)
		r.DemandMS[c.Name] = holds[c.Name].MS
	}
	r.Fixes = lockFixes(s, q, r, holds, nil)
	return r.On(s.Run.Node)
}

// meetings is the seconds for which a request waited for a lock, and for which two held rows of its table side by side.
func meetings(s *study.Study, limit result.Limit, object string) (waited, passed float64) {
	for _, l := range s.Levels {
		passed += l.Seconds() * sureIf(limit == result.RowLock, s.Overlap(l, object))
		for _, q := range l.Queues {
			waited += l.Seconds() * sureIf(q.Limit == limit && q.Object == object, q.Contended)
		}
	}
	return waited, passed
}
