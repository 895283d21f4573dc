package faults

import (
	"context"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// idleHolder is the truth of a lock whose holder idles in its transaction.
func idleHolder(limit result.Limit, object string) Truth {
	return Truth{Limit: limit, Object: object, Inside: true, Findings: kinds(result.IdleInTransaction)}
}

func kinds(k ...result.FindingKind) []result.FindingKind { return k }

// lockFirst is the commonest fault: a transaction writes the hot row, and then
// waits on something else. The fix swaps the two.
func lockFirst(t table, write step, hold time.Duration, pool int) Case {
	return Case{
		Truth:  idleHolder(result.RowLock, t.object()),
		Setup:  t.counters(),
		Broken: Form{Pool: pool, handle: transaction(write, pause(hold))},
		Fixed:  Form{Pool: pool, handle: transaction(pause(hold), write)},
	}
}

func (c Case) named(name, description string) Case {
	c.Name, c.Description = name, description
	return c
}

func rowUpdateIdle(d *draw) Case {
	t := d.table()
	return lockFirst(t, t.updateHot(), d.millis(25, 60), d.between(18, 24)).
		named("row-update-idle", "updates one row, then idles in the transaction")
}

func rowUpsert(d *draw) Case {
	t := d.table()
	upsert := exec(t.in(`INSERT INTO @ (id, n) VALUES ($1, 1) ON CONFLICT (id) DO UPDATE SET n = @.n + 1`), hotID)
	return lockFirst(t, upsert, d.millis(20, 50), d.between(8, 12)).
		named("row-upsert", "upserts one key, then idles in the transaction")
}

func rowFullPool(d *draw) Case {
	t := d.table()
	c := lockFirst(t, t.updateHot(), d.millis(15, 40), d.between(3, 5))
	c.Truth.Decoy = result.Pool
	return c.named("row-full-pool", "the waiters for one row fill a small pool")
}

func rowForUpdate(d *draw) Case {
	t, hold, pool := d.table(), d.millis(20, 50), d.between(8, 14)
	return Case{
		Name:        "row-for-update",
		Description: "reads one row FOR UPDATE, decides slowly, and writes it",
		Truth:       idleHolder(result.RowLock, t.object()),
		Setup:       t.counters(),
		Broken:      Form{Pool: pool, handle: transaction(t.lockHot(), pause(hold), t.updateHot())},
		Fixed:       Form{Pool: pool, handle: transaction(t.readHot(), pause(hold), t.updateHot())},
	}
}

func rowForeignKey(d *draw) Case {
	parent, child, hold := d.table(), d.table(), d.millis(25, 50)
	// The insert commits alone: holding its key-share lock into the FOR UPDATE would deadlock.
	addChild := exec(child.in(`INSERT INTO @ (n) VALUES ($1)`), hotID)
	return Case{
		Name:        "row-foreign-key",
		Description: "inserts of children wait on a parent that other requests hold FOR UPDATE",
		Truth:       idleHolder(result.RowLock, parent.object()),
		Setup: parent.counters() + child.log() +
			child.in(`ALTER TABLE @ ADD FOREIGN KEY (n) REFERENCES `) + string(parent),
		Broken: Form{Pool: roomy, handle: sequence(addChild, transaction(parent.lockHot(), pause(hold)))},
		Fixed:  Form{Pool: roomy, handle: sequence(addChild, transaction(parent.readHot(), pause(hold)))},
	}
}

func rowAutocommit(d *draw) Case {
	t, hold := d.table(), d.millis(20, 50)
	// RETURNING is worked out once the row is locked.
	slowUpdate := exec(t.in(updateRow+` RETURNING pg_sleep($2)`), hotID, hold.Seconds())
	return Case{
		Name:        "row-autocommit",
		Description: "one slow autocommit statement holds the row",
		Truth:       Truth{Limit: result.RowLock, Object: t.object()},
		Setup:       t.counters(),
		Broken:      Form{Pool: roomy, handle: slowUpdate},
		Fixed:       Form{Pool: roomy, handle: sequence(t.slowRead(hold), t.updateHot())},
	}
}

func rowChatty(d *draw) Case {
	t, lines, pool := d.table(), d.table(), d.between(5, 7)
	chat := repeat(d.between(14, 20), pause(2*time.Millisecond), lines.insert())
	truth := idleHolder(result.RowLock, t.object())
	truth.TapFindings = kinds(result.RoundTrips)
	return Case{
		Name:        "row-chatty",
		Description: "holds one row across many small statements",
		Truth:       truth,
		Setup:       t.counters() + lines.log(),
		Broken:      Form{Pool: pool, handle: transaction(t.updateHot(), chat)},
		Fixed:       Form{Pool: pool, handle: transaction(chat, t.updateHot())},
	}
}

// workOneJob takes the oldest job under the locking clause, works on it, and
// replaces it, so that the queue never runs dry.
func workOneJob(t table, locking string, work time.Duration) step {
	next := t.in(`SELECT id FROM @ ORDER BY id LIMIT 1 ` + locking)
	finish := sequence(pause(work), execOwn(t.in(`DELETE FROM @ WHERE id = $1`)), t.insert())
	return transaction(func(ctx context.Context, r request) error {
		if err := r.db.QueryRow(ctx, next).Scan(&r.id); err != nil {
			return err
		}
		return finish(ctx, r)
	})
}

func rowJobQueue(d *draw) Case {
	t, work := d.table(), d.millis(30, 60)
	truth := idleHolder(result.RowLock, t.object())
	truth.Findings = append(truth.Findings, result.NoSkipLocked)
	return Case{
		Name:        "row-job-queue",
		Description: "every worker wants the oldest job, without SKIP LOCKED",
		Truth:       truth,
		Setup:       t.counters(),
		Broken:      Form{Pool: roomy, handle: workOneJob(t, "FOR UPDATE", work)},
		Fixed:       Form{Pool: roomy, handle: workOneJob(t, "FOR UPDATE SKIP LOCKED", work)},
	}
}

func rowBrief(d *draw) Case {
	t, hold := d.table(), d.millis(10, 15)
	before := pause(hold * time.Duration(d.between(3, 4)))
	c := lockFirst(t, t.updateHot(), hold, roomy)
	c.Broken.handle = sequence(before, c.Broken.handle)
	c.Fixed.handle = sequence(before, c.Fixed.handle)
	return c.named("row-brief", "holds one row for a quarter or a fifth of the request")
}

func rowStacked(d *draw) Case {
	first, second := d.table(), d.table()
	between, after := pause(d.millis(8, 14)), pause(d.millis(20, 35))
	truth := idleHolder(result.RowLock, first.object())
	truth.TapRungs = []string{first.object(), second.object()}
	return Case{
		Name:        "row-stacked",
		Description: "holds two hot rows, and the second never has a waiter",
		Truth:       truth,
		Setup:       first.counters() + second.counters(),
		Broken:      Form{Pool: roomy, handle: transaction(first.updateHot(), between, second.updateHot(), after)},
		Fixed:       Form{Pool: roomy, handle: transaction(between, second.updateHot(), after, first.updateHot())},
	}
}
