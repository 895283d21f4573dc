package diagnose

import (
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestAMachinesBusyCoreIsNotItsPoolers(t *testing.T) {
	// One core of 8 is in use, by the database. The limit is the service's pool of 5, or the pooler's of 20.
	for _, c := range []struct {
		n, size, clients, waiting int
		want                      result.Limit
	}{{5, 50, 5, 0, result.Pool}, {20, 20, 80, 44, result.Pooler}} {
		a, b := endpointOn(record.NodeDatabase, record.ScopeHost, 8, 0, 1), endpointOn(pooler, record.ScopeHost, 8, 0, 1)
		many, lone := holding(64, c.n), 1/float64(c.n)
		many.backends[0].Wait = ""
		r := limitIs(t, withPooler().play(holding(1, 1).also(inPooler(c.size, c.clients, 1, 0), a.uses(lone, 0), b.uses(lone, 0)),
			many.also(inPooler(c.size, c.clients, c.n, c.waiting), a.uses(1, 0), b.uses(1, 0))).end(t), c.want)
		wantNoText(t, advice(r), "so_reuseport")
	}
}

func TestTwoPoolerProcessesAtHalfACoreEachAreNotFull(t *testing.T) {
	a, b := endpointOn(pooler, record.ScopeProcess, 0, 0, 0), endpointOn(pooler, record.ScopeProcess, 0, 1, 0)
	r := withPooler().play(holding(1, 1).also(inPooler(20, 80, 1, 0), a.uses(.02, 0), b.uses(.02, 0)),
		holding(64, 20).also(inPooler(20, 80, 20, 44), a.uses(.5, 0), b.uses(.5, 0))).end(t)
	wantNoText(t, advice(r), "so_reuseport")
}

func TestAPoolerBeforeAStandbyWhoseCoresAreFullIsNoLimit(t *testing.T) {
	one, many := searches()
	many.Users, many.latencyMS = 64, 640
	t.Run("unwatched", func(t *testing.T) {
		// The primary gets a quick statement now and then.
		one, many := one, many
		one.backends, one.resting = active(1, sleeping), true
		many.backends = append(active(1, sleeping), unused(4)[1:]...)
		replica := attached(record.Standby{PID: 7})
		reads := func(active, waiting int) feed {
			p := poolOf("app", "", 20, 80, active, waiting)
			p.Database = "shop_ro"
			return pools(pooler, poolOf("app", record.NodeDatabase, 20, 80, 1, 0), p)
		}
		limitIsNot(t, withPooler().play(one.also(replica, reads(1, 0)), many.also(replica, reads(20, 43))).end(t), result.Pooler)
	})
	t.Run("watched", func(t *testing.T) {
		host := endpoint(standby, record.ScopeHost, 2)
		limitIs(t, withNodes(record.Header{}, standby, pooler).play(one.also(inServer(standby, active(1, "")), host.uses(1, 0), pools(pooler, poolOf("app", standby, 20, 80, 1, 0))),
			many.also(inServer(standby, active(20, "")), host.uses(2, 0), pools(pooler, poolOf("app", standby, 20, 80, 20, 44)))).end(t), result.DBCPU)
	})
}

func TestAPoolerWhoseHoldStretchesOutOfSightIsNoLimit(t *testing.T) {
	// Behind it is a hot row: 20 connections, and still 50 a second.
	one, many := scene{Step: users(1), perSecond: 50, latencyMS: 20}, scene{Step: users(64), perSecond: 50, latencyMS: 1280}
	s := newScript(record.Header{Nodes: []record.NodeInfo{{Name: pooler, Kind: record.KindPooler}}}, nil)
	limitIsNot(t, s.play(one.also(pools(pooler, poolOf("app", "", 20, 80, 1, 0))), many.also(pools(pooler, poolOf("app", "", 20, 80, 20, 44)))).end(t), result.Pooler)
}

func TestPoolersSideBySideAreLiftedTogether(t *testing.T) {
	both := func(clients, size, active, waiting int) []feed {
		return []feed{pools(pooler, poolOf("app", record.NodeDatabase, size, clients, active, waiting)), pools("pooler-2", poolOf("app", record.NodeDatabase, size, clients, active, waiting))}
	}
	r := limitIs(t, withNodes(record.Header{}, pooler, "pooler-2").play(holding(1, 1).also(both(40, 10, 1, 0)...), holding(64, 20).also(both(40, 10, 10, 22)...)).end(t), result.Pooler)
	wantNoText(t, []string{r.Verdict.Summary}, "gains little")
}

func TestMaxDBConnectionsIsSharedByPools(t *testing.T) {
	job := busyWith(8, 500, 2, reportID, sleeping)
	both := func(active, waiting int) feed {
		a, b := poolOf("app", record.NodeDatabase, 20, 80, active, waiting), poolOf("jobs", record.NodeDatabase, 20, 8, 8, 0)
		a.Setting, b.Setting = "max_db_connections", "max_db_connections"
		return pools(pooler, a, b)
	}
	one, many := holding(1, 1), holding(64, 12)
	one.backends, many.backends = append(one.backends, job...), append(many.backends, job...)
	limitIs(t, withPooler().play(rest(job).also(both(0, 0)), one.also(both(1, 0)), many.also(both(12, 52))).end(t), result.Pooler)
	// With fewer clients than users, the service's pool is full of those who wait in the pooler.
	few := func(active, waiting int) feed {
		a, b := poolOf("app", record.NodeDatabase, 20, 30, active, waiting), poolOf("jobs", record.NodeDatabase, 20, 8, 8, 0)
		a.Setting, b.Setting = "max_db_connections", "max_db_connections"
		return pools(pooler, a, b)
	}
	limitIs(t, withPooler().play(rest(job).also(few(0, 0)), one.also(few(1, 0)), many.also(few(12, 18))).end(t), result.Pooler)
}

func TestAWorkersIdleClientsAreNotTheServicesPool(t *testing.T) {
	// The service's pool of 5 is the limit. A worker has 10 more clients in the same pool, mostly idle.
	limitIs(t, withPooler().play(rest(nil).also(inPooler(50, 15, 0, 0)), holding(1, 1).also(inPooler(50, 15, 1, 0)), holding(64, 5).also(inPooler(50, 15, 5, 0))).end(t), result.Pool)
}

func TestAPoolerMayLogInAsAnotherRole(t *testing.T) {
	limitIs(t, withPooler().play(rest(nil).also(pools(pooler, poolOf("web", record.NodeDatabase, 20, 80, 0, 0))), holding(1, 1).also(pools(pooler, poolOf("web", record.NodeDatabase, 20, 80, 1, 0))),
		holding(64, 20).also(pools(pooler, poolOf("web", record.NodeDatabase, 20, 80, 20, 44)))).end(t), result.Pooler)
}

func TestTheReserveIsNoPartOfTheSetting(t *testing.T) {
	reserve := func(active, waiting int) feed {
		p := poolOf("app", record.NodeDatabase, 20, 80, active, waiting)
		p.Reserve = 5
		return pools(pooler, p)
	}
	r := limitIs(t, withPooler().play(holding(1, 1).also(reserve(1, 0)), holding(64, 25).also(reserve(25, 39))).end(t), result.Pooler)
	wantText(t, advice(r), "default_pool_size from 20")
}

func TestClientsThatWaitForASessionAreNotAlwaysTheLimit(t *testing.T) {
	session := func(size, clients, active, waiting int) feed {
		p := poolOf("app", record.NodeDatabase, size, clients, active, waiting)
		p.Mode = "session"
		return pools(pooler, p)
	}
	t.Run("a stuck client beside a hot row", func(t *testing.T) {
		limitIs(t, withPooler().play(halfHeld().also(session(20, 22, 20, 2)), hotRow(8, 50).also(session(20, 22, 20, 2))).end(t), result.RowLock)
	})
	t.Run("a stuck client beside a full event loop", func(t *testing.T) {
		one, many := scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: active(1, sleeping), resting: true}, scene{Step: users(16), perSecond: 100, latencyMS: 160, backends: append(active(1, sleeping), unused(20)[1:]...)}
		e := endpoint(record.NodeService, record.ScopeProcess, 0)
		limitIs(t, withPooler().play(one.also(session(20, 22, 20, 2), e.uses(.5, 0)), many.also(session(20, 22, 20, 2), e.uses(1, 0))).end(t), result.Service)
	})
	t.Run("the service's pool", func(t *testing.T) {
		limitIs(t, withPooler().play(holding(1, 1).also(session(20, 5, 5, 0)), holding(16, 5).also(session(20, 5, 5, 0))).end(t), result.Pool)
	})
}

