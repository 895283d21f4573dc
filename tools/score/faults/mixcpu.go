package faults

import "github.com/chokepoint/chokepoint/internal/result"

func mixScan(d *draw) Case {
	m, t := d.mix(4, brisk), d.table()
	m.setup += t.filled(d.between(70_000, 90_000))
	search := execOwn(t.in(`SELECT id FROM @ WHERE md5(n::text) = md5($1::bigint::text)`))
	m.fault(d.between(9, 13), "GET search", search, search)
	c := m.build(roomy, databaseCPU(result.SeqScan))
	c.RepairSQL = t.in(`CREATE INDEX ON @ (md5(n::text)); ANALYZE @`)
	return c.besideWorker(d).
		named("mix-scan", "one request in ten searches by an expression that has no index")
}

func mixServiceCPU(d *draw) Case {
	m := d.mix(3, brisk)
	read := m.counters().readOwn()
	m.fault(d.between(9, 13), "GET preview", sequence(read, burn(d.millis(40, 55))), read)
	return m.build(roomy, Truth{Limit: result.Service}).besideCron(d).
		named("mix-service-cpu", "one request in ten renders afresh what could be cached")
}

// crowdedOut is a service that would fill the cores by itself, were most of them
// not taken by background work in the database. The fix is to run that at night.
func crowdedOut(m *mix, b Background) Case {
	c := m.build(roomy, Truth{
		Limit: result.DBCPU, Also: result.HostCPU, Background: b.Application, Findings: kinds(result.BackgroundWork),
	})
	c.Broken.Background = []Background{b}
	return c
}

// aggregate keeps a backend on a core for some tens of milliseconds.
func (m *mix) aggregate() step {
	t := m.table()
	m.setup += t.filled(m.between(30_000, 40_000))
	return exec(t.in(`SELECT n % 50, max(md5(md5(n::text))) FROM @ GROUP BY 1`))
}

func mixReportsBurnCPU(d *draw) Case {
	m := d.mix(3, flatOut)
	reports := Background{Application: d.pick("analytics", "dashboards", "reporting"), Loops: 3, round: m.aggregate()}
	c := crowdedOut(m, reports)
	// The cores are shared by process: many users would crowd the three out in turn.
	c.Load.Users = []int{2, 6}
	return c.named("mix-reports-burn-cpu", "3 connections of another application run a heavy aggregate without pause")
}

func mixPeriodicJobsBurnCPU(d *draw) Case {
	m := d.mix(3, flatOut)
	jobs := Background{
		Application: d.pick("rollups", "digests", "scoring"), Loops: d.between(9, 11), SameRole: true,
		round: sequence(m.aggregate(), pause(d.millis(60, 100))),
	}
	return crowdedOut(m, jobs).besideWorker(d).
		named("mix-periodic-jobs-burn-cpu", "periodic jobs of the service's role take most of the cores, beside a harmless worker")
}
