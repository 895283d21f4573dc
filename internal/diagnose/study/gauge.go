package study

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Drained reports whether a gauge is back near where it began.
func Drained(g *facts.Gauge) bool {
	return g.Last-g.First <= max(marks.Minor*(g.Peak-g.First), marks.EdgeRequests)
}

// Climb is what a gauge did at the top level.
type Climb struct {
	PerSecond float64
	// Climbs is set when it rose steadily, by more than the requests under way could explain.
	Climbs bool
	// Needs is set when the gauge was refreshed too seldom to tell: it is the
	// length of a step that would. Refresh is how often, if the gauge showed that.
	Needs, Refresh time.Duration
}

// Backlog returns a gauge's growth a second at the top level, and whether it climbs.
func (s *Study) Backlog(g *facts.Gauge) (perSecond float64, climbs bool) {
	climb := s.Climb(g)
	return climb.PerSecond, climb.Climbs
}

// Climb judges a gauge by all its readings if each is fresh, and else by those that are.
func (s *Study) Climb(g *facts.Gauge) Climb {
	if s.Top == nil {
		return Climb{}
	}
	top, refresh := s.Top.Whole, g.Quickest
	// A sum of stale figures may change twice in a row, and then rest for a whole step.
	moved := len(within(freshPoints(g, marks.SlowestGauge, top.Measured.To), top.Measured)) >= marks.GaugePoints ||
		g.Peak-g.First <= s.noise(top.Seconds())
	if quick := refresh > 0 && refresh <= marks.LiveGauge; g.Live || quick && moved {
		return s.along(g.Trends[top], top.Seconds())
	} else if quick {
		refresh = 0
	}
	period := marks.SlowestGauge
	if refresh > 0 {
		period = min(refresh, period)
	}
	span := s.levelSpan()
	if climb, told := s.between(freshPoints(g, period, span.To), span, g.First); told {
		return climb
	}
	const roundTo = 5 * time.Second
	needs := marks.GaugePoints * (max(period, refresh) + marks.GaugePoll)
	return Climb{Refresh: refresh, Needs: (needs + roundTo - 1).Truncate(roundTo)}
}

// noise is the growth over some seconds at the top level that is no backlog.
func (s *Study) noise(seconds float64) float64 {
	return max(2*marks.EdgeRequests, marks.Late*s.Top.Rate*seconds)
}

func (s *Study) along(trend *facts.Trend, seconds float64) Climb {
	slope, fit := trend.Line()
	return Climb{PerSecond: slope, Climbs: fit >= marks.SteadyClimb && slope*seconds > s.noise(seconds)}
}

// point is a value that the gauge's source had at about that time.
type point struct {
	at    time.Duration
	value float64
}

// freshPoints returns each change. A value that was held for longer than a
// period was also true a period before it ended, or before end did.
func freshPoints(g *facts.Gauge, period, end time.Duration) (points []point) {
	for i, held := range g.Values {
		if i == 0 {
			held.From -= period // it was of any age when first read
		}
		points = append(points, point{held.From, held.Value})
		if again := min(held.To, end) - period - marks.GaugePoll; again > held.From+marks.LiveGauge {
			points = append(points, point{again, held.Value})
		}
	}
	return points
}

func within(points []point, span facts.Period) []point {
	return slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.at < span.From || p.at > span.To })
}

// levelSpan is the top level's time, with that of its neighbours that got as much done.
func (s *Study) levelSpan() facts.Period {
	alike := func(i int) bool {
		return i >= 0 && i < len(s.Run.Steps) && slices.ContainsFunc(s.Levels, func(l *Level) bool {
			return l.Whole == s.Run.Steps[i] && l.Rate >= (1-marks.Minor)*s.Top.Rate && l.Rate <= (1+marks.Minor)*s.Top.Rate
		})
	}
	span, top := s.Top.Whole.Measured, slices.Index(s.Run.Steps, s.Top.Whole)
	for i := top - 1; alike(i); i-- {
		span.From = s.Run.Steps[i].Measured.From
	}
	for i := top + 1; alike(i); i++ {
		span.To = s.Run.Steps[i].Measured.To
	}
	return span
}

// between judges by fresh points, and says whether they are enough.
func (s *Study) between(points []point, span facts.Period, first float64) (climb Climb, told bool) {
	inside := within(points, span)
	if len(inside) == 0 {
		return Climb{}, false
	}
	oldest, newest := inside[0], inside[len(inside)-1]
	seconds := (newest.at - oldest.at).Seconds()
	if len(inside) >= marks.GaugePoints {
		trend := &facts.Trend{}
		for _, p := range inside {
			trend.Add(p.at, p.value)
		}
		climb = s.along(trend, seconds)
		// One jump to a new level fits a line through so few points.
		climb.Climbs = climb.Climbs && newest.value-inside[(len(inside)-1)/2].value > s.noise(seconds/2)
		return climb, true
	}
	// The points on either side may make up the three. A queue's depth also rises
	// with the load, so the second rise must begin once the load is level, and keep up.
	for i := 1; i+1 < len(points); i++ {
		if points[i].at < span.From || points[i].at > span.To-marks.GaugeLoad/2 {
			continue
		}
		before, after := s.rise(points[i-1], points[i]), s.rise(points[i], points[i+1])
		if before > 0 && after >= before/2 {
			return Climb{PerSecond: after, Climbs: true}, true
		}
	}
	loaded := newest.at - span.From
	low := loaded >= marks.GaugeLoad && newest.value-first <= s.noise(loaded.Seconds())
	level := newest.at-oldest.at >= marks.GaugeLoad && newest.value-oldest.value <= s.noise(seconds)
	return Climb{PerSecond: facts.Ratio(newest.value-oldest.value, seconds)}, low || level
}

// rise is the growth between two points for each second's worth of the top
// level's requests; 0 if it is within the noise.
func (s *Study) rise(from, to point) float64 {
	var requests float64
	for _, step := range s.Run.Steps {
		rate := step.Throughput()
		if i := slices.IndexFunc(s.Levels, func(l *Level) bool { return l.Whole == step }); i >= 0 {
			rate = s.Levels[i].Rate
		}
		requests += rate * max(min(to.at, step.Measured.To)-max(from.at, step.Measured.From-step.Warmup), 0).Seconds()
	}
	seconds := facts.Ratio(requests, s.Top.Rate)
	if to.value-from.value <= s.noise(seconds) {
		return 0
	}
	return facts.Ratio(to.value-from.value, seconds)
}
