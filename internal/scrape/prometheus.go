package scrape

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A selector and a line of the text format share their shape, name{label="value",…},
// so one small parser reads both. It looks only at the lines of the metrics that
// are wanted, and so accepts OpenMetrics, which Prometheus's text parser does not.
var (
	labelPair = regexp.MustCompile(`^\s*([a-zA-Z_][a-zA-Z0-9_]*)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s,}"']*))\s*,?`)
	unescape  = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")
)

// ErrNoSelector is the error for text that does not have a selector's shape.
var ErrNoSelector = errors.New("it is not a selector")

// Sample is one line of Prometheus text.
type Sample struct {
	Labels map[string]string
	Value  float64
	// At is the sample's own time, by the server's clock; most have none.
	At time.Time
}

// Metrics holds samples by the name of their metric.
type Metrics map[string][]Sample

// Parse reads the samples of the metrics that are wanted.
func Parse(body []byte, wanted func(name string) bool) (Metrics, error) {
	metrics := Metrics{}
	for line := range strings.Lines(string(body)) {
		name, rest := cutName(strings.TrimSpace(line))
		if name == "" || !wanted(name) {
			continue
		}
		labels, rest, ok := cutLabels(rest)
		fields := strings.Fields(rest)
		if !ok || len(fields) == 0 {
			continue
		}
		value, err := strconv.ParseFloat(fields[0], 64)
		if err != nil {
			return nil, fmt.Errorf("a value of %s is not a number", name)
		}
		sample := Sample{Labels: make(map[string]string, len(labels)), Value: value}
		for _, l := range labels {
			sample.Labels[l.name] = l.value
		}
		if len(fields) > 1 {
			// The text format counts milliseconds. OpenMetrics is sent only when asked for.
			if ms, err := strconv.ParseInt(fields[1], 10, 64); err == nil && ms > 0 {
				sample.At = time.UnixMilli(ms)
			}
		}
		metrics[name] = append(metrics[name], sample)
	}
	return metrics, nil
}

func cutName(text string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || r == ':' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	})
	return text[:len(text)-len(rest)], rest
}

type label struct{ name, operator, value string }

// cutLabels splits off the labels in braces, if any, and returns what follows them.
func cutLabels(text string) (labels []label, rest string, ok bool) {
	rest, hasLabels := strings.CutPrefix(strings.TrimSpace(text), "{")
	if !hasLabels {
		return nil, rest, true
	}
	for {
		pair := labelPair.FindStringSubmatch(rest)
		if pair == nil {
			rest, closed := strings.CutPrefix(strings.TrimSpace(rest), "}")
			return labels, rest, closed
		}
		labels = append(labels, label{pair[1], pair[2], unescape.Replace(pair[3]) + pair[4] + pair[5]})
		rest = rest[len(pair[0]):]
	}
}

// Selector picks series. The zero value picks all.
type Selector struct {
	// Metric is "" when only labels were given.
	Metric   string
	matchers []matcher
}

type matcher struct {
	label   string
	pattern *regexp.Regexp
	negated bool
}

// ParseSelector reads name{label="value",…}, with any of PromQL's four matchers.
func ParseSelector(text string) (Selector, error) {
	name, rest := cutName(strings.TrimSpace(text))
	labels, rest, ok := cutLabels(rest)
	if !ok || rest != "" {
		return Selector{}, ErrNoSelector
	}
	s := Selector{Metric: name}
	for _, l := range labels {
		if !strings.HasSuffix(l.operator, "~") {
			l.value = regexp.QuoteMeta(l.value)
		}
		pattern, err := regexp.Compile("^(?s:" + l.value + ")$")
		if err != nil {
			return Selector{}, fmt.Errorf("the pattern for %s: %w", l.name, err)
		}
		s.matchers = append(s.matchers, matcher{l.name, pattern, strings.HasPrefix(l.operator, "!")})
	}
	return s, nil
}

// HasLabels says whether the selector asks anything of a series' labels.
func (s Selector) HasLabels() bool { return len(s.matchers) > 0 }

// Matches tests a series' labels. As in PromQL, a pattern must match the whole
// value, and a label that is absent is empty.
func (s Selector) Matches(labels map[string]string) bool {
	for _, m := range s.matchers {
		if m.pattern.MatchString(labels[m.label]) == m.negated {
			return false
		}
	}
	return true
}
