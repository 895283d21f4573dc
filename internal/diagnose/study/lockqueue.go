package study

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// notifyLockKey is the lock on "database 0" that NOTIFY takes at commit.
const notifyLockKey = "1262:0"

// LockQueue is the waiting for one table's rows, one table, the advisory locks
// or the NOTIFY lock, over a step.
type LockQueue struct {
	Limit  result.Limit
	Object string
	// Waiters is their mean number, and Contended the share of the time with any.
	Waiters, Contended float64
	// Holders is the mean number of chains while it is contended.
	Holders float64
	// Foreign and Cycles are the shares of the waits that end at background
	// work, and in a deadlock.
	Foreign, Cycles float64

	// These count waits.
	Rows             facts.Tally[int]    // by record.Row ID, where resolved
	Keys             facts.Tally[string] // by advisory key
	TupleModes       facts.Tally[string]
	Statements       facts.Tally[record.StatementID]
	HolderClients    facts.Tally[int]
	HolderSources    facts.Tally[string] // by Source, where it is background work
	HolderStates     facts.Tally[record.State]
	HolderParts      facts.Tally[string] // by Part name
	HolderStatements facts.Tally[record.StatementID]
	HolderRunning    facts.Tally[record.StatementID] // those of them that it was at work on
	HolderWrote      facts.Tally[string]             // the other tables that the holder has written

	waits, samples, roots float64
}

// lockQueues returns the queues of the service's backends and of the others'.
func (s *Study) lockQueues(l *Level) (ours, others []*LockQueue) {
	// Locks are read in only some of the samples in which somebody waits.
	var waiting float64
	var detailed []facts.Sample
	for _, sample := range l.Samples.List {
		if slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return strings.HasPrefix(b.Wait, "Lock:") }) {
			waiting++
			if sample.Locks != nil {
				detailed = append(detailed, sample)
			}
		}
	}
	weight := facts.Ratio(waiting, float64(len(detailed)*len(l.Samples.List)))
	tables := s.tablesByStatement(detailed)
	ours = s.gather(detailed, tables, weight, true)
	s.rescale(ours, l)
	return ours, s.gather(detailed, tables, weight, false)
}

// rescale makes the queues add up to the waiting that the activity shows. Locks
// are read a moment later, when a short wait may be over, so they tell well
// which lock it is but understate how much.
func (s *Study) rescale(queues []*LockQueue, l *Level) {
	var seen, contended float64
	for _, q := range queues {
		seen += q.Waiters
	}
	for _, sample := range l.Samples.List {
		if slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return s.Ours(b) && facts.IsLockPart(facts.Part(b)) }) {
			contended += 1 / float64(len(l.Samples.List))
		}
	}
	for _, q := range queues {
		share := q.Waiters / seen
		q.Waiters, q.Contended = share*l.DB.LockWaits(), max(q.Contended, share*contended)
	}
}

// tablesByStatement pools the evidence of which table a statement waits for,
// as a single wait often names none.
func (s *Study) tablesByStatement(samples []facts.Sample) map[record.StatementID]facts.Tally[string] {
	tables := map[record.StatementID]facts.Tally[string]{}
	for _, sample := range samples {
		backends := sample.ByPID()
		for _, wait := range sample.Locks.Waits {
			if id := backends[wait.PID].Statement; wait.Table != "" && lockLimit(wait) == result.RowLock {
				if tables[id] == nil {
					tables[id] = facts.Tally[string]{}
				}
				tables[id][wait.Table]++
			}
		}
	}
	return tables
}

func (s *Study) gather(samples []facts.Sample, tables map[record.StatementID]facts.Tally[string], weight float64, ours bool) []*LockQueue {
	var queues []*LockQueue
	for _, sample := range samples {
		backends := sample.ByPID()
		waits, heads := map[int]record.LockWait{}, map[int]record.LockWait{}
		for _, wait := range sample.Locks.Waits {
			waits[wait.PID] = wait
		}
		roots := map[*LockQueue]map[int]bool{}
		for _, wait := range sample.Locks.Waits {
			if waiter, seen := backends[wait.PID]; !seen || s.Ours(waiter) != ours {
				continue
			}
			head := headOfLine(wait, waits, heads)
			limit, object, statement := lockLimit(head), head.Table, backends[head.PID].Statement
			if limit == result.RowLock && object == "" {
				if object = tables[statement].Top(); object == "" {
					object = s.TableOf(statement, sample.Locks.Held)
				}
			}
			if limit == "" {
				continue
			}
			i := slices.IndexFunc(queues, func(q *LockQueue) bool { return q.Limit == limit && q.Object == object })
			if i < 0 {
				i, queues = len(queues), append(queues, newLockQueue(limit, object))
			}
			q := queues[i]
			q.addWait(head, statement)
			if root, seen := backends[wait.Root]; seen {
				q.addHolder(root, s.sourceOf(root), sample.Locks.Held)
			}
			if roots[q] == nil {
				roots[q] = map[int]bool{}
			}
			if wait.Root != 0 {
				roots[q][wait.Root] = true
			}
		}
		for q, distinct := range roots {
			q.samples++
			q.roots += float64(max(len(distinct), 1))
		}
	}
	for _, q := range queues {
		q.finish(weight)
	}
	slices.SortStableFunc(queues, func(a, b *LockQueue) int { return cmp.Compare(b.Waiters, a.Waiters) })
	return queues
}

