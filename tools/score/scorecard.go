package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

// The targets.
const (
	// One endpoint on a quiet database is held to more than the other sets.
	leastRightPercentOfOne = 95
	leastRightPercent      = 90
	mostLiftError          = 0.25
	mostLockError          = 0.05
	leastRangesPercent     = 80
	widestRange            = 3.0
)

// scorecard is the score by set, and over all.
type scorecard struct {
	sets []*tally
	all  tally
	// ofOne counts the right verdicts on the sets with one endpoint, together.
	ofOne fraction
}

func hasOneEndpoint(set string) bool { return set == faults.Catalogue || set == faults.NewShapes }

func (s *scorecard) add(o outcome) {
	i := slices.IndexFunc(s.sets, func(t *tally) bool { return t.name == o.column() })
	if i < 0 {
		i, s.sets = len(s.sets), append(s.sets, &tally{name: o.column()})
	}
	s.sets[i].add(o)
	s.all.add(o)
	if hasOneEndpoint(o.column()) {
		s.ofOne.count(o.grade() == right)
	}
}

// String is a table, with a column for each set.
func (s *scorecard) String() string {
	all := s.all
	all.name = "all"
	columns := append(slices.Clone(s.sets), &all)
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 3, ' ', 0)
	row := func(label string, cell func(*tally) any) {
		fmt.Fprint(table, label)
		for _, t := range columns {
			fmt.Fprint(table, "\t", cell(t))
		}
		fmt.Fprintln(table)
	}
	row("", func(t *tally) any { return t.name })
	row("right", func(t *tally) any { return t.right })
	row("wrong", func(t *tally) any { return t.wrong })
	row("unknown", func(t *tally) any { return t.unknown })
	row("high verdicts that are wrong", func(t *tally) any { return t.highWrong })
	row("false alarms", func(t *tally) any { return t.falseAlarms })
	row("findings made", func(t *tally) any { return t.findings })
	row("if_lifted, median error", func(t *tally) any { return medianPercent(t.liftErrors) })
	row("  on locks and pools", func(t *tally) any { return medianPercent(t.lockErrors) })
	row("ranges that hold the truth", func(t *tally) any { return t.ranges })
	row("widest range, high/low", func(t *tally) any { return ratio(t.widest) })
	if all.ladders.of > 0 {
		row("stacked locks all listed", func(t *tally) any { return t.ladders })
	}
	if all.falseProofs.of > 0 {
		row("proved", func(t *tally) any { return t.proofs })
		row("  of locks and pools", func(t *tally) any { return t.lockProofs })
		row("wrong verdicts proved", func(t *tally) any { return t.falseProofs.some })
	}
	all.causes.rows(row)
	all.tried.rows(row)
	row("truths not shown", func(t *tally) any { return t.truthsUnsure })
	row("results that contradict themselves", func(t *tally) any { return t.contradictory })
	row("runs that failed", func(t *tally) any { return t.failedRuns })
	row("time to record", func(t *tally) any { return time.Duration(t.seconds) * time.Second })
	_ = table.Flush() // a Builder takes all that it is given
	return b.String()
}

func medianPercent(shares []float64) string {
	if len(shares) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*stats.Median(shares))
}

func medianWithin(values []float64, most float64) bool {
	return len(values) == 0 || stats.Median(values) <= most
}

func ratio(r float64) string {
	if r == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", r)
}

// checkTargets names every target that was missed.
func (s *scorecard) checkTargets() error {
	t := s.all
	if t.cases() == 0 {
		return errNothingScored
	}
	var missed []string
	require := func(met bool, format string, args ...any) {
		if !met {
			missed = append(missed, fmt.Sprintf(format, args...))
		}
	}
	require(t.failedRuns == 0, "every case runs")
	require(t.contradictory == 0, "every result agrees with itself")
	require(t.truthsUnsure == 0, "every truth shown")
	require(s.ofOne.atLeast(leastRightPercentOfOne), "at least %d%% right with one endpoint", leastRightPercentOfOne)
	for _, set := range s.sets {
		require(hasOneEndpoint(set.name) || set.right.atLeast(leastRightPercent), "at least %d%% right in %s", leastRightPercent, set.name)
	}
	require(t.highWrong.some == 0, "no high verdict wrong")
	require(t.falseAlarms.some == 0, "no false alarm")
	require(medianWithin(t.liftErrors, mostLiftError), "if_lifted within %.0f%% at the median", 100*mostLiftError)
	require(medianWithin(t.lockErrors, mostLockError), "if_lifted within %.0f%% on locks and pools", 100*mostLockError)
	require(t.ranges.atLeast(leastRangesPercent), "at least %d%% of ranges hold the truth", leastRangesPercent)
	// A range that is cut to just that width may divide to a hair more.
	require(t.widest <= widestRange+1e-9, "no range's top over %.0f times its bottom", widestRange)
	require(t.ladders.atLeast(100), "every stacked lock listed")
	require(t.lockProofs.atLeast(100), "every lock and pool with an inside proved")
	require(t.falseProofs.some == 0, "no wrong verdict proved")
	s.requireCauses(require)
	t.tried.require(require)
	if len(missed) > 0 {
		return errors.New("targets missed: " + strings.Join(missed, "; "))
	}
	return nil
}
