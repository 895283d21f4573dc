package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

type grade string

// Misses are in capitals, to stand out in the list.
const (
	right    grade = "right"
	wrong    grade = "WRONG"
	unknown  grade = "UNKNOWN"
	noResult grade = "ERROR"
)

const (
	// slackSeconds is how far from an event's start a finding may place it.
	slackSeconds = 1.0
	// mostPromise is how many times the truth a prediction that decides may be.
	mostPromise = 2
)

func (o outcome) grade() grade {
	switch {
	case o.result == nil:
		return noResult
	case o.namesLimit() && o.fault() == "":
		return right
	case !o.namesLimit() && o.result.Verdict.Limit == result.Unknown:
		return unknown
	}
	return wrong
}

func (o outcome) namesLimit() bool {
	verdict, truth := o.result.Verdict, o.Truth
	if truth.Unwatched != nil && truth.HasFix() {
		// Any limit will do but none: what counts is how it is hedged.
		return verdict.Limit != result.None
	}
	return verdict.Limit == truth.Limit && (truth.Object == "" || verdict.Object == truth.Object) ||
		truth.Also != "" && verdict.Limit == truth.Also
}

// fault says what makes a verdict wrong though it names the limit, or is empty.
func (o outcome) fault() string {
	verdict, truth := o.result.Verdict, o.Truth
	byBackground := truth.Background != "" || truth.BackgroundStatement != ""
	switch {
	case truth.Request != "" && verdict.Request != truth.Request:
		return "not the request " + truth.Request
	case truth.Background != "" && verdict.Background != truth.Background:
		return "not the background work " + truth.Background
	case truth.BackgroundStatement != "" && (verdict.Background == "" || !strings.Contains(verdict.Statement, truth.BackgroundStatement)):
		return "not the background work on " + truth.BackgroundStatement
	case verdict.Background != "" && !byBackground && (truth.Innocent || truth.Request != ""):
		return "blames innocent background work"
	case truth.FindingsDecide && len(o.missingFindings()) > 0:
		return "without its finding"
	case truth.LiftDecides && o.FixedThroughput > 0 && verdict.IfLifted != nil && *verdict.IfLifted > mostPromise*o.FixedThroughput:
		return "promises too much"
	}
	for _, f := range o.result.Findings {
		if f.Request != "" && slices.Contains(truth.NotOfRequests, f.Kind) {
			return fmt.Sprintf("lays %s on %s", f.Kind, f.Request)
		}
	}
	return o.nodeFault()
}

// falseAlarm is a limit named where there is none.
func (o outcome) falseAlarm() bool {
	return o.result != nil && o.result.Verdict.Limit != result.None && o.result.Verdict.Limit != result.Unknown
}

func (o outcome) expectedFindings() []result.FindingKind {
	expected := slices.Clone(o.Truth.Findings)
	if o.Tap {
		expected = append(expected, o.Truth.TapFindings...)
	}
	if o.Truth.Bystander != "" {
		expected = append(expected, result.BackgroundWork)
	}
	return expected
}

func (o outcome) missingFindings() []result.FindingKind {
	return slices.DeleteFunc(o.expectedFindings(), func(kind result.FindingKind) bool { return o.result != nil && o.found(kind) })
}

func (o outcome) found(kind result.FindingKind) bool {
	if kind == result.BackgroundWork && o.Truth.Bystander != "" {
		return slices.ContainsFunc(o.result.Background, func(b result.Background) bool { return b.Name == o.Truth.Bystander })
	}
	request := o.Truth.FindingRequests[kind]
	return slices.ContainsFunc(o.result.Findings, func(f result.Finding) bool {
		timely := kind != result.Stall || o.Event == nil || f.When != nil && math.Abs(f.When.AtSeconds-o.Event.AtSeconds) <= slackSeconds
		return f.Kind == kind && (request == "" || f.Request == request) && timely
	})
}

func (o outcome) missingRungs() []string {
	if !o.Tap || o.result == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.Truth.TapRungs), func(object string) bool {
		return slices.ContainsFunc(o.result.Ceilings, func(c result.Ceiling) bool { return c.Object == object })
	})
}

// liftError is how far if_lifted is from the fixed form, as a part of the
// latter, whatever the verdict. No prediction counts as predicting 0, or silence
// would improve the score. At a fixed rate there is nothing to predict, and
// nothing to predict from when the limit is in an unwatched node. A case that
// tries a change has that for its fixed form, which need not be the first fix.
func (o outcome) liftError() (share float64, scored bool) {
	if o.FixedThroughput == 0 || o.result == nil || o.result.TopStep().Rate > 0 || o.Truth.Unwatched != nil || o.Truth.Trial != nil {
		return 0, false
	}
	if o.result.Verdict.IfLifted == nil {
		return -1, true
	}
	return *o.result.Verdict.IfLifted/o.FixedThroughput - 1, true
}

// liftRange is 0 to 0 when the verdict has none.
func (o outcome) liftRange() (low, high float64) {
	if v := o.result.Verdict; v.IfLiftedLow != nil && v.IfLiftedHigh != nil {
		return *v.IfLiftedLow, *v.IfLiftedHigh
	}
	return 0, 0
}

func (o outcome) proved() bool {
	return o.result != nil && o.result.Verdict.Proved != nil && *o.result.Verdict.Proved
}
