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

// Runs compares every step that two runs have in common. The variants, named
// "baseline" and "new", carry the figures of the last such step. It fails when
// the runs can't be compared.
func Runs(before, after *result.Result, tolerance float64) (*result.Experiment, error) {
	pairs, warnings, err := matchSteps(before, after)
	if err != nil {
		return nil, err
	}
	level := stats.PerTest(stats.Alpha, testsPerStep*len(pairs))
	var differences []difference
	var regressions, stalled []string
	for _, p := range pairs {
		for i, s := range []side{p.before, p.after} {
			name := []string{"old", "new"}[i]
			if warning := s.stallWarning(name); warning != "" {
				warnings, stalled = append(warnings, warning), append(stalled, "the "+name+" run")
			}
		}
		differences = p.differences(level)
		for _, d := range differences {
			found, doubts := d.judge(tolerance)
			regressions, warnings = append(regressions, found...), append(warnings, doubts...)
		}
	}
	// Of the last pair: an old run's stall is no gain of the new one.
	top, fairest := differences[0], differences[len(differences)-1]

	summary := regressions
	if len(regressions) == 0 {
		summary = []string{fmt.Sprintf("No regression beyond noise and the tolerance of %.3g%%.", 100*tolerance)}
		if fairest.throughput.Significant() {
			summary = append(summary, fairest.sentence("Changed", fairest.throughputWords()))
		}
	}
	if slices.Sort(stalled); stalled != nil {
		summary = append(summary, "There was a stall in "+strings.Join(slices.Compact(stalled), " and in ")+".")
	}
	if was, is := limitName(before.Verdict), limitName(after.Verdict); was != is {
		summary = append(summary, fmt.Sprintf("The limit was %s, and is now %s.", was, is))
	}

	changed := top.after.variant("new")
	changed.Change, changed.Significant = top.throughput.Value, top.throughput.Significant()
	changed.P95Change, changed.P95Significant = top.p95.Value, top.p95.Significant()
	changed.ChangeInterval, changed.P95Interval = Interval(top.throughput), Interval(top.p95)
	return &result.Experiment{
		Format: result.Format, Kind: "comparison", Alpha: stats.Alpha,
		Variants: []result.Variant{top.before.variant("baseline"), changed},
		Summary:  strings.Join(summary, "\n"), Regression: len(regressions) > 0, Warnings: warnings,
	}, nil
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
