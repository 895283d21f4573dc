package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// RampLead introduces the diagnosis that follows a capacity, whose figures are of other steps.
const RampLead = "The diagnosis below is of the ramp before the search. Its ceiling and its fixes are throughputs at any latency."

// Headline is the first sentence of a report.
func Headline(r *result.Result) string {
	if r.Capacity != nil {
		return CapacitySummary(r.Capacity)[0]
	}
	return Summary(r)[0]
}

// CapacitySummary is the capacity's sentences, and never empty.
func CapacitySummary(c *result.Capacity) []string {
	if lines := Lines(c.Summary); len(lines) > 0 {
		return lines
	}
	return []string{"The capacity is not known: too little was measured."}
}

// ArrivalUnit is what a capacity's rates count.
func ArrivalUnit(c *result.Capacity) string {
	if c.Unit == "passes/s" {
		return c.Unit
	}
	return "req/s"
}

// Arrivals writes a rate with the capacity's unit.
func Arrivals(c *result.Capacity, perSecond float64) string {
	return units.Number(perSecond) + " " + ArrivalUnit(c)
}

// HasCapacity says whether any rate held.
func HasCapacity(c *result.Capacity) bool {
	return c.Outcome == result.CapacityFound || c.Outcome == result.CapacityAtLeast
}

// MeetsGoal says whether a goal was set and met.
func MeetsGoal(c *result.Capacity) bool { return c.GoalMet != nil && *c.GoalMet }

// MissesGoal says whether a goal was set and not met.
func MissesGoal(c *result.Capacity) bool { return c.GoalMet != nil && !*c.GoalMet }

// FallsShort says whether the goal, or else any load at all, is beyond the service.
func FallsShort(c *result.Capacity) bool { return MissesGoal(c) || c.Outcome == result.CapacityNone }

// OutOfReach says whether the plan does not get to the goal.
func OutOfReach(c *result.Capacity) bool { return c.Reachable != nil && !*c.Reachable }

// Broken names what broke a rate, for a reader.
func Broken(by string) string {
	switch by {
	case result.BrokenByBacklog:
		return "a growing backlog"
	case result.BrokenByFailures:
		return "failed requests"
	case "":
		return ""
	}
	return "breaks " + by
}

// AtFailure is r with the verdict at the rate that fails in place of its own; nil if there is none.
func AtFailure(r *result.Result) *result.Result {
	if r.Capacity.Verdict == nil {
		return nil
	}
	failing := *r
	failing.Verdict = *r.Capacity.Verdict
	return &failing
}

// Reaches is like "reaches about 150 req/s (130 to 170)"; it is empty without a prediction.
func Reaches(c *result.Capacity, step result.PlanStep) string {
	return when(step.Reaches > 0, "reaches about "+Arrivals(c, step.Reaches)+inBrackets(Likely(&step.Low, &step.High)))
}

// PlanFix is a plan's step as a fix, for the words that the two share.
func PlanFix(step result.PlanStep) result.Fix {
	return result.Fix{Advice: step.Advice, SQL: step.SQL, Hardware: step.Hardware, Tried: step.Tried}
}

// PlanTried is Tried for a plan's step. A trial saturates the service, so its figure is no capacity.
func PlanTried(r *result.Result, step result.PlanStep) string {
	return when(step.Tried != nil, Tried(r, PlanFix(step))+"; that is the throughput at any latency")
}

// PlanTitle is like "To reach 120 req/s".
func PlanTitle(c *result.Capacity) string {
	if OutOfReach(c) {
		return "Towards " + Arrivals(c, c.Goal)
	}
	return "To reach " + Arrivals(c, c.Goal)
}

// Sizing is Sizes in one phrase.
func Sizing(c *result.Capacity) string { return strings.Join(Sizes(c), "; ") }

// Sizes lists the numbers to set at the goal, as far as they are known.
func Sizes(c *result.Capacity) []string {
	count := func(n int, noun string) string { return when(n > 0, units.Count(float64(n), noun)) }
	return Lines(Join("\n",
		count(c.Replicas, "replica"),
		when(c.Pool > 0, "a pool of "+count(c.Pool, "connection")+when(c.Replicas > 1, " in each")),
		when(c.PoolerSize > 0, count(c.PoolerSize, "connection")+" from the pooler"),
		when(c.Connections > 0, count(c.Connections, "connection")+" to the server"+
			when(c.ConnectionsAllowed > 0, ", which allows "+units.Integer(int64(c.ConnectionsAllowed))))))
}

// Statistic reads the named field of a latency.
func Statistic(l result.Latency, name string) float64 {
	ms, _ := l.Of(name)
	return ms
}

