package diagnose

import (
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

const (
	// driftParts is how many a step is cut into, of at least partRequests each in the mean.
	driftParts   = 24
	partRequests = 10

	// These are the least changes worth a reader's time: factors, and a share of the requests.
	latencyDrift    = 1.25
	throughputDrift = 1.1
	failureDrift    = 1.5
	leastFailures   = 0.001
	// failureChance is that of taking a few failures in a row for a drift.
	failureChance = 1e-4
	// levelLoad is the factor within which someone else's load counts as unchanged.
	levelLoad = 1.05
)

// work is what the service did in a part of a step.
type work struct {
	span               time.Duration
	successes, dropped int64
	failed             int64
	latency            record.Histogram
	// offered counts arrivals at a fixed rate, and else users × seconds.
	offered float64
}

func workOf(step record.Step, l *record.Load) work {
	w := work{span: l.Span, successes: l.EndedOK, failed: l.EndedFailed}
	for _, r := range l.Requests {
		w.latency.Merge(r.OK)
		w.dropped += r.Dropped
		w.offered += float64(r.Scheduled)
	}
	if step.Users > 0 {
		w.offered = float64(l.InFlight)*l.Span.Seconds() + l.Paused.Seconds()
	}
	return w
}

// Plus adds the part that follows.
func (w work) Plus(next work) work {
	w.span, w.offered = w.span+next.span, w.offered+next.offered
	w.successes, w.failed, w.dropped = w.successes+next.successes, w.failed+next.failed, w.dropped+next.dropped
	w.latency.Merge(next.latency)
	return w
}

func (w work) lost() int64     { return w.failed + w.dropped }
func (w work) requests() int64 { return w.successes + w.lost() }

func (w work) perSecond(n float64) float64 { return facts.Ratio(n, w.span.Seconds()) }

// drift compares the last third of a step with its first.
func drift(series *facts.Series[work], mode record.Mode) (all []result.Drift) {
	if len(series.Cells) < driftParts {
		return nil
	}
	thirds, parts := series.Parts(3), series.Parts(driftParts)
	first, last := thirds[0], thirds[2]
	// A step of k6's may be a piece of a ramp, in which everything changes.
	ramps := mode == record.ModeK6 && apart(first.perSecond(first.offered), last.perSecond(last.offered), levelLoad)
	if ramps || first.requests()+thirds[1].requests()+last.requests() < driftParts*partRequests {
		return nil
	}
	moved := func(statistic string, factor float64, figure func(work) (float64, bool)) bool {
		from, fromSpread := typical(parts[:driftParts/3], figure)
		to, toSpread := typical(parts[driftParts-driftParts/3:], figure)
		drifts := math.Abs(to-from) > fromSpread+toSpread && apart(from, to, factor)
		if drifts = drifts && (statistic != result.OfFailed || math.Abs(to-from) >= leastFailures); drifts {
			all = append(all, result.Drift{Statistic: statistic, From: from, To: to})
		}
		return drifts
	}
	quantile := func(q float64) func(work) (float64, bool) {
		return func(w work) (float64, bool) { return facts.MS(w.latency.Quantile(q)), len(w.latency) > 0 }
	}
	if !moved(result.OfP95, latencyDrift, quantile(0.95)) {
		moved(result.OfP50, latencyDrift, quantile(0.5))
	}
	moved(result.OfThroughput, throughputDrift, func(w work) (float64, bool) { return w.perSecond(float64(w.successes)), w.span > 0 })
	rose := func(a, b work) bool {
		return stats.ShareRose(a.lost(), a.requests(), b.lost(), b.requests(), failureChance)
	}
	if rose(first, last) || rose(last, first) {
		moved(result.OfFailed, failureDrift, func(w work) (float64, bool) {
			return facts.Ratio(float64(w.lost()), float64(w.requests())), w.requests() > 0
		})
	}
	return all
}

// typical returns the median of a figure, and its range without the highest and
// the lowest part: one spike neither makes a drift nor hides one. The range is
// infinite if too few parts have the figure.
func typical(parts []work, figure func(work) (float64, bool)) (median, spread float64) {
	var values []float64
	for _, part := range parts {
		if value, ok := figure(part); ok {
			values = append(values, value)
		}
	}
	if len(values) < len(parts)-2 {
		return 0, math.Inf(1)
	}
	slices.Sort(values)
	return stats.Median(values), values[len(values)-2] - values[1]
}

func apart(a, b, factor float64) bool { return max(a, b) > factor*min(a, b) }
