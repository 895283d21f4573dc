package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Gauge sums up the readings of one polled number.
type Gauge struct {
	Name              string
	First, Peak, Last float64
	// Trends has its course within the measure phase of each step.
	Trends map[*Step]*Trend
	// Live is set when its source is known to be fresh at each reading.
	Live bool
	// Values are those that it took, thinned out if there were many. Quickest is
	// the least time between two changes; 0 if it changed less than twice.
	Values   []Held
	Quickest time.Duration
}

// Held is a gauge's value, from the first reading that had it to the last.
type Held struct {
	Period
	Value float64
}

const maxHeld = 4096

func (g *Gauge) hold(at time.Duration, value float64) {
	last := len(g.Values) - 1
	if last >= 0 && g.Values[last].Value == value {
		g.Values[last].To = at
		return
	}
	if last > 0 && (g.Quickest == 0 || at-g.Values[last].From < g.Quickest) {
		g.Quickest = max(at-g.Values[last].From, 1)
	}
	if len(g.Values) == maxHeld {
		for i := range maxHeld / 2 {
			g.Values[i] = g.Values[2*i]
		}
		g.Values = g.Values[:maxHeld/2]
	}
	g.Values = append(g.Values, Held{Period{at, at}, value})
}

// Trend fits a line to readings by least squares.
type Trend struct {
	n, t, v, tt, tv, vv float64
	origin              time.Duration
}

// Add takes a reading.
func (t *Trend) Add(at time.Duration, value float64) {
	if t.n == 0 {
		t.origin = at
	}
	x := (at - t.origin).Seconds()
	t.n, t.t, t.v, t.tt, t.tv, t.vv = t.n+1, t.t+x, t.v+value, t.tt+x*x, t.tv+x*value, t.vv+value*value
}

// Line returns the slope a second, and the share of the readings' variance that
// the line explains. Both are 0 for a nil Trend or under three readings.
func (t *Trend) Line() (slope, fit float64) {
	if t == nil || t.n < 3 {
		return 0, 0
	}
	covariance, spread := t.n*t.tv-t.t*t.v, t.n*t.tt-t.t*t.t
	return Ratio(covariance, spread), Ratio(covariance*covariance, spread*(t.n*t.vv-t.v*t.v))
}

func (r *Run) addGauge(at time.Duration, reading record.Gauge, step *Step) {
	i := slices.IndexFunc(r.Gauges, func(g *Gauge) bool { return g.Name == reading.Name })
	if i < 0 {
		if i = len(r.Gauges); i == maxNotices {
			return
		}
		r.Gauges = append(r.Gauges, &Gauge{
			Name: reading.Name, First: reading.Value, Peak: reading.Value, Live: reading.Live, Trends: map[*Step]*Trend{},
		})
	}
	g := r.Gauges[i]
	g.Peak, g.Last = max(g.Peak, reading.Value), reading.Value
	g.hold(at, reading.Value)
	if step.Measuring() {
		if g.Trends[step] == nil {
			g.Trends[step] = &Trend{}
		}
		g.Trends[step].Add(at, reading.Value)
	}
	keep(&r.Timeline.open.Gauges, reading.Name, reading.Value)
}
