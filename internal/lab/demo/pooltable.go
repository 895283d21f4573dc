package demo

import (
	"fmt"
	"net/http"
	"strings"
	"text/tabwriter"

	"github.com/chokepoint/chokepoint/internal/lab/pool"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// ExplainPool replaces the predictions and the advice of e, and no measurement.
// An experiment takes each variant for an attempt to lift the limit, which a
// policy is not.
func ExplainPool(c pool.Config, rate float64, e *result.Experiment) {
	for i := range e.Variants {
		v := &e.Variants[i]
		if v.Result == nil {
			continue
		}
		ExcuseRefusals(v.Result)
		if i > 0 {
			v.Predicted, v.Prediction = new(min(rate, c.Ceiling())), "Little's law; a policy adds no connection"
		}
	}
	e.Recommended = ""
	e.Summary = fmt.Sprintf("No policy can pass %s req/s, so choose one by who should pay: everyone in waiting, or some in refusals.",
		units.Number(c.Ceiling()))
}

// PoolTable sets Little's ceiling beside what each policy did with rate arrivals
// a second, in its median trial.
func PoolTable(c pool.Config, rate float64, e *result.Experiment) string {
	var text strings.Builder
	ceiling := c.Ceiling()
	fmt.Fprintf(&text, "Little's law: %s / %s = %s req/s at most, under any policy.\n",
		units.Count(float64(c.Size), "connection"), units.Millis(c.Hold.Seconds()*1000), units.Number(ceiling))
	if rate > ceiling {
		fmt.Fprintf(&text, "%s arrive a second, so the policy decides who pays for the other %s.\n\n", units.Number(rate), units.Number(rate-ceiling))
	} else {
		fmt.Fprintf(&text, "%s arrive a second, which is no more than that; raise --rate to tell the policies apart.\n\n", units.Number(rate))
	}

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	const row = "%-10s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n"
	fmt.Fprintf(table, row, "policy", "req/s", "ceiling", "served", "refused", "median", "p99", "max", "refused in")
	var notes []string
	for _, v := range e.Variants {
		if v.Result == nil || len(v.Result.Steps) == 0 {
			notes = append(notes, fmt.Sprintf("%s was not measured: %s", v.Name, v.Error))
			continue
		}
		step := v.Result.Steps[0]
		refused := step.Statuses[http.StatusServiceUnavailable]
		fmt.Fprintf(table, row, v.Name, units.Number(step.Throughput), units.Number(ceiling), units.Integer(step.OK), units.Integer(refused),
			latency(step.LatencyMS.P50), latency(step.LatencyMS.P99), latency(step.LatencyMS.Max), latency(step.FailedLatencyMS.P50))
		if lost := step.Failed + step.Dropped - refused; lost > 0 {
			notes = append(notes, fmt.Sprintf("%s: %s ended neither served nor refused; see its report.", v.Name, units.Count(float64(lost), "request")))
		}
	}
	_ = table.Flush() // a strings.Builder can't fail
	text.WriteString("\nMedian, p99 and max are of the requests served; \"refused in\" is the refusals' median.\n")
	for _, note := range notes {
		text.WriteString(note + "\n")
	}
	return text.String()
}

func latency(ms float64) string {
	if ms == 0 {
		return "-"
	}
	return units.Millis(ms)
}
