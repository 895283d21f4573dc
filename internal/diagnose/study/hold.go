package study

import (
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Hold is how one request holds a lock when nothing queues, in milliseconds.
type Hold struct {
	MS float64
	// IdleMS of it passes in the service, after the statements of IdleAfter.
	IdleMS    float64
	IdleAfter facts.Tally[record.StatementID]
	// Running is the rest, by statement.
	Running facts.Tally[record.StatementID]
}

// SampledHold times a lock from a class's lone samples: the share of them in
// which it is held, times the time that a request takes. A row lock is in no
// view, so the table's intention lock, which lasts as long, stands for it.
func (s *Study) SampledHold(c *Class, limit result.Limit, object string) Hold {
	h := Hold{IdleAfter: facts.Tally[record.StatementID]{}, Running: facts.Tally[record.StatementID]{}}
	if limit == result.NotifyLock {
		h.MS = c.DB.Parts[result.PartCommit]
		return h
	}
	var samples float64
	for _, sample := range c.Samples {
		if sample.Locks == nil || !sample.Locks.AllHeld {
			continue
		}
		samples++
		holder, held := s.holder(sample, limit, object)
		switch {
		case !held:
		case facts.Part(holder) == result.PartIdleTx:
			h.IdleAfter[holder.Statement]++
		default:
			h.Running[holder.Statement]++
		}
	}
	each := facts.Ratio(c.SpanMS, samples)
	h.IdleAfter, h.Running = h.IdleAfter.Times(each), h.Running.Times(each)
	h.IdleMS = h.IdleAfter.Sum()
	h.MS = h.IdleMS + h.Running.Sum()
	return h
}

// holder returns a request's backend that holds a lock in a sample.
func (s *Study) holder(sample facts.Sample, limit result.Limit, object string) (record.Backend, bool) {
	for _, lock := range sample.Locks.Held {
		if lock.Table != object && lock.Key != object {
			continue
		}
		for _, b := range sample.Backends {
			if b.PID == lock.PID && s.Ours(b) && holds(lock, b, limit, object) {
				return b, true
			}
		}
	}
	return record.Backend{}, false
}

func holds(lock record.HeldLock, holder record.Backend, limit result.Limit, object string) bool {
	switch limit {
	case result.RowLock:
		return lock.Table == object && intends(lock) && holder.Wrote && facts.Part(holder) != result.PartRowLock
	case result.TableLock:
		return lock.Table == object && !intends(lock) && lock.Mode != "AccessShareLock"
	}
	return lock.Key == object
}

// intends reports whether a lock on a table only announces locks on its rows.
func intends(lock record.HeldLock) bool {
	return lock.Mode == "RowExclusiveLock" || lock.Mode == "RowShareLock"
}

// HeldLock names a lock that requests hold.
type HeldLock struct {
	Limit  result.Limit
	Object string
	// Steady is set when it is held for a fair part of a request and, for an
	// advisory lock, its key is nearly always the same.
	Steady bool
}

// HeldBy lists the locks that a class holds alone. A holder that rests for
// longer than a request, as an elected leader does, is no request.
func (s *Study) HeldBy(c *Class) []HeldLock {
	held := map[result.Limit]facts.Tally[string]{result.RowLock: {}, result.TableLock: {}, result.AdvisoryLock: {}}
	for _, sample := range c.Samples {
		if sample.Locks == nil {
			continue
		}
		backends := sample.ByPID()
		for _, lock := range sample.Locks.Held {
			holder, object := backends[lock.PID], lock.Table+lock.Key
			if !s.Ours(holder) || float64(holder.StateUS) > 2000*c.BareMS || lock.Key != "" && lock.Mode != "ExclusiveLock" {
				continue
			}
			for limit, objects := range held {
				if holds(lock, holder, limit, object) {
					objects[object] += 1 / float64(len(c.Samples))
				}
			}
		}
	}
	var locks []HeldLock
	for _, limit := range facts.Keys(held) {
		for _, object := range held[limit].Ranked() {
			share := held[limit][object]
			sameKey := limit != result.AdvisoryLock || share >= marks.MostRequests*held[limit].Sum()
			locks = append(locks, HeldLock{limit, object, sameKey && share >= marks.Negligible && c.Apart})
		}
	}
	return locks
}

// HeldAtOnce reports whether two requests were seen to hold a lock, or rows of
// its table, at the same time: then it is not one lock.
func (s *Study) HeldAtOnce(lock HeldLock) bool { return s.Overlap(s.Top, lock.Object) > 0 }

// Overlap is the part of a level's time in which two requests held rows of a table at once.
func (s *Study) Overlap(l *Level, table string) float64 {
	var overlapping float64
	for _, sample := range l.Samples.List {
		holders := 0
		for _, b := range sample.Backends {
			if s.Ours(b) && b.Wrote && facts.Busy(b) && !facts.IsLockPart(facts.Part(b)) && s.Reads(b.Statement, table) {
				holders++
			}
		}
		if holders > 1 {
			overlapping++
		}
	}
	return facts.Ratio(overlapping, float64(len(l.Samples.List)))
}

// TriesLocks reports whether the service was seen to call pg_try_advisory_lock.
func (s *Study) TriesLocks() (tries bool) {
	for _, l := range s.Levels {
		s.eachBackend(l, func(b record.Backend) {
			shape := s.Statement(b.Statement)
			tries = tries || shape.AdvisoryTry && !shape.AdvisoryShared && s.Ours(b)
		})
	}
	return tries
}

// Contenders returns the classes that take a queue's very lock, and not just
// other rows of its table: those that run what its holders and waiters run.
func (s *Study) Contenders(q *LockQueue) []*Class {
	seen := facts.Tally[record.StatementID]{}
	for _, statements := range []facts.Tally[record.StatementID]{q.HolderStatements, q.Statements} {
		for id, share := range statements.Times(facts.Ratio(1, statements.Sum())) {
			if !s.isControl(id) {
				seen[id] += share
			}
		}
	}
	ids := facts.Keys(seen)
	contenders := slices.DeleteFunc(slices.Clone(s.Classes), func(c *Class) bool {
		return !slices.ContainsFunc(ids, func(id record.StatementID) bool { return seen[id] >= marks.Negligible && c.Runs[id] > 0 })
	})
	if len(contenders) == 0 {
		return s.Classes
	}
	return contenders
}

// byIdentifier matches the filter with which an ORM fetches one row, LIMIT and all.
var byIdentifier = regexp.MustCompile(`(?i)(\b|_)(id|key|uuid)"? = \?`)

// JobQueue reports whether a queue is of workers who all want the first free
// row: the same statement, and a different row each time.
func (s *Study) JobQueue(q *LockQueue) bool {
	statement := s.Statement(q.Statements.Top())
	if q.Limit != result.RowLock || statement.SkipLocked {
		return false
	}
	if statement.Partial && !statement.Limit {
		// Its end is lost. But a read that waits locks rows, and one line of waiters for ever another row is a queue's.
		_, share := q.Rows.Most()
		return !statement.Writes && q.Rows.Sum() >= marks.FewRows && len(q.Rows) > 2 && share < marks.Half && q.Waiters > 2*q.Holders
	}
	if !statement.ForUpdate && !statement.Partial || !statement.Limit {
		return false
	}
	if _, share := q.Rows.Most(); q.Rows.Sum() >= marks.FewRows && len(q.Rows) > 2 {
		return share < marks.Half
	}
	return !q.Single() && !byIdentifier.MatchString(statement.Text)
}

// Queue returns the top level's queue for a lock, or nil.
func (s *Study) Queue(limit result.Limit, object string) *LockQueue {
	for _, q := range s.Top.Queues {
		if q.Limit == limit && q.Object == object {
			return q
		}
	}
	return nil
}

// ForeignQueue returns the lock of background work that requests waited for
// most, in any step; nil if that was little of their time.
func (s *Study) ForeignQueue() *LockQueue {
	for _, l := range slices.Concat([]*Level{s.Top}, s.Levels, s.Ones) {
		for _, q := range l.Queues {
			if q.Foreign >= marks.Half && q.Waiters >= marks.Minor*max(l.Present, l.DB.Busy) {
				return q
			}
		}
	}
	for _, stall := range s.Stalls {
		if q := stall.Behind; q != nil && stall.On == s && q.Foreign >= marks.Half {
			return q
		}
	}
	return nil
}

// TableOf returns "schema.table" for the table that a statement names, taking
// the schema from a lock or a counter that has that name.
func (s *Study) TableOf(id record.StatementID, held []record.HeldLock) string {
	shape := s.Run.Statements[id]
	switch {
	case shape.Table == "":
		return ""
	case shape.Schema != "":
		return shape.Schema + "." + shape.Table
	}
	for _, lock := range held {
		if strings.HasSuffix(lock.Table, "."+shape.Table) {
			return lock.Table
		}
	}
	for _, table := range facts.Keys(s.Run.Tables) {
		if strings.HasSuffix(table, "."+shape.Table) {
			return table
		}
	}
	return "public." + shape.Table
}
