package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

const (
	// testsPerWork counts two each for statements and round trips, and two CPU times.
	testsPerWork = 6
	// minCountRise is the least rise in a request's statements or round trips that counts.
	minCountRise = 0.5
	// countSpread is how much more a count may vary than the latency of which it is a part.
	countSpread = 3
	// CPU time differs between runs with the state of the cores' caches and clocks,
	// and most in a probe, which is brief and leaves them idle. It moves in ticks.
	minLoadedCPUError = 0.12
	minProbedCPUError = 0.25
	cpuTickMS         = 10
)

// works is what a request used in both runs.
type works struct {
	was, is result.Work
	// oldRequests counts all of its kind in the old run.
	oldRequests       float64
	minRise, cpuError float64
}

func (w works) measured() bool { return w.was.Requests > 0 && w.is.Requests > 0 }

// counts returns those of the sharpest source that both runs have; tapped says which.
func (w works) counts() (was, is result.Counts, tapped bool) {
	alike := func(a, b result.Counts) bool { return a.Servers != nil && slices.Equal(a.Servers, b.Servers) }
	switch {
	case alike(w.was.Tapped, w.is.Tapped):
		return w.was.Tapped, w.is.Tapped, true
	case alike(w.was.Counted, w.is.Counted):
		return w.was.Counted, w.is.Counted, false
	}
	return was, is, false
}

// compare returns the measures that both runs have. isNew tells a statement that the old run never showed.
func (w works) compare(b bar, isNew func(string) bool) (measures []result.MeasureChange) {
	if !w.measured() {
		return nil
	}
	was, is, tapped := w.counts()
	if was.Servers != nil {
		measures = append(measures, w.countChange(result.MeasureStatements, was.Calls, is.Calls, b, isNew))
	}
	if tapped {
		measures = append(measures, w.countChange(result.MeasureRoundTrips, was.RoundTrips, is.RoundTrips, b, isNew))
	}
	cpu := func(measure result.Measure, wasMS, isMS float64) {
		if wasMS > 0 && isMS > 0 {
			change := stats.CompareEstimates(w.cpuTime(w.was, wasMS), w.cpuTime(w.is, isMS), b.level)
			measures = append(measures, b.measure(measure, wasMS, isMS, change, change.Significant()))
		}
	}
	cpu(result.MeasureServiceCPU, w.was.ServiceCPUMS, w.is.ServiceCPUMS)
	cpu(result.MeasureDatabaseCPU, w.was.DatabaseCPUMS, w.is.DatabaseCPUMS)
	return measures
}

func (w works) cpuTime(of result.Work, ms float64) stats.Estimate {
	ticks := ms * of.Requests / cpuTickMS
	return stats.Estimate{Value: ms, Error: math.Hypot(w.cpuError, math.Hypot(2/ticks, of.Spread/math.Sqrt(of.Requests)))}
}

// events is how many independent ones a count a request is worth. No source has
// each request's own count, so that is taken to vary by as much as itself, or by
// more where its latency does, as when a rare cache miss runs dozens.
func events(of result.Work, perRequest float64) float64 {
	spread := max(countSpread*of.Spread, 1)
	return max(min(perRequest, 1)*of.Requests/(spread*spread), 1)
}

func count(of result.Work, perRequest float64) stats.Estimate {
	return stats.Estimate{Value: max(perRequest, 1/of.Requests), Error: 1 / math.Sqrt(events(of, perRequest))}
}

func (w works) countChange(measure result.Measure, was, is map[string]float64, b bar, isNew func(string) bool) result.MeasureChange {
	before, after := sum(was, nil), sum(is, nil)
	change := stats.CompareEstimates(count(w.was, before), count(w.is, after), b.level)
	// One statement more among several is lost in that error, unless it is new and
	// replaces none. Its chance is that of all its calls missing the old run.
	added, gone := sum(is, isNew), sum(was, func(text string) bool { return is[text] == 0 })
	appeared := added >= max(w.minRise, b.tolerance*before) && gone < added/2 &&
		math.Pow(w.is.Requests/(w.is.Requests+w.oldRequests), events(w.is, added)) < b.level/2
	m := b.measure(measure, before, after, change, change.Significant() || appeared && after > before)
	m.Regression = m.Regression && after-before >= w.minRise
	return m
}

// sum adds the counts of the statements that match, or of all.
func sum(counts map[string]float64, matches func(string) bool) (total float64) {
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		if matches == nil || matches(text) {
			total += counts[text]
		}
	}
	return total
}

// risen lists the statements that are run more often, the largest rise first.
func (w works) risen() (risen []result.StatementChange) {
	was, is, _ := w.counts()
	for text, calls := range is.Calls {
		if calls-was.Calls[text] >= w.minRise/2 && text != "" {
			risen = append(risen, result.StatementChange{Text: text, OldCalls: was.Calls[text], NewCalls: calls})
		}
	}
	slices.SortFunc(risen, func(a, b result.StatementChange) int {
		return cmp.Or(cmp.Compare(b.NewCalls-b.OldCalls, a.NewCalls-a.OldCalls), cmp.Compare(a.Text, b.Text))
	})
	return risen
}

// lacks reports whether a mix plainly ran too few of the statements that rose in
// the probe of a request, which has that share of it. A job that happened to
// run during the probe was then the cause.
func (w works) lacks(risen []result.StatementChange, share float64) bool {
	_, is, _ := w.counts()
	var expected, seen float64
	for _, s := range risen {
		expected, seen = expected+share*s.NewCalls, seen+is.Calls[s.Text]
	}
	return w.measured() && is.Servers != nil && seen < expected/4
}
