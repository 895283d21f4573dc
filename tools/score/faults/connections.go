package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// smallPool is a service that would scale if only its pool were larger.
func smallPool(d *draw, t table, handle step, findings ...result.FindingKind) Case {
	return Case{
		Truth:  Truth{Limit: result.Pool, Inside: true, Findings: findings},
		Setup:  t.counters(),
		Broken: Form{Pool: d.between(2, 5), handle: handle},
		Fixed:  Form{Pool: roomy, handle: handle},
	}
}

func poolSlowStatement(d *draw) Case {
	t := d.table()
	return smallPool(d, t, t.slowRead(d.millis(25, 60)), result.SlowStatement).
		named("pool-slow-statement", "a small pool, each connection in a slow statement")
}

func poolIdleInTransaction(d *draw) Case {
	t := d.table()
	return smallPool(d, t, transaction(t.readOwn(), pause(d.millis(25, 60))), result.IdleInTransaction).
		named("pool-idle-in-transaction", "a small pool, each connection idle in a transaction")
}

func poolHeldIdle(d *draw) Case {
	t := d.table()
	c := smallPool(d, t, holding(t.readOwn(), pause(d.millis(25, 60)), t.readOwn()))
	// Workers with a connection each would send the same statements at the same times.
	c.Truth.Also = result.Service
	return c.named("pool-held-idle", "a small pool, each connection held while idle outside a transaction")
}

func poolDeadlock(d *draw) Case {
	t := d.table()
	begin := sequence(t.updateOwn(), pause(d.millis(25, 50)))
	return Case{
		Name:        "pool-deadlock",
		Description: "each request holds a connection while it waits for a second, until all stall",
		Truth:       Truth{Limit: result.Pool, Findings: kinds(result.PoolDeadlock)},
		// Only a client that gives up ends the stall: just after the step does.
		Flags: []string{"--timeout", "2200ms"},
		Load:  stalledLoad,
		Setup: t.counters(),
		// Four users always leave a connection free; sixteen do not.
		Broken: Form{Pool: d.between(5, 8), handle: transaction(begin, onPool(t.readOwn()))},
		Fixed:  Form{Pool: roomy, handle: transaction(begin, t.readOwn())},
	}
}

func connectPerRequest(d *draw) Case {
	t := d.table()
	return Case{
		Name:        "connecting",
		Description: "opens a connection for one quick read",
		Truth:       Truth{Limit: result.Connecting, Findings: kinds(result.ConnectionChurn)},
		Setup:       t.counters(),
		Broken:      Form{handle: connected(t.readOwn())},
		Fixed:       Form{Pool: roomy, handle: t.readOwn()},
	}
}

// refusalPause keeps refused users from filling the cores with logins, which
// would be a second limit.
const refusalPause = 200 * time.Millisecond

func roleConnectionLimit(d *draw) Case {
	t := d.table()
	read := t.slowRead(d.millis(25, 60))
	form := Form{Pool: roomy, handle: func(ctx context.Context, r request) error {
		err := read(ctx, r)
		if hasState(err, tooManyConnections) {
			return errors.Join(err, sleep(ctx, refusalPause))
		}
		return err
	}}
	return Case{
		Name:              "connection-limit",
		Description:       "the pool may grow past what the role is allowed",
		Truth:             Truth{Limit: result.ConnectionLimit},
		Setup:             t.counters(),
		RoleOptions:       []string{fmt.Sprintf("CONNECTION LIMIT %d", d.between(3, 5))},
		RepairRoleOptions: []string{"CONNECTION LIMIT -1"},
		Broken:            form,
		Fixed:             form,
	}
}
