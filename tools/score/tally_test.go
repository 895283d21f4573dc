package main

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

var (
	hotRow  = faults.Truth{Limit: result.RowLock, Object: "public.a", Inside: true}
	healthy = faults.Truth{Limit: result.None, Healthy: true}
)

func said(truth faults.Truth, limit result.Limit, object string) outcome {
	return outcome{
		sheet:  sheet{Set: faults.Catalogue, Case: "case", Seed: 1, Truth: truth},
		result: &result.Result{Verdict: result.Verdict{Limit: limit, Object: object}},
	}
}

func rightOnes(n int) []outcome {
	return slices.Repeat([]outcome{said(hotRow, result.RowLock, "public.a")}, n)
}

func predicted(ifLifted *float64) outcome {
	o := rightOnes(1)[0]
	o.FixedThroughput, o.result.Verdict.IfLifted = 100, ifLifted
	if ifLifted != nil {
		return within(o, *ifLifted/1.5, *ifLifted*1.5)
	}
	return o
}

func within(o outcome, low, high float64) outcome {
	o.result.Verdict.IfLiftedLow, o.result.Verdict.IfLiftedHigh = &low, &high
	return o
}

// with changes a right verdict on a hot row, or its truth.
func with(change func(*faults.Truth, *result.Verdict)) outcome {
	o := rightOnes(1)[0]
	change(&o.Truth, &o.result.Verdict)
	return o
}

func blaming(truth faults.Truth, request, background, statement string) outcome {
	truth.Limit = result.RowLock
	return with(func(t *faults.Truth, v *result.Verdict) {
		*t, v.Request, v.Background, v.Statement = truth, request, background, statement
	})
}

// stalled is a run that was paused from 10 s to 12 s.
func stalled(findings ...result.Finding) outcome {
	o := said(faults.Truth{
		Limit: result.None, Also: result.Unknown, Findings: []result.FindingKind{result.Stall},
		NotOfRequests: []result.FindingKind{result.IdleInTransaction}, FindingsDecide: true,
	}, result.Unknown, "")
	o.Event, o.result.Findings = &result.Period{AtSeconds: 10, Seconds: 2}, findings
	return o
}

func stallAt(seconds float64) result.Finding {
	return result.Finding{Kind: result.Stall, When: &result.Period{AtSeconds: seconds, Seconds: 2}}
}

func measured(o outcome, steps ...result.Step) outcome {
	o.result.Steps = steps
	return o
}

func withProof(o outcome, proved bool) outcome {
	o.Prove, o.result.Verdict.Proved = true, &proved
	return o
}

func tallyOf(outcomes ...outcome) *scorecard {
	var t scorecard
	for _, o := range outcomes {
		t.add(o)
	}
	return &t
}

