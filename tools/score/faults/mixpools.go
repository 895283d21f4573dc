package faults

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

func fullPool(findings ...result.FindingKind) Truth {
	return Truth{Limit: result.Pool, Inside: true, Findings: findings}
}

func mixPoolExport(d *draw) Case {
	m := d.mix(4, brisk)
	export := m.counters().slowRead(d.millis(170, 220))
	m.fault(d.between(6, 8), "GET export", export, export)
	return m.build(3, fullPool(result.SlowStatement)).fixedByPool().besideContention(d, true).
		named("mix-pool-export", "a rare, slow statement fills a small pool, and every request waits")
}

func mixPoolCall(d *draw) Case {
	m, call := d.mix(3, usual), pause(d.millis(130, 170))
	t := m.counters()
	m.fault(d.between(14, 18), "POST verify",
		transaction(t.readOwn(), call, t.updateOwn()), sequence(t.readOwn(), call, t.updateOwn()))
	return m.build(d.between(3, 4), fullPool(result.IdleInTransaction)).besideLoader(d).
		named("mix-pool-call", "one request keeps its transaction open across a call, in a small pool")
}

func mixPoolFixedRate(d *draw) Case {
	m := d.mix(2, usual)
	report := m.counters().slowRead(d.millis(95, 110))
	m.fault(20, "GET report", report, report)
	return m.build(4, fullPool(result.SlowStatement)).fixedByPool().atRates(100, 300).besideCron(d).
		named("mix-pool-fixed-rate", "requests arrive half as fast again as a pool can serve them")
}

// mixLoopsFillPool gives more throughput to more users, as each takes its turn
// among the loops. Yet they spend nearly all of their time waiting for the pool.
func mixLoopsFillPool(d *draw) Case {
	m := d.mix(3, brisk)
	t := m.counters()
	poll := t.slowRead(d.millis(35, 55))
	c := m.build(10, Truth{Limit: result.Pool, BackgroundStatement: string(t), Findings: kinds(result.BackgroundWork)})
	c.Broken.Background = []Background{{InService: true, Loops: 30, round: poll}}
	// The loops get a pool of their own.
	c.Fixed.Background = []Background{{Application: serviceApplication, SameRole: true, Loops: 10, round: poll}}
	return c.named("mix-loops-fill-pool", "30 background loops share the service's pool of 10")
}

func mixConnecting(d *draw) Case {
	m := d.mix(3, brisk)
	read := m.counters().readOwn()
	m.fault(d.between(20, 26), "GET legacy", repeat(3, connected(read)), repeat(3, read))
	return m.build(roomy, Truth{Limit: result.Connecting, Findings: kinds(result.ConnectionChurn)}).besideWorker(d).
		named("mix-connecting", "one request goes round the pool, and opens a connection for each statement")
}

// mixCommitFlush needs its small pool, as commitFlush does.
func mixCommitFlush(d *draw) Case {
	m := d.mix(2, usual)
	inserts := repeat(d.between(14, 18), m.counters().insert())
	m.fault(d.between(18, 24), "POST bulk", holding(inserts), transaction(inserts))
	c := m.build(4, Truth{Limit: result.WALFlush})
	c.RoleOptions = slowCommits(d.millis(7, 9))
	return c.besideCron(d).
		named("mix-commit-flush", "one request commits each of many inserts on its own, to a slow disk")
}

func mixSerial(d *draw) Case {
	m := d.mix(3, usual)
	work := sequence(m.counters().slowRead(d.millis(20, 30)), pause(d.millis(35, 50)))
	m.fault(d.between(9, 12), "POST invoice", atMost(1, work), work)
	return m.build(roomy, Truth{Limit: result.ServiceSerial, Inside: true}).besideContention(d, false).
		named("mix-serial", "a rare request does all its work under one mutex")
}

func mixWorkers(d *draw) Case {
	m := d.mix(3, brisk)
	quote := sequence(m.counters().readOwn(), pause(d.millis(130, 170)))
	m.fault(d.between(12, 16), "GET quote", quote, quote)
	c := m.build(roomy, Truth{Limit: result.Service})
	c.Broken.Prefill, c.Broken.handle = true, atMost(d.between(3, 4), c.Broken.handle)
	return c.besideWorker(d).
		named("mix-workers", "a few workers, most of them in one request's slow call")
}

func healthyMix(m *mix) Case { return m.build(roomy+4, Truth{Limit: result.None, Healthy: true}) }

func healthyMixBesideWorker(d *draw) Case {
	c := healthyMix(d.mix(3, usual)).besideWorker(d)
	c.Truth.NotOfRequests = kinds(result.IdleInTransaction)
	return c.named("mix-healthy-idle-worker", "a job worker idles in its transactions, and no request does")
}

func healthyMixWithReport(d *draw) Case {
	m := d.mix(3, usual)
	m.add(d.between(3, 5), "GET report", m.counters().slowRead(d.millis(120, 160)))
	return healthyMix(m).besidePollers(d).
		named("mix-healthy-slow-report", "a rare, slow report and the service's own loops, with connections to spare")
}

func healthyMixWithHotRow(d *draw) Case {
	m := d.mix(3, usual)
	m.add(d.between(3, 5), "POST like", transaction(m.counters().updateHot(), pause(2*time.Millisecond)))
	return healthyMix(m).besideContention(d, true).
		named("mix-healthy-hot-row", "a rare request holds one row briefly, while other clients queue for another")
}
