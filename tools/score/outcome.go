package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

// sheet is all that scoring a recording needs, and what a truth file holds.
type sheet struct {
	Case  string       `json:"case"`
	Seed  uint64       `json:"seed"`
	Tap   bool         `json:"tap"`
	Prove bool         `json:"prove"`
	Truth faults.Truth `json:"truth"`
	// FixedThroughput is in req/s at the top load; 0 if it was not measured.
	FixedThroughput float64 `json:"fixed_throughput,omitempty"`
}

func (s sheet) name() string {
	name := fmt.Sprintf("%s-%d", s.Case, s.Seed)
	if s.Tap {
		name += "-tap"
	}
	return name
}

// outcome is what the tool said of one case.
type outcome struct {
	sheet
	// result is nil if the broken service could not be measured. It may stand
	// beside err, when only the fixed one could not.
	result *result.Result
	err    error
}

type grade string

// Misses are in capitals, to stand out in the list.
const (
	right    grade = "right"
	wrong    grade = "WRONG"
	unknown  grade = "UNKNOWN"
	noResult grade = "ERROR"
)

func (o outcome) grade() grade {
	if o.result == nil {
		return noResult
	}
	verdict, truth := o.result.Verdict, o.Truth
	switch {
	case verdict.Limit == result.Unknown:
		return unknown
	case verdict.Limit == truth.Limit && (truth.Object == "" || verdict.Object == truth.Object):
		return right
	case truth.Also != "" && verdict.Limit == truth.Also:
		return right
	}
	return wrong
}

func (o outcome) expectedFindings() []result.FindingKind {
	if o.Tap {
		return slices.Concat(o.Truth.Findings, o.Truth.TapFindings)
	}
	return o.Truth.Findings
}

func (o outcome) missingFindings() []result.FindingKind {
	return slices.DeleteFunc(slices.Clone(o.expectedFindings()), func(kind result.FindingKind) bool {
		return o.result != nil &&
			slices.ContainsFunc(o.result.Findings, func(f result.Finding) bool { return f.Kind == kind })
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

// liftError is how far if_lifted is from the fixed service, as a part of the
// latter. A miss is counted as one already, so only right verdicts have it; one
// with no prediction counts as predicting 0, or silence would improve the score.
func (o outcome) liftError() (share float64, scored bool) {
	if o.FixedThroughput == 0 || o.Truth.FixedCPUBound || o.grade() != right {
		return 0, false
	}
	if o.result.Verdict.IfLifted == nil {
		return -1, true
	}
	return *o.result.Verdict.IfLifted/o.FixedThroughput - 1, true
}

func (o outcome) proved() bool {
	return o.result != nil && o.result.Verdict.Proved != nil && *o.result.Verdict.Proved
}

// String is the case's line. An error follows it on lines of its own.
func (o outcome) String() string {
	line := fmt.Sprintf("%-7s %-31s %-38s", o.grade(), o.name(), describe(o.Truth.Limit, o.Truth.Object))
	if o.result != nil {
		line += " " + strings.Join(o.details(), "; ")
	}
	if o.err != nil {
		line += "\n        " + o.err.Error()
	}
	return line
}

func (o outcome) details() []string {
	verdict := o.result.Verdict
	details := []string{
		"said " + describe(verdict.Limit, verdict.Object),
		fmt.Sprintf("ceiling %s, measured %.1f req/s", figure(verdict.Ceiling), o.result.TopStep().Throughput),
	}
	if o.FixedThroughput > 0 {
		lifted := fmt.Sprintf("if lifted %s, fixed %.1f req/s", figure(verdict.IfLifted), o.FixedThroughput)
		if share, scored := o.liftError(); scored {
			lifted += fmt.Sprintf(" (%+.0f%%)", math.Round(100*share))
		}
		details = append(details, lifted)
	}
	if missing := o.missingFindings(); len(missing) > 0 {
		details = append(details, fmt.Sprint("missing findings ", missing))
	}
	if missing := o.missingRungs(); len(missing) > 0 {
		details = append(details, fmt.Sprint("missing rungs ", missing))
	}
	switch {
	case o.proved():
		details = append(details, "proved")
	case o.Prove && o.result.Proof != nil:
		details = append(details, "proof "+o.result.Proof.Outcome)
	case o.Prove:
		details = append(details, "no proof")
	}
	return details
}

func describe(limit result.Limit, object string) string {
	return strings.TrimSpace(string(limit) + " " + object)
}

func figure(perSecond *float64) string {
	if perSecond == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f", *perSecond)
}
