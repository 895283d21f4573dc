//go:build unix

package experiment

import (
	"slices"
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

// askedOf is a model that keeps what it was asked, and gives one answer.
type askedOf struct {
	variations []result.Variation
	answer     result.Forecast
}

func (m *askedOf) Predict(v result.Variation) *result.Forecast {
	m.variations = append(m.variations, v)
	return new(m.answer)
}

func TestPredictionsAreAskedOfTheBaselinesModel(t *testing.T) {
	predict := func(variant string, answer result.Forecast) (*askedOf, result.Variant) {
		model := &askedOf{answer: answer}
		return model, outcomeOf(t, "{name: v, "+variant+"}", 0, func(arm int, r *result.Result) {
			if arm == 0 {
				r.Verdict.Limit, r.Predictor = result.RowLock, model
			}
		}, 100, 777).Variants[1]
	}
	for variant, want := range map[string][]result.Variation{
		"replicas: 2": {{Replicas: 2}},
		"replicas: 2, env: {POOL: 8}, postgres: {work_mem: 8MB}, pgbouncer: session": {{Replicas: 2, Pool: 2, Tuned: true, Pooler: true}},
		"env: {UPDATE_LAST: 'yes'}":             {{Fixed: true}},
		"env: {POOL: 2}":                        {{Pool: 0.5}},
		"env: {POOL: Inf}":                      nil,
		"load: {users: 2}":                      {{Users: 2}},
		"postgres: {synchronous_commit: 'off'}": {{Tuned: true, NoFlush: true}},
		"tap: {delay: 1ms}":                     nil,
	} {
		model, got := predict(variant, result.Forecast{Throughput: 350, Low: 300, High: 400, Next: "4 connections"})
		if !slices.Equal(model.variations, want) || (got.Predicted == nil) != (want == nil) {
			t.Errorf("%s: the model was asked %+v, want %+v; predicted %v", variant, model.variations, want, got.Predicted)
		} else if want != nil && (*got.Predicted != 350 || *got.PredictedLow != 300 || *got.PredictedHigh != 400 || !strings.Contains(got.Prediction, "4 connections")) {
			t.Errorf("%s: got %+v", variant, got)
		}
	}
	if _, got := predict("replicas: 2", result.Forecast{Throughput: 104, Low: 97, High: 111, Unmoved: true}); *got.Predicted != 100 {
		t.Errorf("what moves nothing is predicted at %v, not at the baseline's 100", *got.Predicted)
	}
}
