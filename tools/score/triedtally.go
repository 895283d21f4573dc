package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// The targets for tried fixes.
const (
	mostTriedError     = 0.15
	mostTriedLockError = 0.10
	mostFalsePercent   = 5
	usualTrySeconds    = 120
)

// triedTally is the score of the cases that try a fix.
type triedTally struct {
	// errors holds magnitudes, and lockErrors those of taking a lock last. These
	// four are of the fixes that help.
	errors, lockErrors  []float64
	measured, intervals fraction
	// falseCalls is of the others, and vainlyTried counts those that got a figure.
	falseCalls, vainlyTried fraction
	seconds                 []float64
}

func (t *triedTally) add(o outcome) {
	truth := o.Truth.Trial
	if truth == nil {
		return
	}
	if o.TrySeconds > 0 {
		t.seconds = append(t.seconds, o.TrySeconds)
	}
	if truth.Effect != subject.Helps {
		t.falseCalls.count(o.calledSignificant())
		t.vainlyTried.count(o.tried() != nil)
		return
	}
	t.measured.count(o.tried() != nil)
	t.intervals.count(o.intervalHolds())
	t.errors = append(t.errors, math.Abs(o.triedError()))
	if truth.Change == subject.LockLast {
		t.lockErrors = append(t.lockErrors, math.Abs(o.triedError()))
	}
}

func (t triedTally) rows(row func(label string, cell func(*tally) any)) {
	if t.measured.of+t.falseCalls.of == 0 {
		return
	}
	row("fixes that --try measured", func(t *tally) any { return t.tried.measured })
	row("tried, median error", func(t *tally) any { return medianPercent(t.tried.errors) })
	row("  on locks", func(t *tally) any { return medianPercent(t.tried.lockErrors) })
	row("intervals that hold the truth", func(t *tally) any { return t.tried.intervals })
	row("useless fixes that it measured", func(t *tally) any { return t.tried.vainlyTried })
	row("  and called significant", func(t *tally) any { return t.tried.falseCalls })
	row("time that --try added, median", func(t *tally) any { return secondsOf(stats.Median, t.tried.seconds) })
	row("  at most", func(t *tally) any { return secondsOf(slices.Max, t.tried.seconds) })
}

func secondsOf(statistic func([]float64) float64, seconds []float64) string {
	if len(seconds) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f s", statistic(seconds))
}

func (t triedTally) require(require func(met bool, format string, args ...any)) {
	require(medianWithin(t.errors, mostTriedError), "tried within %.0f%% at the median", 100*mostTriedError)
	require(medianWithin(t.lockErrors, mostTriedLockError), "tried within %.0f%% on locks", 100*mostTriedLockError)
	require(100*t.falseCalls.some <= mostFalsePercent*t.falseCalls.of, "at most %d%% of useless fixes called significant", mostFalsePercent)
	require(medianWithin(t.seconds, usualTrySeconds), "a usual --try under %d s", usualTrySeconds)
}
