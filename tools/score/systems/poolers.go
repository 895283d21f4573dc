package systems

import (
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// PgBouncer's pool modes.
const (
	byTransaction = "transaction"
	bySession     = "session"
)

func pooled(servicePool int, b bouncer, routes ...route) system {
	return system{pools: map[string]int{pooler: servicePool}, pooler: &b, routes: routes}
}

func (s system) withPoolerSize(size int) system {
	larger := *s.pooler
	larger.size, s.pooler = size, &larger
	return s
}

// smallPooler has a request hold a transaction open across a call, behind a
// pooler that has a fraction of the service's own pool.
func smallPooler(d *draw, name string, servicePool, size, users int) Case {
	t := d.table(primary, ownRows)
	checkout := d.route(d.between(45, 60), "POST checkout", transaction(pooler, t.update(), pause(d.millis(170, 220))))
	broken := pooled(servicePool, bouncer{mode: byTransaction, size: size}, d.view(50, pooler, t), checkout)
	truth := subject.Truth{Limit: result.Pooler, Node: pooler, Request: checkout.name()}
	c := d.build(name, truth, broken, broken.withPoolerSize(servicePool))
	c.load.Users = []int{users / 4, users}
	return c
}

// poolerTooSmall tempts the advice to raise the service's pool, or to add replicas.
func poolerTooSmall(d *draw) []Case {
	c := smallPooler(d, "pooler-size", d.between(60, 80), d.between(10, 14), 40)
	return c.alsoUnwatched(subject.Unwatched{Flag: "--pooler", Hides: []subject.Claim{subject.NoReconnects}, Futile: subject.ServiceCapacity})
}

func poolerTapped(d *draw) []Case {
	c := smallPooler(d, "pooler-behind-tap", roomy, d.between(3, 5), 16)
	c.tap = true
	return []Case{c}
}

// poolerReconnects scales, but connects for each request, which the server never sees.
func poolerReconnects(d *draw) []Case {
	t := d.table(primary, ownRows)
	view := d.route(1, "GET view", on(pooler, t.read()), outside(d.millis(140, 180)))
	truth := subject.Truth{Limit: result.None, Healthy: true, NotRuledOut: []subject.Claim{subject.NoReconnects}}
	return d.build("pooler-reconnects", truth, pooled(0, bouncer{mode: byTransaction, size: roomy}, view), system{}).
		alsoUnwatched(subject.Unwatched{Flag: "--pooler"})
}

// poolerSessions keeps a server for as long as a page is connected, though that
// is in no transaction, and idle for nearly all of it.
func poolerSessions(d *draw) []Case {
	t := d.table(primary, ownRows)
	page := d.route(1, "GET page", on(pooler, t.read(), pause(d.millis(120, 160)), t.read()))
	broken := pooled(0, bouncer{mode: bySession, size: d.between(3, 5)}, page)
	return []Case{d.build("pooler-sessions", subject.Truth{Limit: result.Pooler, Node: pooler}, broken, broken.withPoolerSize(roomy))}
}

func poolerRoomy(d *draw) []Case {
	t, b := d.table(primary, ownRows), bouncer{mode: byTransaction, size: d.between(25, 40)}
	routes := []route{d.view(50, pooler, t), d.route(d.between(45, 60), "GET report", on(pooler, t.slowRead(d.millis(60, 90))))}
	truth := subject.Truth{Limit: result.Pool, Decoy: result.Pooler, Request: routes[1].name()}
	return []Case{d.build("pool-before-roomy-pooler", truth, pooled(d.between(3, 5), b, routes...), pooled(roomy, b, routes...))}
}

// poolerHotRow fills the pooler with transactions that wait for one row. The fix
// takes the lock last, and leaves the pooler as it is.
func poolerHotRow(d *draw) []Case {
	t, call := d.table(primary, ownRows), pause(d.millis(25, 40))
	reserve := d.route(d.between(40, 55), "POST reserve", transaction(pooler, t.updateHot(), call))
	broken := pooled(roomy, bouncer{mode: byTransaction, size: d.between(6, 9)}, d.view(50, pooler, t), reserve)
	truth := subject.Truth{Limit: result.RowLock, Object: t.object(), Node: primary, Request: reserve.name(), Decoy: result.Pooler}
	reserve.Visits = []visit{transaction(pooler, call, t.updateHot())}
	return []Case{d.build("row-behind-full-pooler", truth, broken, broken.replacing(reserve))}
}

// poolerCore fills PgBouncer's one core with logins. The fix keeps the connections.
func poolerCore(d *draw) []Case {
	t, b := d.table(primary, ownRows), bouncer{mode: byTransaction, size: d.between(25, 40), scram: true}
	view := d.view(1, pooler, t)
	truth := subject.Truth{Limit: result.Pooler, Node: pooler, Also: result.Connecting}
	return []Case{d.build("pooler-core", truth, pooled(0, b, view), pooled(roomy, b, view))}
}
