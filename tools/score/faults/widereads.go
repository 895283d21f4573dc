package faults

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/result"
)

// writeSkew has no two requests write the same row, so none ever waits for a lock.
func writeSkew(d *draw) Case {
	t, decide := d.table(), pause(d.millis(30, 55))
	spend := func(check step) Form {
		return Form{Pool: roomy, handle: retrying(serializationFailure, transaction(check, decide, t.updateOwn()))}
	}
	return Case{
		Name:        "conflicts-write-skew",
		Description: "serializable transactions check a total over all rows, and each writes its own",
		Truth:       Truth{Limit: result.Conflicts, Findings: kinds(result.SerializationFailures)},
		// Room on each page keeps updates out of the index, whose predicate locks cover whole pages.
		Setup:       t.counters() + t.in(`ALTER TABLE @ SET (fillfactor = 40); CLUSTER @ USING @_pkey; ANALYZE @`),
		RoleOptions: []string{"SET default_transaction_isolation = serializable"},
		Broken:      spend(exec(t.in(`SELECT sum(n) FROM @`))),
		// Each row carries its own share of the allowance.
		Fixed: spend(t.readOwn()),
	}
}

// unprunedPartitions spends its time in the planner: it reads one row, and no
// table is large.
func unprunedPartitions(d *draw) Case {
	t, partitions, pool := d.table(), d.between(100, 130), d.between(8, 12)
	lookup := t.in(`SELECT n FROM @ WHERE id = $1`)
	return Case{
		Name:        "db-unpruned-partitions",
		Description: "looks a row up without its partition key, and plans for every partition each time",
		Truth:       Truth{Limit: result.DBCPU},
		Setup: t.in(fmt.Sprintf(`
			CREATE TABLE @ (id bigint, day bigint, n bigint NOT NULL, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
			DO $$ BEGIN FOR day IN 0..%[1]d - 1 LOOP
				EXECUTE format('CREATE TABLE @_%%1$s PARTITION OF @ FOR VALUES IN (%%1$s)', day);
			END LOOP; END $$;
			INSERT INTO @ SELECT g, g %% %[1]d, g FROM generate_series(1, %[2]d) g;
			ANALYZE @`, partitions, tableRows)),
		// As with a driver that prepares nothing.
		RoleOptions: []string{"SET plan_cache_mode = force_custom_plan"},
		Broken:      Form{Pool: pool, handle: execOwn(lookup)},
		Fixed:       Form{Pool: pool, handle: execOwn(lookup+` AND day = $1::bigint % $2`, partitions)},
	}
}
