package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// maxDetailed is how many requests get a sentence of their own.
	maxDetailed = 3
	sqlChars    = 200
)

var runNames = []string{"old", "new"}

// sentences words the requests that regressed. The mean request is left
// out where a named one's work explains it. slower says that a whole step regressed.
func (r requests) sentences(rows []result.RequestChange, slower bool) (first, last []string) {
	var others []string
	detailed, explained := 0, false
	for _, row := range rows {
		switch {
		case !row.Regression:
			if slower && row.Statements != nil && !explained {
				last = append(last, r.statementSentence(row))
			}
		case row.Name == "" && explained:
		case row.Name != "" && detailed >= maxDetailed:
			others = append(others, row.Name)
		default:
			first = append(first, fmt.Sprintf("Regression in %s: %s.", cmp.Or(row.Name, "the mean request"), worsenings(row.Measures, row.Load)))
			if row.Statements != nil {
				first = append(first, r.statementSentence(row))
			}
			detailed++
			explained = explained || slices.ContainsFunc(row.Measures, func(m result.MeasureChange) bool { return m.Regression && !isReply(m.Measure) })
		}
	}
	if others != nil {
		first = append(first, "Also worse: "+listed(others)+".")
	}
	return first, last
}

func (r requests) statementSentence(row result.RequestChange) string {
	s := row.Statements[0]
	lead := "New statement, " + units.Count(s.NewCalls, "call") + " a request"
	if s.NewCalls == 0 {
		lead = "New statement, as far as samples show"
	} else if !s.New {
		lead = fmt.Sprintf("Statement that went from %s to %s a request", units.Number(s.OldCalls), units.Count(s.NewCalls, "call"))
	}
	if name := r.newStatements[s.Text].Request; row.Name == "" && name != "" {
		lead += ", seen in " + name
	}
	if s.Code != "" {
		lead += ", from " + s.Code
	}
	return lead + ": " + sqltext.Shorten(s.Text, sqlChars)
}

func isReply(m result.Measure) bool {
	return m == result.MeasureP50 || m == result.MeasureP95 || m == result.MeasureFailed
}

var measureWords = map[result.Measure]struct {
	name  string
	write func(float64) string
}{
	result.MeasureP50: {"p50", units.Millis}, result.MeasureP95: {"p95", units.Millis}, result.MeasureFailed: {"failures", units.Percent},
	result.MeasureStatements: {"statements", units.Number}, result.MeasureRoundTrips: {"round trips", units.Number},
	result.MeasureServiceCPU: {"service CPU", units.Millis}, result.MeasureDatabaseCPU: {"database CPU", units.Millis},
}

// worsenings words the measures that regressed: the replies at their load, then the work.
func worsenings(measures []result.MeasureChange, load string) string {
	var replies, work, parts []string
	for _, m := range measures {
		if !m.Regression {
			continue
		}
		words, verb := measureWords[m.Measure], " from "
		if replies == nil && work == nil {
			verb = " went from "
		}
		if text := words.name + verb + words.write(m.Old) + " to " + words.write(m.New); isReply(m.Measure) {
			replies = append(replies, text)
		} else {
			work = append(work, text)
		}
	}
	if replies != nil {
		parts = append(parts, strings.Join(replies, ", ")+" at "+load)
	}
	if work != nil {
		parts = append(parts, strings.Join(work, ", ")+" a request")
	}
	return strings.Join(parts, "; ")
}

func unjudged(name, load, why string, measures []result.MeasureChange) string {
	return fmt.Sprintf("Not judged, as %s: in %s, %s.", why, name, worsenings(measures, load))
}

// unsettled words a median that doubled within noise. Among many names, smaller swings are too common to list.
func unsettled(row result.RequestChange) string {
	for _, m := range row.Measures {
		if m.Measure == result.MeasureP50 && !m.Significant && m.Change > 1 {
			m.Regression = true
			return fmt.Sprintf("Within noise in %s: %s; longer steps would settle it.", row.Name, worsenings([]result.MeasureChange{m}, row.Load))
		}
	}
	return ""
}

// carriedWarnings returns each run's own, and once those that both have.
func carriedWarnings(before, after *result.Result) (warnings []string) {
	for _, text := range before.Warnings {
		if slices.Contains(after.Warnings, text) {
			warnings = append(warnings, "Both runs: "+text)
		} else {
			warnings = append(warnings, "The old run: "+text)
		}
	}
	for _, text := range after.Warnings {
		if !slices.Contains(before.Warnings, text) {
			warnings = append(warnings, "The new run: "+text)
		}
	}
	return warnings
}

// notCompared says which measures of each request the runs lack, and how to get them.
func (r requests) notCompared() (gaps []string) {
	run := r.pairs[0].after.run
	if run.Profile == nil || run.Run.Mode == "watch" || run.Run.Database == "" {
		return nil
	}
	was, _, tapped := r.whole().counts()
	switch {
	case !r.whole().measured():
		return []string{"The work of a request: too many failed, or none ended."}
	case was.Servers == nil:
		gaps = append(gaps, "Statements and round trips: record both runs with --tap. For statements, pg_stat_statements will do.")
	case !tapped:
		gaps = append(gaps, "Round trips: record both runs with --tap.")
	}
	unprobed := slices.DeleteFunc(slices.Clone(r.mix.shared), func(name string) bool { return r.alone(name).measured() })
	if r.mix.several() && len(unprobed) > 0 {
		gaps = append(gaps, "The work of "+listed(unprobed)+" apart from the mix: that takes a probe in both runs.")
	}
	return gaps
}
