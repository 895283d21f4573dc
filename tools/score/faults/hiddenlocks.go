package faults

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// rowTriggerRollup never names the hot table in a statement. Its fix defers the
// trigger, so that the row is held only for the commit.
func rowTriggerRollup(d *draw) Case {
	entries, totals := d.table(), d.table()
	form := Form{Pool: d.between(10, 20), handle: transaction(entries.insert(), pause(d.millis(25, 50)), entries.readOwn())}
	rollUp := totals.in(`CREATE FUNCTION roll_up() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN UPDATE @ SET n = n + NEW.n WHERE id = ` + strconv.Itoa(hotID) + `; RETURN NULL; END $$;`)
	return Case{
		Name:        "row-trigger-rollup",
		Description: "a trigger adds each inserted row to one total in another table",
		Truth:       idleHolder(result.RowLock, totals.object()),
		Setup: entries.log() + totals.counters() + rollUp +
			entries.in(`CREATE TRIGGER roll_up AFTER INSERT ON @ FOR EACH ROW EXECUTE FUNCTION roll_up()`),
		RepairSQL: entries.in(`DROP TRIGGER roll_up ON @;
			CREATE CONSTRAINT TRIGGER roll_up AFTER INSERT ON @ INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION roll_up()`),
		Broken: form,
		Fixed:  form,
	}
}

// rowUniqueClaim queues inserts behind a row that is never committed, and so
// never visible to anyone else.
func rowUniqueClaim(d *draw) Case {
	claims, t := d.table(), d.table()
	claim, release := claims.in(`INSERT INTO @ (id, n) VALUES ($1, 0)`), claims.in(`DELETE FROM @ WHERE id = $1`)
	work := sequence(t.updateOwn(), pause(d.millis(25, 50)))
	return Case{
		Name:        "row-unique-claim",
		Description: "claims its work by inserting a unique key, the same for all, and deletes it before the commit",
		Truth:       idleHolder(result.RowLock, claims.object()),
		Setup:       claims.log() + t.counters(),
		Broken:      Form{Pool: roomy, handle: transaction(exec(claim, hotID), work, exec(release, hotID))},
		Fixed:       Form{Pool: roomy, handle: transaction(execOwn(claim), work, execOwn(release))},
	}
}

func tableViewRefresh(d *draw) Case {
	t, view, pool := d.table(), d.table(), d.between(10, 20)
	// The sleep stands for a source that is slow to read, such as a foreign table.
	query := t.in(`SELECT id, n FROM @, pg_sleep(` + strconv.FormatFloat(d.millis(25, 50).Seconds(), 'f', -1, 64) + `) WHERE id <= 20`)
	return Case{
		Name:        "table-view-refresh",
		Description: "refreshes a materialized view after each write, and then reads it",
		Truth:       Truth{Limit: result.TableLock, Object: view.object()},
		Setup:       t.counters() + view.in(`CREATE MATERIALIZED VIEW @ AS `) + query,
		RepairSQL:   view.in(`DROP MATERIALIZED VIEW @; CREATE VIEW @ AS `) + query,
		Broken:      Form{Pool: pool, handle: sequence(t.updateOwn(), exec(view.in(`REFRESH MATERIALIZED VIEW @`)), view.readHot())},
		Fixed:       Form{Pool: pool, handle: sequence(t.updateOwn(), view.readHot())},
	}
}

var errLockTaken = errors.New("the lock is taken")

// polling runs work in a transaction under the advisory lock that key picks.
// While another has the lock it rolls back and sleeps, holding no connection.
func polling(key func(request) int64, interval time.Duration, work step) step {
	attempt := transaction(func(ctx context.Context, r request) error {
		var got bool
		if err := r.db.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, key(r)).Scan(&got); err != nil {
			return err
		}
		if !got {
			return errLockTaken
		}
		return work(ctx, r)
	})
	return func(ctx context.Context, r request) error {
		for {
			if err := attempt(ctx, r); !errors.Is(err, errLockTaken) {
				return err
			}
			if err := sleep(ctx, interval); err != nil {
				return err
			}
		}
	}
}

func advisoryPolled(d *draw) Case {
	t, key, interval := d.table(), d.lockKey(), d.millis(15, 25)
	work := sequence(t.updateOwn(), pause(d.millis(35, 60)))
	return Case{
		Name:        "advisory-polled",
		Description: "tries one advisory lock again and again, so its queue is outside the database",
		Truth:       idleHolder(result.AdvisoryLock, strconv.FormatInt(key, 10)),
		Setup:       t.counters(),
		Broken:      Form{Pool: roomy, handle: polling(func(request) int64 { return key }, interval, work)},
		Fixed:       Form{Pool: roomy, handle: polling(func(r request) int64 { return r.id }, interval, work)},
	}
}
