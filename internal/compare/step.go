package compare

import (
	"fmt"
	"math"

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

// series returns the step's throughput and p95, each with its slices.
func (s side) series() (throughput, p95 stats.Series) {
	step := s.step()
	throughput = stats.Series{Value: step.Throughput, UsualNoise: usualThroughputNoise, MinError: minThroughputError}
	if step.Throughput > 0 {
		throughput.MinError = max(minThroughputError, CountError(s.run.Run, step))
	}
	p95 = stats.Series{Value: step.LatencyMS.P95, UsualNoise: usualP95Noise, MinError: minP95Error}

	longest := 0.0
	for _, moment := range s.run.Timeline {
		if moment.Step == s.index {
			longest = max(longest, moment.Seconds)
		}
	}
	for _, moment := range s.run.Timeline {
		// A sliver at the step's edge holds too few requests to show its noise.
		if moment.Step != s.index || moment.Seconds < longest/2 {
			continue
		}
		throughput.Slices = append(throughput.Slices, moment.Throughput)
		if moment.P95MS > 0 {
			p95.Slices = append(p95.Slices, moment.P95MS)
		}
	}
	return throughput, p95
}

// difference is how a pair's new step differs from its old one.
type difference struct {
	pair
	throughput, p95 stats.Change
	failuresRose    bool
}

func (p pair) difference(level float64) difference {
	oldThroughput, oldP95 := p.before.series()
	newThroughput, newP95 := p.after.series()
	was, is := p.before.step(), p.after.step()
	d := difference{
		pair: p, throughput: stats.CompareSeries(oldThroughput, newThroughput, level),
		failuresRose: stats.ShareRose(failures(was), was.Scheduled, failures(is), is.Scheduled, level),
	}
	if newP95.Value > 0 { // with no success there is no p95, which is not a fast one
		d.p95 = stats.CompareSeries(oldP95, newP95, level)
	}
	return d
}

// judge words each worsening past the tolerance: as a regression if it is also
// beyond noise, and else as a doubt.
func (d difference) judge(tolerance float64) (regressions, doubts []string) {
	was, is := d.before.step(), d.after.step()
	oldShare, newShare := FailedShare(was), FailedShare(is)
	for _, check := range []struct {
		worse, beyondNoise bool
		words              string
	}{
		{d.throughput.Value < -tolerance, d.throughput.Significant(), d.throughputWords()},
		{d.p95.Value > tolerance, d.p95.Significant(), fmt.Sprintf("p95 went from %s to %s (%s)",
			units.Millis(was.LatencyMS.P95), units.Millis(is.LatencyMS.P95), units.Change(d.p95.Value))},
		{newShare-oldShare > max(minFailureRise, tolerance*oldShare), d.failuresRose,
			fmt.Sprintf("failures went from %s to %s of the requests", units.Percent(oldShare), units.Percent(newShare))},
	} {
		if check.worse && check.beyondNoise {
			regressions = append(regressions, d.sentence("Regression", check.words))
		} else if check.worse {
			doubts = append(doubts, d.sentence("Within noise", check.words+"; longer steps would settle it"))
		}
	}
	return regressions, doubts
}

func (d difference) throughputWords() string {
	return fmt.Sprintf("throughput went from %s to %s %s (%s)",
		units.Number(d.before.step().Throughput), units.Number(d.after.step().Throughput), d.after.run.Run.Unit, units.Change(d.throughput.Value))
}

func (d difference) sentence(lead, words string) string {
	return fmt.Sprintf("%s at %s: %s.", lead, loadName(d.before.step()), words)
}
