package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// checks say why a demand is high, or what else is wrong. Each stands alone.
var checks = []func(*study, *answer) []result.Finding{
	(*study).blockedByOthers,
	(*study).poolDeadlockFinding,
	(*study).deadlocks,
	(*study).serializationFinding,
	(*study).noSkipLocked,
	(*study).idleInTransaction,
	(*study).roundTrips,
	(*study).connectionChurn,
	(*study).seqScanFindings,
	(*study).slowStatements,
	(*study).tempSpill,
	(*study).poolTooLarge,
	(*study).backlogs,
	(*study).sameKey,
	(*study).unrelatedContention,
}

func (s *study) findings(a *answer) []result.Finding {
	findings := []result.Finding{}
	if s.brokenData() != "" {
		return findings
	}
	for _, check := range checks {
		findings = append(findings, check(s, a)...)
	}
	return findings
}

func finding(kind result.FindingKind, object, advice string, evidence ...string) []result.Finding {
	return []result.Finding{{Kind: kind, Object: object, Advice: advice, Evidence: evidence}}
}

func (s *study) idleInTransaction(*answer) []result.Finding {
	l, idleMS, holdMS := s.top, s.top.perRequestMS(s.top.db.parts[result.PartIdleTx]), s.top.perRequestMS(s.top.db.busy-s.top.db.lockWaits())
	if len(s.bare) > 0 {
		l, idleMS, holdMS = s.bare[0], s.barePartMS(result.PartIdleTx), s.bareHoldMS()
	}
	if idleMS < 3 || idleMS < 0.3*holdMS {
		return nil
	}
	after := l.db.idleAfter.top()
	return finding(result.IdleInTransaction, s.tableOf(after, nil),
		"Do outside calls and computing before BEGIN or after COMMIT, and send the statements in between together.",
		fmt.Sprintf("Each %s leaves its transaction open and idle for %s of its %s, with its locks and its connection held.",
			s.noun(), units.Millis(idleMS), units.Millis(holdMS)),
		"Most of that comes after "+s.quote(after)+".")
}

func (s *study) roundTrips(*answer) []result.Finding {
	trips, exact := s.roundTripsPerRequest()
	if trips < 10 {
		return nil
	}
	text := fmt.Sprintf("Each %s makes %s to the database.", s.noun(), whole(trips, "round trip"))
	if !exact {
		text = fmt.Sprintf("Each %s makes roughly %s to the database; --tap counts them.", s.noun(), whole(trips, "round trip"))
	}
	evidence, object := []string{text}, ""
	calls := tally[record.StatementID]{}
	if s.tapped() {
		loaded, _ := s.transactions()
		for _, t := range loaded {
			for _, g := range t.stages {
				calls[g.id] += g.calls * t.perRequest
			}
		}
	}
	if id := calls.top(); calls[id] >= 3 {
		object = s.tableOf(id, nil)
		evidence = append(evidence, fmt.Sprintf("The commonest is %s × %s.", s.run.Statements[id].Label, units.Number(math.Round(calls[id]))))
	}
	return finding(result.RoundTrips, object, "Fetch with one join or = ANY($1), and write with one multi-row INSERT or a batch.", evidence...)
}

func (s *study) connectionChurn(*answer) []result.Finding {
	if s.churn(s.top) < 0.1 {
		return nil
	}
	return finding(result.ConnectionChurn, "", "Keep a pool, with as many idle connections allowed as open ones.", s.churnEvidence())
}

func (s *study) poolDeadlockFinding(*answer) []result.Finding {
	if !s.poolStuck() {
		return nil
	}
	return finding(result.PoolDeadlock, "", "Pass the transaction down, so that inner code does not ask the pool again.",
		fmt.Sprintf("All %s are idle in a transaction after %s, while requests stall.", whole(s.poolSize(), "connection"), s.quote(s.top.db.idleAfter.top())))
}

