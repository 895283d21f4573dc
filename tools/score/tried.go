package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// tryFlags permit only the truth's class of change, which spares further trials.
func tryFlags(change subject.Change) []string {
	if change.Rehearsed() {
		return []string{"--try", "--disposable-data", "--yes"}
	}
	return []string{"--try", "--allow-changes", "--yes"}
}

// The step of a fixed form that a trial is held to. It is longer than the others'.
const (
	truthWarmup = 500 * time.Millisecond
	truthTime   = 3 * time.Second
)

// secondsTrying is the time from a recording's first trial to the tool's end.
func secondsTrying(recording string, r *result.Result, ended time.Time) (float64, error) {
	began := ended
	err := record.ReadFiles([]string{recording}, func(rec record.Record) {
		if at := r.Run.StartedAt.Add(rec.At); rec.Trial != nil && at.Before(began) {
			began = at
		}
	})
	return ended.Sub(began).Round(100 * time.Millisecond).Seconds(), err
}

// changeOf returns the kind of a trial's change, and what it is a change of.
func changeOf(t *result.Trial) (subject.Change, []string) {
	switch {
	case t == nil:
		return "", nil
	case t.Rehearsal != nil:
		return subject.Change(t.Rehearsal.Kind), []string{t.Rehearsal.Statement}
	case len(t.Indexes) > 0:
		return subject.Index, t.Indexes
	}
	names := slices.Collect(maps.Keys(t.Settings))
	for _, options := range t.Storage {
		names = slices.AppendSeq(names, maps.Keys(options))
	}
	if len(names) == 0 {
		return "", nil
	}
	return subject.Setting, names
}

// attempt returns the fix that makes the truth's change, if one was offered. A
// tool that tries a dropped statement as a cheap one is held to that figure.
func (o outcome) attempt() (result.Fix, bool) {
	if o.result == nil {
		return result.Fix{}, false
	}
	truth := o.Truth.Trial
	fix, offered := firstOf(o.result.Fixes, truth.Change, truth.Of)
	if !offered && truth.Change == subject.Drop {
		return firstOf(o.result.Fixes, subject.Change(result.Cheap), truth.Of)
	}
	return fix, offered
}

func firstOf(fixes []result.Fix, want subject.Change, pattern string) (result.Fix, bool) {
	for _, fix := range fixes {
		change, of := changeOf(fix.Trial)
		if change == want && slices.ContainsFunc(of, func(text string) bool { return matches(pattern, text) }) {
			return fix, true
		}
	}
	return result.Fix{}, false
}

// tried is the measurement of the truth's change; nil if none came about.
func (o outcome) tried() *result.Tried {
	fix, _ := o.attempt()
	return fix.Tried
}

// triedError is how far that is from the fixed form, as a part of the latter.
// What was not measured counts as 0, or declining would improve the score.
func (o outcome) triedError() float64 {
	tried := o.tried()
	if tried == nil || o.FixedThroughput == 0 {
		return -1
	}
	return tried.Throughput/o.FixedThroughput - 1
}

func (o outcome) intervalHolds() bool {
	tried := o.tried()
	return tried != nil && tried.Low <= o.FixedThroughput && o.FixedThroughput <= tried.High
}

func (o outcome) calledSignificant() bool { return o.tried() != nil && o.tried().Significant }

// triedLine follows a case's line, after a line break.
func (o outcome) triedLine() string {
	if o.Truth.Trial == nil || o.result == nil {
		return ""
	}
	truth := o.Truth.Trial
	fix, offered := o.attempt()
	text := "no such fix is offered"
	if tried := fix.Tried; tried != nil {
		text = fmt.Sprintf("tried %.1f (%.1f to %.1f), predicted %s", tried.Throughput, tried.Low, tried.High, figure(fix.Predicted))
	} else if offered {
		text = fix.NotTried
	}
	var mark string
	switch {
	case truth.Effect != subject.Helps && o.calledSignificant():
		mark = "FALSELY SIGNIFICANT"
	case truth.Effect != subject.Helps:
		mark = "rightly claims no gain"
	case fix.Tried == nil:
		mark = "NOT TRIED"
	default:
		mark = fmt.Sprintf("%+.1f%% from the real fix", 100*o.triedError())
	}
	return fmt.Sprintf("\n        %s, %s; --try added %.1f s; %s", truth.Change, mark, o.TrySeconds, text)
}
