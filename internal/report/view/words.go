package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Unit is what the result's throughput counts.
func Unit(r *result.Result) string {
	if CountsTransactions(r) {
		return "tx/s"
	}
	return "req/s"
}

// CountsTransactions says whether only the database's side of the load was seen.
func CountsTransactions(r *result.Result) bool {
	return r.Run.Unit == "tx/s"
}

// Work names one unit of the result's work: "request" or "transaction".
func Work(r *result.Result) string {
	if CountsTransactions(r) {
		return "transaction"
	}
	return "request"
}

// Rate writes a throughput with the result's unit.
func Rate(r *result.Result, perSecond float64) string {
	return units.Number(perSecond) + " " + Unit(r)
}

// Peak is the highest throughput of any step.
func Peak(r *result.Result) float64 {
	var peak float64
	for _, s := range r.Steps {
		peak = max(peak, s.Throughput)
	}
	return peak
}

// Load names the load of step i: "16 users", "200 req/s offered", or its
// number when the load was someone else's.
func Load(r *result.Result, i int) string {
	switch s := r.Steps[i]; {
	case s.Rate > 0:
		return Rate(r, s.Rate) + " offered"
	case s.Users > 0:
		return units.Count(float64(s.Users), "user")
	case len(r.Steps) == 1:
		return "as watched"
	}
	return fmt.Sprintf("step %d", i+1)
}

// LoadAxis names what the steps vary, and gives each step's value of it.
func LoadAxis(r *result.Result) (name string, values []string) {
	name = "step"
	for i, s := range r.Steps {
		value := units.Integer(int64(i + 1))
		if s.Rate > 0 {
			name, value = "rate", units.Number(s.Rate)
		} else if s.Users > 0 {
			name, value = "users", units.Integer(int64(s.Users))
		}
		values = append(values, value)
	}
	return name, values
}

// Ending warns of a run that did not reach its end; it is empty for one that did.
func Ending(r *result.Result) string {
	switch r.Run.Ended {
	case "interrupted":
		return "The run was interrupted; this is what had been measured by then."
	case "failed":
		return "The run failed before its end; this is what had been measured by then."
	case "killed":
		return "The recording stops short, as a killed run's does; this is what it holds."
	}
	return ""
}

// Summary is the verdict's sentences, and never empty.
func Summary(r *result.Result) []string {
	if lines := Lines(r.Verdict.Summary); len(lines) > 0 {
		return lines
	}
	return []string{"There is no verdict: too little was measured."}
}

// ProofSummary is the proof's summary, led by its outcome unless it says that itself.
func ProofSummary(p *result.Proof) string {
	outcome := strings.ReplaceAll(p.Outcome, "-", " ")
	if strings.Contains(strings.ToLower(p.Summary), outcome) {
		return p.Summary
	}
	return Join(": ", outcome, p.Summary)
}

// Lead is a finding's sentence that stands alone.
func Lead(f result.Finding) string {
	if len(f.Evidence) == 0 {
		return f.Object
	}
	if f.Suspected { // which FindingKind says
		return strings.TrimPrefix(f.Evidence[0], "Suspected: ")
	}
	return f.Evidence[0]
}

// Errors lists failures by kind, most first: "503 × 12, timeout × 3".
func Errors(counts map[string]int64) string {
	var parts []string
	for _, kind := range MostFirst(counts) {
		_, notStatus := strconv.Atoi(kind)
		parts = append(parts, when(notStatus == nil, "HTTP ")+kind+" × "+units.Integer(counts[kind]))
	}
	return strings.Join(parts, ", ")
}

// MostFirst returns the keys with a positive value, largest first, ties by name.
func MostFirst[V int64 | float64](values map[string]V) []string {
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b))
	})
	return slices.DeleteFunc(keys, func(key string) bool { return values[key] <= 0 })
}

// Folded names a transaction's step with its repeats: "INSERT INTO stops × 87".
func Folded(s result.TransactionStep) string {
	label := cmp.Or(s.Label, s.Text)
	if calls := units.Number(s.Calls); calls != "1" && s.Calls > 0 {
		return label + " × " + calls
	}
	return label
}

// Lock names a lock that a transaction holds.
func Lock(l result.LockSpan) string {
	return Join(" on ", string(l.Lock), l.Object)
}

// SameKey says how many transactions lock the same key; it is empty if unknown.
func SameKey(l result.LockSpan) string {
	if l.SameKeyShare <= 0 {
		return ""
	}
	return "the same key in " + units.Percent(l.SameKeyShare) + " of transactions"
}

// Held describes the span over which a transaction holds a lock.
func Held(l result.LockSpan) string {
	return Join(", with ", Lock(l)+" held for "+units.Millis(l.ToMS-l.FromMS), SameKey(l))
}

// Total sums the parts that are positive.
func Total(parts []result.TimePart) float64 {
	var total float64
	for _, part := range parts {
		if part.MS > 0 {
			total += part.MS
		}
	}
	return total
}

// TransactionTitle sums up one kind of transaction.
func TransactionTitle(r *result.Result, t result.Transaction) string {
	length := Join(" ", units.Millis(t.TotalMS), On(t.Node))
	if IsMix(r) {
		return "A transaction of " + length + ", " + units.Count(100*t.PerRequest, "time") + " in 100 requests of the mix"
	}
	return units.Count(t.PerRequest, "transaction") + " of " + length + " per " + Work(r)
}

// TapSummary says what passed through the tap, and what the tap itself cost.
func TapSummary(r *result.Result) string {
	t := r.Tap
	subject := "A " + Work(r)
	if IsMix(r) {
		subject = "The mean request"
	}
	text := fmt.Sprintf("%s makes %s in %s.", subject,
		units.Count(t.StatementsPerRequest, "statement"), units.Count(t.RoundTripsPerRequest, "round trip"))
	if t.ConnectsPerRequest >= 0.01 {
		text += fmt.Sprintf(" It opens %s, at %s each.", units.Count(t.ConnectsPerRequest, "connection"), units.Millis(t.ConnectMS))
	}
	if t.DelayMS > 0 {
		text += " The tap added " + units.Millis(t.DelayMS) + " to each round trip, as asked."
	}
	text += " The tap's own share of a transaction is " + units.Percent(t.OwnShare) + "."
	if errors := Errors(t.Errors); errors != "" {
		text += " Errors by SQLSTATE: " + errors + "."
	}
	if t.Dropped > 0 {
		text += " It dropped " + units.Count(float64(t.Dropped), "observation") + "."
	}
	return text
}

// SamplerCost says what looking cost the database; it is empty if nobody looked.
func SamplerCost(r *result.Result) string {
	s := r.Sampler
	if s == nil {
		return ""
	}
	bound := "at most "
	if s.Measured {
		bound = ""
	}
	text := fmt.Sprintf("%s cost the database %s%s of one core", units.Count(float64(s.Samples), "sample"), bound, units.Percent(s.CoreShare))
	if s.WholeRunCoreShare > 1.1*s.CoreShare {
		text += fmt.Sprintf(" at the top step, and %s over the run", units.Percent(s.WholeRunCoreShare))
	}
	return text
}

// Outcome is "pass" or "FAIL".
func Outcome(t result.Threshold) string {
	if t.Passed {
		return "pass"
	}
	return "FAIL"
}
