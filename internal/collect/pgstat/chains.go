package pgstat

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// lockModes are in the order of the rows and columns of conflictTable.
var lockModes = []string{
	"AccessShareLock", "RowShareLock", "RowExclusiveLock", "ShareUpdateExclusiveLock",
	"ShareLock", "ShareRowExclusiveLock", "ExclusiveLock", "AccessExclusiveLock",
}

var conflictTable = []string{
	".......x",
	"......xx",
	"....xxxx",
	"...xxxxx",
	"..xx.xxx",
	"..xxxxxx",
	".xxxxxxx",
	"xxxxxxxx",
}

func conflicts(a, b string) bool {
	i, j := slices.Index(lockModes, a), slices.Index(lockModes, b)
	return i >= 0 && j >= 0 && conflictTable[i][j] == 'x'
}

// findBlockers maps each waiter to the backend in its way, or to 0: the
// conflicting holder with the oldest transaction, or else the first conflicting
// waiter ahead of it.
//
// pg_blocking_pids would answer the same, but it takes every partition of the
// server's lock table once for each waiter, and each answer is of another instant.
func findBlockers(locks []lock, backends []record.Backend) map[int]int {
	queues := map[lockTag][]*lock{}
	for _, l := range locks {
		if !l.granted {
			queues[l.lockTag] = nil
		}
	}
	if len(queues) == 0 {
		return nil
	}
	for i, l := range locks {
		if queue, awaited := queues[l.lockTag]; awaited {
			queues[l.lockTag] = append(queue, &locks[i])
		}
	}
	ages := make(map[int]int64, len(backends))
	for _, b := range backends {
		ages[b.PID] = b.TransactionUS
	}
	blockers := map[int]int{}
	for _, queue := range queues {
		slices.SortFunc(queue, func(a, b *lock) int { return queueOrder(a, b, ages) })
		for i, waiter := range queue {
			if waiter.granted {
				continue
			}
			blockers[waiter.pid] = 0
			for _, ahead := range queue[:i] {
				if ahead.pid != waiter.pid && conflicts(ahead.mode, waiter.mode) {
					blockers[waiter.pid] = ahead.pid
					break
				}
			}
		}
	}
	return blockers
}

// queueOrder puts holders first, oldest first, and then waiters as they came.
func queueOrder(a, b *lock, ages map[int]int64) int {
	first := func(aFirst bool) int {
		if aFirst {
			return -1
		}
		return 1
	}
	switch {
	case a.granted != b.granted:
		return first(a.granted)
	case a.granted && ages[a.pid] != ages[b.pid]:
		return first(ages[a.pid] > ages[b.pid])
	case a.since.Valid != b.since.Valid:
		// waitstart is null for a moment after a wait begins.
		return first(a.since.Valid)
	case !a.since.Time.Equal(b.since.Time):
		return a.since.Time.Compare(b.since.Time)
	}
	return a.pid - b.pid
}

// walkToRoot follows a waiter's chain to the backend that waits for no lock.
func walkToRoot(blockers map[int]int, pid int) (root int, cycle bool) {
	for range len(blockers) + 1 {
		next, waits := blockers[pid]
		if !waits {
			return pid, false
		}
		pid = next
	}
	return 0, true
}
