package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Seconds string      `xml:"time,attr,omitempty"`
	Cases   []junitCase `xml:"testcase"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test case for each threshold. Without thresholds there is one
// case for the run itself, since some CI systems reject a file with none.
func JUnit(w io.Writer, r *result.Result) error {
	if r.Capacity != nil {
		return writeJUnit(w, capacitySuite(r))
	}
	suite := thresholdSuite("chokepoint", r)
	if len(suite.Cases) == 0 {
		run := junitCase{Name: "run"}
		if ending := view.Ending(r); ending != "" {
			run.Error = problem(ending)
		}
		suite.add(run)
	}
	return writeJUnit(w, suite)
}

// ExperimentJUnit writes a test case for each variant, which fails for a
// comparison's regression, and a suite for each variant that has thresholds.
func ExperimentJUnit(w io.Writer, e *result.Experiment) error {
	summary := strings.Join(view.ExperimentSummary(e), " ")
	suites := []junitSuite{{Name: "chokepoint " + view.Kind(e), Output: view.Clean(summary)}}
	for i, v := range e.Variants {
		c := junitCase{Name: view.Clean(v.Name)}
		switch {
		case v.Error != "":
			c.Error = problem(v.Error)
		case i > 0 && e.Regression:
			c.Failure = problem(summary)
		default:
			c.Output = view.Clean(units.Number(v.Throughput) + " " + view.ExperimentUnit(e))
		}
		suites[0].add(c)
		if v.Result != nil && len(v.Result.Thresholds) > 0 {
			suites = append(suites, thresholdSuite(v.Name, v.Result))
		}
	}
	if len(e.Requests) > 0 {
		suites = append(suites, requestSuite(e))
	}
	return writeJUnit(w, suites...)
}

// requestSuite has a case for each request of a comparison.
func requestSuite(e *result.Experiment) junitSuite {
	suite := junitSuite{Name: "chokepoint requests", Output: view.Clean(strings.Join(e.Warnings, "; "))}
	for _, r := range e.Requests {
		c := junitCase{Name: view.Clean(view.ChangedRequest(r))}
		if r.Regression {
			lines := view.Worsenings(r)
			for _, s := range r.Statements {
				lines = append(lines, "more of "+view.ShortSQL(s.Text, markdownSQLChars))
			}
			c.Failure = problem(strings.Join(lines, "; "))
		} else if r.Only != "" {
			c.Output = "only the " + view.Clean(r.Only) + " run has it"
		}
		suite.add(c)
	}
	return suite
}

func thresholdSuite(name string, r *result.Result) junitSuite {
	suite := junitSuite{
		Name:    view.Clean(name),
		Seconds: strconv.FormatFloat(r.Run.Seconds, 'f', 3, 64),
		Output:  junitVerdict(r),
	}
	for _, t := range r.Thresholds {
		c := junitCase{Name: view.Clean(t.Text)}
		if t.Passed {
			c.Output = view.Clean(t.Detail)
		} else {
			c.Failure = problem(cmp.Or(t.Detail, "the threshold was not met"))
		}
		suite.add(c)
	}
	return suite
}

// junitVerdict is the answer, with what a reader of a failed threshold must know of it.
func junitVerdict(r *result.Result) string {
	lines := []string{strings.Join(view.Summary(r), " "), view.Confidence(r)}
	for _, a := range view.Alerts(r) {
		lines = append(lines, a.Tag+": "+a.Text)
	}
	if culprit := view.Culprit(r); culprit != "" {
		lines = append(lines, "used up by "+culprit)
	}
	for _, fix := range r.Fixes {
		lines = append(lines, junitSQL("would help: "+fix.Advice, fix.SQL)...)
	}
	lines = append(lines, junitTried(r)...)
	for _, f := range r.Findings {
		lines = append(lines, junitSQL(view.Finding(f), f.SQL)...)
	}
	for _, alternative := range view.Alternatives(r) {
		lines = append(lines, "could also be "+alternative)
	}
	for i, step := range r.Steps {
		for _, stall := range step.Stalls {
			lines = append(lines, "stalled at "+view.Load(r, i)+" "+view.Period(stall))
		}
	}
	for _, drift := range view.Drift(r) {
		lines = append(lines, "drift at "+drift)
	}
	for _, moment := range view.WorstMoments(r) {
		lines = append(lines, "worst moment at "+moment)
	}
	return cleanLines(lines)
}

func cleanLines(lines []string) string {
	for i, line := range lines {
		lines[i] = view.Clean(line)
	}
	return view.Join("\n", lines...)
}

// junitSQL is SQL under the reason for it, or nothing.
func junitSQL(reason, sql string) []string {
	if sql == "" {
		return nil
	}
	return append([]string{reason}, view.SQLLines(sql)...)
}

func problem(text string) *junitProblem {
	text = view.Clean(text)
	return &junitProblem{Message: text, Text: text}
}

func (s *junitSuite) add(c junitCase) {
	c.Class = s.Name
	s.Cases = append(s.Cases, c)
	s.Tests++
	if c.Failure != nil {
		s.Failures++
	}
	if c.Error != nil {
		s.Errors++
	}
}

func writeJUnit(w io.Writer, suites ...junitSuite) error {
	all := junitSuites{Name: "chokepoint", Suites: suites}
	for _, s := range suites {
		all.Tests += s.Tests
		all.Failures += s.Failures
		all.Errors += s.Errors
	}
	body, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(body)+"\n")
	return err
}
