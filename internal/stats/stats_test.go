package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func noisy(r *rand.Rand, count int, centre, noise float64) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = centre * math.Exp(noise*r.NormFloat64())
	}
	return values
}

func share(rounds int, happens func() bool) float64 {
	hits := 0
	for range rounds {
		if happens() {
			hits++
		}
	}
	return float64(hits) / float64(rounds)
}

func TestUnchangedVariantsAreSignificantNoMoreOftenThanAlpha(t *testing.T) {
	const rounds = 2000
	slack := 2 * math.Sqrt(Alpha*(1-Alpha)/rounds) // the simulation's own error
	for _, c := range []struct {
		repeats, variants int
		variantNoise      float64 // the baseline's is 0.1
		allowed           float64
	}{
		{2, 1, 0.1, Alpha}, {3, 3, 0.1, Alpha}, {5, 1, 0.1, Alpha}, {5, 12, 0.1, Alpha},
		{5, 4, 0.5, Alpha + slack}, {5, 4, 0.02, Alpha + slack},
		// The documented weak spot: three trials, ten times as noisy as the baseline's.
		{3, 4, 1, 2*Alpha + slack},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		got := share(rounds, func() bool {
			baseline := noisy(r, c.repeats, 100, 0.1)
			for range c.variants {
				trials := Trials{Baseline: baseline, Variant: noisy(r, c.repeats, 100, c.variantNoise), Level: PerTest(Alpha, c.variants)}
				if trials.Change().Significant() {
					return true
				}
			}
			return false
		})
		if got > c.allowed {
			t.Errorf("%+v: noise was called a change in %.3f of the experiments", c, got)
		}
	}
}

func TestADoublingIsSignificant(t *testing.T) {
	for _, c := range []struct {
		repeats, tests int
		noise          float64
	}{{5, 24, 0.1}, {3, 6, 0.05}, {2, 6, 0.02}} {
		r := rand.New(rand.NewPCG(3, 4))
		got := share(500, func() bool {
			return Trials{noisy(r, c.repeats, 100, c.noise), noisy(r, c.repeats, 200, c.noise), PerTest(Alpha, c.tests), 0.01}.Change().Significant()
		})
		if got < 0.98 {
			t.Errorf("%+v: a doubling was found in only %.3f of the experiments", c, got)
		}
	}
}

func TestWhatIsNeverSignificant(t *testing.T) {
	for name, trials := range map[string]Trials{
		"one trial":                 {Baseline: []float64{100}, Variant: []float64{1000}},
		"one trial on one side":     {Baseline: []float64{100, 100, 100}, Variant: []float64{1000}},
		"a baseline of zero":        {Baseline: []float64{0, 0}, Variant: []float64{5, 5}},
		"counts that barely differ": {Baseline: []float64{200, 200, 200}, Variant: []float64{201, 201, 201}},
	} {
		trials.Level, trials.MinNoise = Alpha, 0.01
		if change := trials.Change(); change.Significant() {
			t.Errorf("%s: %+v", name, change)
		}
	}
}

func TestTheIntervalIsStudents(t *testing.T) {
	// Logs of -0.1, 0, 0.1 and 0.9, 1, 1.1: 1 ± t(4) × 0.1 × √(2/3), with t(4) = 2.7764.
	e := math.Exp
	got := Trials{Baseline: []float64{e(-0.1), 1, e(0.1)}, Variant: []float64{e(0.9), e(1), e(1.1)}, Level: 0.05}.Change()
	if math.Abs(math.Log1p(got.Low)-0.7733) > 1e-4 || math.Abs(math.Log1p(got.High)-1.2267) > 1e-4 {
		t.Errorf("got %+v", got)
	}
}

func TestRepeatsToSettleWouldSettle(t *testing.T) {
	trials := Trials{Baseline: []float64{95, 100, 105}, Variant: []float64{102, 107, 112}, Level: Alpha}
	repeats := trials.RepeatsToSettle()
	if repeats < 4 || repeats > 8 {
		t.Fatalf("a change of 1.4 deviations needs %d repeats", repeats)
	}
	for len(trials.Baseline) < repeats {
		trials.Baseline, trials.Variant = append(trials.Baseline, 95, 100, 105), append(trials.Variant, 102, 107, 112)
	}
	if !trials.Change().Significant() || trials.RepeatsToSettle() != 0 {
		t.Errorf("not settled after %d repeats: %+v", repeats, trials.Change())
	}
}

func TestAChangeIsFiniteAndWithinItsInterval(t *testing.T) {
	values := rapid.SliceOfN(rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(1e-3, 1e6)), 0, 30)
	rapid.Check(t, func(t *rapid.T) {
		a, b := values.Draw(t, "a"), values.Draw(t, "b")
		for _, c := range []Change{
			Trials{Baseline: a, Variant: b, Level: 0.001}.Change(),
			CompareSeries(Series{Value: Median(a), Slices: a}, Series{Value: Median(b), Slices: b}, 0.001),
		} {
			if sum := c.Value + c.Low + c.High; math.IsNaN(sum) || math.IsInf(sum, 0) || c.Bounded && (c.Value < c.Low || c.Value > c.High) {
				t.Fatalf("%+v", c)
			}
		}
	})
}

func TestCorrelatedSlicesRaiseFewFalseAlarms(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	wandering := func(centre float64) Series {
		s, drift := Series{UsualNoise: 0.05}, 0.1*r.NormFloat64()
		for range 40 {
			drift = 0.6*drift + 0.08*r.NormFloat64()
			s.Slices = append(s.Slices, centre*(1+drift))
			s.Value += centre * (1 + drift) / 40
		}
		return s
	}
	if got := share(2000, func() bool { return CompareSeries(wandering(100), wandering(100), Alpha).Significant() }); got > Alpha+0.01 {
		t.Errorf("equal runs differed in %.3f of the comparisons", got)
	}
	if got := share(500, func() bool { return CompareSeries(wandering(100), wandering(70), Alpha).Significant() }); got < 0.98 {
		t.Errorf("a loss of 30%% was found in only %.3f of the comparisons", got)
	}
}

func TestShareRose(t *testing.T) {
	if !ShareRose(0, 1000, 50, 1000, 0.01) || ShareRose(0, 20, 1, 20, 0.01) || ShareRose(50, 1000, 0, 1000, 0.01) || ShareRose(9, 9, 9, 9, 0.01) {
		t.Error("only 0% to 5% of a thousand is a rise")
	}
}
