//go:build unix

package experiment

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

// outcomeOf compares variants whose trials lie within noise of the given
// throughputs, the baseline's first. adjust may alter each arm's results.
func outcomeOf(t *testing.T, variants string, noise float64, adjust func(arm int, r *result.Result), throughputs ...float64) *result.Experiment {
	t.Helper()
	f := newFixture(t, "dbname=unused", "variants: ["+variants+"]")
	f.BaselineName = "baseline"
	r := &runner{Options: f.Options}
	if err := r.plan(); err != nil {
		t.Fatal(err)
	}
	for i, a := range r.arms {
		for _, luck := range []float64{1, -1, 0, 0.5, -0.5} {
			measured := measuredAt(throughputs[i] * (1 + noise*luck))
			if adjust != nil {
				adjust(i, measured)
			}
			a.results = append(a.results, measured)
		}
	}
	return r.outcome()
}

func TestRecommendation(t *testing.T) {
	failing := func(arm int, r *result.Result) { r.Steps[1].Failed = int64(arm) * 200 }
	quicker := func(arm int, r *result.Result) { r.Steps[1].LatencyMS.P95 /= float64(1 + arm) }
	onlyTheSecondPasses := func(arm int, r *result.Result) { r.Thresholds = []result.Threshold{{Passed: arm == 2}} }
	for _, c := range []struct {
		variants    string
		adjust      func(int, *result.Result)
		throughputs []float64
		want, why   string
	}{
		{"{name: r, replicas: [4, 2]}", nil, []float64{100, 203, 200}, "r replicas=2", "costs more"},
		{"{name: r, replicas: [4, 2]}", nil, []float64{100, 300, 200}, "r replicas=4", "+200%"},
		{"{name: p, env: {POOL: [32, 16, 8]}}", nil, []float64{100, 204, 202, 150}, "p POOL=16", "costs more"},
		{"{name: b, pgbouncer: session}, {name: p, env: {POOL: 8}}", nil, []float64{100, 201, 200}, "p", "costs more"},
		{"{name: tiny, replicas: 2}", nil, []float64{100, 104}, "baseline", "Keep the baseline"},
		{"{name: errs, replicas: 2}", failing, []float64{100, 200}, "baseline", "more of its requests failed"},
		{"{name: more, load: {users: 64}}", nil, []float64{100, 200}, "baseline", "changes the test"},
		{"{name: fair, replicas: 2}", quicker, []float64{100, 100}, "fair", "cuts p95"},
		{"{name: async, postgres: {synchronous_commit: 'off'}}", nil, []float64{100, 150}, "async", "durability"},
		{"{name: r, replicas: [2, 4]}", onlyTheSecondPasses, []float64{100, 300, 200}, "r replicas=4", "+100%"},
	} {
		got := outcomeOf(t, c.variants, 0.005, c.adjust, c.throughputs...)
		if got.Recommended != c.want || !strings.Contains(got.Summary, c.why) {
			t.Errorf("%s: got %q: %s", c.variants, got.Recommended, got.Summary)
		}
	}
}

func TestAChangeWithinNoiseSaysWhatWouldSettleIt(t *testing.T) {
	got := outcomeOf(t, "{name: a, replicas: 2}", 0.1, nil, 100, 108)
	v := got.Variants[1]
	if v.Significant || v.RepeatsToSettle <= 5 || v.ChangeInterval.Low > 0 || v.Result.TopStep().Throughput != 108 || got.Recommended != "baseline" {
		t.Errorf("got %+v", v)
	}
}

func TestPredictionsComeFromTheBaselinesVerdict(t *testing.T) {
	const nothing = 0
	for _, c := range []struct {
		limit   result.Limit
		variant string
		want    float64
	}{
		{result.RowLock, "replicas: 2", 100},
		{result.RowLock, "replicas: 2, env: {POOL: 8}, postgres: {work_mem: 8MB}, pgbouncer: session", 100},
		{result.RowLock, "replicas: 2, env: {UPDATE_LAST: 'yes'}", 350},
		{result.RowLock, "load: {users: 2}", 40},
		{result.RowLock, "tap: {delay: 1ms}", nothing},
		{result.Pool, "replicas: 2", 200},
		{result.Pool, "replicas: 8", 350},
		{result.Pool, "env: {POOL: 2}", 50},
		{result.Pool, "postgres: {work_mem: 8MB}", nothing},
		{result.Connecting, "pgbouncer: transaction", 350},
		{result.WALFlush, "postgres: {synchronous_commit: 'off'}", 350},
		{result.Unknown, "replicas: 2", nothing},
	} {
		got := outcomeOf(t, "{name: v, "+c.variant+"}", 0, func(arm int, r *result.Result) {
			if arm == 0 && c.limit != result.Unknown {
				r.Run.BareMS = 50
				r.Verdict = result.Verdict{Limit: c.limit, Ceiling: new(100.0), IfLifted: new(350.0), MoreReplicasHelp: new(c.limit == result.Pool)}
			}
		}, 100, 777).Variants[1]
		if (got.Predicted == nil) != (c.want == nothing) || got.Predicted != nil && (*got.Predicted != c.want || got.Prediction == "") {
			t.Errorf("%s under %s: got %v (%s), want %v", c.variant, c.limit, got.Predicted, got.Prediction, c.want)
		}
	}
}
