package page

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestASliverBetweenStepsDrawsNoSpike(t *testing.T) {
	moments := []result.Moment{{Seconds: 0.5, Throughput: 20}, {AtSeconds: 0.5, Seconds: 0.002, Throughput: 500}}
	if y := Traffic(moments, "req/s", chart.Rule{}).Panels[0].Series[0].Y; y[1] < 20 || y[1] > 22 {
		t.Errorf("drew %v, want 11 replies in half a second", y)
	}
}

func TestAGaugeIsJoinedBetweenPollsAndLeftOutIfAlwaysZero(t *testing.T) {
	moments := []result.Moment{
		{Seconds: 1, Gauges: map[string]float64{"queue": 2, "idle": 0}},
		{AtSeconds: 1, Seconds: 1},
		{AtSeconds: 2, Seconds: 1, Gauges: map[string]float64{"queue": 4, "idle": 0}},
	}
	plot := Traffic(moments, "req/s", chart.Rule{})
	html, _ := plot.HTML()
	if len(plot.Panels) != 2 || !strings.Contains(string(html), `d="M16.67,50 50,25 83.33,0"`) || !strings.Contains(string(html), "at 1 s<td>0<td>-\n") {
		t.Errorf("want a whole line, and no figure for the moment without a reading:\n%s", html)
	}
}

func TestOnlyPairedBackticksMakeCode(t *testing.T) {
	for text, want := range map[string]string{"in `<b>`.": "in <code>&lt;b&gt;</code>.", "a ` b": "a ` b"} {
		if got, err := hint(text).HTML(); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s and %v", text, got, err)
		}
	}
}
