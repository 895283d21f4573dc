//go:build unix

package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestTheDemoNamesTheTenantsRow(t *testing.T) {
	t.Parallel()
	r := measure(t, "demo", "--duration=2s").exits(0).saved()
	if v := r.Verdict; v.Limit != result.RowLock || v.Object != "public.tenant_config" || !strings.Contains(v.Row, "ACME") {
		t.Errorf("want ACME's row of public.tenant_config, got %+v", v)
	}
	if r.Tap == nil || !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Kind == result.RoundTrips }) {
		t.Errorf("want the tap to count the round trips, got %+v", r.Findings)
	}
}

func TestThePoolDemoRunsEveryPolicy(t *testing.T) {
	t.Parallel()
	v := measure(t, "demo", "pool", "--pool=2", "--hold=50ms", "--rate=100", "--duration=1s").exits(0)
	var e result.Experiment
	must(t, json.Unmarshal(v.stdout.Bytes(), &e))
	var names []string
	for _, variant := range e.Variants {
		names = append(names, variant.Name)
		// 100 arrivals cannot all be served within a budget of 100 ms, and throttle refuses none.
		step := variant.Result.TopStep()
		if step.Scheduled != 100 || variant.Name == "throttle" && step.Errors["503"] > 0 || variant.Name == "fail-fast" && step.Errors["503"] == 0 {
			t.Errorf("%s: got %+v", variant.Name, step.Figures)
		}
	}
	if want := []string{"unbounded", "throttle", "fail-fast", "predictive"}; !slices.Equal(names, want) {
		t.Errorf("the variants are %q, want %q", names, want)
	}
}
