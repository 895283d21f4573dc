package report

import (
	"html"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

func TestDriftAndWorstMomentsAreInEveryFormat(t *testing.T) {
	r := &result.Result{
		Run: result.Run{Unit: "req/s", StartedAt: time.Date(2026, 3, 1, 23, 0, 0, 0, time.UTC)},
		Steps: []result.Step{{
			Users: 8, Seconds: 7200, Drift: []result.Drift{{Statistic: result.OfFailed, From: 0.01, To: 0.04}},
			WorstMoments: []result.WorstMoment{
				{Statistic: result.OfP95, Period: result.Period{AtSeconds: 3725, Seconds: 5}, Value: 711, Overall: 70.6, Request: "pay"},
			},
		}},
	}
	for name, write := range resultSample(r).formats() {
		text := strings.Join(strings.Fields(html.UnescapeString(strings.ReplaceAll(written(t, write), `\`, ""))), " ")
		for _, want := range []string{
			"8 users: failures rose from 1% in the step's first third to 4% in its last",
			"p95 711 ms for 5 s from second 3,725 (00:02:05 UTC), against 70.6 ms over the step; worst for pay",
		} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, text)
			}
		}
	}
}
