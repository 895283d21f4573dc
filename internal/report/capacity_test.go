package report

import (
	"html"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// sampleRate is a mix of two requests, of which checkout queues as at one server of 93 a second.
func sampleRate(rate float64) result.CapacityStep {
	ms := 60 / max(1-rate/93, 0.01)
	step := result.CapacityStep{Step: sampleStep(0, min(rate, 93), ms/3), Held: ms*1.06 < 300}
	step.Rate = rate
	step.Requests = []result.Request{
		{Name: "browse", Figures: sampleStep(0, rate*0.9, 8+rate/20).Figures}, {Name: "checkout", Figures: sampleStep(0, rate*0.1, ms).Figures},
	}
	if !step.Held {
		step.BrokenBy, step.Detail = "p95{checkout} < 300ms", units.Millis(ms*1.06)
	}
	return step
}

// capacityResult misses its goal, and has a plan.
func capacityResult() *result.Result {
	r := unsaturatedResult()
	r.Requests = []result.Class{{Name: "browse", Share: 0.9, Probed: true}, {Name: "checkout", Share: 0.1, Probed: true}}
	r.Verdict = result.Verdict{Limit: result.RowLock, Object: "public.stock", Ceiling: new(93.0), Summary: "Ceiling: 93 req/s, set by one row of stock."}
	r.Steps = []result.Step{sampleStep(1, 40, 25), sampleStep(16, 93, 172)}
	r.Capacity = &result.Capacity{
		Outcome: result.CapacityFound, Unit: "req/s", Rate: 72, Confirmed: true, FailsAt: 78, BrokenBy: "p95{checkout} < 300ms", Request: "checkout",
		Summary: "Capacity: 72 req/s, short of the goal of 220.\nAt 78 req/s, checkout breaks p95{checkout} < 300ms.",
		Verdict: &result.Verdict{
			Limit: result.RowLock, Request: "checkout", Statement: updateSQL, Code: "shop.py:88", Confidence: result.High,
			Summary: "At 78 req/s requests wait for one row of stock.\nIt is held for 84% of the time.",
		},
		Objectives: []result.Objective{
			{Text: "p95{checkout} < 300ms", Request: "checkout", Statistic: "p95", BoundMS: 300}, {Text: "p99.5 < 1s", Statistic: "p99.5", BoundMS: 1000},
		},
		Steps: []result.CapacityStep{sampleRate(23), sampleRate(46), sampleRate(65), sampleRate(72), sampleRate(78), sampleRate(100)},
		Goal:  220, GoalMet: new(false), Reachable: new(true),
		Plan: []result.PlanStep{
			{Advice: "move the payment out of the transaction", Reaches: 130, Low: 110, High: 160, Tried: triedResult().Fixes[0].Tried},
			{Advice: "index the search", Reaches: 180, Low: 150, High: 230, SQL: fixSQL},
			{Advice: "run 2 replicas", Reaches: 260, Low: 225, High: 310, Replicas: 2, Hardware: true},
		},
		Outlook:  "These three changes should reach 220 req/s.\nReplicas alone would not.",
		Replicas: 2, Pool: 7, PoolerSize: 12, Connections: 14, ConnectionsAllowed: 97,
	}
	r.Thresholds = []result.Threshold{
		{Text: "p95{checkout} < 300ms", Passed: true, Detail: "282 ms at 72 req/s"}, {Text: "capacity >= 220 req/s", Detail: "the highest rate that held was 72 req/s"},
	}
	return r
}

// otherCapacities has the other outcomes.
func otherCapacities() map[string]*result.Result {
	with := func(c result.Capacity) *result.Result {
		r := capacityResult()
		c.Objectives, r.Capacity, r.Thresholds = r.Capacity.Objectives, &c, nil
		return r
	}
	light := sampleRate(90)
	light.Rate, light.Requests = 2, nil
	far := capacityResult()
	far.Capacity.Goal, far.Capacity.Reachable, far.Capacity.Outlook = 5000, new(false), "No number of replicas will do."
	far.Capacity.Summary, far.Capacity.Confirmed = "Capacity: about 72 req/s, far short of the goal of 5,000.", false
	return map[string]*result.Result{
		"capacity-far": far,
		"capacity-met": with(result.Capacity{
			Outcome: result.CapacityAtLeast, Rate: 65, Goal: 50, GoalMet: new(true), Steps: []result.CapacityStep{sampleRate(50), sampleRate(65)},
			Summary: "Capacity: at least 65 req/s, which meets the goal of 50.",
		}),
		"capacity-none": with(result.Capacity{
			Outcome: result.CapacityNone, FailsAt: 2, BrokenBy: light.BrokenBy, Steps: []result.CapacityStep{light}, Summary: "Even 2 req/s fails.",
		}),
		"capacity-unknown": with(result.Capacity{Outcome: result.CapacityUnknown, Goal: 50}),
	}
}

func TestACapacityLeadsEveryFormatInOneOrder(t *testing.T) {
	for extension, write := range resultSample(capacityResult()).formats() {
		text := html.UnescapeString(written(t, write))
		for _, want := range []string{
			"Capacity: 72 req/s", "At 78 req/s requests wait", "move the payment", "reaches about 130 req/s (likely 110 to 160)", "tried: 42 req/s",
			indexSQL, "needs more hardware", "Replicas alone would not.", "14 connections to the server, which allows 97", "held", "Ceiling: 93 req/s",
		} {
			var found bool
			if _, text, found = strings.Cut(text, want); !found {
				t.Fatalf("%s lacks %q in its place", extension, want)
			}
		}
	}
}

func TestOnlyAThresholdThatFailsAtTheCapacityIsBadNews(t *testing.T) {
	r := capacityResult()
	r.Thresholds = append(r.Thresholds, result.Threshold{Text: "statements < 5", Detail: "9"})
	head, ramp, _ := strings.Cut(written(t, resultSample(r).on(Terminal{})), "Where it fails")
	if !strings.Contains(head, "THRESHOLD FAILED statements < 5") || strings.Count(head+ramp, "THRESHOLD FAILED") != 1 {
		t.Errorf("got\n%s", head+ramp)
	}
}
