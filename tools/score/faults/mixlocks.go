package faults

import (
	"strconv"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// holdsAcross adds a request that holds a hot row across a call. The fix makes
// the call first.
func (m *mix) holdsAcross(percent int, action string, call time.Duration) Truth {
	t := m.counters()
	m.fault(percent, action, transaction(t.updateHot(), pause(call)), sequence(pause(call), t.updateHot()))
	return idleHolder(result.RowLock, t.object())
}

func mixCheckout(d *draw) Case {
	m := d.mix(3, usual)
	truth := m.holdsAcross(8, "POST checkout", d.millis(125, 150))
	history := m.add(d.between(10, 14), "GET history", repeat(32, m.counters().readOwn()))
	c := m.build(roomy, truth)
	c.Tap, c.Truth.TapFindings, c.Truth.FindingRequests[result.RoundTrips] = true, kinds(result.RoundTrips), history
	return c.besideWorker(d).
		named("mix-checkout", "a rare request holds a row across a payment call, and another makes 32 queries")
}

func mixOfTen(d *draw) Case {
	m := d.mix(8, brisk)
	truth := m.holdsAcross(3, "POST transfer", d.millis(90, 110))
	m.add(2, "GET statement", m.counters().slowRead(d.millis(130, 160)))
	c := m.build(roomy, truth)
	c.Load.Users, c.Load.Duration = []int{1, 4, 16}, 2*time.Second
	return c.besideCron(d).
		named("mix-of-ten", "one request in thirty holds a row; the slowest of the ten holds nothing")
}

func mixFlow(d *draw) Case {
	m := d.mix(3, usual)
	c := m.build(roomy, m.holdsAcross(1, "POST confirm", d.millis(30, 45)))
	c.Flow = true
	for i := range c.Requests {
		c.Requests[i].Weight = 0
	}
	return c.besideContention(d, false).
		named("mix-flow", "one step of a flow holds a row, while other clients queue for another")
}

// mixReplicas asks a third more of the row than it can give. The other requests
// pass it, so that throughput still all but follows the rate.
func mixReplicas(d *draw) Case {
	m := d.mix(2, usual)
	c := m.build(roomy, m.holdsAcross(12, "POST reserve", d.millis(55, 60))).atRates(80, 200)
	c.Replicas = 2
	return c.besideWorker(d).
		named("mix-replicas-fixed-rate", "two replicas at a fixed rate, and one request queues for a row")
}

func mixAdvisory(d *draw) Case {
	const lock = `SELECT pg_advisory_xact_lock($1)`
	m, key := d.mix(3, usual), d.lockKey()
	work := sequence(pause(d.millis(65, 85)), m.counters().updateOwn())
	m.fault(d.between(8, 11), "POST redeem", transaction(exec(lock, key), work), transaction(execOwn(lock), work))
	return m.build(roomy, idleHolder(result.AdvisoryLock, strconv.FormatInt(key, 10))).besideLoader(d).
		named("mix-advisory", "a rare request takes one advisory lock for all, where one for each row would do")
}

func mixTableLock(d *draw) Case {
	m := d.mix(2, usual)
	t := m.counters()
	work := sequence(pause(d.millis(85, 110)), t.insert())
	m.fault(d.between(7, 9), "POST import", transaction(exec(t.in(`LOCK TABLE @ IN SHARE ROW EXCLUSIVE MODE`)), work), transaction(work))
	m.add(d.between(15, 20), "PUT edit", sequence(t.updateOwn(), pause(d.millis(10, 20))))
	return m.build(roomy, idleHolder(result.TableLock, t.object())).besidePollers(d).
		named("mix-table-lock", "a rare import locks a table, and a commoner request does most of the waiting")
}

// The holders below let every waiter through each time that they let go. It is
// the small pool that keeps the waiters few, and so makes a ceiling of it; a
// larger one gains far less than mending the holder does.

// heldBy makes background work the culprit. fixed is its round once mended.
func (c Case) heldBy(b Background, fixed step) Case {
	c.Broken.Background = append(c.Broken.Background, b)
	b.round = fixed
	c.Fixed.Background = append(c.Fixed.Background, b)
	if !b.InService {
		c.Truth.Background = b.name()
		c.Truth.Findings = append(c.Truth.Findings, result.BlockedByOthers)
	}
	c.Truth.Decoy = result.Pool
	return c
}

func mixBatchHoldsRow(d *draw) Case {
	m, call := d.mix(2, usual), pause(d.millis(55, 75))
	t := m.counters()
	m.add(d.between(30, 40), "POST vote", sequence(t.updateHot(), pause(d.millis(10, 20))))
	batch := Background{Role: d.pick("settlement", "reconciler", "payouts"), Loops: 2, round: transaction(t.updateHot(), call)}
	return m.build(4, Truth{Limit: result.RowLock, Object: t.object()}).heldBy(batch, sequence(call, t.updateHot())).besideWorker(d).
		named("mix-batch-holds-row", "a client known only by its role holds a row that requests update")
}

func mixRefreshLocksTable(d *draw) Case {
	m := d.mix(3, usual)
	t := m.counters()
	m.add(d.between(30, 40), "GET ranking", sequence(t.readOwn(), pause(d.millis(10, 20))))
	rebuild := sequence(t.slowRead(d.millis(100, 140)), t.updateOwn())
	refresh := Background{
		Application: d.pick("refresher", "rollup", "rebuild"), Loops: 1, SameRole: true,
		round: transaction(t.lockOutReaders(), rebuild),
	}
	return m.build(4, Truth{Limit: result.TableLock, Object: t.object()}).heldBy(refresh, transaction(rebuild)).
		named("mix-refresh-locks-table", "a job of the service's role rebuilds a table again and again, and locks its readers out")
}

func mixSweeperHoldsAdvisory(d *draw) Case {
	m, key, call := d.mix(2, usual), d.lockKey(), pause(d.millis(55, 75))
	swept, t := m.counters(), m.counters()
	m.add(d.between(30, 40), "POST claim", sequence(
		transaction(exec(`SELECT pg_advisory_xact_lock_shared($1)`, key), t.updateOwn()), pause(d.millis(10, 20))))
	lock := execOwn(swept.in(`SELECT pg_advisory_xact_lock($2) FROM @ WHERE id = $1`), key)
	sweeper := Background{InService: true, Loops: 2, round: transaction(lock, call, swept.updateOwn())}
	truth := Truth{Limit: result.AdvisoryLock, Object: strconv.FormatInt(key, 10), BackgroundStatement: string(swept)}
	return m.build(6, truth).heldBy(sweeper, sequence(call, transaction(lock, swept.updateOwn()))).
		named("mix-sweeper-holds-advisory", "the service's own loops hold, across a call, a lock that a request shares")
}
