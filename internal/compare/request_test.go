package compare

import (
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

var simulated = flag.Int("pairs", 20, "how many pairs of runs to simulate for each case")

// nPlusOne takes the culprit's p95 from about 13 to 62 ms.
func nPlusOne(s *shop) { s.slower, s.extraCalls = 4.8, 25 }

func unseen(s *shop) { s.tapped, s.probed = false, false }

func TestIdenticalRunsOfManyRequestsRarelyDiffer(t *testing.T) {
	for name, s := range map[string]shop{
		"independent":     quietShop,
		"correlated 0.6":  quietShop.but(func(s *shop) { s.spells, s.correlation = 0.2, 0.6 }),
		"correlated 0.85": quietShop.but(func(s *shop) { s.spells, s.correlation = 0.2, 0.85 }),
		"100 names":       quietShop.but(func(s *shop) { s.names, s.spells, s.correlation = 100, 0.2, 0.6 }),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alarms, inRequests := 0, 0
			for seed := range uint64(*simulated) {
				got, _ := Runs(s.run(2*seed), s.run(2*seed+1), 0)
				if got.Regression {
					alarms++
				}
				if strings.Contains(got.Summary, "Regression in") {
					inRequests++
				}
			}
			if t.Logf("%d false alarms in %d, %d of them in a request", alarms, *simulated, inRequests); alarms > max(*simulated/20, 2) {
				t.Fail()
			}
		})
	}
}

func TestAnNPlusOneInARareRequestIsFoundAndNamed(t *testing.T) {
	noisy := quietShop.but(func(s *shop) { s.spells, s.correlation = 0.2, 0.6 })
	for name, s := range map[string]shop{"with the tap": noisy, "by latency alone": noisy.but(unseen)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			found := 0
			for seed := range uint64(*simulated) {
				got, _ := Runs(s.run(2*seed), s.but(nPlusOne).run(2*seed+1), DefaultTolerance)
				if got.Regression && strings.HasPrefix(got.Summary, "Regression in "+culprit+":") && s.tapped == strings.Contains(got.Summary, itemQuery) {
					found++
				}
				if _, err := json.Marshal(got); err != nil {
					t.Fatal(err)
				}
			}
			if t.Logf("found in %d of %d", found, *simulated); found < *simulated*9/10 {
				t.Fail()
			}
		})
	}
}

func TestWhatIsARegressionInOneRequest(t *testing.T) {
	before := quietShop.run(1)
	changed := func(change func(*shop), edit func(*result.Result)) *result.Result {
		run := quietShop.but(change).run(2)
		edit(run)
		return run
	}
	same, asItIs := func(*shop) {}, func(*result.Result) {}
	want(t, "one statement more", before, changed(func(s *shop) { s.extraCalls = 1 }, asItIs), true,
		"Regression in request 7: statements went from 4 to 5", "New statement, 1 call a request: "+itemQuery)
	want(t, "no probes", before, changed(func(s *shop) { s.extraCalls, s.probed = 50, false }, func(r *result.Result) {
		r.Profile.Statements[itemQuery] = result.Sighting{Request: culprit, Code: "shop.py:41"}
	}), true, "Regression in the mean request: statements", "seen in request 7, from shop.py:41: "+itemQuery)
	want(t, "a job during a probe", before, changed(same, func(r *result.Result) {
		r.Profile.Alone[culprit].Tapped.Calls["DELETE FROM sessions"] = 9
	}), false, "No regression")
	want(t, "a statement rewritten", before, changed(same, func(r *result.Result) {
		for _, calls := range []map[string]float64{r.Profile.Alone[culprit].Tapped.Calls, r.Profile.Steps[0].Work.Tapped.Calls} {
			calls[itemQuery], calls[culprit] = calls[culprit], 0
		}
	}), false, "No regression")
	want(t, "CPU", before, changed(same, func(r *result.Result) {
		w := r.Profile.Alone[culprit]
		w.DatabaseCPUMS *= 10
		r.Profile.Alone[culprit] = w
	}), true, "Regression in request 7: database CPU went from")
	want(t, "a rare request fails", before, changed(same, func(r *result.Result) {
		q := &r.Steps[0].Requests[25]
		q.OK, q.Failed = 0, q.Scheduled
		r.Profile.Steps[0].Requests[q.Name] = result.Course{FailedShare: slices.Repeat([]float64{1}, 10)}
	}), true, "Regression in request 25: failures went from 0% to 100%")
}

func TestAnotherMixIsSaidAndIsNoRegression(t *testing.T) {
	slow := func(s shop) *result.Result {
		run := s.but(func(s *shop) { s.slower, s.probed = 5, false }).run(2)
		run.Steps[0].LatencyMS.P95 *= 3
		return run
	}
	before, more := quietShop.run(1), quietShop.but(func(s *shop) { s.names++ })
	want(t, "a new request", before, slow(more), false, "the runs are not alike", "The mix changed: only the new run has request 30.",
		"Not judged at a rate of 200/s: p95", "Not judged, as the mix changed: in request 7")
	want(t, "a request gone", more.run(1), slow(quietShop), false, "only the old run has request 30")
	reweighted := slow(quietShop)
	reweighted.Profile.Planned[culprit] = result.Planned{Share: 0.5}
	want(t, "other weights", before, reweighted, false, "request 7 went from 3.1% to 50% of the requests")
	atRandom := slow(quietShop)
	atRandom.Steps[0].Random = true
	want(t, "other arrivals", before, atRandom, false, "not judged: only one run had random arrivals")
	want(t, "an N+1 all the same", before, more.but(nPlusOne).run(2), true, "Regression in request 7: statements", itemQuery)
}

func TestAStopIsNoRegression(t *testing.T) {
	stopped := func(s shape, cutOff int64) *result.Result {
		run := made(2, s)
		run.Run.Ended, run.Steps[0].CutOff = "interrupted", cutOff
		return run
	}
	want(t, "late", made(1, healthy), stopped(healthy, 16), false, "No regression beyond", "leave out 16 requests that the stop cut off")
	want(t, "late, and slower", made(1, healthy), stopped(healthy.but(func(s *shape) { s.throughput = 100 }), 16), true, "Regression at 16 users")
	want(t, "at once", made(1, healthy), stopped(healthy.but(func(s *shape) { s.throughput, s.slices = 0, 1 }), 16), false,
		"The step at 16 users is not judged: the new run was stopped after 0.5 s")
	before, after := stopped(healthy, 700), made(1, healthy.but(func(s *shape) { s.p95 = 500 }))
	before.Steps[0].Users, before.Steps[0].Rate, after.Steps[0].Users, after.Steps[0].Rate = 0, 500, 0, 500
	want(t, "with its slowest still waiting", before, after, false, "the old run was stopped with 700 requests waiting")
}

func TestEachRunsWarningsAreCarriedOver(t *testing.T) {
	before, after := made(1, usual), made(2, usual)
	before.Warnings, after.Warnings = []string{"cold", "one key"}, []string{"one key", "noisy"}
	want(t, "warnings", before, after, false, "The old run: cold\nBoth runs: one key\nThe new run: noisy")
}
