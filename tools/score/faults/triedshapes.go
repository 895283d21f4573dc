package faults

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/chokepoint/chokepoint/internal/result"
)

// The shapes here are in no set but tried, which names them.

func mixReserve(d *draw) Case {
	m := d.mix(3, usual)
	t, call := m.counters(), pause(d.millis(35, 50))
	m.fault(d.between(22, 28), "POST reserve", transaction(t.updateHot(), call), transaction(call, t.updateHot()))
	return m.build(roomy, idleHolder(result.RowLock, t.object())).
		named("", "one request in four holds a row across a call")
}

func mixCount(d *draw) Case {
	m := d.mix(3, usual)
	t := m.table()
	m.setup += t.listings(d.rows(150_000, 180_000))
	page := sequence(execOwn(t.in(`SELECT id, title FROM @ WHERE visible AND id >= $1 ORDER BY id LIMIT 20`)), pause(d.millis(12, 24)))
	m.fault(d.between(45, 55), "GET page", sequence(exec(t.in(`SELECT count(*) FROM @ WHERE visible = $1`), true), page), page)
	c := m.build(roomy, Truth{Limit: result.DBCPU})
	c.Then = []string{settle}
	return c.named("", "half of the requests count most of a table for a page")
}

// viewCounter has nothing to move: its row is held only while it commits.
func viewCounter(d *draw) Case {
	t, views := d.table(), d.table()
	page := sequence(t.readOwn(), pause(d.millis(20, 30)))
	return Case{
		Description: "counts each view of a page in one row, on a slow disk",
		Truth:       Truth{Limit: result.RowLock, Object: views.object()},
		Setup:       t.counters() + views.counters(),
		RoleOptions: slowCommits(d.millis(8, 12)),
		Broken:      Form{Pool: roomy, handle: sequence(views.updateHot(), page)},
		Fixed:       Form{Pool: roomy, handle: page},
	}
}

func groupsSpill(d *draw) Case {
	t := d.table()
	form := Form{Pool: d.between(8, 14), handle: exec(t.in(`SELECT n / 2, sum(id), max(id) FROM @ GROUP BY 1 ORDER BY 2 DESC LIMIT $1`), 10)}
	return Case{
		Description:       "ranks the groups of a whole table, with too little work_mem to hash them",
		Truth:             databaseCPU(result.TempSpill),
		Setup:             t.filled(d.rows(20_000, 26_000)),
		Then:              []string{settle},
		RoleOptions:       []string{"SET work_mem = '64kB'"},
		RepairRoleOptions: []string{"SET work_mem = '16MB'"},
		Broken:            form,
		Fixed:             form,
	}
}

func readsBack(d *draw) Case {
	t := d.table()
	return lockFirst(t, sequence(t.updateHot(), t.readHot()), d.millis(20, 40), roomy).
		named("", "updates one row, reads it back, and passes that to a call")
}

func takesNumber(d *draw) Case {
	t := d.table()
	return lockFirst(t, exec(t.in(updateRow+` RETURNING n`), hotID), d.millis(20, 40), roomy).
		named("", "takes the next number from one row, and passes it to a call")
}

func holdsTwoAlike(d *draw) Case {
	first, second, call := d.table(), d.table(), pause(d.millis(20, 40))
	return Case{
		Description: "holds two rows across one call, so that moving either leaves the other",
		Truth:       idleHolder(result.RowLock, first.object()),
		Setup:       first.counters() + second.counters(),
		Broken:      Form{Pool: roomy, handle: transaction(first.updateHot(), second.updateHot(), call)},
		Fixed:       Form{Pool: roomy, handle: transaction(second.updateHot(), call, first.updateHot())},
	}
}

// callsAtARate has a second limit exactly at the row's, which nothing in the database shows.
func callsAtARate(d *draw) Case {
	t, limiter := d.table(), rate.NewLimiter(rate.Every(d.millis(35, 50)), 2)
	call := func(ctx context.Context, _ request) error { return limiter.Wait(ctx) }
	c := lockFirst(t, t.updateHot(), 0, roomy)
	c.Broken.handle, c.Fixed.handle = transaction(t.updateHot(), call), transaction(call, t.updateHot())
	c.Truth.Also = result.Service
	return c.named("", "holds one row across a call to something that answers at a fixed rate anyway")
}
