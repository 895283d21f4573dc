package diagnose

import (
	"math"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestWaitsThatGrowInTheDatabaseAreNamed(t *testing.T) {
	for wait, want := range map[string]struct {
		limit  result.Limit
		advice string
	}{
		"IO:datafileread":    {result.DBIO, "raise shared_buffers from 128 MB"},
		"IO:buffilewrite":    {result.DBIO, "work_mem"},
		"LWLock:lockmanager": {result.DBInternal, "fewer partitions"},
		"LWLock:brandnew":    {result.DBInternal, "LWLock:brandnew"},
		"IPC:syncrep":        {result.WALFlush, "a failover can then lose"},
		"IO:walsync":         {result.WALFlush, "a crash can then lose the last 600 ms"},
	} {
		t.Run(wait, func(t *testing.T) {
			r := watched().play(
				scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, wait)},
				scene{Step: users(16), perSecond: 300, latencyMS: 53, backends: active(16, wait)},
			).end(t)
			wantLimit(t, r, want.limit)
			wantText(t, advice(r), want.advice)
			if c := r.Ceilings[0]; !c.Derived || c.Capacity != 3 || math.Abs(c.DemandMS-10) > 0.01 {
				t.Errorf("the rung is %+v, want 10 ms from the step with one user, and 3 worked back", c)
			}
		})
	}
}

func TestARemoteDatabasesCPUIsInferredAndSaidToBe(t *testing.T) {
	r := watched().play(
		scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, "")},
		scene{Step: users(64), perSecond: 800, latencyMS: 80, backends: active(64, "")},
	).end(t)
	wantLimit(t, r, result.DBCPU)
	wantText(t, r.Verdict.Evidence, "inferred")
	wantText(t, r.NotChecked, "--db-cores")
}

func TestTheCoresOfARemoteDatabaseBoundAPoolsPrediction(t *testing.T) {
	r := newScript(record.Header{DBCores: 8}, monitored()).play(
		scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, "")},
		scene{Step: users(64), perSecond: 400, latencyMS: 160, backends: active(4, "")},
	).end(t)
	wantLimit(t, r, result.Pool)
	if got := *r.Verdict.IfLifted; math.Abs(got-800) > 1 {
		t.Errorf("if_lifted is %v, want the 800 of 8 cores at 10 ms", got)
	}
	wantText(t, advice(r), "past about 8 the database's CPU is full")
}

func TestManyBackendsOnFewCoresAreAPoolTooLarge(t *testing.T) {
	r := watched().play(
		scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, ""), databaseCores: 1},
		scene{Step: users(64), perSecond: 380, latencyMS: 168, backends: active(64, ""), databaseCores: 3.8, serviceCores: 0.1},
	).end(t)
	wantLimit(t, r, result.DBCPU)
	if !found(r, result.PoolTooLarge) {
		t.Errorf("findings: %+v", r.Findings)
	}
}

func TestFullCoresAreBlamedOnTheirMainUser(t *testing.T) {
	for want, cores := range map[result.Limit][3]float64{
		result.DBCPU: {2.8, 0.8, 0.3}, result.Service: {0.6, 2.9, 0.4}, result.LoadGenerator: {0.2, 0.7, 3}, result.HostCPU: {1.5, 1.6, 0.8},
	} {
		r := watched().play(
			scene{Step: users(1), perSecond: 1000, latencyMS: 1, backends: active(1, ""), databaseCores: 0.4, serviceCores: 0.4},
			scene{Step: users(32), perSecond: 4000, latencyMS: 8, backends: active(6, ""),
				databaseCores: cores[0], serviceCores: cores[1], generatorCores: cores[2]},
		).end(t)
		wantLimit(t, r, want)
	}
}

func TestTheGeneratorsOwnLimitsAreNotBlamedOnTheService(t *testing.T) {
	one := scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, sleeping)}
	for name, top := range map[string]scene{
		"files": {Step: users(64), perSecond: 2000, latencyMS: 10, failing: map[string]int64{record.ErrorOutOfFiles: 900}},
		"cap":   {Step: record.Step{Rate: 1000, Connections: 2}, perSecond: 200, latencyMS: 900, backlog: 800},
	} {
		t.Run(name, func(t *testing.T) {
			top.backends = active(2, sleeping)
			wantLimit(t, watched().play(one, top).end(t), result.LoadGenerator)
		})
	}
}

func TestAFixedRateIsSaturatedOnlyWhenItIsNotMet(t *testing.T) {
	one := scene{Step: record.Step{Users: 1, Purpose: record.PurposeBaseline}, perSecond: 20, latencyMS: 50, backends: active(1, sleeping)}
	met := scene{Step: record.Step{Rate: 100}, perSecond: 100, latencyMS: 50, backends: active(5, sleeping)}
	wantLimit(t, watched().play(one, met).end(t), result.None)

	missed := scene{Step: record.Step{Rate: 500}, perSecond: 200, latencyMS: 900, backlog: 300, backends: active(10, sleeping)}
	r := watched().play(one, met, missed).end(t)
	wantLimit(t, r, result.Pool)
	if len(r.Steps) != 2 || math.Abs(*r.Verdict.Ceiling-200) > 0.1 || *r.Verdict.IfLifted != 500 {
		t.Errorf("%d steps, ceiling %v, if_lifted %v", len(r.Steps), *r.Verdict.Ceiling, *r.Verdict.IfLifted)
	}
	wantText(t, advice(r), "25 connections")
}

func TestRollbacksThatOneUserCausesTooAreNoConflict(t *testing.T) {
	one, top := hotRow(1, 50), hotRow(16, 50)
	top.rollbacks = 50
	wantLimit(t, watched().play(one, top).end(t), result.Conflicts)
	one.rollbacks = 30 // the counters lag
	wantLimit(t, watched().play(one, top).end(t), result.RowLock)
}

func TestAHoldThatDisagreesWithTheThroughputIsMarkedDerived(t *testing.T) {
	for perSecond, derived := range map[float64]bool{48: false, 42: true} {
		r := watched().play(halfHeld(), hotRow(16, perSecond)).end(t)
		wantLimit(t, r, result.RowLock)
		if c := r.Ceilings[0]; c.Derived != derived || c.Object != "public.stock" || derived && math.Abs(c.PerSecond-perSecond) > 0.1 {
			t.Errorf("at %v a second the rung is %+v", perSecond, c)
		}
	}
}

func TestAChanceQueueForOneRowIsNotTheLimitOfRequestsThatPassIt(t *testing.T) {
	top := hotRow(3, 400)
	top.Step, top.latencyMS = users(32), 80
	for _, b := range active(10, "")[3:] {
		b.State, b.Statement, b.Wrote = record.StateIdleTx, updateID, true
		top.backends = append(top.backends, b)
	}
	wantLimit(t, watched().play(hotRow(1, 50), top).end(t), result.Pool)
}
