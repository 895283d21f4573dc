package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// transfer updates two of the first rows of t, with a gap between them.
func transfer(t table, rows int, gap time.Duration, inOrder bool) step {
	update := t.in(updateRow)
	return func(ctx context.Context, r request) error {
		pair := rand.Perm(rows)
		from, to := pair[0]+1, pair[1]+1
		if inOrder && from > to {
			from, to = to, from
		}
		return retrying(deadlockDetected, transaction(exec(update, from), pause(gap), exec(update, to)))(ctx, r)
	}
}

func deadlocks(d *draw) Case {
	t, rows, gap := d.table(), d.between(5, 6), d.millis(8, 12)
	return Case{
		Name:        "conflicts-deadlocks",
		Description: "updates two of a few rows in any order, and retries after a deadlock",
		Truth:       Truth{Limit: result.Conflicts, Findings: kinds(result.Deadlocks)},
		Setup:       t.counters(),
		RoleOptions: []string{fmt.Sprintf("SET deadlock_timeout = %d", d.between(50, 80))},
		Broken:      Form{Pool: roomy, handle: transfer(t, rows, gap, false)},
		Fixed:       Form{Pool: roomy, handle: transfer(t, rows, gap, true)},
	}
}

func serializationFailures(d *draw) Case {
	t := d.table()
	change := transaction(t.readHot(), pause(d.millis(25, 50)), t.updateHot())
	return Case{
		Name:              "conflicts-serialization",
		Description:       "serializable transactions on one row, retried until they commit",
		Truth:             Truth{Limit: result.Conflicts, Findings: kinds(result.SerializationFailures)},
		Setup:             t.counters(),
		RoleOptions:       []string{"SET default_transaction_isolation = serializable"},
		RepairRoleOptions: []string{"RESET default_transaction_isolation"},
		Broken:            Form{Pool: roomy, handle: retrying(serializationFailure, change)},
		Fixed:             Form{Pool: roomy, handle: change},
	}
}
