package compare

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

// percentile is a latency that is compared for each request, with what is
// assumed of its noise. No run shows how it differs from the next by chance, so
// its error is at least minError, and at least jitterMS. To that comes up to
// crowdedMS of waiting for a core, if other programs took them all.
type percentile struct {
	measure              result.Measure
	rank                 float64
	usualNoise, minError float64
	jitterMS, crowdedMS  float64
	of                   func(requestStep) (whole float64, batches []float64)
}

// The median is there for rare requests: a p95 takes some 200 to tell from noise.
var percentiles = []percentile{
	{result.MeasureP50, 0.5, 0.1, 0.05, 0.1, 1, func(r requestStep) (float64, []float64) { return r.LatencyMS.P50, r.P50MS }},
	{result.MeasureP95, 0.95, usualP95Noise, 0.05, 0.25, 12, func(r requestStep) (float64, []float64) { return r.LatencyMS.P95, r.P95MS }},
}

// testsPerRequestStep counts the percentiles and the failures.
var testsPerRequestStep = len(percentiles) + 1

// requestStep is one request name in one step of one run.
type requestStep struct {
	result.Figures
	result.Course
	weather
}

// weather is the noise that all the requests of a step share.
type weather struct {
	// crowding is the share of the host's cores that other programs took, and
	// drift the relative deviation of slow spells.
	crowding, drift float64
}

func (s side) weather() weather {
	var medians [][]float64
	for _, course := range s.profile().Requests {
		medians = append(medians, course.P50MS)
	}
	return weather{crowding(s.step().CPU), stats.Drift(medians)}
}

func (s side) request(name string) requestStep {
	r := requestStep{Course: s.profile().Requests[name]}
	if i := slices.IndexFunc(s.step().Requests, func(q result.Request) bool { return q.Name == name }); i >= 0 {
		r.Figures = s.step().Requests[i].Figures
	}
	return r
}

func crowding(cpu *result.CPU) float64 {
	if cpu == nil || cpu.Cores == 0 {
		return 0
	}
	cores := cpu.Unaccounted
	for _, other := range cpu.Others {
		cores += other.Cores
	}
	return min(cores/cpu.Cores, 1)
}

func (s side) profile() result.StepProfile {
	if s.run.Profile == nil {
		return result.StepProfile{}
	}
	return s.run.Profile.Steps[s.index]
}

// replies compares a request's latencies and failures at one load.
func (p pair) replies(name string, weathers [2]weather, b bar) (measures []result.MeasureChange) {
	was, is := p.before.request(name), p.after.request(name)
	was.weather, is.weather = weathers[0], weathers[1]
	if was.OK > 0 && is.OK > 0 {
		var lower result.MeasureChange
		for _, q := range percentiles {
			lower = q.compare(was, is, b, lower)
			measures = append(measures, lower)
		}
	}
	if was.Scheduled > 0 && is.Scheduled > 0 && was.OK+is.OK < was.Scheduled+is.Scheduled {
		measures = append(measures, failedChange(was, is, b))
	}
	return measures
}

// compare asks two tests, and each covers the other's blind spot. The batches
// allow for slow spells, but say little of a few requests. The count of those
// past the percentile is exact for any number, but only if they are independent.
// It is not asked for where a lower percentile has been shown to move the same way.
func (q percentile) compare(was, is requestStep, b bar, lower result.MeasureChange) result.MeasureChange {
	before, after := q.series(was), q.series(is)
	change := stats.CompareSeries(before, after, b.level)
	faster, slower := was.Latencies, is.Latencies
	if change.Value < 0 {
		faster, slower = slower, faster
	}
	follows := lower.Significant && lower.Change*change.Value > 0
	return b.measure(q.measure, before.Value, after.Value, change, change.Significant() && (follows || morePast(q.rank, faster, slower, b.level/2)))
}

func (q percentile) series(r requestStep) stats.Series {
	ms, batches := q.of(r)
	jitterMS := q.jitterMS + r.crowding*q.crowdedMS
	return stats.Series{Value: ms, Slices: batches, UsualNoise: q.usualNoise, MinError: max(q.minError, r.drift, jitterMS/(ms+jitterMS))}
}

// morePast is Mood's test: whether slower has more than its share of the
// requests past a percentile of both together.
func morePast(rank float64, faster, slower []result.Latencies, level float64) bool {
	both := slices.SortedFunc(slices.Values(slices.Concat(faster, slower)), func(a, b result.Latencies) int { return cmp.Compare(b.MS, a.MS) })
	var boundMS float64
	left := (1 - rank) * float64(countFrom(both, 0))
	for _, l := range both {
		if boundMS, left = l.MS, left-float64(l.Count); left <= 0 {
			break
		}
	}
	// If the bound is a tie that takes in all of faster, those above it tell.
	if len(faster) > 0 && boundMS <= faster[0].MS {
		boundMS = faster[0].MS * (1 + 1e-9)
	}
	return stats.ShareRose(countFrom(faster, boundMS), countFrom(faster, 0), countFrom(slower, boundMS), countFrom(slower, 0), level)
}

func countFrom(latencies []result.Latencies, ms float64) (n int64) {
	for _, l := range latencies {
		if l.MS >= ms {
			n += l.Count
		}
	}
	return n
}

func failedChange(was, is requestStep, b bar) result.MeasureChange {
	series := func(r requestStep) stats.Series {
		return stats.Series{Value: float64(r.Scheduled-r.OK) / float64(r.Scheduled), Slices: r.FailedShare, UsualNoise: usualP95Noise}
	}
	before, after := series(was), series(is)
	// Failures come in spells, so the batches must agree, even when the old run had none.
	floored := before
	floored.Value = max(before.Value, minFailureRise/10)
	beyondNoise := stats.CompareSeries(floored, after, b.level).Significant() &&
		(stats.ShareRose(was.Scheduled-was.OK, was.Scheduled, is.Scheduled-is.OK, is.Scheduled, b.level/2) ||
			stats.ShareRose(was.OK, was.Scheduled, is.OK, is.Scheduled, b.level/2))
	m := b.measure(result.MeasureFailed, before.Value, after.Value, stats.Change{}, beyondNoise)
	m.Regression = m.Regression && m.New-m.Old > minFailureRise
	return m
}
