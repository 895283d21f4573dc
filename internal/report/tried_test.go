package report

import "github.com/chokepoint/chokepoint/internal/result"

// triedResult has a fix of each outcome.
func triedResult() *result.Result {
	measured := func(advice string, outcome result.Outcome, with, without float64) result.Fix {
		return result.Fix{Advice: advice, Predicted: new(45.0), Low: new(30.0), High: new(60.0), Tried: &result.Tried{
			How: "a real change", Outcome: outcome, Significant: outcome == result.Helps, Throughput: with, Low: 0.9 * with, High: 1.1 * with,
			Baseline: without, MeanMS: 12, BaselineMeanMS: 30,
			Variant: "- name: \"index\"\n  indexes:\n    - \"CREATE INDEX ON \\\"a  ```b\\\" (c)\"",
		}}
	}
	first, bound := measured("move the UPDATE last", result.Helps, 42, 8.4), measured("make the report cheaper", result.Helps, 90, 42)
	bound.Tried.UpperBound, bound.Tried.Notes = true, []string{"40% of the calls got the rows of a call with other values."}
	quicker := measured("turn JIT off", result.Quicker, 8, 8)
	quicker.Tried.RateMet = true
	r := rowLockResult()
	r.Fixes = []result.Fix{
		first, quicker, measured("raise work_mem", result.Unclear, 9.1, 8.4),
		{Advice: "add replicas", NotTried: "With --allow-changes it would be made, measured and undone."},
		{Advice: "skip the write", Trial: &result.Trial{Rehearsal: &result.Rehearsal{Kind: result.Drop}}},
		measured("index the orders", result.NoGain, 8.5, 8.4),
	}
	r.Try = &result.Try{
		Steps: []result.Fix{first, bound}, Rejected: []result.Fix{measured("add a pooler", result.Hurts, 60, 90)},
		Then: "Ceiling: 91 req/s, set by the service's CPU.",
	}
	return r
}