func (s *study) poolTooLarge(a *answer) []result.Finding {
	cpu, known := s.databaseCPURung()
	running := s.top.db.parts[result.PartCPU] + s.top.db.parts[result.PartInternal]
	if a.resource != result.DBCPU && a.resource != result.DBInternal || !known || running < 4*cpu.capacity {
		return nil
	}
	evidence := []string{fmt.Sprintf("%s run at once on %s, so they only slow one another.", count(running, "backend"), count(cpu.capacity, "core"))}
	if s.top.rate < 0.9*s.peak {
		evidence = append(evidence, fmt.Sprintf("Throughput fell from %s to %s as the load grew.", s.rate(s.peak), s.rate(s.top.rate)))
	}
	// Twice the cores keeps them busy; time that a connection is held without CPU needs more.
	size := math.Ceil(2 * cpu.capacity * max(facts.Ratio(s.bareHoldMS(), cpu.demandMS), 1))
	if size >= s.poolSize() {
		return nil
	}
	return finding(result.PoolTooLarge, "", fmt.Sprintf("About %s in all give the same throughput, and leave the server able to answer others.", whole(size, "connection")), evidence...)
}

// A table of fewer rows is read whole as fast as through an index.
const tinyTableRows = 5000

// seqScans lists the tables that requests read from end to end, the worst first.
func (s *study) seqScans() []record.TableUsage {
	rows := tally[string]{}
	for name, t := range s.run.Tables {
		if t.SeqScans >= 3 && t.SeqRows >= tinyTableRows*t.SeqScans && facts.Ratio(float64(t.SeqRows), s.requestsEver()) >= tinyTableRows/5 {
			rows[name] = float64(t.SeqRows)
		}
	}
	var tables []record.TableUsage
	for _, name := range rows.ranked() {
		if s.readByService(name) {
			tables = append(tables, s.run.Tables[name])
		}
	}
	return tables
}

// readByService reports whether a table's counters may be the service's doing:
// no statement of it is seen to be only other clients'.
func (s *study) readByService(table string) bool {
	var ours, others bool
	for _, sample := range s.top.Samples.List {
		for _, b := range sample.Backends {
			if s.run.Clients[b.Client].Type == "" && slices.Contains(s.run.Statements[b.Statement].Tables, bareName(table)) {
				ours, others = ours || s.cast.ours(b), others || !s.cast.ours(b)
			}
		}
	}
	return ours || !others
}

func (s *study) seqScanFindings(*answer) []result.Finding {
	var findings []result.Finding
	for _, t := range s.seqScans() {
		findings = append(findings, finding(result.SeqScan, t.Table, "Add an index on the columns that the statement filters or sorts by; EXPLAIN shows them.",
			fmt.Sprintf("%s is read from end to end: about %s rows for each %s, at %s a scan.", shortName(t.Table),
				units.Number(facts.Ratio(float64(t.SeqRows), s.requestsEver())), s.noun(), units.Number(float64(t.SeqRows/t.SeqScans))))...)
	}
	return findings
}

// slowCallMS is the time from which one call of a statement is worth naming.
const slowCallMS = 10

func (s *study) slowStatements(*answer) []result.Finding {
	l := s.top
	if len(s.bare) > 0 {
		l = s.bare[0]
	}
	var findings []result.Finding
	for _, id := range sortedKeys(l.db.statements) {
		t := l.db.statements[id]
		share := facts.Ratio(t.running-t.locked, max(l.present, l.db.busy))
		if callMS := 2 * t.ageMS; callMS >= slowCallMS && share >= 0.3 && !s.run.Statements[id].Ends {
			findings = append(findings, finding(result.SlowStatement, s.tableOf(id, nil), "Run EXPLAIN (ANALYZE, BUFFERS) on it.",
				fmt.Sprintf("%s takes about %s a call, lock waits aside, which is %s of a %s.", s.quote(id), units.Millis(callMS), units.Percent(share), s.noun()))...)
		}
	}
	return findings
}

func (s *study) tempSpill(*answer) []result.Finding {
	c := s.run.Counters
	if c.TempFiles < 3 || facts.Ratio(float64(c.TempFiles), s.requestsEver()) < 0.05 {
		return nil
	}
	return finding(result.TempSpill, "", sentence(s.workMemAdvice()),
		fmt.Sprintf("Sorts or hashes spill to disk: about %s of temporary files for each %s.", units.Bytes(facts.Ratio(float64(c.TempBytes), s.requestsEver())), s.noun()))
}

// workMemAdvice allows for rows taking about three times as much room in memory
// as in a temporary file.
func (s *study) workMemAdvice() string {
	c := s.run.Counters
	return fmt.Sprintf("sort or hash fewer rows, or raise work_mem from %s to about %s for those statements; every connection may use that much at once",
		units.Bytes(s.setting("work_mem")), units.Bytes(max(3*facts.Ratio(float64(c.TempBytes), float64(c.TempFiles)), 2*s.setting("work_mem"))))
}
