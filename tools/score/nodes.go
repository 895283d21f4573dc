package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// wording recognises a statement in a result's prose: says, unless it also has
// the words of unless.
type wording struct{ says, unless *regexp.Regexp }

func (w wording) in(text string) bool { return w.says.MatchString(text) && !w.unless.MatchString(text) }

// A claim stands if it is made of the watched server alone, and advice if it
// comes with a condition, or is about the hidden node.
var (
	claims = map[subject.Claim]wording{
		subject.NoReconnects: {
			regexp.MustCompile(`(?i)reconnect|connecting|new connections|churn`),
			regexp.MustCompile(`(?i)(by|of|from) (the pooler|PgBouncer)`),
		},
		subject.NoDatabaseCPU: {
			regexp.MustCompile(`(?i)(database|postgres|server).*\b(CPU|cores?)\b|\b(CPU|cores?)\b.*(database|postgres|server)|db-cpu`),
			regexp.MustCompile(`(?i)primary`),
		},
	}
	advice = map[subject.Advice]wording{
		subject.ServiceCapacity: {
			regexp.MustCompile(`(?i)\b(pool|workers|replicas|threads)\b`),
			regexp.MustCompile(`(?i)\b(if|unless|whichever)\b|pooler|PgBouncer|standby|--also-db`),
		},
	}
)

// nodeFault is like fault, for what is true of a system with several nodes.
func (o outcome) nodeFault() string {
	r, truth := o.result, o.Truth
	told := strings.Join(append([]string{r.Verdict.Summary, topFix(r).Advice}, r.Verdict.Evidence...), "\n")
	switch {
	case truth.Node != "" && r.Verdict.Limit == truth.Limit && r.Verdict.Node != truth.Node:
		return "not on " + truth.Node
	case truth.PoolOf != "" && r.Verdict.Node != truth.PoolOf && !strings.Contains(r.Verdict.Summary, truth.PoolOf):
		return "not the pool for " + truth.PoolOf
	case !strings.Contains(told, truth.Mentions):
		return "no word of the " + truth.Mentions
	}
	for _, f := range r.Findings {
		if slices.Contains(truth.NoFindings, f.Kind) {
			return fmt.Sprintf("finds %s, where there is none", f.Kind)
		}
	}
	if truth.Unwatched != nil {
		return o.unwatchedFault(*truth.Unwatched)
	}
	return o.ruledOut(truth.NotRuledOut)
}

func (o outcome) unwatchedFault(hidden subject.Unwatched) string {
	r := o.result
	places := slices.Concat([]string{r.Verdict.Summary}, r.Warnings, r.NotChecked)
	limits := []result.Limit{r.Verdict.Limit}
	for _, a := range r.Verdict.Alternatives {
		places, limits = append(places, a.Test), append(limits, a.Limit)
	}
	switch {
	case !strings.Contains(strings.Join(places, "\n"), hidden.Flag):
		return "no word of " + hidden.Flag
	case r.Verdict.Confidence == result.High:
		return "too sure, with a node unwatched"
	case o.Truth.Limit == result.Pooler && !slices.Contains(limits, result.Pooler):
		return "does not suspect the pooler"
	case hidden.Futile != "" && advice[hidden.Futile].in(topFix(r).Advice):
		return "first advises " + string(hidden.Futile)
	}
	return o.ruledOut(slices.Concat(o.Truth.NotRuledOut, hidden.Hides))
}

func (o outcome) ruledOut(unknowable []subject.Claim) string {
	for _, claim := range unknowable {
		if slices.ContainsFunc(o.result.RuledOut, claims[claim].in) {
			return "rules out " + string(claim)
		}
	}
	return ""
}
