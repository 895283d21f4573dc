package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

const (
	leastCausesPercent = 90
	// leastDoubledPercent is 10 in 12.
	leastDoubledPercent = 83

	// anyIndex is a pattern for SQL that makes an index, up to its table's name.
	anyIndex = `CREATE (UNIQUE )?INDEX .*\bON (ONLY )?([^(]*\.)?`
	anyGrant = `GRANT \w+.* TO |pg_read_all_data`
)

func matches(pattern, text string) bool {
	return regexp.MustCompile(`(?i)` + pattern).MatchString(text)
}

func unquoted(text string) string { return strings.ReplaceAll(text, `"`, "") }

func topFix(r *result.Result) result.Fix {
	if len(r.Fixes) == 0 {
		return result.Fix{}
	}
	return r.Fixes[0]
}

func wordsOf(f result.Finding) string {
	return strings.Join(append([]string{f.Advice, f.SQL}, f.Evidence...), "\n")
}

// causeMiss says what the result lacks to have named the cause, or is empty.
func (o outcome) causeMiss() string {
	cause, r := *o.Truth.Cause, o.result
	switch {
	case r == nil:
		return "there is no result"
	case cause.NoIndex && slices.ContainsFunc(r.Fixes, func(f result.Fix) bool {
		return matches(anyIndex, f.SQL) || matches(`^(add|create) an index|^index `, f.Advice)
	}):
		return "it offers an index, which cannot help"
	case cause.Cut && !o.Tap:
		if !slices.ContainsFunc(r.Statements, func(s result.Statement) bool { return s.Cut }) || !matches("track_activity_query_size", allWords(r)) {
			return "it does not say that the text is cut, and by which setting"
		}
		return ""
	}
	if miss := findingMiss(cause, r); miss != "" {
		return miss
	}
	fix := topFix(r)
	switch {
	case !matches(cause.Fix, fix.Advice+"\n"+fix.SQL), cause.Index != "" && !matches(anyIndex+cause.Index, unquoted(fix.SQL)):
		return fmt.Sprintf("the first fix is %q", strings.TrimSpace(fix.Advice+" "+fix.SQL))
	case cause.LeastPromise > 0 && (fix.Predicted == nil || *fix.Predicted < cause.LeastPromise*r.TopStep().Throughput):
		return "the fix is not credited with every statement that it helps"
	case !matches(cause.Code, r.Verdict.Code):
		return fmt.Sprintf("the code is %q, not %s", r.Verdict.Code, cause.Code)
	case cause.Unprivileged && !matches(anyGrant, allWords(r)):
		return "it does not name the grant"
	}
	return ""
}

// findingMiss says how near the nearest finding comes, or is empty if one is right.
func findingMiss(cause subject.Cause, r *result.Result) string {
	miss := fmt.Sprint("no finding of ", cause.Kinds)
	for _, f := range r.Findings {
		switch {
		case !slices.Contains(cause.Kinds, f.Kind):
		case len(cause.Objects) > 0 && !slices.Contains(cause.Objects, unquoted(f.Object)):
			miss = fmt.Sprintf("%s is of %q, not %s", f.Kind, f.Object, cause.Objects[0])
		case f.Suspected && !cause.Unprivileged:
			miss = fmt.Sprintf("%s is only suspected", f.Kind)
		case !strings.Contains(wordsOf(f), cause.Holder):
			miss = fmt.Sprintf("%s does not name %s", f.Kind, cause.Holder)
		default:
			return ""
		}
	}
	return miss
}

// allWords is wherever a result may say what it could not see.
func allWords(r *result.Result) string {
	words := slices.Concat(r.Warnings, r.NotChecked, r.Verdict.Evidence, []string{r.Verdict.Summary})
	for _, f := range r.Findings {
		words = append(words, wordsOf(f))
	}
	for _, f := range r.Fixes {
		words = append(words, f.Advice)
	}
	return strings.Join(words, "\n")
}

// namedDecoy is one that the result names, even as a suspicion, or is empty.
func (o outcome) namedDecoy() string {
	if o.result == nil {
		return ""
	}
	for _, decoy := range o.Truth.Cause.Decoys {
		found := func(f result.Finding) bool {
			return f.Kind == decoy.Kind && (decoy.Table == "" || unquoted(f.Object) == decoy.Table)
		}
		indexed := func(f result.Fix) bool {
			_, name, ofTable := strings.Cut(decoy.Table, ".")
			return ofTable && matches(anyIndex+regexp.QuoteMeta(name)+`\b`, unquoted(f.SQL))
		}
		if slices.ContainsFunc(o.result.Findings, found) || slices.ContainsFunc(o.result.Fixes, indexed) {
			return strings.TrimSpace(string(decoy.Kind) + " " + decoy.Table)
		}
	}
	return ""
}

// causeLines follow a case's line, each after a line break.
func (o outcome) causeLines() (lines string) {
	if o.Truth.Cause == nil || o.result == nil {
		return ""
	}
	const indent = "\n        "
	if miss := o.causeMiss(); len(o.Truth.Cause.Kinds) > 0 && miss != "" {
		lines += indent + "CAUSE NOT NAMED: " + miss
	}
	if decoy := o.namedDecoy(); decoy != "" {
		lines += indent + "DECOY NAMED: " + decoy
	}
	if o.Offer != nil {
		lines += indent + o.describeOffer()
	}
	return lines
}

// causeTally is the score of the cases that have a cause or a decoy.
type causeTally struct {
	named, decoys fraction
	// ran and doubled are of the cases whose fixed form is the SQL on offer.
	ran, doubled fraction
}

func (t *causeTally) add(o outcome) {
	cause := o.Truth.Cause
	if cause == nil {
		return
	}
	if len(cause.Kinds) > 0 {
		t.named.count(o.causeMiss() == "")
	}
	if len(cause.Decoys) > 0 {
		t.decoys.count(o.namedDecoy() != "")
	}
	if o.Offer != nil {
		t.ran.count(o.offerRan())
		t.doubled.count(o.offerDoubled())
	}
}

func (t causeTally) rows(row func(label string, cell func(*tally) any)) {
	if t.named.of+t.decoys.of > 0 {
		row("names the cause", func(t *tally) any { return t.causes.named })
		row("a decoy names one", func(t *tally) any { return t.causes.decoys })
	}
	if t.ran.of > 0 {
		row("the offered SQL runs", func(t *tally) any { return t.causes.ran })
		row("  and doubles throughput", func(t *tally) any { return t.causes.doubled })
	}
}

func (s *scorecard) requireCauses(require func(met bool, format string, args ...any)) {
	for _, set := range s.sets {
		require(set.causes.named.atLeast(leastCausesPercent), "at least %d%% of causes named in %s", leastCausesPercent, set.name)
	}
	all := s.all.causes
	require(all.decoys.some == 0, "no decoy named")
	require(all.ran.atLeast(100), "all offered SQL runs")
	require(all.doubled.atLeast(leastDoubledPercent), "at least %d%% of offered SQL doubles throughput", leastDoubledPercent)
}
