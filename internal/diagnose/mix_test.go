package diagnose

import (
	"math"
	"slices"
	"testing"

	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func rest(backends []record.Backend) scene {
	return scene{Step: record.Step{Purpose: record.PurposeRest}, backends: backends}
}

// busyWith returns n backends of a client, from a pid on, that run one statement.
func busyWith(n, fromPID, client int, statement record.StatementID, wait string) []record.Backend {
	backends := active(n, wait)
	for i := range backends {
		backends[i].PID, backends[i].Client, backends[i].Statement = fromPID+i, client, statement
	}
	return backends
}

func TestARareRequestIsNamedWithItsOwnHold(t *testing.T) {
	header := record.Header{Requests: []record.RequestInfo{{Name: "browse", Weight: 9}, {Name: "pay", Weight: 1}}}
	one := scene{Step: users(1), perSecond: 60, mix: map[string]float64{"browse": 5, "pay": 125}, backends: active(1, "")}
	top := hotRow(16, 80)
	top.mix = map[string]float64{"browse": 5, "pay": 1950}
	pay := hotRow(1, 8)
	pay.Step, pay.name = record.Step{Purpose: record.PurposeProbe, Probe: "pay"}, "pay"
	browse := scene{Step: record.Step{Purpose: record.PurposeProbe, Probe: "browse"}, name: "browse", perSecond: 200, latencyMS: 5, backends: active(1, sleeping)}

	r := newScript(header, monitored()).play(one, top, browse, pay).end(t)
	wantLimit(t, r, result.RowLock)
	if v, share := r.Verdict, r.Ceilings[0].Shares[0]; v.Request != "pay" || v.Statement != "UPDATE stock SET n = n - ? WHERE id = ?" ||
		share.Class != "pay" || share.Share != 1 || share.DemandMS != 125 || r.Ceilings[0].Derived {
		t.Errorf("the verdict is %+v, and its rung %+v", v, r.Ceilings[0])
	}
	wantText(t, []string{r.Verdict.Summary}, "1 / (10% × 125 ms) = 80 req/s")
	if i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Kind == result.IdleInTransaction }); i < 0 || r.Findings[i].Request != "pay" {
		t.Errorf("the findings are %+v", r.Findings)
	}

	unprobed := newScript(header, monitored()).play(one, top).end(t)
	if wantLimit(t, unprobed, result.RowLock); unprobed.Verdict.Request != "" || unprobed.Verdict.Confidence == result.High {
		t.Errorf("with no request seen alone, the verdict is %+v", unprobed.Verdict)
	}
	wantText(t, unprobed.NotChecked, "never seen alone")
}

func TestAWorkersIdleTransactionsAreNoRequests(t *testing.T) {
	worker := busyWith(2, 900, 2, updateID, "")
	for i := range worker {
		worker[i].State, worker[i].Wrote, worker[i].StateUS = record.StateIdleTx, true, 40_000
	}
	sleeping := func(n int) []record.Backend { return append(active(n, sleeping), worker...) }
	r := watched().play(rest(worker),
		scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: sleeping(1)},
		scene{Step: users(16), perSecond: 1600, latencyMS: 10, backends: sleeping(16)},
	).end(t)
	wantLimit(t, r, result.None)
	if found(r, result.IdleInTransaction) || !found(r, result.BackgroundWork) || len(r.Background) != 1 || r.Background[0].Name != "mailer" || math.Abs(r.Background[0].Connections-2) > 0.01 {
		t.Errorf("the findings are %+v, and the background %+v", r.Findings, r.Background)
	}
}

func TestBackgroundWorkThatFillsARemoteServerIsTheCulprit(t *testing.T) {
	reports := busyWith(6, 900, 2, reportID, "")
	r := newScript(record.Header{DBCores: 8}, monitored()).play(rest(reports),
		scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: append(active(1, ""), reports...)},
		scene{Step: users(8), perSecond: 450, latencyMS: 17.8, backends: append(active(8, ""), reports...)},
	).end(t)
	wantLimit(t, r, result.DBCPU)
	if v := r.Verdict; v.Background != "mailer" || v.Request != "" || v.Statement != "SELECT sum(total) FROM orders" || *v.IfLifted < 650 || *v.IfLifted > 800 {
		t.Errorf("the verdict is %+v, if lifted %v", v, *v.IfLifted)
	}
}

func TestAPlainReadInATransactionIsNoFinding(t *testing.T) {
	reading := func(n int) []record.Backend {
		backends := active(n, "")
		for i := range backends {
			backends[i].State, backends[i].StateUS = record.StateIdleTx, 1000
		}
		return backends
	}
	r := watched().play(
		scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: reading(1), locks: &record.Locks{AllHeld: true}},
		scene{Step: users(16), perSecond: 1600, latencyMS: 10, backends: reading(16)},
	).end(t)
	if found(r, result.IdleInTransaction) {
		t.Errorf("the findings are %+v", r.Findings)
	}
}

