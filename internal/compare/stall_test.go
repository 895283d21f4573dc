package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

var healthy = shape{users: 16, throughput: 360, p95: 50, noise: 0.05, slices: 20}

// stall leaves a share of the throughput in some slices of a run's one step.
func stall(run *result.Result, from, slices int, left float64, diagnosed bool) *result.Result {
	step := &run.Steps[0]
	for i := from; i < from+slices; i++ {
		step.Throughput -= run.Timeline[i].Throughput * (1 - left) / float64(len(run.Timeline))
		run.Timeline[i].Throughput *= left
		run.Timeline[i].P95MS = 0
	}
	if after := from + slices; after < len(run.Timeline) {
		run.Timeline[after].P95MS = 500 * float64(slices)
	}
	if diagnosed {
		step.Stalls = append(step.Stalls, result.Period{AtSeconds: float64(from) / 2, Seconds: float64(slices) / 2})
	}
	return run
}

func want(t *testing.T, name string, before, after *result.Result, regression bool, phrases ...string) {
	t.Helper()
	got, err := Runs(before, after, DefaultTolerance)
	if err != nil {
		t.Fatal(err)
	}
	said := got.Summary + "\n" + strings.Join(got.Warnings, "\n")
	for _, phrase := range phrases {
		if got.Regression != regression || !strings.Contains(said, phrase) {
			t.Errorf("%s: want regression %v and %q in:\n%s", name, regression, phrase, said)
		}
	}
}

func TestAStallHidesNoRegressionOnEitherSide(t *testing.T) {
	slower := healthy.but(func(s *shape) { s.throughput = 270 })
	for _, diagnosed := range []bool{true, false} {
		for _, c := range []struct {
			from, slices int
			left         float64
		}{{6, 8, 0}, {0, 8, 0}, {12, 8, 0}, {9, 4, 0}, {2, 14, 0}, {6, 8, 0.2}} {
			name := fmt.Sprint(c, diagnosed)
			stalled := func(seed uint64, s shape) *result.Result {
				return stall(made(seed, s), c.from, c.slices, c.left, diagnosed)
			}
			want(t, name, made(1, healthy), stalled(2, healthy), true, "Regression at 16 users: throughput", "a stall in the new run.",
				fmt.Sprintf("The new run stalled at 16 users: for %d s from second %g", c.slices/2, float64(c.from)/2))
			want(t, name, stalled(1, healthy), made(2, slower), true, "Regression at 16 users, outside the stalls: throughput", "a stall in the old run.")
			want(t, name, stalled(1, healthy), made(2, healthy), false, "The old run stalled")
			want(t, name, stalled(1, healthy), stalled(2, healthy), false, "a stall in the new run and in the old run.")
		}
	}
	crowd := healthy.but(func(s *shape) { s.users = 2000 })
	want(t, "a stall shorter than a reply takes", made(1, crowd), stall(made(2, crowd), 6, 8, 0, false), true, "The new run stalled")
	slow := healthy.but(func(s *shape) { s.throughput = 8 })
	want(t, "a slow service", made(1, slow), stall(made(2, slow), 6, 8, 0, false), true, "The new run stalled")
	want(t, "a stall within the tolerance", made(1, healthy), stall(made(2, healthy), 8, 1, 0, false), false, "The new run stalled")
}

func TestAStallThatIsCaughtUpShowsInTheTail(t *testing.T) {
	atRate := func(run *result.Result) *result.Result {
		run.Steps[0].Users, run.Steps[0].Rate = 0, 360
		return run
	}
	caughtUp := func() *result.Result {
		run := stall(atRate(made(2, healthy)), 4, 4, 0, false)
		for i := range 4 {
			run.Timeline[8+i].Throughput, run.Timeline[8+i].P95MS = 720, 2000-450*float64(i)
		}
		run.Steps[0].Throughput, run.Steps[0].LatencyMS.P95 = 360, 1800
		return run
	}
	want(t, "new", atRate(made(1, healthy)), caughtUp(), true, "Regression at a rate of 360/s: p95")
	want(t, "old", caughtUp(), atRate(made(1, healthy)), false, "The old run stalled")
	want(t, "old, and a longer tail", caughtUp(), atRate(made(1, healthy.but(func(s *shape) { s.p95 = 100 }))), true, "outside the stalls: p95")
}

func TestTheFailuresOfAnOldStallExcuseNoNewOnes(t *testing.T) {
	failing := healthy.but(func(s *shape) { s.failedShare = 0.05 })
	want(t, "failures", stall(made(1, failing), 6, 8, 0, true), made(2, failing), true, "outside the stalls: failures went from 0% to 5%")
}

func TestRepliesInBurstsAreNoStall(t *testing.T) {
	run := made(1, healthy.but(func(s *shape) { s.users, s.throughput = 100, 200 }))
	for from := 1; from < 20; from += 4 {
		stall(run, from, 3, 0, false) // all users get a reply every 2 s
	}
	if stalls := (side{run, 0}).stalls(); len(stalls) > 0 {
		t.Errorf("got %v", stalls)
	}
}

func TestLookingForStallsAddsNoFalseAlarms(t *testing.T) {
	const runs = 400
	for _, noise := range []float64{0.05, 0.15, 0.3} {
		noisy := healthy.but(func(s *shape) { s.noise = noise })
		for sides, name := range []string{"neither", "the old", "both"} {
			alarms := 0
			for seed := range uint64(runs) {
				pair := []*result.Result{made(2*seed, noisy), made(2*seed+1, noisy)}
				for _, run := range pair[:sides] {
					stall(run, 6, 6, 0, false)
				}
				if got, _ := Runs(pair[0], pair[1], 0); got.Regression {
					alarms++
				}
			}
			if t.Log(noise, name, alarms); alarms > runs/20 {
				t.Errorf("noise %v, %s stalled: %d false alarms in %d", noise, name, alarms, runs)
			}
		}
	}
}
