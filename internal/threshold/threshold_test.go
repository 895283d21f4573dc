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
		"fast":                          "a comparison",
		"p197 < 1s":                     "unknown statistic",
		"p95 < 500":                     "unit",
		"failed < 0.01":                 "such as 1%",
		"failed < 101%":                 "up to 100%",
		"throughput > NaN":              "requests a second",
		"rate<0.01":                     "failed < 1%",
		"http_req_duration: p(95)<300":  "p95 < 500ms",
		"p999 < 1s":                     "p99.9",
		"p95 < 1,5s":                    "1.5s",
		"queue < 100":                   "gauge{NAME}",
		"gauge < 100":                   "gauge{queue}",
		"gauge{heap} < 500MB":           "own unit",
		"growth{queue} < 1":             "1/s",
		"growth{queue} < 1/s in any 1m": "takes no window",
		"p95 < 1s in any 60":            "in any 30s",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzNothingPassesWithoutFigures(f *testing.F) {
	f.Add("p99{create} < 1s")
	f.Add("failed <= 0% in any 1m")
	f.Add("growth{queue} <= 0")
	f.Add("statements <= 5")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := Parse(text); err == nil && parsed.Evaluate(&result.Result{Steps: []result.Step{{}}}).Passed {
			t.Errorf("%q passed an empty step", text)
		}
	})
}

func TestThresholdsAsTheyAreTyped(t *testing.T) {
	for plain, typed := range map[string][]string{
		"p95 < 300ms": {
			"P95<300MS", "p(95)<300", "p( 95 ) < 0.3s", "\u00a0p95\u00a0<\u00a0300\u202fms\t", "p95.0 < 300 milliseconds", "p95 < 300 msec", "p95 < 0.3 sec",
		},
		"p99.9 <= 1s":               {"p(99.9) ≤ 1000", "p99.90 =< 1 second"},
		"mean < 1m":                 {"avg < 1 min", "Average<60s"},
		"p50{a in b} < 1s":          {"med { a in b } < 1s"},
		"throughput >= 100":         {"Throughput ≥ 100 RPS", "throughput => 100 req/s"},
		"failed < 1% in any 1m":     {"failed<1 % IN ANY MINUTE", "failed < 1% in every 60 seconds", "failed < 1% over 1m windows"},
		"growth{Queue} < 20/min":    {"GROWTH{Queue} < 20/m", "growth{Queue} < 20 per minute"},
		"growth{queue} <= 0/s":      {"growth{queue} <= 0"},
		"gauge{heap} < 500000000":   {"gauge{heap} < 5e8"},
		"statements{History} <= 10": {"Statements {History} ≤ 10"},
	} {
		want, err := Parse(plain)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range typed {
			got, err := Parse(text)
			if got.Text = plain; err != nil || got != want {
				t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
			}
		}
	}
}

func TestAFailureIsQuotedWhereItBegan(t *testing.T) {
	at := func(rate, all, checkout float64) result.Step {
		figures := func(n int64, p95 float64) result.Figures {
			return result.Figures{Scheduled: n, OK: n, LatencyMS: result.Latency{P95: p95}}
		}
		return result.Step{Rate: rate, Figures: figures(1000, all), Requests: []result.Request{
			{Name: "browse", Figures: figures(950, 30)}, {Name: "checkout", Figures: figures(50, checkout)},
		}}
	}
	r := &result.Result{Steps: []result.Step{at(160, 4000, 9000), at(40, 50, 140), at(120, 300.2, 1500), at(80, 120, 538)}}
	for text, want := range map[string]string{
		"p95 < 300ms": "p95 was 300 ms at a rate of 120/s, and 1500 ms for checkout; " +
			"it last held at a rate of 80/s (120 ms, though 538 ms for checkout); at worst 4000 ms at a rate of 160/s",
		"p95 <= 300ms":          "p95 was 300.2 ms at a rate of 120/s",
		"p95{checkout} < 300ms": "p95 was 538 ms at a rate of 80/s; it last held at a rate of 40/s (140 ms); at worst 9000 ms",
		"p95 < 10ms":            "p95 was 50 ms at a rate of 40/s, and 140 ms for checkout; no lighter load was tried",
		"p95 < 5s":              "p95 was 4000 ms at a rate of 160/s, though 9000 ms for checkout",
	} {
		parsed, _ := Parse(text)
		if got := parsed.Evaluate(r); !strings.HasPrefix(got.Detail, want) {
			t.Errorf("%s: got %q, want %q", text, got.Detail, want)
		}
	}
	parsed, _ := Parse("p95 < 300ms")
	if got := parsed.Evaluate(r); got.BrokeAt.Step != 2 || *got.BrokeAt.Value != 300.2 || got.HeldAt.Rate != 80 || got.Request != "checkout" {
		t.Errorf("got %+v, broken at %+v and held at %+v", got, got.BrokeAt, got.HeldAt)
	}
}

func TestAGaugeIsJudgedByItsWorstReading(t *testing.T) {
	step := result.Step{Seconds: 100, Gauges: []result.StepGauge{
		{Name: "queue", Lowest: 3, Highest: 90, UnreadSeconds: 0.5, GrowthPerSecond: new(0.5)}, {Name: "lost", UnreadSeconds: 30},
	}}
	for text, want := range map[string]Reading{
		"gauge{queue} < 100":     {Value: 90, Bound: 100, Holds: true},
		"gauge{queue} > 5":       {Value: 3, Bound: 5},
		"growth{queue} < 1/s":    {Value: 0.5, Bound: 1, Unit: "/s", Holds: true},
		"growth{queue} < 20/min": {Value: 30, Bound: 20, Unit: "/min"},
		"gauge{lost} < 1":        {Bound: 1, Missing: `the gauge "lost" could not be read for 30s`},
		"gauge{other} < 1":       {Bound: 1, Missing: `the gauge "other" was not read`},
		"p95 < 1s in any 10s":    {Bound: 1000, Unit: "ms", Missing: "its windows were not measured"},
	} {
		parsed, _ := Parse(text)
		if got := parsed.At(nil, step); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