// headOfLine follows a chain to the wait next to its root. Whoever queues
// behind a waiter is held up by what that waiter waits for. heads keeps the
// answers of one sample, since a long chain would be walked from every link.
func headOfLine(wait record.LockWait, waits, heads map[int]record.LockWait) record.LockWait {
	if head, known := heads[wait.PID]; known {
		return head
	}
	heads[wait.PID] = wait // which also ends a cycle
	if ahead, waiting := waits[wait.Blocker]; waiting && !wait.Cycle {
		heads[wait.PID] = headOfLine(ahead, waits, heads)
	}
	return heads[wait.PID]
}

func lockLimit(wait record.LockWait) result.Limit {
	switch wait.Type {
	case "tuple", "transactionid", "spectoken":
		return result.RowLock
	case "relation":
		return result.TableLock
	case "advisory":
		return result.AdvisoryLock
	case "object":
		if wait.Key == notifyLockKey {
			return result.NotifyLock
		}
	}
	return ""
}

func newLockQueue(limit result.Limit, object string) *LockQueue {
	return &LockQueue{
		Limit: limit, Object: object,
		Rows: facts.Tally[int]{}, Keys: facts.Tally[string]{}, TupleModes: facts.Tally[string]{}, Statements: facts.Tally[record.StatementID]{},
		HolderClients: facts.Tally[int]{}, HolderSources: facts.Tally[string]{}, HolderParts: facts.Tally[string]{},
		HolderStates:     facts.Tally[record.State]{},
		HolderStatements: facts.Tally[record.StatementID]{}, HolderRunning: facts.Tally[record.StatementID]{}, HolderWrote: facts.Tally[string]{},
	}
}

func (q *LockQueue) addWait(head record.LockWait, statement record.StatementID) {
	q.waits++
	q.Statements[statement]++
	if head.Row != 0 {
		q.Rows[head.Row]++
	}
	if head.TupleMode != "" {
		q.TupleModes[head.TupleMode]++
	}
	if q.Limit == result.AdvisoryLock {
		q.Keys[head.Key]++
	}
	if head.Cycle {
		q.Cycles++
	}
}

func (q *LockQueue) addHolder(root record.Backend, source string, held []record.HeldLock) {
	q.HolderClients[root.Client]++
	q.HolderStates[root.State]++
	q.HolderStatements[root.Statement]++
	q.HolderParts[facts.Part(root)]++
	if part := facts.Part(root); part == result.PartCPU || part == result.PartIO {
		q.HolderRunning[root.Statement]++
	}
	if source != "" {
		q.HolderSources[source]++
		q.Foreign++
	}
	for _, lock := range held {
		if lock.PID == root.PID && lock.Mode == "RowExclusiveLock" && lock.Table != q.Object {
			q.HolderWrote[lock.Table]++
		}
	}
}

func (q *LockQueue) finish(weight float64) {
	q.Waiters, q.Contended, q.Holders = q.waits*weight, q.samples*weight, q.roots/q.samples
	q.Foreign, q.Cycles = q.Foreign/q.waits, q.Cycles/q.waits
	if q.Limit == result.AdvisoryLock {
		q.Object = q.Keys.Top()
	}
}

// Single reports whether the waits are seen to be for one row, key or table.
func (q *LockQueue) Single() bool {
	switch q.Limit {
	case result.RowLock:
		_, share := q.Rows.Most()
		return share >= marks.OneKey && q.Rows.Sum() >= marks.FewRows && q.Holders < marks.OneHolder
	case result.AdvisoryLock:
		_, share := q.Keys.Most()
		return share >= marks.OneKey
	}
	return true
}
