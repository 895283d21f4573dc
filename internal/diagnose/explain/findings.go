package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// findings say why a demand is high, or what else is wrong. Each check stands alone.
func (c Case) findings(gauges []result.Gauge) []result.Finding {
	findings := append([]result.Finding{}, c.stalls()...)
	if c.Damage() != study.Intact {
		return findings
	}
	findings = append(findings, c.starvedUsers()...)
	for _, server := range c.eachServer() {
		findings = append(findings, server.ofServer()...)
	}
	return append(append(findings, c.throttled()...), c.backlogs(gauges)...)
}

func (c Case) ofServer() (findings []result.Finding) {
	for _, check := range []func() []result.Finding{
		c.blockedByOthers, c.poolDeadlock, c.deadlocks, c.serializationFailures, c.noSkipLocked, c.causes,
		c.ofEachClass(c.idleInTransaction), c.ofEachClass(c.roundTrips), c.connectionChurn, c.seqScans,
		c.ofEachClass(c.slowStatements), c.tempSpill, c.poolTooLarge, c.backgroundWork,
		c.replicationLag, c.sameKey, c.unrelatedContention,
	} {
		for _, f := range check() {
			f.Node = cmp.Or(f.Node, NodeOf(c.Study))
			findings = append(findings, f)
		}
	}
	return findings
}

func finding(kind result.FindingKind, object, advice string, evidence ...string) []result.Finding {
	return []result.Finding{{Kind: kind, Object: object, Advice: advice, Evidence: evidence}}
}

// of gives findings to a request, if it was told from the others.
func of(class *study.Class, findings []result.Finding) []result.Finding {
	for i := range findings {
		if class != nil && class.Apart {
			findings[i].Request = class.Name
		}
	}
	return findings
}

// ofEachClass runs a check on each class. Where none could be seen apart, they
// all have the mix's figures, and the commonest stands for it.
func (c Case) ofEachClass(check func(*study.Class) []result.Finding) func() []result.Finding {
	return func() (findings []result.Finding) {
		apart := slices.DeleteFunc(slices.Clone(c.Classes), func(class *study.Class) bool { return !class.Apart })
		if len(apart) == 0 {
			apart = c.Classes[:1]
		}
		for _, class := range apart {
			findings = append(findings, of(class, check(class))...)
		}
		return findings
	}
}

// occupancyOf is a class's time in the database and in all: with one user, or
// under load where there was none.
func (c Case) occupancyOf(class *study.Class) (db study.Occupancy, totalMS float64) {
	if len(class.Samples) > 0 {
		return class.DB, max(class.BareMS, class.DB.Busy)
	}
	return c.Top.DB.Over(c.Top.PerRequestMS(1)), c.Top.PerRequestMS(max(c.Top.Present, c.Top.DB.Busy))
}

// idleInTransaction leaves alone a plain read that an ORM wraps in a transaction:
// it holds no lock, and each of its pauses is the driver's own.
func (c Case) idleInTransaction(class *study.Class) []result.Finding {
	db, _ := c.occupancyOf(class)
	idleMS, holdMS := db.Parts[result.PartIdleTx], db.Busy-db.LockWaits()
	locks := len(c.HeldBy(class)) > 0 || len(class.Samples) == 0 && db.LockWaits() > 0
	longPause := 2*db.IdleAgeMS >= marks.SlowCallMS && c.is(result.Pool, result.ConnectionLimit)
	if idleMS < marks.WorthMovingMS || idleMS < marks.Much*holdMS || !locks && !longPause {
		return nil
	}
	// The verdict's hold is the same hold, and may have been measured better.
	if r := c.ownLimit(); r != nil && resource.IsLock(r.Limit) && math.Abs(r.DemandMS[class.Name]-holdMS) < marks.Minor*holdMS {
		idleMS, holdMS = idleMS*r.DemandMS[class.Name]/holdMS, r.DemandMS[class.Name]
	}
	held := "its connection"
	if locks {
		held = "its locks and its connection"
	}
	after := db.IdleAfter.Top()
	return c.about(after, finding(result.IdleInTransaction, c.TableOf(after, nil),
		"Do outside calls and computing before BEGIN or after COMMIT, and send the statements in between together.",
		fmt.Sprintf("%s leaves its transaction open and idle for %s of its %s, with %s held.", c.each(class), units.Millis(idleMS), units.Millis(holdMS), held),
		"Most of that comes after "+c.quote(after)+"."))
}

func (c Case) roundTrips(class *study.Class) []result.Finding {
	trips, exact := class.Trips, c.Tapped()
	if trips < marks.ManyTrips {
		return nil
	}
	text := fmt.Sprintf("%s makes %s to the database.", c.each(class), whole(trips, "round trip"))
	if !exact {
		text = fmt.Sprintf("%s makes roughly %s to the database; --tap counts them.", c.each(class), whole(trips, "round trip"))
	}
	evidence, object := []string{text}, ""
	calls := facts.Tally[record.StatementID]{}
	for _, t := range c.Transactions {
		for _, g := range t.Loaded.Stages {
			calls[g.ID] += g.Calls * t.Runs[class.Name]
		}
	}
	commonest := class.Runs.Top()
	if id := calls.Top(); calls[id] >= marks.FewRequests {
		commonest, object = id, c.TableOf(id, nil)
		evidence = append(evidence, fmt.Sprintf("The commonest is %s × %s.", c.Statement(id).Label, units.Number(math.Round(calls[id]))))
	}
	return c.about(commonest, finding(result.RoundTrips, object, "Fetch with one join or = ANY($1), and write with one multi-row INSERT or a batch.", evidence...))
}

