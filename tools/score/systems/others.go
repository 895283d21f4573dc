package systems

import (
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// twoServers has a hot row on one server. The other runs more statements, and is
// active for longer, but nothing there waits.
func twoServers(d *draw, name, guilty, innocent string) []Case {
	hot, busy, call := d.table(guilty, ownRows), d.table(innocent, ownRows), pause(d.millis(25, 40))
	feed := d.route(60, "GET feed", transaction(innocent, busy.read(), busy.slowRead(d.millis(25, 40)), busy.update()))
	reserve := d.route(d.between(35, 45), "POST reserve", on(innocent, busy.read()), transaction(guilty, hot.updateHot(), call))
	broken := system{pools: map[string]int{primary: roomy, second: roomy}, routes: []route{feed, reserve}}
	truth := subject.Truth{Limit: result.RowLock, Object: hot.object(), Node: guilty, Request: reserve.name()}
	reserve.Visits = []visit{reserve.Visits[0], transaction(guilty, call, hot.updateHot())}
	return []Case{d.build(name, truth, broken, broken.replacing(reserve))}
}

func secondHasHotRow(d *draw) []Case { return twoServers(d, "row-on-second", second, primary) }
func firstHasHotRow(d *draw) []Case  { return twoServers(d, "row-on-first", primary, second) }

func healthySystem(d *draw) []Case {
	t := d.table(primary, ownRows)
	whole := pooled(roomy, bouncer{mode: byTransaction, size: d.between(25, 40)},
		d.view(30, pooler, t),
		d.route(30, "POST checkout", transaction(pooler, t.update(), pause(d.millis(40, 70)))),
		d.route(40, "GET report", on(standby, t.slowRead(d.millis(40, 70)))))
	whole.standby, whole.pools[standby] = &replica{feedback: true}, roomy
	return []Case{d.build("healthy", subject.Truth{Limit: result.None, Healthy: true, NoFindings: lag}, whole, system{})}
}

// throttledService may use a small part of one core, on a machine that is all
// but idle. The fix lifts its quota.
func throttledService(d *draw) []Case {
	t := d.table(primary, ownRows)
	render := visit{Steps: []step{{Hashes: d.between(300, 450)}, pause(d.millis(25, 35))}}
	fixed := system{pools: map[string]int{primary: roomy}, routes: []route{d.route(1, "GET page", on(primary, t.read()), render)}}
	broken := fixed
	broken.quota = float64(d.between(8, 12)) / 100
	truth := subject.Truth{Limit: result.Service, Node: record.NodeService, Findings: []result.FindingKind{result.Throttled}, FindingsDecide: true}
	return []Case{d.build("throttled", truth, broken, fixed)}
}
