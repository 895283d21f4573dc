package diagnose

import (
	"math"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

const (
	// growthChance is that of one line through noise being taken for growth.
	growthChance = 0.001
	// leastRise is the part of its swing by which a gauge must move over a step.
	// Polling alone makes a sawtooth's floor seem to move by less.
	leastRise = 1.0 / 3
	// leastToBend is the fewest readings of which the last quarter does not top the first half by chance.
	leastToBend = 20
)

// growthParts are the numbers of parts that a step is cut into. The few long ones
// hold whole teeth of a sawtooth; the many short ones pin a line down.
var growthParts = []int{5, 6, 8, 12}

// readings sums up some of a gauge's.
type readings struct {
	n, seconds, sum float64
	lowest, highest float64
}

// Plus adds those that follow.
func (r readings) Plus(next readings) readings {
	if r.n == 0 {
		return next
	}
	return readings{r.n + next.n, r.seconds + next.seconds, r.sum + next.sum, min(r.lowest, next.lowest), max(r.highest, next.highest)}
}

func (r readings) at() float64    { return r.seconds / r.n }
func (r readings) mean() float64  { return r.sum / r.n }
func (r readings) floor() float64 { return r.lowest }

// gaugeCourse is a gauge within one step.
type gaugeCourse struct {
	facts.Series[readings]
	last, unread time.Duration
}

func (c *gaugeCourse) add(at time.Duration, value float64) {
	c.last, c.unread = at, max(c.unread, at-c.last)
	c.Add(readings{1, at.Seconds(), value, value, value})
}

func (c *gaugeCourse) figures(g *facts.Gauge, step facts.Period) result.StepGauge {
	all := c.Parts(1)[0]
	out := result.StepGauge{
		Name: g.Name, Readings: int64(all.n), Lowest: all.lowest, Highest: all.highest, UnreadSeconds: max(c.unread, step.To-c.last).Seconds(),
	}
	needs := timeToShowGrowth(g, all.highest > all.lowest)
	if few := float64(growthParts[0]); all.n < few {
		needs = max(needs, time.Duration(float64(step.Length())*(few+1)/all.n))
	}
	if needs > step.Length() {
		out.NeedsSeconds = math.Ceil(needs.Seconds())
		return out
	}
	growth, noise := c.growth(step.Length().Seconds())
	// Values near the largest number overflow their sums.
	if sum := growth + noise; !math.IsNaN(sum) && !math.IsInf(sum, 0) {
		out.GrowthPerSecond, out.NoisePerSecond = &growth, noise
	}
	return out
}

// timeToShowGrowth allows for a source that refreshes its figure only now and then.
func timeToShowGrowth(g *facts.Gauge, moved bool) time.Duration {
	refresh := marks.SlowestGauge
	if g.Quickest > 0 {
		refresh = min(g.Quickest, refresh)
	}
	switch {
	case g.Live || refresh <= marks.LiveGauge:
		return 0
	case moved:
		return marks.GaugePoints * (refresh + marks.GaugePoll)
	default:
		return refresh + marks.GaugePoll + marks.GaugeLoad
	}
}

// growth returns the slope a second, or 0 if noise or a sawtooth could explain
// it, and the least slope that they could not.
//
// One line through all readings would not do: a sawtooth tilts it, and readings
// so close in time are not independent. So lines go through the floors, and the
// means, of a few long parts, and the one that fits best speaks.
func (c *gaugeCourse) growth(seconds float64) (perSecond, noise float64) {
	noise = math.Inf(1)
	for _, n := range growthParts {
		if n > len(c.Cells) {
			break
		}
		for _, figure := range []func(readings) float64{readings.mean, readings.floor} {
			if slope, margin := lineThrough(c.Parts(n), figure); margin < noise {
				perSecond, noise = slope, margin
			}
		}
	}
	noise = max(noise, leastRise*c.swing(perSecond)/seconds)
	// The rise of one tooth, seen from just before its start, ends no higher than it began.
	thirds := c.Parts(3)
	first, last := thirds[0], thirds[2]
	if perSecond > noise && last.highest > first.highest && last.lowest > first.lowest || -perSecond > noise && last.lowest < first.lowest {
		return perSecond, noise
	}
	// A backlog that sets in late, or grows by leaps, fits no line.
	if q := c.Parts(4); q[0].n+q[1].n >= leastToBend/2 && q[3].lowest > max(q[0].highest, q[1].highest) {
		perSecond, _ = lineThrough(c.Cells, readings.mean)
		return perSecond, min(noise, math.Abs(perSecond))
	}
	return 0, noise
}

// swing is the range of the readings about a line of that slope.
func (c *gaugeCourse) swing(slope float64) float64 {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, cell := range c.Cells {
		lowest, highest = min(lowest, cell.lowest-slope*cell.at()), max(highest, cell.highest-slope*cell.at())
	}
	return highest - lowest
}

func lineThrough(parts []readings, figure func(readings) float64) (slope, margin float64) {
	var times, values []float64
	for _, part := range parts {
		// From the first, so that a large constant loses no digits.
		times, values = append(times, part.at()), append(values, figure(part)-figure(parts[0]))
	}
	return stats.Slope(times, values, growthChance)
}