func TestAPoolerThatOnlyTheSamplerPassesChangesNothing(t *testing.T) {
	server := monitored()
	server.Pooler, server.Role = true, "app"
	s := newScript(record.Header{Nodes: []record.NodeInfo{{Name: pooler, Kind: record.KindPooler}}}, server)
	own := inPooler(20, 1, 0, 0)
	limitIs(t, s.play(rest(nil).also(own), holding(1, 1).also(own), holding(64, 10).also(own)).end(t), result.Pool)
}

func TestTheSamplerIsNotOneOfTheServicesConnections(t *testing.T) {
	server := monitored()
	server.Pooler, server.Role = true, "app"
	for _, n := range []int{2, 4, 10} {
		s := newScript(record.Header{Nodes: []record.NodeInfo{{Name: pooler, Kind: record.KindPooler}}}, server)
		limitIs(t, s.play(rest(nil).also(inPooler(20, n+1, 0, 0)), holding(1, 1).also(inPooler(20, n+1, 1, 0)), holding(64, n).also(inPooler(20, n+1, n, 0))).end(t), result.Pool)
	}
}

func TestAnotherDatabasesQueueIsNotTheRequests(t *testing.T) {
	// Another database of the same pooler, and the same role, has a queue of its own whatever the load.
	other := poolOf("app", record.NodeDatabase, 5, 30, 5, 20)
	other.Database = "reports"
	job := busyWith(5, 500, 2, reportID, sleeping)
	one, many := holding(1, 1), holding(64, 5)
	one.backends, many.backends = append(one.backends, job...), append(many.backends, job...)
	for _, mode := range []string{"transaction", "session"} {
		other.Mode = mode
		s := withPooler()
		s.emit(record.Record{Client: &record.Client{ID: 2, Database: "reports", Role: "app"}})
		limitIs(t, s.play(rest(job).also(pools(pooler, poolOf("app", record.NodeDatabase, 50, 5, 0, 0), other)), one.also(pools(pooler, poolOf("app", record.NodeDatabase, 50, 5, 1, 0), other)),
			many.also(pools(pooler, poolOf("app", record.NodeDatabase, 50, 5, 5, 0), other))).end(t), result.Pool)
	}
}

func TestIdleClientsOfAnotherDatabaseAreNotTheServicesPool(t *testing.T) {
	other := poolOf("app", record.NodeDatabase, 20, 20, 0, 0)
	other.Database = "blog"
	at := func(active int) feed {
		return pools(pooler, poolOf("app", record.NodeDatabase, 50, 5, active, 0), other)
	}
	limitIs(t, withPooler().play(rest(nil).also(at(0)), holding(1, 1).also(at(1)), holding(64, 5).also(at(5))).end(t), result.Pool)
}
