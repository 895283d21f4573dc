package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// The targets.
const (
	leastRightPercent   = 95
	mostMedianLiftError = 0.10
)

// fraction counts how many of some cases passed a test.
type fraction struct{ some, of int }

func (f *fraction) count(passed bool) {
	f.of++
	if passed {
		f.some++
	}
}

func (f fraction) String() string { return fmt.Sprintf("%d of %d", f.some, f.of) }

// tally is the score of the cases so far.
type tally struct {
	grades      map[grade]int
	failedRuns  int
	falseAlarms fraction
	findings    fraction
	// ladders counts the cases that list every rung expected of them.
	ladders fraction
	// liftErrors holds magnitudes; worstLift names the case of the largest.
	liftErrors []float64
	worstLift  string
	// proofs is of the cases with an inside. Its target covers lockProofs alone,
	// the locks and pools: a mutex may hold no statement that a delay can reach.
	proofs, lockProofs fraction
	falseProofs        fraction
}

func (t *tally) add(o outcome) {
	if t.grades == nil {
		t.grades = map[grade]int{}
	}
	g := o.grade()
	t.grades[g]++
	if o.err != nil {
		t.failedRuns++
	}
	if o.Truth.Healthy {
		t.falseAlarms.count(g == wrong)
	}
	expected := len(o.expectedFindings())
	t.findings.of += expected
	t.findings.some += expected - len(o.missingFindings())
	if o.Tap && len(o.Truth.TapRungs) > 0 {
		t.ladders.count(o.result != nil && len(o.missingRungs()) == 0)
	}
	if share, scored := o.liftError(); scored {
		t.liftErrors = append(t.liftErrors, math.Abs(share))
		if math.Abs(share) == slices.Max(t.liftErrors) {
			t.worstLift = o.name()
		}
	}
	if o.Prove {
		t.addProof(o)
	}
}

func (t *tally) addProof(o outcome) {
	t.falseProofs.count(o.proved() && o.grade() != right)
	if !o.Truth.Inside {
		return
	}
	confirmed := o.proved() && o.grade() == right
	t.proofs.count(confirmed)
	if o.Truth.Limit != result.ServiceSerial {
		t.lockProofs.count(confirmed)
	}
}

func (t *tally) cases() (n int) {
	for _, count := range t.grades {
		n += count
	}
	return n
}

func (t *tally) medianLiftError() float64 {
	sorted := slices.Sorted(slices.Values(t.liftErrors))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (t *tally) String() string {
	var b strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-13s %s\n", label, fmt.Sprintf(format, args...))
	}
	row("verdicts", "%d of %d right (%.1f%%), %d wrong, %d unknown, %d not measured",
		t.grades[right], t.cases(), 100*float64(t.grades[right])/float64(t.cases()),
		t.grades[wrong], t.grades[unknown], t.grades[noResult])
	row("false alarms", "%s healthy cases", t.falseAlarms)
	row("findings", "%s expected were found", t.findings)
	if t.ladders.of > 0 {
		row("stacked", "%s cases list every lock", t.ladders)
	}
	if len(t.liftErrors) == 0 {
		row("if_lifted", "not scored")
	} else {
		row("if_lifted", "off by %.1f%% at the median and %.1f%% at worst (%s), over %d cases",
			100*t.medianLiftError(), 100*slices.Max(t.liftErrors), t.worstLift, len(t.liftErrors))
	}
	if t.falseProofs.of > 0 {
		row("proofs", "%s confirmed (locks and pools: %s); %d confirmed a wrong verdict",
			t.proofs, t.lockProofs, t.falseProofs.some)
	}
	return b.String()
}

// checkTargets names every target that was missed.
func (t *tally) checkTargets() error {
	if t.cases() == 0 {
		return errors.New("nothing was scored: no kept recording matches; make some with -keep")
	}
	var missed []string
	require := func(met bool, format string, args ...any) {
		if !met {
			missed = append(missed, fmt.Sprintf(format, args...))
		}
	}
	require(t.failedRuns == 0, "every case runs")
	require(100*t.grades[right] >= leastRightPercent*t.cases(), "at least %d%% of verdicts right", leastRightPercent)
	require(t.falseAlarms.some == 0, "no false alarm")
	require(len(t.liftErrors) == 0 || t.medianLiftError() <= mostMedianLiftError,
		"if_lifted within %.0f%% at the median", 100*mostMedianLiftError)
	require(t.ladders.some == t.ladders.of, "every stacked lock listed")
	require(t.lockProofs.some == t.lockProofs.of, "every lock and pool with an inside proved")
	require(t.falseProofs.some == 0, "no wrong verdict proved")
	if len(missed) > 0 {
		return errors.New("targets missed: " + strings.Join(missed, "; "))
	}
	return nil
}
