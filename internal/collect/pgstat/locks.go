package pgstat

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chokepoint/chokepoint/internal/record"
)

// A lock leaves the fast path as soon as anyone waits for it, so the two kinds
// that are filtered out, which are most of the rows, block nobody.
const locksSQL = `SELECT locktype, database, relation, page, tuple, virtualxid, transactionid,
	classid, objid, objsubid, pid, mode, granted, waitstart
	FROM pg_lock_status()
	WHERE NOT (fastpath AND (mode = 'AccessShareLock' OR relation IS NULL))
	AND mode <> 'SIReadLock' AND pid IS DISTINCT FROM pg_backend_pid()`

// lockTag identifies the thing that is locked.
type lockTag struct {
	kind               string
	database, relation pgtype.Uint32
	page, tuple        pgtype.Int4
	virtualXID         pgtype.Text
	xid, class, object pgtype.Uint32
	subID              pgtype.Int4
}

// lock is one row of pg_locks.
type lock struct {
	lockTag
	pid     int // 0 for a prepared transaction
	mode    string
	granted bool
	since   pgtype.Timestamptz
}

func locksQuery(locks *[]lock) query {
	var l lock
	var pid pgtype.Int4
	return query{
		sql: locksSQL,
		into: []any{&l.kind, &l.database, &l.relation, &l.page, &l.tuple, &l.virtualXID, &l.xid,
			&l.class, &l.object, &l.subID, &pid, &l.mode, &l.granted, &l.since},
		each: func() {
			l.pid = int(pid.Int32)
			*locks = append(*locks, l)
		},
	}
}

// key spells an advisory or object lock as the user would.
func (t lockTag) key() string {
	high, low := t.class.Uint32, t.object.Uint32
	switch {
	case t.kind == "object":
		return fmt.Sprintf("%d:%d", high, low)
	case t.kind != "advisory":
		return ""
	case t.subID.Int32 == 2:
		return fmt.Sprintf("%d,%d", int32(high), int32(low))
	}
	return strconv.FormatInt(int64(high)<<32|int64(low), 10)
}

// describeLocks turns a reading of pg_locks into its record.
func (s *Sampler) describeLocks(ctx context.Context, locks []lock, backends []record.Backend, allHeld bool) (*record.Locks, error) {
	if err := s.learnRelations(ctx, locks); err != nil {
		return nil, err
	}
	// A backend holds or awaits at most one tuple lock: its place in a row's queue.
	tuples := map[int]lockTag{}
	tupleModes := map[int]string{}
	for _, l := range locks {
		if l.kind == "tuple" {
			tuples[l.pid], tupleModes[l.pid] = l.lockTag, l.mode
		}
	}
	rows, err := s.identifyRows(ctx, locks)
	if err != nil {
		return nil, err
	}

	out := &record.Locks{AllHeld: allHeld}
	blockers := findBlockers(locks, backends)
	roots, awaited := map[int]bool{}, map[string]bool{}
	for _, l := range locks {
		if l.granted {
			continue
		}
		wait := record.LockWait{PID: l.pid, Type: l.kind, Mode: l.mode, Key: l.key(), Blocker: blockers[l.pid]}
		wait.Root, wait.Cycle = walkToRoot(blockers, l.pid)
		wait.Table = s.relationOf(l.lockTag).table
		if tuple, ok := tuples[l.pid]; ok {
			wait.TupleMode, wait.Row = tupleModes[l.pid], rows[tuple]
			if wait.Table == "" {
				wait.Table = s.relationOf(tuple).table
			}
		}
		roots[wait.Root], awaited[wait.Table] = true, true
		out.Waits = append(out.Waits, wait)
	}

	// Partitions go by their parent's name, so one lock may come up many times.
	listed := map[record.HeldLock]bool{}
	for _, l := range locks {
		if !l.granted || l.pid == 0 || !allHeld && !roots[l.pid] {
			continue
		}
		held := record.HeldLock{PID: l.pid, Mode: l.mode}
		switch r := s.relationOf(l.lockTag); {
		case l.kind == "advisory":
			held.Key = l.key()
		case l.kind == "relation" && r.userTable && (l.mode != "AccessShareLock" || awaited[r.table]):
			held.Table = r.table
		default:
			continue
		}
		if !listed[held] {
			listed[held] = true
			out.Held = append(out.Held, held)
		}
	}
	return out, nil
}
