package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/invariants"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// sheet is all that scoring a recording needs, and what a truth file holds.
type sheet struct {
	Set   string        `json:"set"`
	Case  string        `json:"case"`
	Seed  uint64        `json:"seed"`
	Tap   bool          `json:"tap"`
	Prove bool          `json:"prove"`
	Truth subject.Truth `json:"truth"`
	// Layout is "apart" or "apart-no-cpu" for a run with -apart.
	Layout string `json:"layout,omitempty"`
	// FixedThroughput is in req/s at the top load, and FixedMeanMS the response
	// time there; 0 if they were not measured.
	FixedThroughput float64 `json:"fixed_throughput,omitempty"`
	FixedMeanMS     float64 `json:"fixed_mean_ms,omitempty"`
	// Offer is set when the fixed form was to be made by the first fix's SQL.
	Offer *offer `json:"offer,omitempty"`
	// TrySeconds is the time that --try added.
	TrySeconds float64 `json:"try_seconds,omitempty"`
	// Event is when the run was disturbed, if it was.
	Event *result.Period `json:"event,omitempty"`
	// Seconds is how long the case took, with its set-up and both forms.
	Seconds float64 `json:"seconds,omitempty"`
}

func (s sheet) name() string {
	name := fmt.Sprintf("%s-%d", s.Case, s.Seed)
	if s.Tap {
		name += "-tap"
	}
	return withLayout("-", name, s.Layout)
}

// column is the set that it is counted in: runs apart have columns of their own.
func (s sheet) column() string { return withLayout(" ", s.Set, s.Layout) }

func withLayout(separator, name, layout string) string {
	return strings.TrimSuffix(name+separator+layout, separator)
}

// outcome is what the tool said of one case.
type outcome struct {
	sheet
	// result is nil if the broken service could not be measured. It may stand
	// beside err, when only the fixed one could not.
	result *result.Result
	err    error
}

// String is the case's line. An error or a doubt follows it on lines of its own.
func (o outcome) String() string {
	truth := o.Truth
	line := fmt.Sprintf("%-7s %-31s %-38s", o.grade(), o.name(),
		describe(truth.Limit, truth.Object, cmp.Or(truth.Background, truth.BackgroundStatement, truth.Request)))
	if o.result != nil {
		line += " " + strings.Join(o.details(), "; ")
	}
	line += o.causeLines() + o.triedLine()
	if doubt := o.doubt(); doubt != "" {
		line += "\n        TRUTH NOT SHOWN: " + doubt
	}
	for _, invariant := range o.contradictions() {
		line += "\n        IT SHOULD HOLD THAT " + invariant
	}
	if o.err != nil {
		line += "\n        " + o.err.Error()
	}
	return line
}

// contradictions lists the invariants that a diagnosed run breaks.
func (o outcome) contradictions() []string {
	if o.result == nil || o.result.Format == 0 {
		return nil
	}
	return invariants.Broken(o.result)
}

func (o outcome) details() []string {
	verdict := o.result.Verdict
	said := "said " + describe(verdict.Limit, verdict.Object, cmp.Or(verdict.Background, verdict.Request))
	if o.Truth.Node != "" && verdict.Node != "" {
		said += " on " + verdict.Node
	}
	if verdict.Confidence != "" {
		said += fmt.Sprintf(" (%s)", verdict.Confidence)
	}
	if fault := o.fault(); fault != "" && o.namesLimit() {
		said += ", " + fault
	}
	details := []string{said, fmt.Sprintf("ceiling %s, measured %.1f req/s", figure(verdict.Ceiling), o.result.TopStep().Throughput)}
	if o.FixedThroughput > 0 {
		details = append(details, o.lifted())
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
	if o.Seconds > 0 {
		details = append(details, fmt.Sprintf("%.1f s", o.Seconds))
	}
	return details
}

func (o outcome) lifted() string {
	share, scored := o.liftError()
	if o.Truth.Unwatched != nil || o.Truth.Trial != nil {
		return fmt.Sprintf("fixed %.1f req/s", o.FixedThroughput)
	}
	if !scored {
		return fmt.Sprintf("mean %.1f ms, fixed %.1f ms", o.result.TopStep().LatencyMS.Mean, o.FixedMeanMS)
	}
	text := "if lifted " + figure(o.result.Verdict.IfLifted)
	if low, high := o.liftRange(); high > 0 {
		text += fmt.Sprintf(" (%.0f to %.0f)", low, high)
	}
	return text + fmt.Sprintf(", fixed %.1f req/s (%+.0f%%)", o.FixedThroughput, math.Round(100*share))
}

func describe(limit result.Limit, object, culprit string) string {
	text := strings.TrimSpace(string(limit) + " " + object)
	if culprit != "" {
		text += " by " + culprit
	}
	return text
}

func figure(perSecond *float64) string {
	if perSecond == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f", *perSecond)
}
