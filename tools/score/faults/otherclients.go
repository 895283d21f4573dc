package faults

import (
	"context"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

func (t table) lockOutReaders() step { return exec(t.in(`LOCK TABLE @ IN ACCESS EXCLUSIVE MODE`)) }

// otherClientDelays scales because every waiting reader gets through each time
// the holder lets go.
func otherClientDelays(d *draw) Case {
	t := d.table()
	refresh := Background{
		Application: "refresh", Loops: 1,
		round: transaction(t.lockOutReaders(), pause(d.millis(40, 60))),
	}
	return Case{
		Name:        "other-client-delays",
		Description: "every request waits for another client's table lock, and throughput still grows",
		Truth:       Truth{Limit: result.None, Findings: kinds(result.BlockedByOthers)},
		Setup:       t.counters(),
		Broken:      Form{Pool: roomy, Background: []Background{refresh}, handle: sequence(pause(d.millis(8, 12)), t.readOwn())},
	}
}

// untilBusy waits until that many of the service's backends are active at once.
func untilBusy(backends int) step {
	const count = `SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND application_name = $1 AND state = 'active'`
	return func(ctx context.Context, r request) error {
		for active := 0; active < backends; {
			if err := sleep(ctx, 100*time.Millisecond); err != nil {
				return err
			}
			if err := r.db.QueryRow(ctx, count, serviceApplication).Scan(&active); err != nil {
				return err
			}
		}
		return nil
	}
}

// stalledLoad is the step that a stall of 2.1 s or a little more just outlasts.
var stalledLoad = subject.Load{Duration: 1500 * time.Millisecond, Warmup: 300 * time.Millisecond}

// otherClientStalls strikes in the top step's warm-up and lets go just after
// that step. A lock held from the start would leave nothing to measure.
func otherClientStalls(d *draw) Case {
	t := d.table()
	read := t.slowRead(d.millis(25, 50))
	migration := Background{
		Application: "migration", Loops: 1, SameRole: true,
		round: sequence(untilBusy(8), transaction(t.lockOutReaders(), pause(2100*time.Millisecond)), pause(time.Second)),
	}
	return Case{
		Name:        "other-client-stalls",
		Description: "another client locks the table for a whole step, and nothing gets through",
		Truth: Truth{
			Limit: result.TableLock, Object: t.object(), Background: migration.Application,
			Findings: kinds(result.BlockedByOthers),
		},
		Setup:  t.counters(),
		Load:   stalledLoad,
		Broken: Form{Pool: roomy, Background: []Background{migration}, handle: read},
		Fixed:  Form{Pool: roomy, handle: read},
	}
}

// besideContention adds clients that queue for a row which requests never touch.
func (c Case) besideContention(d *draw, sameRole bool) Case {
	t := d.table()
	batch := Background{
		Application: "batch", Loops: d.between(4, 7), SameRole: sameRole,
		round: transaction(t.updateHot(), pause(d.millis(20, 50))),
	}
	c.Setup += t.counters()
	c = c.beside(batch)
	c.Truth.Decoy = result.RowLock
	c.Truth.Findings = append(c.Truth.Findings, result.UnrelatedContention)
	return c
}

func decoyBesideHealthy(d *draw) Case {
	return healthyReads(d).besideContention(d, true).
		named("decoy-beside-healthy", "other clients of the same role queue for a row, beside a healthy service")
}

func decoyBesidePool(d *draw) Case {
	return poolSlowStatement(d).besideContention(d, false).
		named("decoy-beside-pool", "other clients queue for a row, beside a service with a small pool")
}

func decoySpreadUpdates(d *draw) Case {
	t := d.table()
	c := smallPool(d, t, transaction(t.updateOwn(), pause(d.millis(25, 60))), result.IdleInTransaction)
	c.Truth.Decoy = result.RowLock
	return c.named("decoy-spread-updates", "updates that never collide idle in the transaction, in a small pool")
}
