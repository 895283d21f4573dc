package threshold

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestEvaluate(t *testing.T) {
	slow := result.Figures{Scheduled: 200, OK: 196, Failed: 3, Dropped: 1, LatencyMS: result.Latency{P50: 90, P95: 600}}
	fast := result.Figures{Scheduled: 100, OK: 100, LatencyMS: result.Latency{P50: 10, P95: 20}}
	ladder := []result.Step{
		{Users: 1, Figures: fast, Throughput: 10, Requests: []result.Request{{Name: "GET /{{id}}", Figures: fast, Throughput: 4}}},
		{Users: 8, Figures: slow, Throughput: 150, Requests: []result.Request{{Name: "GET /{{id}}", Figures: fast, Throughput: 50}}},
	}
	broken := []result.Step{{Rate: 5, Figures: result.Figures{Scheduled: 10, Failed: 10}}}
	watched := []result.Step{{Throughput: 80}}
	for _, c := range []struct {
		text   string
		steps  []result.Step
		passed bool
		detail string
	}{
		{"p95 < 500ms", ladder, false, "p95 was 600 ms with 8 users"},
		{"P95<=0.6 s", ladder, true, "600 ms"},
		{"p95 < 600ms", ladder, false, "600 ms"},
		{"p50 > 20ms", ladder, false, "10 ms with 1 user"},
		{"p95{GET /{{id}}} < 21ms", ladder, true, "20 ms"},
		{"throughput > 100", ladder, true, "150 a second with 8 users"},
		{"throughput{GET /{{id}}} > 100/s", ladder, false, "50 a second"},
		{"failed < 2%", ladder, false, "2% with 8 users"},
		{"failed <= 4", ladder, true, "was 4"},
		{"failed == 0", ladder, false, "was 4"},
		{"dropped < 1%", ladder, true, "0.5%"},
		{"p95{other} < 1s", ladder, false, `no request named "other"`},
		{"p95 < 1s", broken, false, "no request succeeded"},
		{"throughput > 1", broken, false, "0 a second at a rate of 5/s"},
		{"throughput > 50", watched, true, "80 a second in step 1"},
		{"failed < 1%", watched, false, "no request was sent"},
		{"failed < 1%", nil, false, "no step"},
	} {
		parsed, err := Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := parsed.Evaluate(&result.Result{Steps: c.steps}); got.Passed != c.passed || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: got %+v, want passed=%v and %q", c.text, got, c.passed, c.detail)
		}
	}
}

func TestParseSaysWhatItExpected(t *testing.T) {
	for text, want := range map[string]string{
		"fast":             "a comparison",
		"p197 < 1s":        "unknown statistic",
		"p95 < 500":        "unit",
		"failed < 0.01":    "such as 1%",
		"failed < 101%":    "up to 100%",
		"throughput > NaN": "requests a second",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzNothingPassesWithoutFigures(f *testing.F) {
	f.Add("p99{create} < 1s")
	f.Add("failed <= 0%")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := Parse(text); err == nil && parsed.Evaluate(&result.Result{Steps: []result.Step{{}}}).Passed {
			t.Errorf("%q passed an empty step", text)
		}
	})
}