func TestReplicasAreNotPromisedToHelpAPoolOfOneBeforeARow(t *testing.T) {
	top := hotRow(1, 50)
	top.Step, top.latencyMS = users(16), 320
	r := watched().play(hotRow(1, 50), top).end(t)
	wantLimit(t, r, result.ServiceSerial)
	if help := r.Verdict.MoreReplicasHelp; help != nil {
		t.Errorf("more_replicas_help is %v, though the row may be one", *help)
	}
	wantText(t, r.Warnings, "a hot row there would show no waiter")
}

func TestAPoolIsNotSizedPastTheServer(t *testing.T) {
	r := watched().play(
		scene{Step: users(1), perSecond: 20, latencyMS: 50, backends: active(1, sleeping)},
		scene{Step: users(200), perSecond: 200, latencyMS: 1000, backends: active(10, sleeping)},
	).end(t)
	wantText(t, advice(r), "to 97 connections in all, which is all that the server has room for")
	if got := *r.Verdict.IfLifted; math.Abs(got-1940) > 1 {
		t.Errorf("if_lifted is %v, want 97 / 50 ms", got)
	}
}

func TestALockWhoseHoldAFullEventLoopStretchesIsASymptom(t *testing.T) {
	one := halfHeld()
	one.perSecond, one.latencyMS, one.databaseCores, one.serviceCores = 500, 2, 0.1, 0.45
	for serviceCores, want := range map[float64]result.Limit{1: result.Service, 0.3: result.RowLock} {
		top := hotRow(16, 200)
		top.databaseCores, top.serviceCores = 0.1, serviceCores
		r := watched().play(one, top).end(t)
		if wantLimit(t, r, want); r.Verdict.Confidence == result.High && want == result.RowLock {
			t.Error("a hold that is stretched for no reason in sight gets high confidence")
		}
	}
}

func TestAnExperimentAsksTheSameModel(t *testing.T) {
	pool := watched().play(
		scene{Step: users(1), perSecond: 20, latencyMS: 50, backends: active(1, sleeping)},
		scene{Step: users(16), perSecond: 80, latencyMS: 200, backends: active(4, sleeping)},
	).end(t)
	row := watched().play(hotRow(1, 50), hotRow(16, 50)).end(t)
	const nothing = 0
	for _, c := range []struct {
		of        *result.Result
		variation result.Variation
		want      float64
	}{
		{pool, result.Variation{Replicas: 2}, 160},
		{pool, result.Variation{Replicas: 8}, 320},
		{pool, result.Variation{Pool: 0.5}, 40},
		{pool, result.Variation{Pooler: true}, 80},
		{pool, result.Variation{Users: 2}, 40},
		{pool, result.Variation{Fixed: true}, *pool.Verdict.IfLifted},
		{pool, result.Variation{Spread: true}, nothing},
		{row, result.Variation{Replicas: 2, Pool: 2, Pooler: true, Tuned: true}, 50},
		{row, result.Variation{Spread: true}, 800},
		{row, result.Variation{Fixed: true}, *row.Verdict.IfLifted},
		{row, result.Variation{Replicas: 0.5}, nothing},
	} {
		f := c.of.Predictor.Predict(c.variation)
		if (f == nil) != (c.want == nothing) || f != nil && (math.Abs(f.Throughput-c.want) > 0.1 || f.Unmoved != (c.want == *c.of.Verdict.Ceiling)) {
			t.Errorf("%+v under %s gives %+v, want %v", c.variation, c.of.Verdict.Limit, f, c.want)
		}
	}
}

// An estimator is all that a new resource needs: the ranking, the ladder, the
// prediction and the words take it as it comes.
func TestANewResourceTakesOnlyAnEstimator(t *testing.T) {
	s := watched()
	s.estimators = append(s.estimators, func(s *study.Study) []model.Resource {
		id := model.ID{Kind: "licences"}
		return []model.Resource{{
			ID: id, Limit: "licences", Node: model.Service, Capacity: 4, DemandMS: model.ByClass{"get": s.BareMS}, Source: model.Timed,
			Full: 1, Sure: 1, Claims: []model.Place{model.Door},
			Fixes: []model.Fix{{Remedy: "buy more licences", Change: &model.Change{Removed: []model.ID{id}}}},
		}}
	})
	r := s.play(
		scene{Step: users(1), perSecond: 20, latencyMS: 50, backends: active(1, sleeping)},
		scene{Step: users(16), perSecond: 80, latencyMS: 200, backends: append(active(4, sleeping), spare(12)...)},
	).end(t)
	wantLimit(t, r, "licences")
	wantText(t, []string{r.Verdict.Summary}, "4 / 50 ms = 80 req/s")
	if wantText(t, advice(r), "buy more licences"); *r.Verdict.IfLifted != 320 {
		t.Errorf("if_lifted is %v", *r.Verdict.IfLifted)
	}
}

func spare(n int) []record.Backend { return idle(n, 500, 1) }
