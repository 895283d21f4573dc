package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
)

// locksAndPools are the limits whose lift is arithmetic, and so held to less error.
var locksAndPools = []result.Limit{result.RowLock, result.TableLock, result.AdvisoryLock, result.NotifyLock, result.Pool, result.Pooler}

// fraction counts how many of some cases passed a test.
type fraction struct{ some, of int }

func (f *fraction) count(passed bool) {
	f.of++
	if passed {
		f.some++
	}
}

func (f fraction) atLeast(percent int) bool { return 100*f.some >= percent*f.of }

func (f fraction) String() string {
	if f.of == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d", f.some, f.of)
}

// tally is the score of some cases.
type tally struct {
	name                                     string
	right                                    fraction
	wrong, unknown, failedRuns, truthsUnsure int
	// contradictory counts the results that break an invariant.
	contradictory int
	// highWrong is of the verdicts whose confidence is high.
	highWrong   fraction
	falseAlarms fraction
	findings    fraction
	causes      causeTally
	tried       triedTally
	// ladders counts the cases that list every rung expected of them.
	ladders fraction
	// liftErrors holds magnitudes, and lockErrors those of locks and pools.
	liftErrors, lockErrors []float64
	// ranges counts those that hold the truth. A missing one does not.
	ranges fraction
	// widest is the greatest ratio of a range's top to its bottom.
	widest float64
	// proofs is of the cases with an inside. Its target covers lockProofs alone,
	// the locks and pools: a mutex may hold no statement that a delay can reach.
	proofs, lockProofs fraction
	falseProofs        fraction
	seconds            float64
}

func (t *tally) cases() int { return t.right.of }

func (t *tally) add(o outcome) {
	g := o.grade()
	t.right.count(g == right)
	t.seconds += o.Seconds
	switch g {
	case wrong:
		t.wrong++
	case unknown:
		t.unknown++
	}
	if o.err != nil {
		t.failedRuns++
	}
	if len(o.contradictions()) > 0 {
		t.contradictory++
	}
	if o.doubt() != "" {
		t.truthsUnsure++
	}
	if o.result != nil && o.result.Verdict.Confidence == result.High {
		t.highWrong.count(g == wrong)
	}
	if o.Truth.Healthy {
		t.falseAlarms.count(o.falseAlarm())
	}
	expected := len(o.expectedFindings())
	t.findings.of += expected
	t.findings.some += expected - len(o.missingFindings())
	if o.Tap && len(o.Truth.TapRungs) > 0 {
		t.ladders.count(o.result != nil && len(o.missingRungs()) == 0)
	}
	t.causes.add(o)
	t.tried.add(o)
	t.addLift(o)
	if o.Prove {
		t.addProof(o)
	}
}

func (t *tally) addLift(o outcome) {
	share, scored := o.liftError()
	if !scored {
		return
	}
	t.liftErrors = append(t.liftErrors, math.Abs(share))
	if slices.Contains(locksAndPools, o.Truth.Limit) {
		t.lockErrors = append(t.lockErrors, math.Abs(share))
	}
	low, high := o.liftRange()
	t.ranges.count(low <= o.FixedThroughput && o.FixedThroughput <= high)
	if high > 0 {
		t.widest = max(t.widest, high/low)
	}
}

func (t *tally) addProof(o outcome) {
	t.falseProofs.count(o.proved() && o.grade() != right)
	if !o.Truth.Inside {
		return
	}
	confirmed := o.proved() && o.grade() == right
	t.proofs.count(confirmed)
	if slices.Contains(locksAndPools, o.Truth.Limit) {
		t.lockProofs.count(confirmed)
	}
}
