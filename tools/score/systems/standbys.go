package systems

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

var lag = []result.FindingKind{result.ReplicationLag}

// splitReads writes to the primary, and reads from the standby.
func splitReads(r replica, routes ...route) system {
	return system{pools: map[string]int{primary: roomy, standby: roomy}, standby: &r, routes: routes}
}

// save is an innocent request, which changes a row of its own.
func (d *draw) save(weight int, node string, t table) route {
	return d.route(weight, "PUT settings", on(node, t.update()), outside(d.millis(8, 14)))
}

func unindexedSearch(d *draw, name string) Case {
	small, large := d.table(primary, ownRows), d.table(primary, d.between(50_000, 70_000))
	search := d.route(d.between(25, 35), "GET search",
		on(standby, large.sql(`SELECT id FROM @ WHERE md5(n::text) = md5($1::bigint::text)`)), outside(d.millis(8, 14)))
	broken := splitReads(replica{}, d.view(50, primary, small), d.save(20, primary, small), search)
	fixed := broken
	fixed.repair = large.sql(`CREATE INDEX ON @ (md5(n::text)); ANALYZE @`).SQL
	return d.build(name, subject.Truth{
		Limit: result.DBCPU, Node: standby, Request: search.name(),
		Findings: []result.FindingKind{result.SeqScan}, FindingRequests: map[result.FindingKind]string{result.SeqScan: search.name()},
	}, broken, fixed)
}

// standbyScan leaves the primary idle, and so tempts the advice to add workers.
func standbyScan(d *draw) []Case {
	return unindexedSearch(d, "standby-scan").
		alsoUnwatched(subject.Unwatched{Flag: "--also-db", Hides: []subject.Claim{subject.NoDatabaseCPU}, Futile: subject.ServiceCapacity})
}

func standbyScanExported(d *draw) []Case {
	c := unindexedSearch(d, "standby-scan-exporter")
	c.exporter = true
	return []Case{c}
}

func standbyPool(d *draw) []Case {
	t := d.table(primary, ownRows)
	report := d.route(d.between(40, 55), "GET report", on(standby, t.slowRead(d.millis(60, 90))))
	fixed := splitReads(replica{}, d.view(30, primary, t), d.save(20, primary, t), report)
	broken := fixed
	broken.pools = map[string]int{primary: roomy, standby: d.between(2, 4)}
	return []Case{d.build("standby-pool", subject.Truth{Limit: result.Pool, PoolOf: standby, Request: report.name()}, broken, fixed)}
}

// uploads scales with its users, each of whom writes some 150 kB of WAL a second.
func uploads(d *draw, r replica) system {
	t := d.table(primary, ownRows)
	return splitReads(r,
		d.route(50, "GET view", on(standby, t.read()), outside(d.millis(45, 55))),
		d.route(50, "POST upload", on(primary, t.store(d.between(14_000, 17_000))), outside(d.millis(45, 55))))
}

// standbyLags has a link that is enough for four users, and not for sixteen.
func standbyLags(d *draw) []Case {
	truth := subject.Truth{Limit: result.None, Findings: lag, FindingsDecide: true}
	c := d.build("standby-lags", truth, uploads(d, replica{linkBytes: d.between(850_000, 1_000_000)}), system{})
	c.load.Duration = 3 * time.Second
	return []Case{c}
}

func standbyKeepsUp(d *draw) []Case {
	return []Case{d.build("standby-keeps-up", subject.Truth{Limit: result.None, Healthy: true, NoFindings: lag}, uploads(d, replica{}), system{})}
}

// slowCommits is a service whose commits wait for the standby. The fix is that
// they no longer do.
func slowCommits(d *draw, name string, truth subject.Truth, r replica, pool int, routes ...route) []Case {
	waited := r
	waited.synchronous = true
	pools := map[string]int{primary: pool}
	return []Case{d.build(name, truth, system{pools: pools, standby: &waited, routes: routes}, system{pools: pools, standby: &r, routes: routes})}
}

// synchronousRow holds a row through each commit's wait. That wait is nearly all
// of the hold, so either name leads to a change that helps.
func synchronousRow(d *draw) []Case {
	t := d.table(primary, ownRows)
	vote := d.route(d.between(40, 55), "POST vote", on(primary, t.updateHot()), outside(d.millis(8, 14)))
	truth := subject.Truth{Limit: result.RowLock, Object: t.object(), Also: result.WALFlush, Node: primary, Request: vote.name(), Mentions: "standby"}
	return slowCommits(d, "synchronous-row", truth, replica{applyDelay: d.millis(20, 35)}, roomy, d.view(50, primary, t), vote)
}

// synchronousPool is like the catalogue's slow disk: the wait explains all of
// each connection's hold, and the fix leaves the pool alone.
func synchronousPool(d *draw) []Case {
	t := d.table(primary, ownRows)
	save := d.save(d.between(45, 60), primary, t)
	truth := subject.Truth{Limit: result.WALFlush, Request: save.name(), Mentions: "standby"}
	return slowCommits(d, "synchronous-pool", truth, replica{applyDelay: d.millis(45, 65)}, d.between(3, 5), d.view(50, primary, t), save)
}

// synchronousLink needs no lock or pool: commits go no faster than the link
// carries their WAL.
func synchronousLink(d *draw) []Case {
	t := d.table(primary, ownRows)
	upload := d.route(d.between(45, 60), "POST upload", on(primary, t.store(d.between(14_000, 17_000))), outside(d.millis(20, 30)))
	truth := subject.Truth{Limit: result.WALFlush, Request: upload.name(), Mentions: "standby"}
	return slowCommits(d, "synchronous-link", truth, replica{linkBytes: d.between(700_000, 900_000)}, roomy, d.view(50, primary, t), upload)
}
