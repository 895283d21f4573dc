package diagnose

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// queue is a broker's queue, whose depth is published every period seconds.
type queue struct {
	// consumers take that many messages a second, each of which stays for stay seconds.
	consumers, stay float64
	period, phase   float64
	live            bool

	now, waiting, shown float64
}

// under adds the queue's gauge to a step in which each request sends a message.
func (q *queue) under(c scene, seconds int) scene {
	c.pace = slices.Repeat([]float64{1}, 2*seconds)
	c.each = func(int) record.Record {
		q.now, q.waiting = q.now+0.5, max(q.waiting+(c.perSecond-q.consumers)/2, 0)
		if math.Mod(q.now+q.phase, q.period) == 0 {
			q.shown = q.waiting + c.perSecond*q.stay
		}
		return record.Record{Gauge: &record.Gauge{Name: "jobs", Value: q.shown, Live: q.live}}
	}
	return c
}

// judge plays steps of one length at those rates, and says what became of the gauge.
func (q queue) judge(t *testing.T, seconds int, rates ...float64) (string, *result.Result) {
	t.Helper()
	s := newScript(record.Header{}, nil)
	level := func(n int, rate float64) scene {
		return scene{Step: users(n), perSecond: rate, latencyMS: 1000 * float64(n) / rate}
	}
	s.play(q.under(scene{Step: record.Step{Purpose: record.PurposeRest}}, 1), q.under(level(1, 20), 1))
	for i, rate := range rates {
		s.play(q.under(level(2<<i, rate), seconds))
	}
	r := s.play(q.under(scene{Step: record.Step{Purpose: record.PurposeSettle}}, 10)).end(t)
	var said []string
	names := func(line string) bool { return strings.Contains(line, "backlog in jobs") }
	for what, is := range map[string]bool{
		"backlog": found(r, result.Backlog), "ruled out": slices.ContainsFunc(r.RuledOut, names), "not checked": slices.ContainsFunc(r.NotChecked, names),
	} {
		if is {
			said = append(said, what)
		}
	}
	return strings.Join(said, " and "), r
}

func TestASlowGaugeIsJudgedRightlyOrNotAtAllInEveryPhase(t *testing.T) {
	const backlog, none, untold = "backlog", "ruled out", "not checked"
	for name, c := range map[string]struct {
		queue
		seconds int
		rates   []float64
		allowed []string
	}{
		"behind, in a usual step":          {queue{consumers: 60, period: 5}, 10, []float64{100}, []string{backlog}},
		"behind, in a long step":           {queue{consumers: 60, period: 15}, 50, []float64{100}, []string{backlog}},
		"behind, across a ramp":            {queue{consumers: 60, period: 5}, 3, []float64{50, 100, 100, 100, 100}, []string{backlog}},
		"behind, in a short step":          {queue{consumers: 60, period: 5}, 3, []float64{100}, []string{backlog, untold}},
		"behind, between two refreshes":    {queue{consumers: 90, period: 15}, 10, []float64{100}, []string{untold}},
		"behind at the top of a ramp":      {queue{consumers: 150, period: 5}, 3, []float64{25, 50, 100, 200}, []string{backlog, untold}},
		"keeping up, deeper with the load": {queue{consumers: 900, stay: 1, period: 5}, 3, []float64{25, 50, 100, 200}, []string{untold}},
		"keeping up, in a usual step":      {queue{consumers: 900, stay: 1, period: 5}, 10, []float64{100}, []string{none, untold}},
		"keeping up, in a long step":       {queue{consumers: 900, stay: 1, period: 5}, 50, []float64{100}, []string{none}},
		"constant, in a long step":         {queue{consumers: 900, period: 15}, 20, []float64{100}, []string{none}},
		"constant, in a short step":        {queue{consumers: 900, period: 15}, 3, []float64{100}, []string{untold}},
		"constant, and known to be fresh":  {queue{consumers: 900, period: 0.5, live: true}, 3, []float64{100}, []string{none}},
	} {
		for q := c.queue; q.phase < q.period; q.phase += max(q.period/10, 0.5) {
			got, r := q.judge(t, c.seconds, c.rates...)
			if !slices.Contains(c.allowed, got) {
				t.Errorf("%s, at phase %v: %q, want one of %q", name, q.phase, got, c.allowed)
			}
			if want := c.rates[len(c.rates)-1] - q.consumers; got == backlog && c.seconds >= 10 && math.Abs(r.Gauges[0].GrowthPerSecond-want) > want/10 {
				t.Errorf("%s, at phase %v: it grows by %v a second, want %v", name, q.phase, r.Gauges[0].GrowthPerSecond, want)
			}
		}
	}
}

func TestAGaugeThatCouldNotBeJudgedSaysHowLongAStepMustBe(t *testing.T) {
	_, r := queue{consumers: 60, period: 5}.judge(t, 3, 100)
	wantText(t, r.NotChecked, "a backlog in jobs (it changed only every 5 s or more; a step must last 20 s)")
	_, r = queue{consumers: 900, period: 5}.judge(t, 3, 100)
	wantText(t, r.NotChecked, "a step must last 50 s")
}
