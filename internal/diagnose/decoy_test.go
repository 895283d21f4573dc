package diagnose

import (
	"slices"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

const sleeping = "Timeout:pgsleep"

func watched() *script { return newScript(record.Header{}, monitored()) }

// idle returns n connections of a client that have long been left alone.
func idle(n, fromPID, client int) []record.Backend {
	backends := busyWith(n, fromPID, client, readID, "")
	for i := range backends {
		backends[i].State, backends[i].StateUS = record.StateIdle, time.Minute.Microseconds()
	}
	return backends
}

// poolOfFour is a service whose requests each hold one of four connections for 50 ms.
func poolOfFour(wait string) (one, top scene) {
	return scene{Step: users(1), perSecond: 20, latencyMS: 50, backends: active(1, wait)},
		scene{Step: users(16), perSecond: 80, latencyMS: 200, backends: active(4, wait)}
}

// Each of these has the signs of one limit, and is another.
func TestWhatOnlyLooksLikeALimitIsNotNamed(t *testing.T) {
	for name, c := range map[string]struct {
		play func() *script
		want result.Limit
	}{
		"jobs that requests enqueue queue for a row": {func() *script {
			jobs := hotRow(6, 1)
			for i := range jobs.backends {
				jobs.backends[i].Client = 2
			}
			web := func(n int) []record.Backend { return append(busyWith(n, 300, 1, readID, sleeping), spare(12)...) }
			return watched().play(rest(nil),
				scene{Step: users(1), perSecond: 20, latencyMS: 50, backends: web(1), resting: true},
				scene{Step: users(16), perSecond: 160, latencyMS: 100, backends: append(jobs.backends, web(4)...), locks: jobs.locks})
		}, result.Service},
		"a met rate keeps about one request under way": {func() *script {
			backends := append(active(1, sleeping), spare(9)...)
			return watched().play(scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: backends, resting: true},
				scene{Step: record.Step{Rate: 60}, perSecond: 60, latencyMS: 29, backends: backends, resting: true})
		}, result.None},
		"commits are all that the database does, and little of a request": {func() *script {
			one := scene{Step: users(1), perSecond: 20, latencyMS: 50, backends: spare(10), each: func(int) record.Record {
				return record.Record{Activity: &record.Activity{Backends: active(1, "IO:walsync")}}
			}}
			return watched().play(one, scene{Step: users(128), perSecond: 640, latencyMS: 200, backends: append(active(2, "IO:walsync"), spare(8)...)})
		}, result.Service},
		"reads from disk are no slower under load": {func() *script { return watched().play(poolOfFour("IO:datafileread")) }, result.Pool},
		"four statements slow down on 32 cores": {func() *script {
			return newScript(record.Header{DBCores: 32}, monitored()).play(
				scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, ""), resting: true},
				scene{Step: users(32), perSecond: 440, latencyMS: 73, backends: active(4, "")})
		}, result.Pool},
		"a few requests get 429 at any load": {func() *script {
			one, top := hotRow(1, 50), hotRow(16, 50)
			one.failing, top.failing = map[string]int64{"429": 4}, map[string]int64{"429": 4}
			return watched().play(one, top)
		}, result.RowLock},
		"requests time out on a server that others' idle connections half fill": {func() *script {
			one, top := poolOfFour(sleeping)
			others := idle(55, 700, 2)
			one.backends, top.backends, top.failing = append(one.backends, others...), append(top.backends, others...), map[string]int64{"500": 10}
			s := watched().play(rest(others), one)
			s.counters.Sessions += 20
			return s.play(top)
		}, result.Pool},
		"a pool rolls back on release, and the counters lag": {func() *script {
			one, top := poolOfFour(sleeping)
			one.rollbacks, top.rollbacks = 7, 84
			return watched().play(one, top)
		}, result.Pool},
		"a service of many threads happens to use one core": {func() *script {
			one, top := poolOfFour(sleeping)
			one.databaseCores, one.serviceCores, top.databaseCores, top.serviceCores = 0.05, 0.28, 0.2, 1.1
			return watched().play(one, top)
		}, result.Pool},
		"replies come in convoys": {func() *script {
			return watched().play(scene{Step: users(1), perSecond: 10, latencyMS: 100, backends: active(1, ""), databaseCores: 1, serviceCores: 0.01},
				scene{Step: users(80), perSecond: 40, latencyMS: 2000, pace: []float64{0, 0, 0, 4, 0, 0, 0, 4, 0, 0, 0, 4},
					backends: active(80, ""), databaseCores: 3.9, serviceCores: 0.05})
		}, result.DBCPU},
		"a backlog spills into 502s": {func() *script {
			top := hotRow(16, 50)
			top.each = func(half int) record.Record {
				n := int64(half / 2 * 10)
				failed := record.Requests{Name: "get", Scheduled: n, Errors: map[string]int64{"502": n}, Failed: record.Histogram{{1, n, n}}}
				return record.Record{Load: &record.Load{EndedFailed: n, Requests: []record.Requests{failed}}}
			}
			return watched().play(hotRow(1, 50), top)
		}, result.RowLock},
		"successes keep up while many requests fail": {func() *script {
			top := healthy(16)
			top.failing = map[string]int64{"500": 1000}
			return watched().play(healthy(1), top)
		}, result.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.play().end(t)
			if wantLimit(t, r, c.want); found(r, result.Stall) {
				t.Errorf("the findings are %+v", r.Findings)
			}
		})
	}
}

