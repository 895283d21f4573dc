package threshold

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// space includes the no-break kinds that come with text pasted from a document.
const space = `[\s\p{Zs}]*`

var (
	syntax = regexp.MustCompile(`^` + space + `([A-Za-z][\w.]*(?: ?\( ?[\d.]+ ?\))?)` + space + `(?:\{(.+)\})?` + space +
		`(<=|>=|==|=<|=>|≤|≥|<|>|=)` + space + `(\S.*?)` + space + `$`)
	windowed   = regexp.MustCompile(`^(.+?) (?:in|over|for|during)(?: any| every| each)? (.+?)(?: windows?)?$`)
	percentile = regexp.MustCompile(`^p\(?(\d+(?:\.\d+)?)\)?$`)
	timeWords  = regexp.MustCompile(`(m)illi|(s)ec(?:ond)?s?|(m)in(?:ute)?s?|(h)(?:ou)?rs?`)

	operators = map[string]string{"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">="}
	synonyms  = map[string]string{"avg": mean, "average": mean, "med": "p50", "median": "p50", "p100": highest}
	kinds     = map[string]Kind{
		mean: Latency, highest: Latency, failed: Failures, dropped: Failures, growth: Gauge,
		string(Throughput): Throughput, string(Gauge): Gauge, string(Statements): Statements,
	}
	// foreign has what to write for the names that other tools use.
	foreign = map[string]string{
		"rate": `"failed < 1%" or "throughput > 100"`, "rps": `"throughput > 100"`, "http_reqs": `"throughput > 100"`,
		"http_req_failed": `"failed < 1%"`, "errors": `"failed < 1%"`, "error_rate": `"failed < 1%"`, "failures": `"failed < 1%"`,
		"http_req_duration": `"p95 < 500ms"`, "latency": `"p95 < 500ms"`, "queries": `"statements <= 5"`,
		"p999": `"p99.9 < 1s"`, "p9999": `"p99.99 < 1s"`,
	}
)

// Parse reads a condition: a statistic, perhaps a name in braces, a comparison,
// a bound and perhaps a window.
func Parse(text string) (Threshold, error) {
	parts := syntax.FindStringSubmatch(text)
	if metric, _, _ := strings.Cut(text, ":"); parts == nil && foreign[strings.TrimSpace(metric)] != "" {
		return Threshold{}, fmt.Errorf("threshold %q: write it as in %s", text, foreign[strings.TrimSpace(metric)])
	}
	if parts == nil {
		return Threshold{}, fmt.Errorf(`threshold %q: expected a statistic, a comparison and a bound, `+
			`as in "p95 < 500ms", "throughput > 100", "failed < 1%%" or "p99{create} < 1s"`, text)
	}
	t := Threshold{Text: strings.TrimSpace(text), Request: strings.TrimSpace(parts[2]), operator: cmp.Or(operators[parts[3]], parts[3])}
	bound, window := strings.ToLower(strings.Join(strings.Fields(parts[4]), " ")), ""
	if found := windowed.FindStringSubmatch(bound); found != nil {
		bound, window = found[1], found[2]
	}
	bound = strings.ReplaceAll(bound, " ", "")
	if _, bare := quantity(bound); bare && strings.Contains(parts[1], "(") {
		bound += "ms" // k6's p(95)<300
	}
	err := t.setStatistic(parts[1])
	if err == nil {
		err = cmp.Or(t.setBound(bound), t.setWindow(window))
	}
	if err != nil {
		return Threshold{}, fmt.Errorf("threshold %q: %w", text, err)
	}
	return t, nil
}

func (t *Threshold) setStatistic(typed string) error {
	name := strings.ToLower(strings.ReplaceAll(typed, " ", ""))
	t.statistic = cmp.Or(synonyms[name], name)
	t.kind = kinds[t.statistic]
	if found := percentile.FindStringSubmatch(t.statistic); found != nil {
		if p, _ := quantity(found[1]); p > 0 && p <= 99.999 {
			t.kind, t.statistic = Latency, "p"+strconv.FormatFloat(p, 'f', -1, 64)
			t.quantile, _ = quantity(found[1] + "e-2") // 99.9 / 100 is not 0.999
		}
	}
	switch {
	case foreign[name] != "":
		return fmt.Errorf("unknown statistic %q: write it as in %s", typed, foreign[name])
	case t.kind == "":
		return fmt.Errorf("unknown statistic %q: use a percentile such as p95 or p99.9, mean, max, throughput, failed, dropped, "+
			"statements, gauge{NAME} or growth{NAME}", typed)
	case t.kind == Gauge && t.Request == "":
		return fmt.Errorf("name the gauge in braces, as in %s{queue}", t.statistic)
	case t.kind == Gauge:
		t.Gauge, t.Request = t.Request, ""
	case t.statistic == highest:
		t.quantile = 1
	}
	return nil
}

func (t *Threshold) setBound(text string) error {
	var ok bool
	var expected string
	switch {
	case t.kind == Latency:
		var bound time.Duration
		bound, ok = duration(text)
		t.bound, t.unit, expected = float64(bound)/float64(time.Millisecond), "ms", "a time with its unit, such as 500ms or 1.5s"
	case t.kind == Throughput:
		for _, unit := range []string{"req/s", "tx/s", "rps", "/s"} {
			text = strings.TrimSuffix(text, unit)
		}
		t.bound, ok = quantity(text)
		t.unit, expected = "/s", "requests a second, such as 100"
	case t.kind == Failures:
		if share, percent := strings.CutSuffix(text, "%"); percent {
			text, t.unit = share, "%"
		}
		t.bound, ok = quantity(text)
		// A bare 0.01 may well mean a share, so it is not taken for a count.
		ok = ok && (t.unit == "%" && t.bound <= 100 || t.unit == "" && t.bound == math.Trunc(t.bound))
		expected = "a share up to 100%, such as 1%, or a whole number of requests"
	case t.kind == Statements:
		t.bound, ok = quantity(text)
		expected = "a number of statements, such as 5"
	case t.statistic == growth:
		amount, per, timed := strings.Cut(strings.Replace(text, "per", "/", 1), "/")
		t.bound, ok = number(amount)
		length, _ := duration("1" + cmp.Or(per, "s"))
		t.seconds, t.unit = length.Seconds(), map[time.Duration]string{time.Second: "/s", time.Minute: "/min", time.Hour: "/h"}[length]
		ok, expected = ok && t.unit != "" && (timed || t.bound == 0), "a rise in a second, minute or hour, such as 1/s, 20/min or 500/h"
	default:
		t.bound, ok = number(text)
		expected = "a plain number in the gauge's own unit, such as 100 or 5e8"
	}
	if !ok {
		return errors.New("expected " + expected)
	}
	return nil
}

func (t *Threshold) setWindow(text string) error {
	if text == "" {
		return nil
	}
	if t.kind == Gauge || t.kind == Statements {
		return fmt.Errorf(`%s takes no window: leave out "in any %s"`, t.statistic, text)
	}
	text = strings.ReplaceAll(text, " ", "")
	if !strings.ContainsAny(text, "0123456789") {
		text = "1" + text // "in any minute"
	}
	if t.Window, _ = duration(text); t.Window < time.Second {
		return errors.New(`expected a window of a second or more, as in "in any 30s" or "in any 5m"`)
	}
	return nil
}

func duration(text string) (time.Duration, bool) {
	d, err := time.ParseDuration(timeWords.ReplaceAllString(text, "$1$2$3$4"))
	return d, err == nil && d >= 0
}

func number(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func quantity(text string) (float64, bool) {
	value, ok := number(text)
	return value, ok && value >= 0
}
