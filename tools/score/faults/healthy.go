package faults

import "github.com/chokepoint/chokepoint/internal/result"

// healthy is a service whose throughput grows with its users.
func healthy(d *draw, t table, handle step) Case {
	return Case{
		Truth:  Truth{Limit: result.None, Healthy: true},
		Setup:  t.counters(),
		Broken: Form{Pool: d.between(roomy, 30), handle: handle},
	}
}

func healthyReads(d *draw) Case {
	t := d.table()
	return healthy(d, t, t.slowRead(d.millis(20, 60))).
		named("healthy-reads", "slow reads, with connections to spare")
}

func healthySpreadUpdates(d *draw) Case {
	t := d.table()
	return healthy(d, t, transaction(t.updateOwn(), pause(d.millis(25, 60)))).
		named("healthy-spread-updates", "updates that never collide idle in the transaction")
}

func healthyNPlusOne(d *draw) Case {
	t := d.table()
	c := healthy(d, t, repeat(d.between(12, 16), t.readOwn(), pause(d.millis(5, 6))))
	c.Truth.TapFindings = kinds(result.RoundTrips)
	return c.named("healthy-n-plus-one", "a statement for each item of a list, which is slow but scales")
}

func healthySharedAdvisory(d *draw) Case {
	t, lock := d.table(), exec(`SELECT pg_advisory_xact_lock_shared($1)`, d.lockKey())
	return healthy(d, t, transaction(lock, t.readOwn(), pause(d.millis(25, 60)))).
		named("healthy-shared-advisory", "every request holds the same advisory lock, shared")
}

func healthySkipLocked(d *draw) Case {
	t := d.table()
	return healthy(d, t, workOneJob(t, "FOR UPDATE SKIP LOCKED", d.millis(30, 60))).
		named("healthy-skip-locked", "a job queue with SKIP LOCKED")
}

func healthyNoDatabase(d *draw) Case {
	return Case{
		Name:        "healthy-no-database",
		Description: "never uses the database",
		Truth:       Truth{Limit: result.None, Healthy: true},
		Broken:      Form{handle: pause(d.millis(15, 60))},
	}
}
