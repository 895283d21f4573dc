package main

import (
	"slices"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/poisson"
	"github.com/chokepoint/chokepoint/tools/score/systems"
)

func TestAPlanPassesOnlyIfItIsEnoughAndNeedsItsLastStep(t *testing.T) {
	const denial = "No number of replicas will do."
	var (
		spread   = result.PlanStep{Remedy: "key-advisory-lock", Limit: result.AdvisoryLock, Request: "invoice"}
		replicas = result.PlanStep{Remedy: "more-workers", Replicas: 6}
		stray    = result.PlanStep{Remedy: "batch", Request: "view"}
	)
	check := func(s systems.Setting, perSecond, _ float64) (poisson.Outcome, error) {
		return poisson.Outcome{Held: perSecond <= 30 || slices.Contains(s.Fixes, "invoice-spread")}, nil
	}
	searches := planSearches(1)
	oneKey := searches[slices.IndexFunc(searches, func(s search) bool { return s.about().name == "plan-one-key" })]
	for _, c := range []struct {
		name, outlook     string
		plan              []result.PlanStep
		reachable, passes bool
	}{
		{"right", denial, []result.PlanStep{spread}, true, true},
		{"a step too many", denial, []result.PlanStep{spread, replicas}, true, false},
		{"not enough", denial, []result.PlanStep{stray}, true, false},
		{"no plan", denial, nil, false, false},
		{"no promise", denial, []result.PlanStep{spread}, false, false},
		{"silent on replicas", "", []result.PlanStep{spread}, true, false},
		{"replicas first", denial, []result.PlanStep{replicas, spread}, true, false},
	} {
		found := &result.Capacity{Rate: 30, Plan: c.plan, Outlook: c.outlook, Reachable: &c.reachable}
		var kept searchSheet
		if m := oneKey.judge(found, 90, kept.noting(check)); m.passed != c.passes {
			t.Errorf("%s: passed is %t: %q", c.name, m.passed, m.lines)
		}
		if m := oneKey.judge(found, 90, kept.recall); m.passed != c.passes {
			t.Errorf("%s, replayed: passed is %t: %q", c.name, m.passed, m.lines)
		}
		if found.Rate = 35; oneKey.judge(found, 90, kept.recall).passed {
			t.Errorf("%s: a replay passes at a goal that was never tried", c.name)
		}
	}
}
