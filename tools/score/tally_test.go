package main

import (
	"errors"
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
		sheet:  sheet{Case: "case", Seed: 1, Truth: truth},
		result: &result.Result{Verdict: result.Verdict{Limit: limit, Object: object}},
	}
}

func rightOnes(n int) []outcome {
	return slices.Repeat([]outcome{said(hotRow, result.RowLock, "public.a")}, n)
}

func predicted(ifLifted *float64) outcome {
	o := rightOnes(1)[0]
	o.FixedThroughput, o.result.Verdict.IfLifted = 100, ifLifted
	return o
}

func withProof(o outcome, proved bool) outcome {
	o.Prove, o.result.Verdict.Proved = true, &proved
	return o
}

func tallyOf(outcomes ...outcome) *tally {
	var t tally
	for _, o := range outcomes {
		t.add(o)
	}
	return &t
}

func TestGrades(t *testing.T) {
	lookalike := faults.Truth{Limit: result.Pool, Also: result.Service}
	for name, c := range map[string]struct {
		outcome outcome
		want    grade
	}{
		"limit and object":     {said(hotRow, result.RowLock, "public.a"), right},
		"another table":        {said(hotRow, result.RowLock, "public.b"), wrong},
		"no table":             {said(hotRow, result.RowLock, ""), wrong},
		"another limit":        {said(hotRow, result.TableLock, "public.a"), wrong},
		"no limit":             {said(hotRow, "", ""), wrong},
		"unknown":              {said(hotRow, result.Unknown, ""), unknown},
		"the lookalike":        {said(lookalike, result.Service, ""), right},
		"an object not needed": {said(lookalike, result.Pool, "api"), right},
		"no result":            {outcome{err: errors.New("failed")}, noResult},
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
	for name, c := range map[string]struct {
		outcomes []outcome
		missed   string
	}{
		"one miss in 20":  {append(rightOnes(19), miss), ""},
		"one miss in 19":  {append(rightOnes(18), miss), "95%"},
		"a false alarm":   {append(rightOnes(99), said(healthy, result.Pool, "")), "false alarm"},
		"a failed run":    {append(rightOnes(99), outcome{err: errors.New("failed")}), "every case runs"},
		"one wild guess":  {[]outcome{predicted(new(95.0)), predicted(new(108.0)), predicted(new(300.0))}, ""},
		"low predictions": {[]outcome{predicted(new(80.0))}, "if_lifted"},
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
	cpuBound.Truth.FixedCPUBound = true
	chatty := said(healthy, result.None, "")
	chatty.Truth.Findings = []result.FindingKind{result.IdleInTransaction}
	chatty.Truth.TapFindings = []result.FindingKind{result.RoundTrips}
	chatty.result.Findings = []result.Finding{{Kind: result.IdleInTransaction}}
	tapped := chatty
	tapped.Tap = true

	got := tallyOf(predicted(new(96.0)), predicted(new(110.0)), cpuBound, chatty, tapped).String()
	want := `verdicts      5 of 5 right (100.0%), 0 wrong, 0 unknown, 0 not measured
false alarms  0 of 2 healthy cases
findings      2 of 3 expected were found
if_lifted     off by 7.0% at the median and 10.0% at worst (case-1), over 2 cases
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if line := tapped.String(); !strings.Contains(line, "missing findings [round-trips]") {
		t.Errorf("the line does not name the missing finding: %s", line)
	}
}
