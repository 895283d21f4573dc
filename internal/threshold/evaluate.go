package threshold

import (
	"fmt"
	"math"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/result"
)

var latencies = map[string]func(result.Latency) float64{
	"mean": func(l result.Latency) float64 { return l.Mean },
	"p50":  func(l result.Latency) float64 { return l.P50 },
	"p75":  func(l result.Latency) float64 { return l.P75 },
	"p90":  func(l result.Latency) float64 { return l.P90 },
	"p95":  func(l result.Latency) float64 { return l.P95 },
	"p99":  func(l result.Latency) float64 { return l.P99 },
	"max":  func(l result.Latency) float64 { return l.Max },
}

// Evaluate judges a run. Throughput is judged at its best step, since the low
// steps of a ladder are slow on purpose; anything else must hold at every step.
// A statistic that is missing fails: a service that answers nothing has no p95.
func (t Threshold) Evaluate(steps []result.Step) result.Threshold {
	outcome := result.Threshold{Text: t.Text, Detail: "no step was measured"}
	var decisive *reading
	for i, step := range steps {
		r := t.read(step)
		r.where = describe(step, i)
		if r.missing != "" {
			outcome.Detail = fmt.Sprintf("no %s %s: %s", t.statistic, r.where, r.missing)
			if t.statistic != throughput {
				return outcome
			}
		} else if decisive == nil || t.outweighs(r.value, decisive.value) {
			decisive = &r
		}
	}
	if decisive != nil {
		outcome.Passed = t.holds(decisive.value)
		outcome.Detail = fmt.Sprintf("%s was %s %s", t.statistic, t.format(decisive.value), decisive.where)
	}
	return outcome
}

// reading is a statistic at one step, or the reason why it has none.
type reading struct {
	value          float64
	where, missing string
}

func (t Threshold) read(step result.Step) reading {
	figures, perSecond := step.Figures, step.Throughput
	if t.Request != "" {
		figures, perSecond = result.Figures{}, 0
		for _, request := range step.Requests {
			if request.Name == t.Request {
				figures, perSecond = request.Figures, request.Throughput
			}
		}
	}
	switch {
	case t.statistic == throughput && perSecond > 0:
		return reading{value: perSecond}
	case figures.Scheduled == 0 && t.Request != "":
		return reading{missing: fmt.Sprintf("no request named %q was sent", t.Request)}
	case figures.Scheduled == 0:
		return reading{missing: "no request was sent"}
	case t.statistic == throughput:
		return reading{}
	case t.statistic == failed:
		// To its sender, a request that was dropped has failed as well.
		return t.count(figures.Failed+figures.Dropped, figures.Scheduled)
	case t.statistic == dropped:
		return t.count(figures.Dropped, figures.Scheduled)
	case figures.OK == 0:
		return reading{missing: "no request succeeded"}
	case figures.LatencyMS == result.Latency{}:
		return reading{missing: "latencies were not measured"}
	default:
		return reading{value: latencies[t.statistic](figures.LatencyMS)}
	}
}

func (t Threshold) count(part, whole int64) reading {
	if t.percent {
		return reading{value: 100 * float64(part) / float64(whole)}
	}
	return reading{value: float64(part)}
}

// outweighs reports whether a step with value a decides the outcome rather
// than one with value b.
func (t Threshold) outweighs(a, b float64) bool {
	switch {
	case t.statistic == throughput, t.operator[0] == '<':
		return a > b
	case t.operator[0] == '>':
		return a < b
	default:
		return math.Abs(a-t.bound) > math.Abs(b-t.bound)
	}
}

func (t Threshold) holds(value float64) bool {
	switch t.operator {
	case "<":
		return value < t.bound
	case "<=":
		return value <= t.bound
	case ">":
		return value > t.bound
	case ">=":
		return value >= t.bound
	default:
		return value == t.bound
	}
}

func (t Threshold) format(value float64) string {
	switch {
	case t.statistic == throughput:
		return rounded(value) + " a second"
	case t.percent:
		return rounded(value) + "%"
	case latencies[t.statistic] != nil:
		return rounded(value) + " ms"
	default:
		return rounded(value)
	}
}

// rounded gives three significant digits, and every digit before the point.
func rounded(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func describe(step result.Step, index int) string {
	switch {
	case step.Users == 1:
		return "with 1 user"
	case step.Users > 1:
		return fmt.Sprintf("with %d users", step.Users)
	case step.Rate > 0:
		return "at a rate of " + rounded(step.Rate) + "/s"
	default:
		return fmt.Sprintf("in step %d", index+1)
	}
}
