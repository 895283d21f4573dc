package diagnose

import (
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestACheaperStatementIsCheaperOnEveryStandby(t *testing.T) {
	one, many := searches()
	many.Users, many.perSecond = 32, 200
	a, b := endpointOn(standby, record.ScopeHost, 2, 0, 1), endpointOn("standby-2", record.ScopeHost, 2, 0, 2)
	r := limitIs(t, withNodes(record.Header{}, standby, "standby-2").play(
		one.also(sometimes(standby, 2, 0, active(1, "")), sometimes("standby-2", 2, 1, active(1, "")), a.uses(.5, 0), b.uses(.5, 0)),
		many.also(inServer(standby, active(16, "")), inServer("standby-2", active(16, "")), a.uses(2, 0), b.uses(2, 0))).end(t), result.DBCPU)
	if *r.Fixes[0].Predicted < 300 {
		t.Errorf("a cheaper statement is cheaper on both, but gives %v", *r.Fixes[0].Predicted)
	}
}

func TestAnIndexReachesEveryStandby(t *testing.T) {
	one, many := searches()
	many.Users, many.perSecond = 32, 200
	a, b := endpointOn(standby, record.ScopeHost, 2, 0, 1), endpointOn("standby-2", record.ScopeHost, 2, 0, 2)
	s := withNodes(record.Header{}, standby, "standby-2").play(
		one.also(sometimes(standby, 2, 0, active(1, "")), sometimes("standby-2", 2, 1, active(1, "")), a.uses(.5, 0), b.uses(.5, 0)),
		many.also(inServer(standby, active(16, "")), inServer("standby-2", active(16, "")), a.uses(2, 0), b.uses(2, 0)))
	r := scanned(scanned(s, standby, readID, "items", "sku", 200000), "standby-2", readID, "items", "sku", 200000).end(t)
	if *r.Fixes[0].Predicted < 300 {
		t.Errorf("the index gives %v", *r.Fixes[0].Predicted)
	}
}

func TestAnIndexIsNotCreditedWithACommitsWait(t *testing.T) {
	// An autocommit UPDATE scans 20,000 rows in 1 ms, and then waits 19 ms for its standby.
	at := func(n int) feed {
		return func(s *script) record.Record {
			b := busyWith(n, 100, 1, updateID, "IPC:syncrep")
			for i := range b {
				if b[i].StatementUS = 10000; (int(s.at/(50*time.Millisecond))+i)%20 == 0 {
					b[i].Wait, b[i].StatementUS = "", 500
				}
			}
			return record.Record{Activity: &record.Activity{Backends: b}}
		}
	}
	s := newScript(record.Header{}, nil)
	s.play(scene{Step: users(1), perSecond: 50, latencyMS: 20}.also(at(1)), scene{Step: users(16), perSecond: 100, latencyMS: 160}.also(at(16)))
	s.emit(record.Record{Server: monitored()})
	s.emit(record.Record{Client: &record.Client{ID: 1, Database: "shop", Role: "app"}})
	r := limitIs(t, scanned(s, record.NodeDatabase, updateID, "stock", "id", 20000).end(t), result.WALFlush)
	wantNoText(t, advice(r)[:1], "index")
}

func TestAMachineThatServiceAndServerShareIsNotCountedTwice(t *testing.T) {
	one, many := searches()
	one.backends, many.backends = active(1, ""), active(2, "")
	a, b := endpointOn(record.NodeDatabase, record.ScopeHost, 2, 0, 1), endpointOn(record.NodeService, record.ScopeHost, 2, 0, 1)
	limitIsNot(t, watched().play(one.also(a.uses(1, 0), b.uses(1, 0)), many.also(a.uses(2, 0), b.uses(2, 0))).end(t), result.Service)
}

func TestOneFullReplicaIsNotAveragedAway(t *testing.T) {
	play := func(scope record.Scope, cores float64, used ...float64) *result.Result {
		one, many := searches()
		for i, u := range used {
			e := endpointOn(record.NodeService, scope, cores, i, 0)
			one, many = one.also(e.uses(u/2, 0)), many.also(e.uses(u, 0))
		}
		return watched().play(one, many).end(t)
	}
	t.Run("even", func(t *testing.T) { limitIs(t, play(record.ScopeProcess, 0, 1, 1), result.Service) })
	t.Run("one of two given", func(t *testing.T) { limitIs(t, play(record.ScopeProcess, 0, 1), result.Service) })
	t.Run("one is full", func(t *testing.T) {
		wantNoText(t, advice(play(record.ScopeProcess, 0, 1, .3, .3)), "raise the service's workers")
	})
	t.Run("one container is full", func(t *testing.T) {
		wantNoText(t, advice(play(record.ScopeHost, 1, 1, .3, .3)), "raise the service's workers")
	})
}

func TestALostReplicasCPUIsNotRuledOut(t *testing.T) {
	one, many := searches()
	a, b := endpointOn(record.NodeService, record.ScopeProcess, 0, 0, 0), endpointOn(record.NodeService, record.ScopeProcess, 0, 1, 0)
	lost := always(record.Record{Notice: &record.Notice{Source: record.SourceCPU, Kind: record.NoticeLost, Node: record.NodeService, Text: "timed out"}})
	r := watched().play(one.also(a.uses(.1, 0), b.uses(.5, 0)), many.also(a.uses(.2, 0), lost)).end(t)
	wantNoText(t, r.RuledOut, "service's CPU")
}

func TestAWatchCountsTheBusiestServersTransactions(t *testing.T) {
	const second = "database-2"
	count := func(s *script) record.Record {
		return on(second, record.Record{Counters: &record.Counters{Commits: int64(50 * s.at.Seconds())}})
	}
	others := func(s *script) record.Record {
		return record.Record{Counters: &record.Counters{Commits: int64(2000 * s.at.Seconds())}}
	}
	s := watchOf(withNodes(record.Header{Mode: record.ModeWatch}, second), moved(second, hotRow(16, 50)).also(count, others))
	if r := limitIs(t, s.end(t), result.RowLock); r.Verdict.Node != second || *r.Verdict.Ceiling > 55 {
		t.Errorf("the verdict is %s", r.Verdict.Summary)
	}
}

func TestAStallsLockIsReportedOnItsOwnServerOnly(t *testing.T) {
	const second = "database-2"
	locked := hotRow(17, 50)
	locked.backends[0].Client = 2
	top := healthy(16, 1, 1, 1, 0, 0, 0, 0, 1).also(func(s *script) record.Record {
		if s.at > 3500*time.Millisecond && s.at <= 5500*time.Millisecond {
			return on(second, record.Record{Activity: locked.sample(0)})
		}
		return inServer(second, append(active(4, sleeping), unused(16)[4:]...))(s)
	})
	r := withNodes(record.Header{}, second).play(healthy(1).also(sometimes(second, 4, 0, active(1, sleeping))), top).end(t)
	if !found(r, result.BlockedByOthers) {
		t.Fatalf("the findings are %+v", r.Findings)
	}
	for _, f := range r.Findings {
		if (f.Kind == result.BlockedByOthers || f.Kind == result.Stall) && f.Node != second {
			t.Errorf("%s is found on %q", f.Kind, f.Node)
		}
	}
}
