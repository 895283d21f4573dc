package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/internal/units"
)

// A stall is an event, not noise: left among a step's slices, it widens the
// interval until any fall is within it.
const (
	// A gap serves under stalledShare of the usual throughput, and falls short of
	// it by minStallDeviations, which no chance dip of a noisy run does.
	stalledShare       = 1.0 / 3
	minStallDeviations = 6
	// A gap is a stall if it lasts minStallSeconds and would have held
	// minStallReplies. Slow users in step with each other leave gaps all the
	// time, so one of several must also last minStallCycles of a user's cycle.
	minStallSeconds = 0.45
	minStallCycles  = 2
	minStallReplies = 20
	// A stall's wake lasts while throughput or p95 is this many times the usual.
	wakeThroughput = 1.25
	wakeP95        = 3
)

// stalls returns those that the diagnosis found in the step, and any other
// stretch in which next to nothing was served.
func (s side) stalls() []result.Period {
	step, moments := s.step(), s.moments()
	stalls, gaps := slices.Clone(step.Stalls), gapsIn(moments, usualThroughput(step, moments))
	for _, gap := range gaps {
		lost := step.Throughput * step.Seconds * gap.Seconds / max(step.Seconds-gap.Seconds, minStallSeconds)
		lone := len(gaps) == 1 && gap.Seconds < step.Seconds/2
		rhythm := !lone && gap.Seconds*step.Throughput < minStallCycles*float64(step.Users)
		if gap.Seconds >= minStallSeconds && lost >= minStallReplies && !rhythm && !overlaps(step.Stalls, gap) {
			stalls = append(stalls, gap)
		}
	}
	slices.SortFunc(stalls, func(a, b result.Period) int { return cmp.Compare(a.AtSeconds, b.AtSeconds) })
	return stalls
}

func gapsIn(moments []result.Moment, usual float64) (gaps []result.Period) {
	noise := sliceNoise(moments)
	for i := 0; i < len(moments); i++ {
		gap := result.Period{AtSeconds: moments[i].AtSeconds}
		var count, shortfall float64
		for ; i < len(moments) && moments[i].Throughput < stalledShare*usual; i++ {
			gap.Seconds, count, shortfall = gap.Seconds+moments[i].Seconds, count+1, shortfall+usual-moments[i].Throughput
		}
		if shortfall > minStallDeviations*noise*math.Sqrt(count) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// usualThroughput holds even when most of the step was a stall. Catching up can
// pass a fixed rate, but is not usual.
func usualThroughput(step result.Step, moments []result.Moment) float64 {
	usual := max(step.Throughput, quantile(0.75, moments, func(m result.Moment) float64 { return m.Throughput }))
	return min(usual, cmp.Or(step.Rate, usual))
}

// sliceNoise is the deviation of a slice's throughput, told from the median
// jump between neighbours, which a stall's two edges do not move.
func sliceNoise(moments []result.Moment) float64 {
	const medianJump = 0.954 // between two normal draws, in deviations
	var jumps []float64
	for i := 1; i < len(moments); i++ {
		jumps = append(jumps, math.Abs(moments[i].Throughput-moments[i-1].Throughput))
	}
	if len(jumps) <= 4 { // then they do
		return 0
	}
	return stats.Median(jumps) / medianJump
}

// steadyMoments returns the step's slices outside its stalls, their edges and their wakes.
func (s side) steadyMoments() []result.Moment {
	moments, stalls := s.moments(), s.stalls()
	stalled := func(i int) bool {
		return i < len(moments) && overlaps(stalls, result.Period{AtSeconds: moments[i].AtSeconds, Seconds: moments[i].Seconds})
	}
	throughput := usualThroughput(s.step(), moments)
	answered := slices.DeleteFunc(slices.Clone(moments), func(m result.Moment) bool { return m.P95MS <= 0 })
	p95 := quantile(0.25, answered, func(m result.Moment) float64 { return m.P95MS })
	var steady []result.Moment
	wake := false
	for i, m := range moments {
		wake = i > 0 && stalled(i-1) || wake && (m.Throughput > wakeThroughput*throughput || m.Throughput < stalledShare*throughput || m.P95MS > wakeP95*p95)
		if !wake && !stalled(i) && !stalled(i+1) {
			steady = append(steady, m)
		}
	}
	return steady
}

func overlaps(periods []result.Period, p result.Period) bool {
	const rounding = 1e-6
	return slices.ContainsFunc(periods, func(q result.Period) bool {
		return min(p.AtSeconds+p.Seconds, q.AtSeconds+q.Seconds)-max(p.AtSeconds, q.AtSeconds) > rounding
	})
}

func quantile(q float64, moments []result.Moment, of func(result.Moment) float64) float64 {
	if len(moments) == 0 {
		return 0
	}
	values := make([]float64, len(moments))
	for i, m := range moments {
		values[i] = of(m)
	}
	slices.Sort(values)
	return values[int(math.Round(q*float64(len(values)-1)))]
}

// stallWarning says when the side stalled; it is empty if it did not.
func (s side) stallWarning(name string) string {
	const named = 3
	stalls := s.stalls()
	var times []string
	for _, p := range stalls[:min(len(stalls), named)] {
		times = append(times, fmt.Sprintf("for %s s from second %s", units.Number(p.Seconds), units.Number(p.AtSeconds)))
	}
	if len(stalls) > named {
		times = append(times, "and "+units.Count(float64(len(stalls)-named), "more time"))
	} else if times == nil {
		return ""
	}
	text := fmt.Sprintf("The %s run stalled at %s: %s.", name, loadName(s.step()), strings.Join(times, ", "))
	if len(s.steadyMoments()) == 0 {
		return text + " Nothing steady is left of that step, so record it again."
	}
	return text + " If the service was not the cause, record it again."
}
