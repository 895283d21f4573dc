package diagnose

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func drifting(step result.Step) (statistics []string) {
	for _, d := range step.Drift {
		statistics = append(statistics, d.Statistic)
	}
	return statistics
}

func TestALastingChangeIsADrift(t *testing.T) {
	usual := steadyAt(100)
	for name, c := range map[string]struct {
		soak
		want []string
	}{
		"a leak":          {soak{at: func(s float64) state { return state{perSecond: 100, latencyMS: 20 + s/15} }}, []string{"p95"}},
		"a slow-down":     {soak{at: func(s float64) state { return steadyAt(100 - s/8) }}, []string{"throughput"}},
		"failures set in": {soak{at: spell(usual, state{perSecond: 100, latencyMS: 20, failing: 0.03}, 150, 150)}, []string{"failed"}},
		"a leak after a cold start": {soak{at: func(s float64) state {
			return state{perSecond: 100, latencyMS: 20 + s/15 + 500*math.Exp(-s/2)}
		}}, []string{"p95"}},
		"a spike at the end": {soak{at: spell(usual, state{perSecond: 30, latencyMS: 900, failing: 0.3}, 280, 20)}, nil},
		"a ramp of k6's":     {soak{mode: record.ModeK6, at: func(s float64) state { return steadyAt(50 + s/3) }}, nil},
		"a leak under k6":    {soak{mode: record.ModeK6, at: func(s float64) state { return state{perSecond: 100, latencyMS: 20 + s/15} }}, []string{"p95"}},
	} {
		c.seconds = 300
		if step := c.play().Steps()[0]; !slices.Equal(drifting(step), c.want) {
			t.Errorf("%s: got %+v, want %q", name, step.Drift, c.want)
		}
	}
}

func TestNoiseIsSeldomADrift(t *testing.T) {
	const runs = 50
	for name, noise := range map[string]func(*rand.Rand) func(float64) state{
		"random arrivals and failures": func(*rand.Rand) func(float64) state {
			return func(float64) state { return state{perSecond: 6, latencyMS: 20, failing: 0.05} }
		},
		"a latency that wanders for seconds": func(random *rand.Rand) func(float64) state {
			var level float64
			return func(float64) state {
				level = 0.9*level + 0.2*random.NormFloat64()
				return state{perSecond: 20, latencyMS: 20 * math.Exp(level)}
			}
		},
		"a checkpoint now and then": func(random *rand.Rand) func(float64) state {
			period, phase := 10+50*random.Float64(), 60*random.Float64()
			return func(s float64) state {
				return spell(steadyAt(20), state{perSecond: 10, latencyMS: 300, failing: 0.1}, 0, period/6)(math.Mod(s+phase, period))
			}
		},
	} {
		alarms := 0
		for seed := range uint64(runs) {
			if (soak{seconds: 120, seed: seed, at: noise(rand.New(rand.NewPCG(seed, 2)))}).play().Steps()[0].Drift != nil {
				alarms++
			}
		}
		if t.Logf("%s: %d false alarms in %d", name, alarms, runs); alarms > runs/25 {
			t.Fail()
		}
	}
}

func TestAFewBadSecondsInAnHourAreItsWorstMoments(t *testing.T) {
	slow := spell(steadyAt(20), state{perSecond: 20, latencyMS: 20, payMS: 2000}, 1000, 10)
	step := soak{seconds: 3600, at: func(s float64) state {
		return spell(spell(slow(s), state{frozen: true}, 2000, 12)(s), state{perSecond: 20, latencyMS: 20, failing: 0.3}, 3000, 5)(s)
	}}.play().Steps()[0]
	want := []result.WorstMoment{
		{Statistic: "p95", Period: result.Period{AtSeconds: 1000}, Request: "pay"},
		{Statistic: "failed", Period: result.Period{AtSeconds: 3000}},
		{Statistic: "throughput", Period: result.Period{AtSeconds: 2000}},
	}
	if !slices.EqualFunc(step.WorstMoments, want, func(a, b result.WorstMoment) bool {
		return a.Statistic == b.Statistic && a.Request == b.Request && math.Abs(a.AtSeconds-b.AtSeconds) <= 5
	}) || step.Drift != nil {
		t.Errorf("got %+v and %+v", step.WorstMoments, step.Drift)
	}
	if short := (soak{seconds: 30, at: slow}).play().Steps()[0]; short.WorstMoments != nil {
		t.Errorf("a short step has %+v", short.WorstMoments)
	}
}