func TestGrades(t *testing.T) {
	lookalike := faults.Truth{Limit: result.Pool, Also: result.Service}
	checkout, mailer := faults.Truth{Request: "POST /pay"}, faults.Truth{Background: "mailer"}
	loops := faults.Truth{BackgroundStatement: "outbox"}
	wild := predicted(new(250.0))
	wild.Truth.LiftDecides = true
	for name, c := range map[string]struct {
		outcome outcome
		want    grade
	}{
		"limit and object":             {said(hotRow, result.RowLock, "public.a"), right},
		"another table":                {said(hotRow, result.RowLock, "public.b"), wrong},
		"no table":                     {said(hotRow, result.RowLock, ""), wrong},
		"another limit":                {said(hotRow, result.TableLock, "public.a"), wrong},
		"no limit":                     {said(hotRow, "", ""), wrong},
		"unknown":                      {said(hotRow, result.Unknown, ""), unknown},
		"the lookalike":                {said(lookalike, result.Service, ""), right},
		"an object not needed":         {said(lookalike, result.Pool, "api"), right},
		"the request":                  {blaming(checkout, "POST /pay", "", ""), right},
		"no request":                   {blaming(checkout, "", "", ""), wrong},
		"the request, and a bystander": {blaming(checkout, "POST /pay", "mailer", ""), wrong},
		"a bystander":                  {blaming(faults.Truth{Innocent: true}, "", "mailer", ""), wrong},
		"the background":               {blaming(mailer, "", "mailer", ""), right},
		"other background":             {blaming(mailer, "", "batch", ""), wrong},
		"the service's loops":          {blaming(loops, "", "api", "SELECT 1 FROM outbox"), right},
		"their statement alone":        {blaming(loops, "GET /", "", "SELECT 1 FROM outbox"), wrong},
		"a request's statement":        {blaming(loops, "", "api", "SELECT 1 FROM orders"), wrong},
		"a stall, in time":             {stalled(stallAt(10.2)), right},
		"a stall at another time":      {stalled(stallAt(4)), wrong},
		"no stall":                     {stalled(), wrong},
		"a fault laid on a request":    {stalled(stallAt(10), result.Finding{Kind: result.IdleInTransaction, Request: "GET /"}), wrong},
		"a wild promise":               {wild, wrong},
		"no result":                    {outcome{err: errors.New("failed")}, noResult},
	} {
		if got := c.outcome.grade(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTargets(t *testing.T) {
	miss := said(hotRow, result.Unknown, "")
	decoy := faults.Truth{Limit: result.None, Decoy: result.RowLock}
	stacked := rightOnes(1)[0]
	stacked.Tap, stacked.Truth.TapRungs = true, []string{"public.a", "public.b"}
	stacked.result.Ceilings = []result.Ceiling{{Object: "public.a"}}
	sure := with(func(_ *faults.Truth, v *result.Verdict) { v.Limit, v.Confidence = result.Pool, result.High })
	mixes := append(rightOnes(9), miss)
	for i := range mixes {
		mixes[i].Set = "mixes"
	}
	exact := func() outcome { return predicted(new(100.0)) }
	for name, c := range map[string]struct {
		outcomes []outcome
		missed   string
	}{
		"one miss in 20":           {append(rightOnes(19), miss), ""},
		"one miss in 19":           {append(rightOnes(18), miss), "95%"},
		"a false alarm":            {append(rightOnes(99), said(healthy, result.Pool, "")), "false alarm"},
		"a failed run":             {append(rightOnes(99), outcome{err: errors.New("failed")}), "every case runs"},
		"one wild guess":           {append(slices.Repeat([]outcome{exact()}, 4), predicted(new(300.0))), ""},
		"one mix in 10":            {mixes, ""},
		"one mix in 9":             {mixes[1:], "90%"},
		"sure and wrong":           {append(rightOnes(99), sure), "high"},
		"a range beside the truth": {[]outcome{within(exact(), 101, 120)}, "ranges"},
		"a wide range":             {[]outcome{within(exact(), 50, 151)}, "times its bottom"},
		"a fix that gains little":  {[]outcome{measured(exact(), result.Step{Users: 16, Throughput: 90})}, "truth"},
		"health that does not scale": {[]outcome{measured(said(healthy, result.None, ""),
			result.Step{Users: 4, Throughput: 90}, result.Step{Users: 16, Throughput: 120})}, "truth"},
		"low predictions": {[]outcome{predicted(new(90.0))}, "locks and pools"},
		"no prediction":   {[]outcome{predicted(nil)}, "if_lifted"},
		"a proof":         {[]outcome{withProof(rightOnes(1)[0], true)}, ""},
		"a failed proof":  {[]outcome{withProof(rightOnes(1)[0], false)}, "inside proved"},
		"a proved decoy":  {append(rightOnes(99), withProof(said(decoy, result.RowLock, "public.a"), true)), "wrong verdict"},
		"a hidden lock":   {[]outcome{stacked}, "stacked"},
		"no case":         {nil, "nothing was scored"},
	} {
		err := tallyOf(c.outcomes...).checkTargets()
		if (err == nil) != (c.missed == "") || err != nil && !strings.Contains(err.Error(), c.missed) {
			t.Errorf("%s: got %v, want %q", name, err, c.missed)
		}
	}
}

func TestTotals(t *testing.T) {
	cpuBound := predicted(new(900.0))
	cpuBound.Set, cpuBound.Seconds, cpuBound.Truth.Limit, cpuBound.result.Verdict.Limit = "mixes", 75, result.DBCPU, result.DBCPU
	chatty := said(healthy, result.None, "")
	chatty.Truth.Findings = []result.FindingKind{result.IdleInTransaction}
	chatty.Truth.TapFindings = []result.FindingKind{result.RoundTrips}
	chatty.result.Findings = []result.Finding{{Kind: result.IdleInTransaction}}
	tapped := chatty
	tapped.Tap = true

	got := tallyOf(predicted(new(96.0)), predicted(new(110.0)), cpuBound, chatty, tapped).String()
	got = regexp.MustCompile(`  +`).ReplaceAllString(got, "|")
	for _, want := range []string{
		"|catalogue|mixes|all\n", "right|4 of 4|1 of 1|5 of 5\n", "false alarms|0 of 2|-|0 of 2\n", "findings made|2 of 3|-|2 of 3\n",
		"median error|7.0%|800.0%|10.0%\n", "locks and pools|7.0%|-|7.0%\n", "hold the truth|2 of 2|0 of 1|2 of 3\n", "|1m15s\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if line := tapped.String(); !strings.Contains(line, "missing findings [round-trips]") {
		t.Errorf("the line does not name the missing finding: %s", line)
	}
}