// Drawn is an objective's statistic or, for a percentile that a result does not hold, the nearest that it does.
func Drawn(o result.Objective) string {
	if _, known := (result.Latency{}).Of(o.Statistic); known {
		return o.Statistic
	}
	percentile, _ := strconv.ParseFloat(strings.TrimPrefix(o.Statistic, "p"), 64)
	nearest := slices.MinFunc([]float64{50, 75, 90, 95, 99}, func(a, b float64) int {
		return cmp.Compare(math.Abs(a-percentile), math.Abs(b-percentile))
	})
	return "p" + units.Number(nearest)
}

// Statistics names those that are drawn for the objectives, or else p95.
func Statistics(objectives []result.Objective) (names []string) {
	for _, o := range objectives {
		if !slices.Contains(names, Drawn(o)) {
			names = append(names, Drawn(o))
		}
	}
	if len(names) == 0 {
		return []string{"p95"}
	}
	return names
}

// RateOutcome says whether a rate held, or what broke it.
func RateOutcome(s result.CapacityStep) string {
	if s.Held {
		return "held"
	}
	return Join(": ", cmp.Or(Broken(s.BrokenBy), "fails"), s.Detail)
}

// LatencyOf is a request's latency at a rate or, without a name, that of all together.
func LatencyOf(step result.CapacityStep, name string) result.Latency {
	if name == "" || len(step.Requests) == 0 {
		return step.LatencyMS
	}
	if i := slices.IndexFunc(step.Requests, func(q result.Request) bool { return q.Name == name }); i >= 0 {
		return step.Requests[i].LatencyMS
	}
	return result.Latency{}
}

// rateLatencies are the figures that Rates shows: the median and the p95 of all
// requests, after those that have an objective, the first to break leading.
func rateLatencies(c *result.Capacity) (shown []result.Objective) {
	const most = 4
	first := slices.DeleteFunc(slices.Clone(c.Objectives), func(o result.Objective) bool { return o.Text != c.BrokenBy })
	for _, o := range slices.Concat(first, c.Objectives, []result.Objective{{Statistic: "p95"}, {Statistic: "p50"}}) {
		if o = (result.Objective{Statistic: Drawn(o), Request: o.Request}); !slices.Contains(shown, o) {
			shown = append(shown, o)
		}
	}
	return First(shown, most)
}

// Breaks has a line for each thing that broke a rate, with its figure at each.
func Breaks(c *result.Capacity) (lines []string) {
	var causes []string
	for _, s := range c.Steps {
		if s.Held {
			continue
		}
		figure := Join(", ", "at "+Arrivals(c, s.Rate), s.Detail)
		if i := slices.Index(causes, s.BrokenBy); i >= 0 {
			lines[i] += "; " + figure
		} else {
			causes, lines = append(causes, s.BrokenBy), append(lines, Join(": ", Broken(s.BrokenBy), figure))
		}
	}
	return lines
}

// ThresholdsSource says where a search's thresholds were judged.
func ThresholdsSource(c *result.Capacity) string {
	if HasCapacity(c) {
		return "Judged at " + Arrivals(c, c.Rate) + "."
	}
	return "Judged at the lightest load that was measured."
}

// CapacityAlerts are the thresholds that fail at the rate that held, such as one on
// statements. The capacity's own sentences give the goal, and what breaks a rate.
func CapacityAlerts(r *result.Result) []Alert {
	if !HasCapacity(r.Capacity) {
		return nil
	}
	return thresholdAlerts(slices.DeleteFunc(slices.Clone(r.Thresholds), func(t result.Threshold) bool { return strings.HasPrefix(t.Text, "capacity ") }))
}

// Rates has a row for each rate of the search.
func Rates(r *result.Result) Table {
	c := r.Capacity
	latencies := rateLatencies(c)
	t := Table{Columns: []Column{{Name: ArrivalUnit(c) + " sent"}, {Name: "for", Optional: true}, {Name: Unit(r) + " served", Optional: true}}}
	for i, o := range latencies {
		t.Columns = append(t.Columns, Column{Name: o.Statistic + when(o.Request != "", "{"+Shorten(o.Request, 24)+"}"), Optional: i > 0})
	}
	t.Columns = append(t.Columns, Column{Name: "failed"}, Column{Name: "dropped", Optional: true}, Column{Name: "outcome"})
	dropping := slices.ContainsFunc(c.Steps, func(s result.CapacityStep) bool { return s.Dropped > 0 })
	for _, s := range c.Steps {
		row := []string{units.Padded(s.Rate), units.Number(s.Seconds) + " s", units.Padded(s.Throughput)}
		for _, o := range latencies {
			row = append(row, Time(Statistic(LatencyOf(s, o.Request), o.Statistic)))
		}
		t.Add(append(row, units.Integer(s.Failed), when(dropping, units.Integer(s.Dropped)), cmp.Or(when(s.Held, "held"), "FAIL"))...)
	}
	return t.Compact()
}
