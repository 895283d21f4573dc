package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Confidence is like "confidence: high"; it is empty if the verdict states none, or is none.
func Confidence(r *result.Result) string {
	return when(r.Verdict.Confidence != "" && r.Verdict.Limit != result.Unknown, "confidence: "+string(r.Verdict.Confidence))
}

// LimitTag names the verdict in a word or three. Without a limit it claims no
// more than that: a watch, or one user, cannot show that the service has room.
func LimitTag(r *result.Result) string {
	switch r.Verdict.Limit {
	case result.None:
		return "no limit found"
	case result.Unknown, "":
		return "limit unknown"
	}
	return string(r.Verdict.Limit)
}

// Culprit names who uses up the limit, where, and from which code. It is empty
// where only one could, and nothing more is known.
func Culprit(r *result.Result) string {
	v := r.Verdict
	who := when(IsMix(r), v.Request)
	if v.Background != "" {
		who = backgroundName(v.Background)
	}
	where := Join(", ", when(needsNode(r, v.Limit, v.Node), On(v.Node)), From(v.Code))
	if who == "" && where != "" {
		return "the " + Work(r) + "s " + where
	}
	return Join(", ", who, where)
}

// Alternatives has a line for each other limit that fits, with its test.
func Alternatives(r *result.Result) []string {
	var lines []string
	for _, a := range r.Verdict.Alternatives {
		lines = append(lines, Join(": ", Join(" on ", string(a.Limit), a.Object), a.Test))
	}
	return lines
}

// Range is like "160 to 230"; it is empty without two bounds that read differently.
func Range(low, high *float64) string {
	if low == nil || high == nil || units.Number(*low) == units.Number(*high) {
		return ""
	}
	return units.Number(*low) + " to " + units.Number(*high)
}

// Likely is Range for a prediction, which is no confidence interval.
func Likely(low, high *float64) string {
	bounds := Range(low, high)
	return when(bounds != "", "likely "+bounds)
}

// Gain is like "about 190 req/s (likely 160 to 230)"; it is empty without a prediction.
func Gain(r *result.Result, fix result.Fix) string {
	bounds := Likely(fix.Low, fix.High)
	if fix.Predicted == nil {
		return when(bounds != "", bounds+" "+Unit(r))
	}
	return "about " + Rate(r, *fix.Predicted) + when(bounds != "", " ("+bounds+")")
}

// Hardware marks a fix that takes more of it.
func Hardware(fix result.Fix) string { return when(fix.Hardware, "needs more hardware") }

// Next words what would cap throughput after a fix; it is empty if unknown.
func Next(fix result.Fix) string { return when(fix.Next != "", "the next ceiling: "+fix.Next) }

// Outlook is Hardware, Gain and Next in one phrase.
func Outlook(r *result.Result, fix result.Fix) string {
	return Join("; ", Hardware(fix), Gain(r, fix), Next(fix))
}

// Finding is a finding in one line.
func Finding(f result.Finding) string {
	return Join(": ", Join(" ", FindingKind(f), On(f.Node), From(f.Code), When(f)), Lead(f))
}

// FindingKind names a finding, and says if it is only suspected.
func FindingKind(f result.Finding) string { return when(f.Suspected, "suspected ") + string(f.Kind) }

// Try is a finding's advice, without the SQL that is shown beside it to be pasted.
func Try(f result.Finding) string {
	return strings.TrimSuffix(f.Advice, " Run: "+strings.ReplaceAll(strings.TrimSpace(f.SQL), "\n", " "))
}

// When says when a finding happened, if at one time.
func When(f result.Finding) string {
	if f.When == nil {
		return ""
	}
	return Period(*f.When)
}

// Period is like "for 4 s from second 12.5", on the timeline's clock.
func Period(p result.Period) string {
	return "for " + units.Number(p.Seconds) + " s from second " + Second(p.AtSeconds)
}

// Rung names a ceiling for a reader, with its node if that could be in doubt.
func Rung(r *result.Result, c result.Ceiling) string {
	label := cmp.Or(c.Label, Join(" ", string(c.Resource), c.Object))
	twin := slices.ContainsFunc(r.Ceilings, func(other result.Ceiling) bool {
		return other.Label == label && other.Node == c.Node && other.Resource != c.Resource
	})
	return label + when(twin, " ("+string(c.Resource)+")") + when(needsNode(r, c.Resource, c.Node) && !strings.Contains(label, c.Node), " on "+c.Node)
}

func needsNode(r *result.Result, resource result.Limit, node string) bool {
	return node != "" && (hasFurtherNodes(r) || slices.ContainsFunc(r.Ceilings, func(c result.Ceiling) bool {
		return c.Resource == resource && c.Node != node && c.Node != ""
	}))
}

// Arithmetic shows where a ceiling comes from: "5 / 119 ms" or, with what
// background work takes of it, "(5 - 1) / 119 ms".
func Arithmetic(c result.Ceiling) string {
	const visible = 0.005 // of the capacity: less changes no digit of the ceiling
	slots := units.Number(c.Capacity)
	if c.Background > visible*c.Capacity {
		slots = "(" + slots + " - " + units.Number(c.Background) + ")"
	}
	return slots + " / " + units.Millis(c.DemandMS) + when(c.Derived, ", derived")
}

// LimitRung is the index of the ceiling that the verdict names, or -1.
func LimitRung(r *result.Result) int {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	return slices.IndexFunc(r.Ceilings, func(c result.Ceiling) bool {
		return c.Resource == r.Verdict.Limit && agree(c.Object, r.Verdict.Object) && agree(c.Node, r.Verdict.Node)
	})
}
