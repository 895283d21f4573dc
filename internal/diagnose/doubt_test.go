package diagnose

import (
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func flat(backends []record.Backend) []scene {
	return []scene{
		{Step: users(1), perSecond: 50, latencyMS: 20, backends: backends},
		{Step: users(16), perSecond: 50, latencyMS: 320, backends: backends},
	}
}

func TestWhatCannotBeSeenIsUnknownAndNeverRuledOut(t *testing.T) {
	blind := monitored()
	blind.Monitor = false
	for next, s := range map[string]*script{
		"Give --db":                     newScript(record.Header{}, nil).play(flat(nil)...),
		`GRANT pg_monitor TO "watcher"`: newScript(record.Header{}, blind).play(flat([]record.Backend{{PID: 1, Client: 1, State: record.StateHidden}})...),
		"the one that the service uses": watched().play(flat(nil)...),
	} {
		r := s.end(t)
		wantLimit(t, r, result.Unknown)
		wantText(t, []string{r.Verdict.Summary}, next)
		if v := r.Verdict; v.Ceiling != nil || v.IfLifted != nil || v.MoreReplicasHelp != nil || len(r.RuledOut) > 1 {
			t.Errorf("verdict %+v, ruled out %q", v, r.RuledOut)
		}
	}
}

func TestAServiceThatNeverRepliesIsSaidToHang(t *testing.T) {
	r := watched().play(scene{Step: users(1)}, scene{Step: users(4)}).end(t)
	wantLimit(t, r, result.Unknown)
	wantText(t, []string{r.Verdict.Summary}, "The service hangs: 4 requests had no reply")
}

func TestAGapInTheSamplesWithholdsTheVerdict(t *testing.T) {
	top := hotRow(16, 50)
	top.each = func(half int) record.Record {
		kind := map[bool]record.NoticeKind{true: record.NoticeLost, false: record.NoticeBack}[half == 1]
		return record.Record{Notice: &record.Notice{Source: record.SourceDatabase, Kind: kind, Text: "the database " + string(kind)}}
	}
	r := watched().play(hotRow(1, 50), top).end(t)
	wantLimit(t, r, result.Unknown)
	wantText(t, r.Steps[1].Events, "gap")
	wantText(t, r.Warnings, "the database lost")
}

func TestRequestsThatAlwaysFailGetAWarningAndNoVerdict(t *testing.T) {
	failing := map[string]int64{"404": 1000}
	r := watched().play(scene{Step: users(1), failing: failing}, scene{Step: users(16), failing: failing}).end(t)
	wantLimit(t, r, result.Unknown)
	wantText(t, r.Warnings, "MOST REQUESTS FAILED at 1 user (100% 404)")
}

func TestTheTestItselfIsDistrusted(t *testing.T) {
	drifting := hotRow(16, 50)
	drifting.pace = []float64{1, 1, 3, 3}
	again := hotRow(1, 100)
	again.Purpose = record.PurposeBaseline
	r := newScript(record.Header{Requests: []record.RequestInfo{{Name: "get"}}, Tap: &record.TapInfo{Listen: "127.0.0.1:6433"}}, monitored()).play(
		hotRow(1, 8), drifting, scene{Step: record.Step{Purpose: record.PurposeSettle}, backends: active(2, "")}, again,
	).Result()
	for _, want := range []string{
		"killed", "same data", "drifted", "the service was cold", "work went on", "too few for a p95", "tap saw no traffic. Point",
	} {
		wantText(t, r.Warnings, want)
	}
}

func TestAGaugeThatClimbsIsABacklogAndOneThatDoesNotIsRuledOut(t *testing.T) {
	for _, perHalf := range []float64{0, 20} {
		top := hotRow(16, 50)
		top.each = func(half int) record.Record {
			return record.Record{Gauge: &record.Gauge{Name: "jobs", Value: float64(half%2) + perHalf*float64(half)}}
		}
		r := watched().play(hotRow(1, 50), top).end(t)
		if found(r, result.Backlog) != (perHalf > 0) {
			t.Errorf("growing by %v, the findings are %+v", perHalf, r.Findings)
		}
		if perHalf == 0 {
			wantText(t, r.RuledOut, "a backlog in jobs")
		}
	}
}

// tapped adds the tap's view of hotRow's transactions, each with a proof's delay.
func tapped(c scene, injected time.Duration) scene {
	n := int64(c.perSecond / 2)
	each := func(d time.Duration) time.Duration { return d * time.Duration(n) }
	c.each = func(int) record.Record {
		return record.Record{Tap: &record.Tap{
			Transactions: n, RoundTrips: 2 * n, Injected: each(injected), Injections: n * min(int64(injected), 1),
			Kinds: []record.TransactionKind{{ID: 1, Count: n, Open: true, Total: each(20 * time.Millisecond), Steps: []record.TransactionStep{
				{Statement: updateID, Calls: n, RoundTrips: n, Server: each(time.Millisecond), Keyed: n, Keys: []record.KeyCount{{Hash: 7, Count: n}}},
				{Statement: commitID, Calls: n, RoundTrips: n, Start: each(19 * time.Millisecond), Gap: each(18 * time.Millisecond), Server: each(time.Millisecond)},
			}}},
		}}
	}
	return c
}

func TestAProofConfirmsOrWithdrawsTheVerdict(t *testing.T) {
	for _, c := range []struct {
		inside, outside float64
		outcome         string
		limit           result.Limit
	}{
		{34, 50, proof.Confirmed, result.RowLock},
		{50, 50, proof.Refuted, result.Unknown},
		{34, 34, proof.Refuted, result.Unknown},
		{42, 50, proof.Inconclusive, result.RowLock},
	} {
		s := watched().play(tapped(hotRow(1, 50), 0), tapped(hotRow(16, 50), 0))
		s.emit(record.Record{Notice: &record.Notice{Source: record.SourceProof, Kind: record.NoticeRequested}})
		plan := s.ProofPlan()
		if plan == nil || plan.Statement != updateID || plan.Delay != 10*time.Millisecond {
			t.Fatalf("the plan is %+v, want half the hold after the UPDATE", plan)
		}
		round := func(arm record.Arm, perSecond float64, delay time.Duration) scene {
			step := record.Step{Purpose: record.PurposeProof, Users: plan.Users, Proof: &record.ProofArm{Arm: arm}}
			return tapped(scene{Step: step, perSecond: perSecond}, delay)
		}
		for range 5 {
			s.play(round(record.ArmControl, 50, 0), round(record.ArmInside, c.inside, plan.Delay), round(record.ArmOutside, c.outside, plan.Delay))
		}
		r := s.end(t)
		wantLimit(t, r, c.limit)
		if proved := r.Verdict.Proved; r.Proof.Outcome != c.outcome || (proved == nil) != (c.outcome == proof.Inconclusive) || proved != nil && *proved != (c.outcome == proof.Confirmed) {
			t.Errorf("%+v: proved is %v, and the proof %+v", c, proved, r.Proof)
		}
	}
}

func TestAProofWithoutATapSaysWhyItDoesNotApply(t *testing.T) {
	s := watched().play(hotRow(1, 50), hotRow(16, 50))
	s.emit(record.Record{Notice: &record.Notice{Source: record.SourceProof, Kind: record.NoticeRequested}})
	r := s.end(t)
	if s.ProofPlan() != nil || r.Verdict.Proved != nil || r.Proof.Outcome != proof.NotApplicable {
		t.Errorf("the proof is %+v", r.Proof)
	}
	wantText(t, []string{r.Proof.Summary}, "--tap")
}
