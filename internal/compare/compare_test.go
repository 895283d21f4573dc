package compare

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

// shape describes a made-up step.
type shape struct {
	users                  int
	throughput, p95, noise float64
	failedShare            float64
	slices                 int
}

var usual = shape{users: 8, throughput: 200, p95: 50, noise: 0.05, slices: 10}

func (s shape) but(change func(*shape)) shape {
	change(&s)
	return s
}

func made(seed uint64, shapes ...shape) *result.Result {
	random := rand.New(rand.NewPCG(seed, 0))
	run := &result.Result{Run: result.Run{Unit: "req/s", Ended: "complete"}, Verdict: result.Verdict{Limit: result.Pool}}
	for i, s := range shapes {
		step := result.Step{Users: s.users, Seconds: float64(s.slices) / 2}
		for range s.slices {
			luck := 1 + s.noise*random.NormFloat64()
			run.Timeline = append(run.Timeline, result.Moment{AtSeconds: float64(len(run.Timeline)) / 2, Seconds: 0.5, Step: i, Throughput: s.throughput * luck, P95MS: s.p95 / luck})
			step.Throughput += s.throughput * luck / float64(s.slices)
			step.LatencyMS.P95 += s.p95 / luck / float64(s.slices)
		}
		step.Scheduled = 1000
		step.Failed = int64(1000 * s.failedShare)
		run.Steps = append(run.Steps, step)
	}
	return run
}

func TestWhatIsARegression(t *testing.T) {
	for name, c := range map[string]struct {
		after     shape
		tolerance float64
		want      string // in the summary
	}{
		"the same":               {usual, 0.1, "No regression"},
		"faster":                 {usual.but(func(s *shape) { s.throughput, s.p95 = 400, 25 }), 0.1, "Changed at 8 users"},
		"slower":                 {usual.but(func(s *shape) { s.throughput = 140 }), 0.1, "Regression at 8 users: throughput"},
		"slower, but tolerated":  {usual.but(func(s *shape) { s.throughput = 140 }), 0.5, "No regression"},
		"half, in a 1 s step":    {usual.but(func(s *shape) { s.throughput, s.slices = 100, 2 }), 0.1, "Regression at 8 users: throughput"},
		"slower, within noise":   {usual.but(func(s *shape) { s.throughput, s.noise = 170, 0.3 }), 0.01, "No regression"},
		"a longer tail":          {usual.but(func(s *shape) { s.p95 = 100 }), 0.1, "Regression at 8 users: p95"},
		"failures":               {usual.but(func(s *shape) { s.failedShare = 0.05 }), 0.1, "failures went from 0% to 5%"},
		"a failure or two":       {usual.but(func(s *shape) { s.failedShare = 0.002 }), 0.1, "No regression"},
		"nothing succeeds again": {usual.but(func(s *shape) { s.throughput, s.p95, s.failedShare = 0, 0, 1 }), 0.1, "Regression at 8 users: throughput"},
	} {
		got, err := Runs(made(1, usual), made(2, c.after), c.tolerance)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(got.Summary, c.want) || got.Regression == strings.HasPrefix(got.Summary, "No regression") {
			t.Errorf("%s: regression is %v: %s", name, got.Regression, got.Summary)
		}
		if _, err := json.Marshal(got); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoiseAloneIsRarelyARegressionEvenWithNoTolerance(t *testing.T) {
	noisy, alarms := usual.but(func(s *shape) { s.noise = 0.15 }), 0
	for seed := range uint64(400) {
		if got, _ := Runs(made(2*seed, noisy), made(2*seed+1, noisy), 0); got.Regression {
			alarms++
		}
	}
	if alarms > 20 {
		t.Errorf("%d false alarms in 400", alarms)
	}
}

func TestStepsAreMatchedByLoad(t *testing.T) {
	one := usual.but(func(s *shape) { s.users = 1 })
	slowOne := one.but(func(s *shape) { s.throughput = 50 })
	after := made(2, slowOne, usual.but(func(s *shape) { s.users = 4 }), usual)
	after.Run.Ended, after.Verdict = "killed", result.Verdict{Limit: result.RowLock, Object: "public.t"}
	got, err := Runs(made(1, one, usual), after, 0.1)
	if err != nil {
		t.Fatal(err)
	}
	if !got.Regression || !strings.Contains(got.Summary, "at 1 user:") || !strings.Contains(got.Summary, "is now row-lock on public.t") {
		t.Errorf("the summary is %q", got.Summary)
	}
	if got.Variants[0].Name != "baseline" || got.Variants[1].Throughput != after.Steps[2].Throughput || got.Variants[1].Significant {
		t.Errorf("the variants are %+v", got.Variants)
	}
	if warnings := strings.Join(got.Warnings, "\n"); !strings.Contains(warnings, "loads in common") || !strings.Contains(warnings, "killed") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestRunsThatCannotBeCompared(t *testing.T) {
	watched := made(2, usual)
	watched.Run.Unit = "tx/s"
	for want, runs := range map[string][2]*result.Result{
		"no load in common": {made(1, usual), made(2, usual.but(func(s *shape) { s.users = 9 }))},
		"tx/s":              {made(1, usual), watched},
		"before it":         {made(1, usual), made(2)},
		"no baseline":       {made(1, usual.but(func(s *shape) { s.throughput = 0 })), made(2, usual)},
	} {
		if _, err := Runs(runs[0], runs[1], 0.1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestParseTolerance(t *testing.T) {
	for text, want := range map[string]float64{"10%": 0.1, "0.1": 0.1, "0": 0, " 250 %": 2.5} {
		if got, err := ParseTolerance(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "ten", "-1%", "NaN", "Inf%", "10"} {
		if got, err := ParseTolerance(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
