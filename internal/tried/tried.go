// Package tried owns the judging of --try: it folds a recording's trials into
// its result, as measured figures beside the predicted ones and as an ordered
// list of steps. It is pure, like diagnose, so a live run and its recording agree.
package tried

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
)

// MaxTrials is the most that one run measures. They share stats.Alpha, however
// many of them come to be run.
const MaxTrials = 4

// maxAttempts bounds what a recording can make the fold keep of one stage.
const maxAttempts = 64

// afterFirst starts the advice of a fix that counts on the first one.
const afterFirst = "after the first fix"

// stage is the system with some changes kept in force.
type stage struct {
	diagnosis *diagnose.Diagnosis // nil for the first, and until it is diagnosed
	complete  bool
	attempts  []*record.Attempt
	kept      *record.Change
}

// Trials takes the records of one run, in order. The zero value is ready to use.
type Trials struct{ stages []*stage }

// Add takes the next record, and reports whether it was a trial's.
func (t *Trials) Add(rec record.Record) bool {
	trial := rec.Trial
	if trial == nil || trial.Stage < 0 || trial.Stage > min(len(t.stages), MaxTrials) {
		return trial != nil
	}
	if trial.Stage == len(t.stages) {
		t.stages = append(t.stages, &stage{})
	}
	switch s := t.stages[trial.Stage]; {
	case trial.Seen != nil && trial.Stage > 0:
		if s.diagnosis == nil {
			s.diagnosis = diagnose.New()
		}
		s.diagnosis.Add(*trial.Seen)
		s.complete = trial.Seen.End != nil
	case trial.Attempt != nil && len(s.attempts) < maxAttempts:
		s.attempts = append(s.attempts, trial.Attempt)
	case trial.Kept != nil:
		s.kept = trial.Kept
	}
	return true
}

// Fold adds the trials to the result of the run before them.
func (t *Trials) Fold(r *result.Result) *result.Result {
	if len(t.stages) == 0 {
		return r
	}
	r.Try = &result.Try{Steps: []result.Fix{}, Alpha: stats.Alpha}
	var bounded bool
	for i, s := range t.stages {
		fixes := r.Fixes
		if i > 0 {
			if !s.complete {
				break
			}
			again := s.diagnosis.Result()
			fixes = again.Fixes
			r.Try.Then, _, _ = strings.Cut(again.Verdict.Summary, "\n")
		}
		for _, a := range s.attempts {
			fix := mark(fixes, a, bounded)
			markPlan(r.Capacity, a.Change, fix.Tried)
			switch {
			case s.kept != nil && reflect.DeepEqual(*s.kept, a.Change) && fix.Tried != nil:
				r.Try.Steps, r.Try.Then = append(r.Try.Steps, fix), ""
			case i > 0:
				r.Try.Rejected = append(r.Try.Rejected, fix)
			}
		}
		bounded = bounded || s.kept != nil && s.kept.Rehearsal == string(result.Cheap)
	}
	for i := range r.Fixes {
		if fix := &r.Fixes[i]; fix.Tried == nil && fix.NotTried == "" {
			fix.NotTried = whyLeftOut(*fix)
		}
	}
	sink(r)
	return r
}

// mark puts an attempt's outcome on the fixes that it is of, and returns the
// first. A later release may not offer that fix, so it can stand alone.
func mark(fixes []result.Fix, a *record.Attempt, bounded bool) result.Fix {
	marked := []result.Fix{}
	measured, void := Judge(a)
	if measured != nil && bounded && !measured.UpperBound {
		measured.UpperBound = true
		measured.Notes = append(measured.Notes, "It builds on a step that is an upper bound.")
	}
	for i, fix := range fixes {
		if change, ok := ChangeOf(fix); ok && reflect.DeepEqual(change, a.Change) {
			fixes[i].Tried, fixes[i].NotTried = measured, void
			marked = append(marked, fixes[i])
		}
	}
	return append(marked, result.Fix{Advice: cmp.Or(a.How, "a change that this release does not offer"), Tried: measured, NotTried: void})[0]
}

// markPlan puts what a change measured on the step of a plan that makes it.
func markPlan(capacity *result.Capacity, tried record.Change, measured *result.Tried) {
	if capacity == nil || measured == nil {
		return
	}
	for i, step := range capacity.Plan {
		if change, ok := ChangeOf(result.Fix{Trial: step.Trial}); ok && reflect.DeepEqual(change, tried) {
			capacity.Plan[i].Tried = measured
		}
	}
}

// ChangeOf returns the change by which a fix can be tried now, if it has one.
func ChangeOf(fix result.Fix) (change record.Change, ok bool) {
	t := fix.Trial
	if t == nil || t.Obstacle != "" || fix.Then {
		return change, false
	}
	change = record.Change{
		Node: t.Node, Indexes: t.Indexes, Settings: t.Settings, Role: t.Role, Database: t.Database, Storage: t.Storage,
		Replicas: t.Replicas, Pooler: t.Pooler,
	}
	if t.Rehearsal != nil {
		change.Rehearsal, change.Statement = string(t.Rehearsal.Kind), t.Rehearsal.Statement
	}
	return change, true
}

func whyLeftOut(fix result.Fix) string {
	switch {
	case fix.Trial == nil:
		return "It is a change to the service that the tap cannot act out."
	case fix.Trial.Obstacle != "":
		return fix.Trial.Obstacle
	case fix.Then:
		return "It counts on the first fix; what comes next is diagnosed anew, with the best one in force."
	}
	return "The trials ended before its turn."
}

// sink moves the fixes that gained nothing to the end, but for more hardware,
// and with the first fix go those that count on it.
func sink(r *result.Result) {
	failed := func(fix result.Fix) bool {
		return fix.Tried != nil && !fix.Tried.RateMet && (fix.Tried.Outcome == result.NoGain || fix.Tried.Outcome == result.Hurts)
	}
	if !slices.ContainsFunc(r.Fixes, failed) {
		return
	}
	first := r.Fixes[0]
	depth := func(fix result.Fix) int {
		switch {
		case fix.Hardware:
			return 2
		case failed(fix) || failed(first) && fix.Then:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(r.Fixes, func(a, b result.Fix) int { return cmp.Compare(depth(a), depth(b)) })
	now := r.Fixes[0]
	if now.Advice == first.Advice {
		return
	}
	for i, fix := range r.Fixes {
		r.Fixes[i].Advice = strings.Replace(fix.Advice, afterFirst+",", afterFirst+" that gained nothing,", 1)
	}
	if v := &r.Verdict; v.Ceiling != nil {
		v.IfLifted, v.IfLiftedLow, v.IfLiftedHigh = now.Predicted, now.Low, now.High
	}
}
