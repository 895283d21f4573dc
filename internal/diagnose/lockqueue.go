package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// notifyLockKey is the lock on "database 0" that NOTIFY takes at commit.
const notifyLockKey = "1262:0"

// lockQueue is the waiting for one table's rows, one table, the advisory locks
// or the NOTIFY lock, over a step.
type lockQueue struct {
	limit  result.Limit
	object string
	// waiters is their mean number, and contended the share of the time with any.
	waiters, contended float64
	// holders is the mean number of chains while it is contended.
	holders float64
	// foreign and cycles are the shares of the waits that end at another
	// client's backend, and in a deadlock.
	foreign, cycles float64

	// These count waits.
	rows                  tally[int]    // by record.Row ID, where resolved
	keys                  tally[string] // by advisory key
	tupleModes            tally[string]
	statements            tally[record.StatementID]
	holderClients         tally[int]
	holderStates          tally[record.State]
	holderStatements      tally[record.StatementID]
	holderWrote           tally[string] // the other tables that the holder has written
	waits, samples, roots float64
}

// lockQueues returns the queues of the service's backends and of the others'.
func (s *study) lockQueues(l *level) (ours, others []*lockQueue) {
	// Locks are read in only some of the samples in which somebody waits.
	var waiting float64
	var detailed []record.Activity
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
func (s *study) rescale(queues []*lockQueue, l *level) {
	var seen, contended float64
	for _, q := range queues {
		seen += q.waiters
	}
	for _, sample := range l.Samples.List {
		if slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return s.cast.ours(b) && isLockPart(facts.Part(b)) }) {
			contended += 1 / float64(len(l.Samples.List))
		}
	}
	for _, q := range queues {
		share := q.waiters / seen
		q.waiters, q.contended = share*l.db.lockWaits(), max(q.contended, share*contended)
	}
}

// tablesByStatement pools the evidence of which table a statement waits for,
// as a single wait often names none.
func (s *study) tablesByStatement(samples []record.Activity) map[record.StatementID]tally[string] {
	tables := map[record.StatementID]tally[string]{}
	for _, sample := range samples {
		backends := backendsByPID(sample)
		for _, wait := range sample.Locks.Waits {
			if id := backends[wait.PID].Statement; wait.Table != "" && lockLimit(wait) == result.RowLock {
				if tables[id] == nil {
					tables[id] = tally[string]{}
				}
				tables[id][wait.Table]++
			}
		}
	}
	return tables
}

func (s *study) gather(samples []record.Activity, tables map[record.StatementID]tally[string], weight float64, ours bool) []*lockQueue {
	var queues []*lockQueue
	for _, sample := range samples {
		backends := backendsByPID(sample)
		waits := map[int]record.LockWait{}
		for _, wait := range sample.Locks.Waits {
			waits[wait.PID] = wait
		}
		roots := map[*lockQueue]map[int]bool{}
		for _, wait := range sample.Locks.Waits {
			if waiter, seen := backends[wait.PID]; !seen || s.cast.ours(waiter) != ours {
				continue
			}
			head := headOfLine(wait, waits)
			limit, object, statement := lockLimit(head), head.Table, backends[head.PID].Statement
			if limit == result.RowLock && object == "" {
				if object = tables[statement].top(); object == "" {
					object = s.tableOf(statement, sample.Locks.Held)
				}
			}
			if limit == "" {
				continue
			}
			i := slices.IndexFunc(queues, func(q *lockQueue) bool { return q.limit == limit && q.object == object })
			if i < 0 {
				i, queues = len(queues), append(queues, newLockQueue(limit, object))
			}
			q := queues[i]
			q.addWait(head, statement)
			if root, seen := backends[wait.Root]; seen {
				q.addHolder(root, ours && !s.cast.ours(root), sample.Locks.Held)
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
	slices.SortStableFunc(queues, func(a, b *lockQueue) int { return cmp.Compare(b.waiters, a.waiters) })
	return queues
}

// headOfLine follows a chain to the wait next to its root. Whoever queues
// behind a waiter is held up by what that waiter waits for.
func headOfLine(wait record.LockWait, waits map[int]record.LockWait) record.LockWait {
	if wait.Cycle {
		return wait
	}
	for range waits {
		ahead, waiting := waits[wait.Blocker]
		if !waiting {
			break
		}
		wait = ahead
	}
	return wait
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

func newLockQueue(limit result.Limit, object string) *lockQueue {
	return &lockQueue{
		limit: limit, object: object,
		rows: tally[int]{}, keys: tally[string]{}, tupleModes: tally[string]{}, statements: tally[record.StatementID]{},
		holderClients: tally[int]{}, holderStates: tally[record.State]{},
		holderStatements: tally[record.StatementID]{}, holderWrote: tally[string]{},
	}
}

func (q *lockQueue) addWait(head record.LockWait, statement record.StatementID) {
	q.waits++
	q.statements[statement]++
	if head.Row != 0 {
		q.rows[head.Row]++
	}
	if head.TupleMode != "" {
		q.tupleModes[head.TupleMode]++
	}
	if q.limit == result.AdvisoryLock {
		q.keys[head.Key]++
	}
	if head.Cycle {
		q.cycles++
	}
}

func (q *lockQueue) addHolder(root record.Backend, foreign bool, held []record.HeldLock) {
	q.holderClients[root.Client]++
	q.holderStates[root.State]++
	q.holderStatements[root.Statement]++
	if foreign {
		q.foreign++
	}
	for _, lock := range held {
		if lock.PID == root.PID && lock.Mode == "RowExclusiveLock" && lock.Table != q.object {
			q.holderWrote[lock.Table]++
		}
	}
}

func (q *lockQueue) finish(weight float64) {
	q.waiters, q.contended, q.holders = q.waits*weight, q.samples*weight, q.roots/q.samples
	q.foreign, q.cycles = q.foreign/q.waits, q.cycles/q.waits
	if q.limit == result.AdvisoryLock {
		q.object = q.keys.top()
	}
}

// single reports whether the waits are seen to be for one row, key or table.
func (q *lockQueue) single() bool {
	switch q.limit {
	case result.RowLock:
		_, share := q.rows.most()
		return share >= 0.6 && q.rows.sum() >= 4 && q.holders < 1.5
	case result.AdvisoryLock:
		_, share := q.keys.most()
		return share >= 0.6
	}
	return true
}

// tableOf returns "schema.table" for the table that a statement names, taking
// the schema from a lock or a counter that has that name.
func (s *study) tableOf(id record.StatementID, held []record.HeldLock) string {
	shape := s.run.Statements[id]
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
	for _, table := range sortedKeys(s.run.Tables) {
		if strings.HasSuffix(table, "."+shape.Table) {
			return table
		}
	}
	return "public." + shape.Table
}
