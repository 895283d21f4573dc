package systems

import (
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/poisson"
)

func p95Under(ms time.Duration) []poisson.Objective {
	return []poisson.Objective{{P95: ms * time.Millisecond}}
}

// glance is an innocent request, which reads a row from a node.
func (d *draw) glance(weight int, node string, t table) route {
	return named(weight, "GET view", on(node, t.read()), outside(d.millis(8, 14)))
}

// smallPool has nothing wrong with its code: a larger pool does it, or replicas.
func smallPool(d *draw) Growing {
	t, size := d.table(primary, ownRows), d.between(3, 4)
	routes := []route{d.glance(40, primary, t), named(d.between(55, 70), "GET report", on(primary, t.slowRead(d.millis(100, 130))))}
	return Growing{
		Name: "small-pool", Objectives: p95Under(300), Solution: []string{fmt.Sprint("pool=", 4*size)},
		build: func(Setting) system { return system{pools: map[string]int{primary: size}, routes: routes} },
	}
}

// poolerThenLock has a hot row that shows only once the pooler is large enough.
func poolerThenLock(d *draw) Growing {
	own, hot := d.table(primary, ownRows), d.table(primary, ownRows)
	order := callInTransaction("order", pooler, own, d.millis(190, 220))
	reserve := callUnderRow("reserve", pooler, hot, d.millis(55, 65))
	view, reserves := d.glance(35, pooler, own), d.between(24, 28)
	return Growing{
		Name: "pooler-then-lock", Objectives: p95Under(500), fixes: append(order.fixes(), reserve.fixes()...),
		Solution: []string{"pooler=20", reserve.first.name},
		build: func(s Setting) system {
			return pooled(40, bouncer{mode: byTransaction, size: 4},
				view, named(40, "POST order", order.visits(s)...), named(reserves, "POST reserve", reserve.visits(s)...))
		},
	}
}

// fixedWorkers has replicas that each take a few requests at a time, and can
// take no more: only more of them will do.
func fixedWorkers(d *draw) Growing {
	t, workers := d.table(primary, ownRows), d.between(2, 3)
	routes := []route{
		named(d.between(50, 70), "GET quote", on(primary, t.read()), outside(d.millis(120, 150))),
		named(40, "POST save", on(primary, t.update()), outside(d.millis(70, 90))),
	}
	return Growing{
		Name: "workers", Objectives: p95Under(400), Solution: []string{"replicas=7"},
		build: func(Setting) system {
			return system{pools: map[string]int{primary: 5}, routes: routes, replicas: 2, workers: workers}
		},
	}
}

// scanThenPool needs more cores than there are without an index, and more
// connections than it has with one.
func scanThenPool(d *draw) Growing {
	t := d.table(primary, ownRows)
	find, index := d.unindexed("lookup", d.between(150_000, 170_000))
	routes := []route{
		d.glance(30, primary, t), named(d.between(33, 38), "GET lookup", on(primary, find)),
		named(35, "GET report", on(primary, t.slowRead(d.millis(110, 130)))),
	}
	return Growing{
		Name: "scan-then-pool", Heavy: true, Objectives: p95Under(400), fixes: []fix{index}, Solution: []string{index.name, "pool=12"},
		build: func(Setting) system { return system{pools: map[string]int{primary: 3}, routes: routes} },
	}
}

// oneKey fills its replicas' pools with requests that wait for one advisory lock.
func oneKey(d *draw) Growing {
	t := d.table(primary, ownRows)
	lock := step{SQL: fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d)`, d.between(10_000, 90_000))}
	invoice := callInTransaction("invoice", primary, t, d.millis(45, 60)).
		under(result.AdvisoryLock, "key-advisory-lock", lock, step{SQL: `SELECT pg_advisory_xact_lock($1)`})
	view, invoices := d.glance(60, primary, t), d.between(35, 45)
	return Growing{
		Name: "one-key", Objectives: p95Under(300), fixes: invoice.fixes(),
		Solution: []string{invoice.spreading.name}, Futile: &Setting{Replicas: 12},
		build: func(s Setting) system {
			routes := []route{view, named(invoices, "POST invoice", invoice.visits(s, t.update())...)}
			return system{pools: map[string]int{primary: 6}, routes: routes, replicas: 2}
		},
	}
}