func TestAJobThatRunsOnlyDuringTheTopStepIsBackground(t *testing.T) {
	one := scene{Step: users(1), perSecond: 100, latencyMS: 10, backends: active(1, ""), resting: true, databaseCores: 0.3, serviceCores: 0.2}
	top := scene{Step: users(8), perSecond: 300, latencyMS: 26, backends: append(active(3, ""), busyWith(6, 900, 2, reportID, "")...), databaseCores: 3.4, serviceCores: 0.5}
	if v := watched().play(rest(nil), one, top, one).end(t).Verdict; v.Limit != result.DBCPU || v.Background != "mailer" {
		t.Errorf("the verdict is %+v", v)
	}
}

func TestBackgroundWorkIsNotBlamedForARequestThatUsesTwiceAsMuch(t *testing.T) {
	job := busyWith(3, 900, 2, reportID, "")
	v := newScript(record.Header{DBCores: 4}, monitored()).play(rest(job),
		scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: append(active(1, ""), job...)},
		scene{Step: users(6), perSecond: 132, latencyMS: 45, backends: append(active(6, ""), job...)}).end(t).Verdict
	if v.Limit != result.DBCPU || v.Request != "get" {
		t.Errorf("the verdict is %+v", v)
	}
}

func TestAFewIdleConnectionsDoNotRuleThePoolOut(t *testing.T) {
	one, top := poolOfFour(sleeping)
	one.backends, top.backends = append(one.backends, spare(2)...), append(top.backends, spare(2)...)
	r := watched().play(one, top).end(t)
	if len(r.Verdict.Alternatives) == 0 || r.Verdict.Alternatives[0].Limit != result.Pool || slices.Contains(r.WouldNot, "a larger pool") {
		t.Errorf("the verdict is %+v, and %q would not help", r.Verdict, r.WouldNot)
	}
}

// proved plays a pool of four through the tap, and a proof whose inside arm gets so much.
func proved(t *testing.T, inside float64) *result.Result {
	s := watched().play(
		tapped(scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: active(1, sleeping)}, 0),
		tapped(scene{Step: users(16), perSecond: 200, latencyMS: 80, backends: active(4, sleeping)}, 0))
	s.emit(record.Record{Notice: &record.Notice{Source: record.SourceProof, Kind: record.NoticeRequested}})
	plan := s.ProofPlan()
	round := func(arm record.Arm, perSecond float64, delay time.Duration) scene {
		return tapped(scene{Step: record.Step{Purpose: record.PurposeProof, Users: plan.Users, Proof: &record.ProofArm{Arm: arm}}, perSecond: perSecond}, delay)
	}
	for range 5 {
		s.play(round(record.ArmControl, 252, 0), round(record.ArmInside, inside, plan.Delay), round(record.ArmOutside, 252, plan.Delay))
	}
	return s.end(t)
}