// connectionChurn goes by the time that reconnects cost, however many they are.
func (c Case) connectionChurn() []result.Finding {
	cost, churn := c.Reconnects().LoadedMS, c.Churn(c.Top)
	if churn == 0 || cost < marks.Negligible*c.BareMS && !c.is(result.Connecting) || cost == 0 && churn < marks.Minor {
		return nil
	}
	var class *study.Class
	if name, share := c.Weighted(c.ChurnByClass()).Most(); share >= marks.MostRequests {
		class = c.Class(name)
	}
	return of(class, finding(result.ConnectionChurn, "", "Keep a pool, with as many idle connections allowed as open ones.", c.churnEvidence()))
}

func (c Case) poolDeadlock() []result.Finding {
	if !c.PoolStuck() {
		return nil
	}
	after := c.Top.DB.IdleAfter.Top()
	return of(c.ClassOf(after), finding(result.PoolDeadlock, "", "Pass the transaction down, so that inner code does not ask the pool again.",
		fmt.Sprintf("All %s are idle in a transaction after %s, while requests stall.", whole(c.Top.Connections.InUse, "connection"), c.quote(after))))
}

func (c Case) poolTooLarge() []result.Finding {
	running := c.Top.DB.Parts[result.PartCPU] + c.Top.DB.Parts[result.PartInternal]
	for _, cpu := range c.Judgement.Resources {
		if cpu.Kind != resource.DatabaseCores || cpu.Server != c.Run.Node || !c.is(result.DBCPU, result.DBInternal) || running < marks.Crowded*cpu.Capacity {
			continue
		}
		evidence := []string{fmt.Sprintf("%s run at once on %s, so they only slow one another.", count(running, "backend"), count(cpu.Capacity, "core"))}
		if marks.Helps*c.Top.Peak() < c.Best.Peak() && !c.Mixed() {
			evidence = append(evidence, fmt.Sprintf("Throughput fell from %s to %s as the load grew.", c.rate(c.Best.Peak()), c.rate(c.Top.Peak())))
		}
		// Twice the cores keeps them busy; time that a connection is held without CPU needs more.
		holdMS := c.Mean(func(class *study.Class) float64 { return class.DB.Busy })
		if size := math.Ceil(2 * cpu.Capacity * max(facts.Ratio(holdMS, c.Weighted(cpu.DemandMS).Sum()), 1)); size < c.Top.Connections.InUse {
			return finding(result.PoolTooLarge, "", fmt.Sprintf("About %s in all give the same throughput, and leave the server able to answer others.", whole(size, "connection")), evidence...)
		}
	}
	return nil
}

func (c Case) seqScans() (findings []result.Finding) {
	for _, scan := range slices.DeleteFunc(c.Scans(), c.explained) {
		text := fmt.Sprintf("%s is read from end to end, at %s rows a scan", shortName(scan.Table), units.Number(float64(scan.SeqRows/scan.SeqScans)))
		if scan.Statement != 0 {
			text += ", by " + c.quote(scan.Statement)
		}
		findings = append(findings, c.about(scan.Statement, of(scan.Class, finding(result.SeqScan, scan.Table,
			"Add an index on the columns that the statement filters or sorts by; EXPLAIN shows them.", text+".")))...)
	}
	return findings
}

func (c Case) slowStatements(class *study.Class) (findings []result.Finding) {
	db, totalMS := c.occupancyOf(class)
	for _, id := range facts.Keys(db.Running) {
		share, callMS := min(facts.Ratio(db.Running[id], totalMS), 1), min(db.CallMS[id], totalMS)
		if callMS >= marks.SlowCallMS && share >= marks.Much && !c.Statement(id).Ends {
			whose := "a " + c.noun()
			if c.nameOf(class) != "" {
				whose = class.Name
			}
			advice := "Run EXPLAIN (ANALYZE, BUFFERS) on it."
			if found := c.CauseOf(id); found != nil {
				advice = "The finding " + string(found.Kind) + " says why."
			}
			findings = append(findings, c.about(id, finding(result.SlowStatement, c.TableOf(id, nil), advice,
				fmt.Sprintf("%s takes about %s a call, lock waits aside, which is %s of %s.", c.quote(id), units.Millis(callMS), units.Percent(share), whose)))...)
		}
	}
	return findings
}

func (c Case) tempSpill() []result.Finding {
	counters := c.Run.Counters
	if !c.Spills() {
		return nil
	}
	return finding(result.TempSpill, "", sentence(c.workMemAdvice()),
		fmt.Sprintf("Sorts or hashes spill to disk: about %s of temporary files for each %s.", units.Bytes(facts.Ratio(float64(counters.TempBytes), c.RequestsEver())), c.noun()))
}
