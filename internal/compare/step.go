package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/internal/units"
)

// What is assumed of a run's noise before its slices are seen; see stats.Series.
const (
	usualThroughputNoise = 0.05
	minThroughputError   = 0.01
	usualP95Noise        = 0.15
	minP95Error          = 0.03
)

// minFailureRise is the least rise in the share of failures that counts. A
// relative tolerance means nothing from a share of zero.
const minFailureRise = 0.01

// side is one step of one run.
type side struct {
	run   *result.Result
	index int
}

func (s side) step() result.Step { return s.run.Steps[s.index] }

func (s side) variant(name string) result.Variant {
	step := s.step()
	return result.Variant{
		Name: name, Throughput: step.Throughput, P95MS: step.LatencyMS.P95,
		FailedShare: FailedShare(step), Trials: []float64{step.Throughput}, Result: s.run,
	}
}

// FailedShare returns the part of the steps' requests that failed or were dropped.
func FailedShare(steps ...result.Step) float64 {
	var failed, scheduled int64
	for _, step := range steps {
		failed, scheduled = failed+failures(step), scheduled+step.Scheduled
	}
	return float64(failed) / float64(max(1, scheduled))
}

func failures(step result.Step) int64 { return step.Failed + step.Dropped }

// CountError returns the relative error that a step's throughput has from being
// a count. Requests that are served at once tend to finish together, so the
// step's edge catches or misses several.
func CountError(run result.Run, step result.Step) float64 {
	together := math.Sqrt(float64(step.Users))
	if run.BareMS > 0 {
		together = min(together, step.Throughput*run.BareMS/1000) // no more than the service has slots
	}
	return max(1, together) / 2 / max(1, step.Throughput*step.Seconds)
}

// moments returns the step's slices of time.
func (s side) moments() []result.Moment {
	moments := slices.DeleteFunc(slices.Clone(s.run.Timeline), func(m result.Moment) bool { return m.Step != s.index })
	// A sliver at the step's edge holds too few requests to show its noise.
	usual := quantile(0.5, moments, func(m result.Moment) float64 { return m.Seconds })
	return slices.DeleteFunc(moments, func(m result.Moment) bool { return m.Seconds < usual/2 })
}

// figures are what is compared of a side.
type figures struct {
	throughput, p95   stats.Series
	failed, scheduled int64
}

func (f figures) failedShare() float64 { return float64(f.failed) / float64(max(1, f.scheduled)) }

// whole returns the figures of all the step, with the noise of its steady part.
func (s side) whole() figures {
	step := s.step()
	f := figures{
		throughput: stats.Series{Value: step.Throughput, UsualNoise: usualThroughputNoise, MinError: minThroughputError},
		p95:        stats.Series{Value: step.LatencyMS.P95, UsualNoise: usualP95Noise, MinError: minP95Error},
		failed:     failures(step), scheduled: step.Scheduled,
	}
	if step.Throughput > 0 {
		f.throughput.MinError = max(minThroughputError, CountError(s.run.Run, step))
	}
	for _, moment := range s.steadyMoments() {
		f.throughput.Slices = append(f.throughput.Slices, moment.Throughput)
		if moment.P95MS > 0 {
			f.p95.Slices = append(f.p95.Slices, moment.P95MS)
		}
	}
	return f
}

// steady returns the figures outside the step's stalls. Its p95 is that of the
// median slice, which can be held only against another of the kind.
func (s side) steady() figures {
	f, step := s.whole(), s.step()
	f.p95.Value = stats.Median(f.p95.Slices)
	var seconds, served, failed float64
	for _, m := range s.steadyMoments() {
		seconds, served, failed = seconds+m.Seconds, served+m.Throughput*m.Seconds, failed+m.FailedPerSecond*m.Seconds
	}
	if seconds > 0 && len(s.stalls()) > 0 {
		f.throughput.Value = min(served/seconds, cmp.Or(step.Rate, math.Inf(1)))
		f.failed, f.scheduled = int64(math.Round(failed)), int64(math.Round(served+failed))
	}
	f.throughput.Value = cmp.Or(step.SteadyThroughput, f.throughput.Value)
	return f
}

// difference is how a pair's new step differs from its old one.
type difference struct {
	pair
	was, is figures
	// part is empty for the whole of the steps, and else names what was compared.
	part            string
	throughput, p95 stats.Change
	failuresRose    bool
}

// differences compares the whole steps, in which a stall counts against its
// run. A stall of the old run would so excuse a slower new one, and then the
// steady parts are compared too.
func (p pair) differences(level float64) []difference {
	all := []difference{p.difference(p.before.whole(), p.after.whole(), "", level)}
	if len(p.before.stalls()) > 0 {
		all = append(all, p.difference(p.before.steady(), p.after.steady(), ", outside the stalls", level))
	}
	return all
}

func (p pair) difference(was, is figures, part string, level float64) difference {
	// Drift in one run alone may be the regression: a growing queue.
	drift := min(p.before.weather().drift, p.after.weather().drift)
	was.p95.MinError, is.p95.MinError = max(was.p95.MinError, drift), max(is.p95.MinError, drift)
	d := difference{
		pair: p, was: was, is: is, part: part, throughput: stats.CompareSeries(was.throughput, is.throughput, level),
		failuresRose: stats.ShareRose(was.failed, was.scheduled, is.failed, is.scheduled, level),
	}
	if is.p95.Value > 0 { // with no success there is no p95, which is not a fast one
		d.p95 = stats.CompareSeries(was.p95, is.p95, level)
	}
	return d
}

// judge words each worsening past the tolerance: as a regression if it is also
// beyond noise and the steps are not unlike, and else as a doubt.
func (d difference) judge(tolerance float64, unlike string) (regressions, doubts []string) {
	oldShare, newShare := d.was.failedShare(), d.is.failedShare()
	for _, check := range []struct {
		worse, beyondNoise bool
		words              string
	}{
		{d.throughput.Value < -tolerance, d.throughput.Significant(), d.throughputWords()},
		{d.p95.Value > tolerance, d.p95.Significant(), fmt.Sprintf("p95 went from %s to %s (%s)",
			units.Millis(d.was.p95.Value), units.Millis(d.is.p95.Value), units.Change(d.p95.Value))},
		{newShare-oldShare > max(minFailureRise, tolerance*oldShare), d.failuresRose,
			fmt.Sprintf("failures went from %s to %s of the requests", units.Percent(oldShare), units.Percent(newShare))},
	} {
		switch {
		case !check.worse:
		case unlike != "":
			doubts = append(doubts, d.sentence("Not judged", check.words+", but "+unlike))
		case check.beyondNoise:
			regressions = append(regressions, d.sentence("Regression", check.words))
		default:
			doubts = append(doubts, d.sentence("Within noise", check.words+"; longer steps would settle it"))
		}
	}
	return regressions, doubts
}

func (d difference) throughputWords() string {
	return fmt.Sprintf("throughput went from %s to %s %s (%s)",
		units.Number(d.was.throughput.Value), units.Number(d.is.throughput.Value), d.after.run.Run.Unit, units.Change(d.throughput.Value))
}

func (d difference) sentence(lead, words string) string {
	return fmt.Sprintf("%s at %s%s: %s.", lead, loadName(d.before.step()), d.part, words)
}
