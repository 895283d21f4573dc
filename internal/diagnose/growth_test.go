package diagnose

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
)

// shape draws a gauge's course for a step of so many seconds.
type shape func(random *rand.Rand, seconds float64) func(second float64) float64

func noisy(random *rand.Rand, _ float64) func(float64) float64 {
	return func(float64) float64 { return math.Round(50 + 5*random.NormFloat64()) }
}

// sawtooth has teeth 100 high, and at least so many in a long step.
func sawtooth(teeth float64) shape {
	return func(random *rand.Rand, seconds float64) func(float64) float64 {
		// Polled twice a second, a tooth shorter than a second looks like a much longer one.
		period, phase := max(seconds/teeth/3, 1)*(1+2*random.Float64()), random.Float64()
		return func(s float64) float64 { return 100 * math.Mod(s/period+phase, 1) }
	}
}

// busyQueue is that of one server, 80% busy with 100 arrivals a second.
func busyQueue(random *rand.Rand, _ float64) func(float64) float64 {
	var depth float64
	return func(float64) float64 {
		for range 112 {
			if depth++; random.Float64() > 100.0/225 {
				depth = max(depth-2, 0)
			}
		}
		return depth
	}
}

// growths returns what is read, in each of many seeded steps, of a shape with a rise added.
func growths(draw shape, seconds float64, rise func(second float64) float64) (all []float64) {
	for seed := range uint64(200) {
		value, c := draw(rand.New(rand.NewPCG(seed, 3)), seconds), &gaugeCourse{}
		for s := 0.5; s <= seconds; s += 0.5 {
			c.add(time.Duration(s*float64(time.Second)), value(s)+rise(s))
		}
		all = append(all, *c.figures(&facts.Gauge{Live: true}, facts.Period{To: c.last}).GrowthPerSecond)
	}
	return all
}

func TestAGaugeThatOnlySwingsDoesNotGrow(t *testing.T) {
	for name, draw := range map[string]shape{"noise": noisy, "a few teeth": sawtooth(1.2), "many teeth": sawtooth(5), "a busy queue": busyQueue} {
		for _, seconds := range []float64{5, 10, 60, 300} {
			alarms := 0
			for _, growth := range growths(draw, seconds, func(float64) float64 { return 0 }) {
				if growth > 0 {
					alarms++
				}
			}
			if t.Logf("%s for %v s: %d false alarms in 200", name, seconds, alarms); alarms > 4 {
				t.Fail()
			}
		}
	}
}

func TestGrowthShowsThroughTheSwings(t *testing.T) {
	twice := func(s float64) float64 { return 2 * s }
	for name, c := range map[string]struct {
		draw      shape
		seconds   float64
		rise      func(float64) float64
		low, high float64
	}{
		"noise":            {noisy, 30, twice, 1.5, 2.5},
		"a sawtooth":       {sawtooth(5), 60, twice, 1.5, 2.5},
		"a busy queue":     {busyQueue, 30, twice, 1.5, 2.5},
		"a leak in a soak": {sawtooth(20), 600, func(s float64) float64 { return s / 10 }, 0.08, 0.12},
		"a late backlog":   {noisy, 60, func(s float64) float64 { return 4 * max(s-30, 0) }, 1.5, 4},
		"a fall":           {noisy, 30, func(s float64) float64 { return -2 * s }, -2.5, -1.5},
	} {
		right := 0
		for _, growth := range growths(c.draw, c.seconds, c.rise) {
			if growth >= c.low && growth <= c.high {
				right++
			}
		}
		if t.Logf("%s: %d of 200 right", name, right); right < 190 {
			t.Fail()
		}
	}
}

func TestAStaleGaugeNeverPassesForLackOfNews(t *testing.T) {
	for _, c := range []struct {
		queue
		seconds int
		passed  bool
		detail  string
	}{
		{queue{consumers: 60, period: 15}, 10, false, ""},
		{queue{consumers: 60, period: 5}, 3, false, "a step must last"},
		{queue{consumers: 60, period: 15}, 50, false, "growth of jobs was "},
		{queue{consumers: 60, period: 0.5}, 3, false, "growth of jobs was 40 a second"},
		{queue{consumers: 900, stay: 1, period: 5}, 50, true, "was 0 a second"},
		{queue{consumers: 900, period: 15}, 20, true, "was 0 a second"},
		{queue{consumers: 900, period: 0.5, live: true}, 3, true, "was 0 a second"},
	} {
		for q := c.queue; q.phase < q.period; q.phase += 0.5 {
			s, fresh := newScript(record.Header{Thresholds: []string{"growth{jobs} < 1/s"}}, nil), q
			s.play(fresh.under(scene{Step: users(2), perSecond: 100, latencyMS: 20}, c.seconds))
			if got := s.Result().Thresholds[0]; got.Passed != c.passed || !strings.Contains(got.Detail, c.detail) {
				t.Errorf("%+v for %d s: %+v", q, c.seconds, got)
			}
		}
	}
}
