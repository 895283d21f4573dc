package web

import (
	"regexp"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestTriedFiguresStandBesideThePredicted(t *testing.T) {
	moved := result.Fix{Advice: "move it", Predicted: new(39.0), Tried: &result.Tried{Baseline: 8, Throughput: 37, Significant: true}}
	r := &result.Result{
		Fixes: []result.Fix{moved, {Advice: "batch them", Predicted: new(28.0)}},
		Try: &result.Try{Steps: []result.Fix{moved}, Rejected: []result.Fix{
			{Advice: "add replicas", Tried: &result.Tried{Baseline: 37, Throughput: 38}},
		}},
	}
	html, err := triedSection(r).HTML()
	text := strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(string(html), " ")), " ")
	if err != nil || strings.Count(text, "Without it") != 2 {
		t.Fatalf("got %v and %q, want the two that were measured", err, text)
	}
	for _, want := range []string{"move it Without it 8 req/s Predicted 39 req/s Tried 37 req/s not kept: add replicas", "Tried 38 req/s no gain was shown"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

func TestThePoolsLessonFitsTheSwitches(t *testing.T) {
	run := func(query string, rate float64) runs.Run {
		settings, err := setup.Pool.ParseQuery(query)
		if err != nil {
			t.Fatal(err)
		}
		figures := result.Figures{OK: 60, Failed: 40, Statuses: map[int]int64{503: 30}}
		return runs.Run{ID: "1", Settings: settings, Result: &result.Result{Steps: []result.Step{{Rate: rate, Figures: figures}}}}
	}
	for want, pair := range map[string][2]runs.Run{
		"No policy can pass 200 req/s":            {run("", 400), run("policy=predictive", 400)},
		"The ceiling went from 200 to 400 req/s":  {run("", 400), run("pool=20", 400)},
		"100 req/s is within the ceiling of 200":  {run("", 100), run("policy=throttle", 100)},
		"refused 30%. 10 requests got no answer.": {run("", 400), run("", 400)},
	} {
		if got := poolLesson(pair[0], pair[1]); !strings.Contains(got, want) {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}
