// Package compare owns the comparison of two runs: whether the new one is worse
// beyond noise and a tolerance. With one run a side there are no repeats, so
// the noise is what each run shows from one slice of time to the next. It is pure.
package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

// DefaultTolerance is the worsening that is not yet a regression. It also has
// to absorb what differs between two runs without showing within either.
const DefaultTolerance = 0.1

// testsPerStep counts throughput, p95 and failures.
const testsPerStep = 3

// ParseTolerance reads "10%" or "0.1".
func ParseTolerance(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0) || value < 0:
		return 0, fmt.Errorf("%q is not a tolerance; write it like 10%% or 0.1", text)
	case percent:
		return value / 100, nil
	case value > 1:
		return 0, fmt.Errorf("%q could mean %g%% or %g%%; write it with a percent sign", text, value, value*100)
	}
	return value, nil
}

// Runs compares every step that two runs have in common, and every request. The variants, named
// "baseline" and "new", carry the figures of the last such step. It fails when
// the runs can't be compared.
func Runs(before, after *result.Result, tolerance float64) (*result.Experiment, error) {
	pairs, warnings, err := matchSteps(before, after)
	if err != nil {
		return nil, err
	}
	m := compareMixes(before, after)
	byRequest := newRequests(pairs, m)
	// The steps keep half of the chance of a false alarm, however many names there are.
	alpha := stats.Alpha
	if byRequest.tests() > 0 {
		alpha /= 2
	}
	steps := compareSteps(pairs, m, bar{tolerance, stats.PerTest(alpha, testsPerStep*len(pairs))})
	// Each request's test lies far out in a tail that its model gives only roughly, so it gets half of its share.
	rows, doubts := byRequest.compare(bar{tolerance, alpha / 2 / float64(max(byRequest.tests(), 1))})
	if len(doubts) > maxListed {
		doubts = append(doubts[:maxListed], fmt.Sprintf("There are %d more such doubts about single requests.", len(doubts)-maxListed))
	}
	if m.warning != "" {
		warnings = append(warnings, m.warning)
	}
	first, last := byRequest.sentences(rows, steps.regressions != nil)
	summary := slices.Concat(first, steps.regressions, last)
	regression := len(summary) > 0
	if !regression {
		summary = steps.allClear(tolerance)
	}
	if m.changed != "" {
		summary = append(summary, "The mix changed: "+m.changed+". Only each request's own work, and its replies to one user, are judged.")
	}
	summary = append(summary, steps.remarks...)
	if was, is := limitName(before.Verdict), limitName(after.Verdict); was != is {
		summary = append(summary, fmt.Sprintf("The limit was %s, and is now %s.", was, is))
	}

	top := steps.top
	changed := top.after.variant("new")
	changed.Change, changed.Significant = top.throughput.Value, top.throughput.Significant()
	changed.P95Change, changed.P95Significant = top.p95.Value, top.p95.Significant()
	changed.ChangeInterval, changed.P95Interval = Interval(top.throughput), Interval(top.p95)
	return &result.Experiment{
		Format: result.Format, Kind: "comparison", Alpha: stats.Alpha,
		Variants: []result.Variant{top.before.variant("baseline"), changed},
		Summary:  strings.Join(summary, "\n"), Regression: regression,
		Warnings: append(warnings, slices.Concat(steps.warnings, doubts, carriedWarnings(before, after))...),
		Requests: rows, NotCompared: byRequest.notCompared(),
	}, nil
}

// stepsOutcome is what the steps show as wholes.
type stepsOutcome struct {
	// top is the last pair, and fairest the same without an old run's stalls,
	// which are no gain of the new one.
	top, fairest                   difference
	regressions, remarks, warnings []string
	// partial is set when some pair could not be judged.
	partial bool
}

func compareSteps(pairs []pair, m mix, b bar) (o stepsOutcome) {
	var stalled []string
	for _, p := range pairs {
		for i, s := range []side{p.before, p.after} {
			if warning := s.stallWarning(runNames[i]); warning != "" {
				o.warnings, stalled = append(o.warnings, warning), append(stalled, "the "+runNames[i]+" run")
			}
		}
		differences, unlike := p.differences(b.level), p.unlike(m)
		for _, d := range differences {
			found, doubts := d.judge(b.tolerance, unlike)
			o.regressions, o.warnings = append(o.regressions, found...), append(o.warnings, doubts...)
		}
		if unlike != "" && m.changed == "" {
			o.remarks = append(o.remarks, fmt.Sprintf("The step at %s is not judged: %s.", loadName(p.before.step()), unlike))
		}
		o.top, o.fairest, o.partial = differences[0], differences[len(differences)-1], o.partial || unlike != ""
	}
	if slices.Sort(stalled); stalled != nil {
		o.remarks = append(o.remarks, "There was a stall in "+strings.Join(slices.Compact(stalled), " and in ")+".")
	}
	return o
}

func (o stepsOutcome) allClear(tolerance float64) []string {
	if o.partial {
		return []string{"No regression in what can be judged, but the runs are not alike."}
	}
	summary := []string{fmt.Sprintf("No regression beyond noise and the tolerance of %.3g%%.", 100*tolerance)}
	if o.fairest.throughput.Significant() {
		summary = append(summary, o.fairest.sentence("Changed", o.fairest.throughputWords()))
	}
	return summary
}

// Interval returns a change's interval as a result holds it: nil if it has none.
func Interval(change stats.Change) *result.Interval {
	if !change.Bounded {
		return nil
	}
	return &result.Interval{Low: change.Low, High: change.High}
}

func limitName(v result.Verdict) string {
	if v.Object == "" {
		return string(v.Limit)
	}
	return fmt.Sprintf("%s on %s", v.Limit, v.Object)
}
