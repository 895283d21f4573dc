// Package threshold owns the pass-or-fail conditions that a user sets on a run,
// such as "p95 < 500ms": their syntax, and which steps they judge. It is pure,
// and knows only the result's types.
package threshold

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Threshold is one parsed condition.
type Threshold struct {
	// Text is the condition as the user wrote it.
	Text string
	// Request is the name of the request that it judges; empty means all.
	Request string

	statistic string
	operator  string
	// bound is in milliseconds for a latency, a second for throughput, and
	// otherwise a count or, if percent is set, a percentage.
	bound   float64
	percent bool
}

const (
	throughput = "throughput"
	failed     = "failed"
	dropped    = "dropped"
)

var syntax = regexp.MustCompile(`^\s*([A-Za-z][\w.]*)\s*(?:\{(.+)\})?\s*(<=|>=|==|<|>|=)\s*(\S.*?)\s*$`)

// Parse reads a condition: a statistic, perhaps a request's name in braces, a
// comparison and a bound.
func Parse(text string) (Threshold, error) {
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		return Threshold{}, fmt.Errorf(`threshold %q: expected a statistic, a comparison and a bound, `+
			`as in "p95 < 500ms", "throughput > 100", "failed < 1%%" or "p99{create} < 1s"`, text)
	}
	t := Threshold{
		Text:      strings.TrimSpace(text),
		Request:   strings.TrimSpace(parts[2]),
		statistic: strings.ToLower(parts[1]),
		operator:  parts[3],
	}
	if err := t.setBound(strings.ReplaceAll(parts[4], " ", "")); err != nil {
		return Threshold{}, fmt.Errorf("threshold %q: %w", text, err)
	}
	return t, nil
}

func (t *Threshold) setBound(text string) error {
	var ok bool
	switch {
	case latencies[t.statistic] != nil:
		bound, err := time.ParseDuration(text)
		if err != nil || bound < 0 {
			return errors.New("expected a time with its unit, such as 500ms or 1.5s")
		}
		t.bound = float64(bound) / float64(time.Millisecond)
	case t.statistic == throughput:
		for _, unit := range []string{"req/s", "tx/s", "rps", "/s"} {
			text = strings.TrimSuffix(text, unit)
		}
		if t.bound, ok = quantity(text); !ok {
			return errors.New("expected requests a second, such as 100")
		}
	case t.statistic == failed, t.statistic == dropped:
		text, t.percent = strings.CutSuffix(text, "%")
		t.bound, ok = quantity(text)
		// A bare 0.01 may well mean a share, so it is not taken for a count.
		if !ok || t.percent && t.bound > 100 || !t.percent && t.bound != math.Trunc(t.bound) {
			return errors.New("expected a share up to 100%, such as 1%, or a whole number of requests")
		}
	default:
		return fmt.Errorf("unknown statistic %q: use p50, p75, p90, p95, p99, mean, max, throughput, failed or dropped",
			t.statistic)
	}
	return nil
}

func quantity(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && value >= 0 && !math.IsInf(value, 0)
}
