package anonymize

import (
	"regexp"
	"strings"
)

type verdict int

const (
	undecided verdict = iota
	keepIt
	replaceIt
)

// rule is one pattern of --keep or --replace.
type rule struct {
	text    string
	verdict verdict
	pattern *regexp.Regexp
	matched bool
}

var indexes = regexp.MustCompile(`\[[\d*]*\]`)

func newRules(options Options) []rule {
	var rules []rule
	add := func(v verdict, patterns []string) {
		for _, text := range patterns {
			path := strings.Trim(indexes.ReplaceAllString(strings.TrimPrefix(strings.TrimSpace(text), "$."), ""), ".")
			expression := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(path, "")), `\*`, `[^.]*`)
			// The greedy start finds the deepest match.
			rules = append(rules, rule{text: text, verdict: v, pattern: regexp.MustCompile(`(?is)^(?:.*\.)?` + expression + `\.`)})
		}
	}
	// Of two patterns for one key the first wins, and replacing is the safe side.
	add(replaceIt, options.Replace)
	add(keepIt, options.Keep)
	return rules
}

// ruleForText looks among the patterns of the form =text.
func (a *Anonymizer) ruleForText(text string) verdict {
	for i := range a.rules {
		if r := &a.rules[i]; text != "" && r.text == "="+text {
			r.matched = true
			return r.verdict
		}
	}
	return undecided
}

func (a *Anonymizer) ruleFor(path, text string) verdict {
	if exact := a.ruleForText(text); exact != undecided || len(a.rules) == 0 {
		return exact
	}
	path = strings.TrimPrefix(strings.ReplaceAll(path, "[]", ""), ".") + "."
	best, deepest := undecided, 0
	for i := range a.rules {
		r := &a.rules[i]
		if match := r.pattern.FindStringIndex(path); match != nil {
			r.matched = true
			if match[1] > deepest {
				best, deepest = r.verdict, match[1]
			}
		}
	}
	return best
}
