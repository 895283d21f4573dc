package tried

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// attempt alternates between two throughputs, and lets edit change each block.
func attempt(change record.Change, without, with int64, edit func(*record.Block)) *record.Attempt {
	a := &record.Attempt{Change: change, How: "so"}
	for i, rounds := range []int64{1, 2, 2, 2, 2, 2, 1} {
		b, rate := record.Block{Changed: i%2 == 1, Span: time.Duration(rounds) * time.Second, Errors: map[string]int64{}}, without
		if b.Changed {
			if rate = with; change.Rehearsal != "" {
				b.Rehearsed = &record.Rehearsed{Applied: 100}
			}
		}
		for range rounds {
			b.Rounds = append(b.Rounds, record.Round{Span: time.Second, OK: rate + int64(i%3) - 1, Timed: rate, Latency: 10 * time.Second})
		}
		b.OK, b.Ended, b.Statements = rounds*rate, rounds*rate, 5*rounds*rate
		if edit != nil {
			edit(&b)
		}
		a.Blocks = append(a.Blocks, b)
	}
	return a
}

func on(changed bool, edit func(*record.Block)) func(*record.Block) {
	return func(b *record.Block) {
		if b.Changed == changed {
			edit(b)
		}
	}
}

func TestATrialIsJudgedOrVoid(t *testing.T) {
	index, drop := record.Change{Indexes: []string{"i"}}, record.Change{Rehearsal: "drop"}
	fail := func(kind string) func(*record.Block) { return func(b *record.Block) { b.Errors[kind] = b.OK / 5 } }
	atRate := func(a *record.Attempt) *record.Attempt { a.Rate = 100; return a }
	busy := attempt(drop, 100, 400, func(b *record.Block) { b.Statements += int64(1000 * b.Span.Seconds()) })
	busy.RestStatements = 1000
	for name, c := range map[string]struct {
		attempt *record.Attempt
		want    string
	}{
		"a gain":                   {attempt(index, 100, 200, nil), "helps"},
		"none":                     {attempt(index, 100, 101, nil), "no-gain"},
		"a loss":                   {attempt(index, 100, 50, nil), "hurts"},
		"from nothing":             {attempt(index, 1, 90, on(false, func(b *record.Block) { b.Rounds[0].OK = 0 })), "helps"},
		"more failures":            {attempt(index, 100, 200, on(true, fail("500"))), "void: 17% of the requests failed with it"},
		"failures mended":          {attempt(index, 100, 200, on(false, fail("500"))), "helps"},
		"failures hidden":          {attempt(drop, 100, 200, on(false, fail("500"))), "void: 0% of the requests failed with it"},
		"time-outs ended":          {attempt(drop, 100, 200, on(false, fail(record.ErrorTimeout))), "helps"},
		"fewer statements":         {attempt(drop, 100, 200, on(true, func(b *record.Block) { b.Statements = 3 * b.Ended })), "made 3 statements with it, against 5"},
		"statements of background": {busy, "helps"},
		"declined": {
			attempt(drop, 100, 200, on(true, func(b *record.Block) { b.Rehearsed = &record.Rehearsed{Applied: 1, Declined: 3, Because: "it is so"} })),
			"declined 75% of the calls, because it is so",
		},
		"never seen":       {attempt(drop, 100, 200, on(true, func(b *record.Block) { b.Rehearsed.Applied = 0 })), "did not pass the tap"},
		"a rate met":       {atRate(attempt(index, 100, 100, nil)), "no-gain"},
		"met, and quicker": {atRate(attempt(index, 100, 100, on(true, func(b *record.Block) { b.Rounds[0].Latency, b.Rounds[1].Latency = time.Second, time.Second }))), "quicker"},
		"no rounds":        {&record.Attempt{Change: index}, "too few rounds"},
	} {
		measured, got := Judge(c.attempt)
		if measured != nil {
			got = string(measured.Outcome)
			if measured.Significant != (got == "helps") || measured.Low > measured.Throughput || measured.High < measured.Throughput {
				t.Errorf("%s: %+v", name, measured)
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARoundIsTimedFromSuccessToSuccessButAStallCounts(t *testing.T) {
	const ms = time.Millisecond
	if got := throughput(record.Round{Span: time.Second, OK: 9, QuietBefore: 100 * ms, QuietAfter: 20 * ms}); math.Abs(got-1/0.12) > 1e-9 {
		t.Errorf("one every 120 ms gave %v", got)
	}
	if got := throughput(record.Round{Span: time.Second, OK: 10, QuietAfter: 900 * ms}); got != 10 {
		t.Errorf("a round that stalled gave %v", got)
	}
}

func TestAFixThatGainsNothingSinksAndTheWinnerIsAStep(t *testing.T) {
	fix := func(advice string, predicted float64, trial result.Trial) result.Fix {
		return result.Fix{Advice: advice, Predicted: &predicted, Trial: &trial, Then: strings.HasPrefix(advice, afterFirst)}
	}
	r := &result.Result{Verdict: result.Verdict{Ceiling: new(100.0), IfLifted: new(300.0)}, Fixes: []result.Fix{
		fix("index", 300, result.Trial{Indexes: []string{"i"}}),
		fix("after the first fix, more", 400, result.Trial{Replicas: 2}),
		fix("cheap", 250, result.Trial{Rehearsal: &result.Rehearsal{Kind: result.Cheap, Statement: "s"}}),
		fix("code", 150, result.Trial{Obstacle: "No."}),
		{Advice: "cores", Hardware: true},
	}}
	useless, _ := ChangeOf(r.Fixes[0])
	cheap, _ := ChangeOf(r.Fixes[2])
	later := record.Change{Pooler: true}
	var trials Trials
	for _, trial := range []record.Trial{
		{Attempt: attempt(useless, 100, 100, nil)}, {Attempt: attempt(cheap, 100, 200, nil)}, {Kept: &cheap},
		{Stage: 1, Seen: &record.Record{Header: &record.Header{}}}, {Stage: 1, Seen: &record.Record{End: &record.End{}}},
		{Stage: 1, Attempt: attempt(later, 200, 300, nil)}, {Stage: 1, Kept: &later}, {Stage: 7}, {Stage: -1},
	} {
		trials.Add(record.Record{Trial: &trial})
	}
	trials.Fold(r)
	var order []string
	for _, fix := range r.Fixes {
		if order = append(order, fix.Advice); (fix.Tried == nil) == (fix.NotTried == "") {
			t.Errorf("%s has both or neither of figures and a reason", fix.Advice)
		}
	}
	if got := strings.Join(order, "|"); got != "cheap|code|index|after the first fix that gained nothing, more|cores" || *r.Verdict.IfLifted != 250 {
		t.Errorf("got %s, and if_lifted %v", got, *r.Verdict.IfLifted)
	}
	if steps := r.Try.Steps; len(steps) != 2 || steps[0].Advice != "cheap" || !steps[0].Tried.UpperBound || !steps[1].Tried.UpperBound || steps[1].Tried.Throughput < 290 {
		t.Errorf("got the steps %+v", steps)
	}
}
