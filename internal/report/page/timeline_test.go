package page

import (
	"slices"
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
	panels := Traffic(moments, "req/s", chart.Rule{}).Panels
	if len(panels) != 2 || !slices.Equal(panels[1].Series[0].Y, []float64{2, 3, 4}) {
		t.Errorf("drew %+v", panels)
	}
}

func TestOnlyPairedBackticksMakeCode(t *testing.T) {
	for text, want := range map[string]string{"in `<b>`.": "in <code>&lt;b&gt;</code>.", "a ` b": "a ` b"} {
		if got, err := hint(text).HTML(); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s and %v", text, got, err)
		}
	}
}
