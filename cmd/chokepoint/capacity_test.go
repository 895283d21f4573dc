package main

import (
	"slices"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestCapacityKeepsToItsRateAndIsReportedAgain(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	v := measure(t, "capacity", target.url+"/ok", "--threshold", "p50 < 20s", "--max-rate=40", "--max-time=8s", "--goal=1000x").exits(3)
	r := v.saved()
	if c := r.Capacity; c.Rate > 40 || c.Outcome == result.CapacityNone || slices.ContainsFunc(c.Steps, func(s result.CapacityStep) bool { return !s.Random || s.Rate > 40 }) {
		t.Errorf("want random arrivals, at most 40 a second: %+v", c)
	}
	// The users of a step start at once.
	if sent := float64(target.received.Load()); sent > 40*r.Run.Seconds+float64(2*r.TopStep().Users+len(r.Capacity.Steps)*2) {
		t.Errorf("%v requests in %.1f s are more than 40 a second", sent, r.Run.Seconds)
	}
	v.reported().exits(3)
}

func TestCapacitySaysWhenNothingSucceeds(t *testing.T) {
	t.Parallel()
	v := measure(t, "capacity", serve(t, "").url+"/absent", "--threshold", "p95 < 1s", "--max-time=20s").exits(3).complains("no request succeeded")
	if c := v.saved().Capacity; c.Outcome != result.CapacityNone || c.BrokenBy != result.BrokenByFailures {
		t.Errorf("want no capacity: %+v", c)
	}
}

func TestCapacityRefusesWhatItCannotSearchBy(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	for complaint, args := range map[string][]string{
		"needs an objective":    {"--threshold=throughput > 10"},
		"chooses the load":      {"--threshold=p95<1s", "--rate=10"},
		"is no goal":            {"--threshold=p95<1s", "--goal=1,200"},
		"above --max-rate":      {"--threshold=p95<1s", "--goal=50/s", "--max-rate=20"},
		"has no room for steps": {"--threshold=p95<1s", "--duration=1m", "--max-time=2m"},
		"must be at least 1":    {"--threshold=p95<1s", "--replicas=0"},
	} {
		chokepoint(t, append([]string{"capacity", target.url + "/ok"}, args...)...).exits(2).complains(complaint)
	}
	if n := target.received.Load(); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestRandomArrivalsKeepTheirCount(t *testing.T) {
	t.Parallel()
	step := onlyStep(t, measure(t, "run", serve(t, "").url+"/ok", "--rate=400", "--arrivals=random", "--requests=101").exits(0).saved())
	if step.Scheduled != 101 || !step.Random {
		t.Errorf("want 101 at random, got %+v", step)
	}
	chokepoint(t, "run", "http://localhost/", "--users=2", "--arrivals=random").exits(2).complains("needs --rate")
}
