package demo

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/pool"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestThePoolDemoHasEveryPolicyAndOutwaitsItsBacklog(t *testing.T) {
	stage := prepare(t, Options{Database: pgtest.Database(t)}, "pool")
	policies := []pool.Policy{pool.Policy(stage.Scenario.Service.Env["POOL_POLICY"])}
	for _, v := range stage.Scenario.Variants {
		if v.Env["POOL_POLICY"] != v.Name {
			t.Errorf("the variant %s sets %v", v.Name, v.Env)
		}
		policies = append(policies, pool.Policy(v.Name))
	}
	if !slices.Equal(policies, pool.Policies) {
		t.Errorf("got %v", policies)
	}

	stage.SizePool(pool.Config{Size: 2, Hold: time.Second}, 20, 10*time.Second)
	if load := stage.Scenario.Load; load.Timeout < 100*time.Second || *load.Warmup != 0 || stage.Scenario.Service.Env["POOL_HOLD"] != "1s" {
		t.Errorf("got %+v and %v", load, stage.Scenario.Service.Env)
	}
}

func TestThePoolTableTellsRefusalsFromOtherFailures(t *testing.T) {
	step := result.Step{Throughput: 190, Figures: result.Figures{
		OK: 950, Failed: 1550, Statuses: map[int]int64{200: 950, 503: 1547},
		LatencyMS: result.Latency{P50: 140, P99: 150, Max: 160}, FailedLatencyMS: result.Latency{P50: 101},
	}}
	text := PoolTable(pool.Defaults(), 500, &result.Experiment{Variants: []result.Variant{
		{Name: "fail-fast", Result: &result.Result{Steps: []result.Step{step}}},
		{Name: "throttle", Error: "interrupted"},
	}})
	for _, want := range []string{
		"10 connections / 50 ms = 200 req/s", "the other 300", "fail-fast 190 200 950 1,547 140 ms 150 ms 160 ms 101 ms",
		"3 requests ended neither", "throttle was not measured: interrupted",
	} {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestNoPolicyIsPredictedToPassTheCeiling(t *testing.T) {
	for rate, want := range map[float64]float64{500: 200, 50: 50} {
		e := &result.Experiment{Recommended: "unbounded", Variants: []result.Variant{{}, {Result: &result.Result{}}, {Error: "interrupted"}}}
		ExplainPool(pool.Defaults(), rate, e)
		if got := *e.Variants[1].Predicted; got != want || e.Variants[2].Predicted != nil || e.Recommended != "" {
			t.Errorf("at %v a second, predicted %v in %+v", rate, got, e)
		}
	}
}