func TestAProofRaisesTheCeilingToItsControlAndCannotTellAPoolFromWorkers(t *testing.T) {
	if v := proved(t, 156).Verdict; v.Limit != result.Pool || !*v.Proved || *v.Ceiling < 251.9 || v.Confidence != result.Medium {
		t.Errorf("the verdict is %+v, with a ceiling of %v", v, *v.Ceiling)
	}
}

func TestTheRunnerUpTakesThePlaceOfAWithdrawnVerdict(t *testing.T) {
	r := proved(t, 252)
	if v := r.Verdict; v.Limit != result.Service || *v.Proved || v.Confidence != result.Low || r.Proof.Limit != result.Pool {
		t.Errorf("the verdict is %+v, and the proof %+v", v, r.Proof)
	}
	wantText(t, []string{r.Verdict.Summary}, "that verdict is withdrawn")
}

func TestThinkTimeAndOneSlowRequestAreNoDisturbance(t *testing.T) {
	thinking := scene{Step: users(10), perSecond: 20, latencyMS: 10, pace: []float64{1, 0, 0, 1, 0, 0, 1, 0, 0, 1}, each: func(int) record.Record {
		return record.Record{Load: &record.Load{Paused: 4950 * time.Millisecond, Pauses: 3}}
	}}
	slow := healthy(16)
	slow.each = func(int) record.Record {
		return record.Record{Load: &record.Load{Ages: record.Histogram{{record.BucketIndex(1600 * time.Millisecond), 1, int64(1600 * time.Millisecond)}}}}
	}
	for _, r := range []*result.Result{newScript(record.Header{Mode: record.ModeK6}, monitored()).play(thinking).end(t), watched().play(healthy(1), slow).end(t)} {
		if found(r, result.Stall) || found(r, result.StarvedUsers) {
			t.Errorf("the findings are %+v", r.Findings)
		}
	}
}

func TestConnectionsThatOnlyPollAreNotSpare(t *testing.T) {
	listeners := busyWith(16, 700, 1, reportID, "")
	for i := range listeners {
		listeners[i].State, listeners[i].StateUS, listeners[i].StatementUS = record.StateIdle, 200_000, 200_000
	}
	one, top := poolOfFour(sleeping)
	one.backends, top.backends = append(one.backends, listeners...), append(top.backends, listeners...)
	r := watched().play(rest(listeners), one, top).end(t)
	wantLimit(t, r, result.Pool)
	wantText(t, []string{r.Verdict.Summary}, "16 more that only repeat `SELECT sum(total) FROM orders`")
}

func TestOneFullCoreThatOtherRequestsPassIsNoEventLoop(t *testing.T) {
	header := record.Header{Requests: []record.RequestInfo{{Name: "browse", Weight: 9}, {Name: "pay", Weight: 1}}}
	probe := func(name string, perSecond, cores float64) scene {
		return scene{Step: record.Step{Purpose: record.PurposeProbe, Probe: name}, name: name, perSecond: perSecond, latencyMS: 1000 / perSecond,
			backends: active(1, ""), resting: true, databaseCores: 0.01, serviceCores: cores}
	}
	for browseMS, want := range map[float64]result.Limit{5: result.ServiceSerial, 70: result.Service} {
		top := scene{Step: users(16), perSecond: 200, mix: map[string]float64{"browse": browseMS, "pay": 800 - 9*browseMS},
			backends: append(active(1, ""), spare(9)...), resting: true, databaseCores: 0.1, serviceCores: 1}
		one := scene{Step: users(1), perSecond: 100, mix: map[string]float64{"browse": 5, "pay": 50}, backends: active(1, ""), resting: true}
		wantLimit(t, newScript(header, monitored()).play(one, top, probe("browse", 200, 0.02), probe("pay", 20, 0.98)).end(t), want)
	}
}
