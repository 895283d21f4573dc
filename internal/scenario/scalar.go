package scenario

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// literal returns a scalar as it was written, so that 010 and off stay as they are.
func (v value) literal() string {
	if text, ok := bareTemplate(v); ok {
		return text
	}
	if v.set() && !v.is(yaml.ScalarNode) {
		v.failf("expected a single value, not a list or a mapping; put quotes around text with brackets or colons")
	}
	if !v.set() {
		return ""
	}
	return v.node.Value
}

// bareTemplate recognises an unquoted {{name}}, which YAML takes for a mapping
// whose only key is a mapping.
func bareTemplate(v value) (string, bool) {
	node := v.node
	for range 2 {
		if node == nil || node.Kind != yaml.MappingNode || len(node.Content) != 2 || !isNull(node.Content[1]) {
			return "", false
		}
		node = node.Content[0]
	}
	return "{{" + node.Value + "}}", node.Kind == yaml.ScalarNode
}

// text returns a scalar with the environment's variables filled in.
func (v value) text() string { return v.expand(func(s string) string { return s }) }

// templateText is text for a template. What comes from the environment is data,
// even if it holds braces.
func (v value) templateText() string { return v.expand(template.Escape) }

var reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(:-[^}]*|:url|:json|:origin)?\})?`)

// EscapeVariables makes each ${ of text stand for itself in a scenario file.
func EscapeVariables(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func (v value) expand(escape func(string) string) string {
	return reference.ReplaceAllStringFunc(v.literal(), func(match string) string {
		if match == "$${" {
			return "${"
		}
		if match == "${" {
			v.check(errors.New("expected ${NAME} or ${NAME:-default}; write $${ for a literal ${"))
			return ""
		}
		name, fallback, hasFallback := strings.Cut(match[2:len(match)-1], ":-")
		name, form, _ := strings.Cut(name, ":")
		content, ok := v.d.lookupEnv(name)
		if content == "" && hasFallback {
			return fallback
		}
		if !ok {
			v.failf("the environment variable %s is not set: export it, or give a default as in ${%[1]s:-value}", name)
		}
		v.d.variables[name] = content
		return escape(spelled(content, form))
	})
}

// remember notes where text stands, for Validate.
func (v value) remember(text string) string {
	if _, known := v.d.places[text]; !known && v.node != nil {
		v.d.places[text] = v.place()
	}
	return text
}

// expected quotes the value as written: what a variable holds may be a secret.
func (v value) expected(what string) {
	v.failf("expected %s, not %.40q", what, v.literal())
}

func (v value) word() string { return strings.TrimSpace(v.text()) }

func (v value) integer(low, high int) int {
	if !v.set() {
		return 0
	}
	n, err := strconv.Atoi(strings.ReplaceAll(v.word(), "_", ""))
	if err != nil || n < low || n > high {
		v.expected(fmt.Sprintf("a whole number from %d to %d", low, high))
	}
	return n
}

// number reads a finite number that is not negative.
func (v value) number() float64 {
	if !v.set() {
		return 0
	}
	n, err := strconv.ParseFloat(strings.TrimSuffix(v.word(), "/s"), 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		v.expected("a positive number such as 2 or 0.5")
	}
	return n
}

func (v value) positiveNumber() float64 {
	n := v.number()
	if v.set() && n == 0 {
		v.expected("a number above 0")
	}
	return n
}

func (v value) duration() time.Duration {
	if !v.set() {
		return 0
	}
	d, err := time.ParseDuration(strings.ReplaceAll(v.word(), " ", ""))
	if err != nil || d < 0 {
		v.expected("a duration with its unit, such as 500ms, 10s or 2m")
	}
	return d
}

func (v value) positiveDuration() time.Duration {
	d := v.duration()
	if v.set() && d == 0 {
		v.expected("a duration above 0")
	}
	return d
}

func (v value) boolean() bool {
	switch strings.ToLower(v.word()) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0", "":
	default:
		v.expected("true or false")
	}
	return false
}

// choice reads one of the given words; the first is the default.
func (v value) choice(words ...string) string {
	if !v.set() {
		return words[0]
	}
	for _, word := range words {
		if strings.EqualFold(v.word(), word) {
			return word
		}
	}
	v.expected(strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1])
	return ""
}

// filePath reads a path relative to the scenario file.
func (v value) filePath() string {
	path := v.word()
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.d.dir, path)
}
