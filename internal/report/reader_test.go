package report

import (
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

// soakResult found no ceiling, and has every kind of bad news.
func soakResult() *result.Result {
	r := stallResult()
	r.Verdict = result.Verdict{Limit: result.None, Confidence: result.High, Summary: "No ceiling was reached: the service answered 16 users, at 360 req/s."}
	later := result.Period{AtSeconds: 21, Seconds: 1}
	r.Findings = append(r.Findings,
		result.Finding{Kind: result.Stall, When: &later, Evidence: []string{"No reply came again."}},
		result.Finding{Kind: result.Backlog, Evidence: []string{"outbox grew by 2 a second at 16 users, to 70."}})
	for _, text := range []string{"p95 < 20ms", "p99 < 30ms", "max < 40ms"} {
		r.Thresholds = append(r.Thresholds, result.Threshold{Text: text, Detail: "46.6 ms at 16 users"})
	}
	top := &r.Steps[1]
	top.Failed, top.Errors = 400, map[string]int64{"500": 400}
	top.Drift = []result.Drift{{Statistic: result.OfP95, From: 20, To: 60}}
	top.WorstMoments = []result.WorstMoment{{Statistic: result.OfP95, Period: later, Value: 900, Overall: 46.6}}
	return r
}

// flowing is a report's text, with its line breaks undone.
func flowing(report string) string {
	return strings.Join(strings.Fields(html.UnescapeString(withoutAssets(report))), " ")
}

func TestBadNewsComesBeforeTheSteps(t *testing.T) {
	for extension, write := range resultSample(soakResult()).formats() {
		head := flowing(written(t, write))
		for _, steps := range []string{"users req/s", "| users |", "<nav"} {
			head, _, _ = strings.Cut(head, steps)
		}
		for _, news := range []string{
			"p95 < 20ms: 46.6 ms", "(and 1 more)", "This throughput cannot last.", "No reply came. It began at second 16. That was the longest.",
			"10% of the requests at 16 users: HTTP 500 × 400", "p95 rose from 20 ms",
		} {
			if !strings.Contains(head, news) {
				t.Errorf("the head of the %s report lacks %q", extension, news)
			}
		}
	}
}

func TestNoTagClaimsMoreThanTheVerdict(t *testing.T) {
	calm, watch, tried := unsaturatedResult(), watchResult(), triedResult()
	calm.Verdict.Confidence = result.High
	watch.Verdict = result.Verdict{Limit: result.None, Confidence: result.Medium, Summary: "Whether it is saturated cannot be known."}
	tried.Fixes = tried.Fixes[len(tried.Fixes)-1:]
	failing := sampleExperiment()
	failing.Variants[2].Result = soakResult()
	for name, c := range map[string]struct {
		sample
		want, not string
	}{
		"all is well":           {resultSample(calm), `"tag good">no limit found`, `class="alerts"`},
		"a watch":               {resultSample(watch), `"tag ">no limit found`, "not saturated"},
		"a backlog":             {resultSample(soakResult()), `"tag ">no limit found`, `"tag good"`},
		"no verdict":            {resultSample(stallResult()), "limit unknown", "confidence:"},
		"a fix that failed":     {resultSample(tried), "no gain was shown", "After the first fix"},
		"a variant that stalls": {experimentSample(failing), "recommended, but see below", `"tag good">recommended`},
	} {
		if page := flowing(written(t, c.html)); !strings.Contains(page, c.want) || strings.Contains(page, c.not) {
			t.Errorf("%s: want %s, and not %s", name, c.want, c.not)
		}
	}
}

func TestFiguresSayWhereTheyComeFrom(t *testing.T) {
	e := sampleExperiment()
	e.Variants[0].P95MS = 552
	r := triedResult()
	r.Try.Alpha, r.Fixes[0].Tried.Rounds = 0.05, []float64{41, 42, 43}
	r.Findings[0].Kind = result.SlowStatement
	r.Findings = append(r.Findings, result.Finding{Kind: result.SeqScan, Evidence: []string{"It takes 70 ms a call."}})
	for _, c := range []struct {
		sample
		formats string
		want    []string
	}{
		{experimentSample(e), "txt md html", []string{"median of 3 trials", "95% interval"}},
		{experimentSample(e), "html", []string{"one trial of 3", "p95 is 2.01 s here and 552 ms above"}},
		{resultSample(r), "txt md html", []string{"42 req/s (3 rounds, 95% interval 37.8 to 46.2)", "(likely 30 to 60)"}},
		{resultSample(r), "txt html", []string{"slow-statement are with one user", "its own estimate of a call", "Means at 16 users, with what the load adds", "Means at 16 users, so a hold"}},
		// The top step's first moment is second 25 of the timeline, and its second trace began 0.8 s later.
		{resultSample(r), "html", []string{"16 users, at 25 s", `"label">25.80 s<`}},
	} {
		for extension := range strings.FieldsSeq(c.formats) {
			text := flowing(written(t, c.sample.formats()[extension]))
			for _, want := range c.want {
				if !strings.Contains(text, want) {
					t.Errorf("the %s report lacks %q", extension, want)
				}
			}
		}
	}
}

func TestWhatRepeatsIsShownOnce(t *testing.T) {
	r := rowLockResult()
	r.Blocking = slices.Repeat(r.Blocking, 2)
	r.Statements = append(r.Statements, result.Statement{Text: "COMMIT", MSPerRequest: 2}, result.Statement{Text: "commit", MSPerRequest: 1})
	r.Background = []result.Background{{Name: "mailer", Connections: 1}}
	r.Findings = append(r.Findings, result.Finding{Kind: result.BackgroundWork, Object: "mailer", Evidence: []string{"mailer keeps 1 connection busy, whatever the load."}})
	for _, at := range []float64{3, 14, 27} {
		r.Findings = append(r.Findings, result.Finding{Kind: result.Stall, When: &result.Period{AtSeconds: at, Seconds: 1}, Advice: "read the log"})
	}
	page, text := flowing(written(t, resultSample(r).html)), flowing(written(t, resultSample(r).on(Terminal{})))
	for _, once := range []string{"keeps 1 connection busy", "read the log"} {
		if strings.Count(page, once) != 1 || strings.Count(text, once) != 1 {
			t.Errorf("%q is not there once", once)
		}
	}
	for _, once := range []string{`class="blocked"`, "<b>7.8 backends</b>", "in queues of 3.9 and 3.9", "COMMIT<td>3 ms", "stall × 3", "also for 1 s from second 27"} {
		if n := strings.Count(page, once); n != 1 {
			t.Errorf("the page has %q %d times", once, n)
		}
	}
	if n := strings.Count(written(t, samples()["soak"].html), "p95 900 ms"); n != 1 {
		t.Errorf("a soak's worst moment is on its page %d times", n)
	}
	if n := strings.Count(written(t, samples()["none"].html), "This takes a database to watch"); n != 1 {
		t.Errorf("a page without a database asks for one %d times", n)
	}
}

func TestABacklogIsNewsWithoutAFindingToo(t *testing.T) {
	if head, _, _ := strings.Cut(written(t, samples()["rowlock"].on(Terminal{})), "users  req/s"); !strings.Contains(head, "outbox grew by 2 a second") {
		t.Errorf("the report starts with\n%s", head)
	}
}
