package gauge

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A selector and a line of the text format share their shape, name{label="value",…},
// so one small parser reads both. It looks only at the lines of the metric that
// is wanted, and so accepts OpenMetrics, which Prometheus's text parser does not.
var (
	metricName = regexp.MustCompile(`^[a-zA-Z_:][a-zA-Z0-9_:]*`)
	labelPair  = regexp.MustCompile(`^\s*([a-zA-Z_][a-zA-Z0-9_]*)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s,}"']*))\s*,?`)
	unescape   = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")
)

type label struct{ name, operator, value string }

// parseSeries splits off a name and its labels, and returns what follows them.
func parseSeries(text string) (name string, labels []label, rest string, ok bool) {
	name = metricName.FindString(text)
	rest, hasLabels := strings.CutPrefix(strings.TrimSpace(text[len(name):]), "{")
	if !hasLabels {
		return name, nil, rest, name != ""
	}
	for {
		pair := labelPair.FindStringSubmatch(rest)
		if pair == nil {
			rest, closed := strings.CutPrefix(strings.TrimSpace(rest), "}")
			return name, labels, rest, closed && name != ""
		}
		labels = append(labels, label{pair[1], pair[2], unescape.Replace(pair[3]) + pair[4] + pair[5]})
		rest = rest[len(pair[0]):]
	}
}

// compile returns a test of a series' labels. As in PromQL, a pattern must
// match the whole value, and a label that is absent is empty.
func (matcher label) compile() (func([]label) bool, error) {
	pattern := matcher.value
	if !strings.HasSuffix(matcher.operator, "~") {
		pattern = regexp.QuoteMeta(pattern)
	}
	expression, err := regexp.Compile("^(?s:" + pattern + ")$")
	if err != nil {
		return nil, fmt.Errorf("%w: the pattern for %s: %w", ErrBadSource, matcher.name, err)
	}
	return func(labels []label) bool {
		value := ""
		for _, l := range labels {
			if l.name == matcher.name {
				value = l.value
			}
		}
		return expression.MatchString(value) != strings.HasPrefix(matcher.operator, "!")
	}, nil
}

// fromPrometheus sums the series that a selector matches.
func fromPrometheus(body []byte, selector string) (float64, error) {
	wanted, matchers, rest, ok := parseSeries(strings.TrimSpace(selector))
	if !ok || rest != "" {
		return 0, fmt.Errorf(`%w: the reply is not JSON, so its path must be a metric such as queue_depth{queue="orders"}`, ErrBadSource)
	}
	tests := make([]func([]label) bool, len(matchers))
	for i, matcher := range matchers {
		var err error
		if tests[i], err = matcher.compile(); err != nil {
			return 0, err
		}
	}
	var sum float64
	var named, matched int
lines:
	for line := range strings.Lines(string(body)) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, wanted) {
			continue
		}
		name, labels, rest, ok := parseSeries(line)
		fields := strings.Fields(rest)
		if !ok || name != wanted || len(fields) == 0 {
			continue
		}
		named++
		for _, test := range tests {
			if !test(labels) {
				continue lines
			}
		}
		value, err := strconv.ParseFloat(fields[0], 64)
		if err != nil {
			return 0, fmt.Errorf("a value of %s is not a number", wanted)
		}
		sum += value
		matched++
	}
	switch {
	case named == 0:
		return 0, fmt.Errorf("the reply has no metric %s", wanted)
	case matched == 0:
		return 0, fmt.Errorf("none of the %d series of %s has the labels of %s", named, wanted, selector)
	}
	return sum, nil
}
