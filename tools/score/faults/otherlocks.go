package faults

import (
	"fmt"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

func tableLock(d *draw) Case {
	t, pool := d.table(), d.between(10, 20)
	work := sequence(pause(d.millis(20, 50)), t.insert())
	return Case{
		Name:        "table-lock",
		Description: "locks a whole table to number a row, where a sequence would do",
		Truth:       idleHolder(result.TableLock, t.object()),
		Setup:       t.log(),
		Broken:      Form{Pool: pool, handle: transaction(exec(t.in(`LOCK TABLE @ IN EXCLUSIVE MODE`)), work)},
		Fixed:       Form{Pool: pool, handle: transaction(work)},
	}
}

func advisoryTransaction(d *draw) Case {
	const lock = `SELECT pg_advisory_xact_lock($1)`
	t, key, pool := d.table(), d.lockKey(), d.between(8, 20)
	work := sequence(pause(d.millis(20, 50)), t.updateOwn())
	return Case{
		Name:        "advisory-transaction",
		Description: "takes one advisory lock for all, where one for each row would do",
		Truth:       idleHolder(result.AdvisoryLock, strconv.FormatInt(key, 10)),
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, handle: transaction(exec(lock, key), work)},
		Fixed:       Form{Pool: pool, handle: transaction(execOwn(lock), work)},
	}
}

func advisorySession(d *draw) Case {
	const lock, unlock = `SELECT pg_advisory_lock($1)`, `SELECT pg_advisory_unlock($1)`
	// A key past 32 bits is split over two columns of pg_locks.
	t, key := d.table(), d.lockKey()<<20
	work := sequence(t.readOwn(), pause(d.millis(25, 50)))
	return Case{
		Name:        "advisory-session",
		Description: "holds a session's advisory lock while plain idle",
		Truth:       Truth{Limit: result.AdvisoryLock, Object: strconv.FormatInt(key, 10), Inside: true},
		Setup:       t.counters(),
		// A cancelled request would put its connection back with the lock held.
		Broken: Form{Pool: roomy, handle: uncancelled(holding(exec(lock, key), work, exec(unlock, key)))},
		Fixed:  Form{Pool: roomy, handle: uncancelled(holding(execOwn(lock), work, execOwn(unlock)))},
	}
}

// slowCommits are role options that make every flush take d, as a slow disk would.
func slowCommits(d time.Duration) []string {
	return []string{fmt.Sprintf("SET commit_delay = %d", d.Microseconds()), "SET commit_siblings = 0"}
}

func notifyLock(d *draw) Case {
	t := d.table()
	return Case{
		Name:        "notify-lock",
		Description: "NOTIFY makes slow commits take turns, where they could share a flush",
		Truth:       Truth{Limit: result.NotifyLock},
		Setup:       t.log(),
		RoleOptions: slowCommits(d.millis(20, 40)),
		Broken:      Form{Pool: roomy, handle: transaction(t.insert(), exec(t.in(`NOTIFY @`)))},
		// Listeners poll the table instead.
		Fixed: Form{Pool: roomy, handle: transaction(t.insert())},
	}
}
