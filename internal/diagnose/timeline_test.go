package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
)

func TestTheTimelineSaysWhatRanInEachMoment(t *testing.T) {
	for name, want := range map[string][]string{
		"mix-checkout-1-tap": {"rest measure", "load warmup 16 users", "load measure 16 users", "load drain 16 users", "probe measure POST /tickets/checkout"},
		"row-chatty-1-tap":   {"load measure 16 users", "proof measure inside"},
	} {
		var ran []string
		for _, m := range replay(t, "testdata/"+name+".jsonl.gz").Result().Timeline {
			ran = append(ran, strings.TrimSpace(m.Purpose+" "+m.Phase+" "+m.Detail))
		}
		ran = slices.Compact(ran)
		if got := slices.DeleteFunc(slices.Clone(ran), func(s string) bool { return !slices.Contains(want, s) }); !slices.Equal(slices.Compact(got), want) {
			t.Errorf("%s ran %q", name, ran)
		}
	}
}

func TestNoServiceKeptUpAboveABacklogOrAFailedThreshold(t *testing.T) {
	for _, c := range []struct {
		consumers       float64
		threshold, want string
	}{
		{200, "p95 < 1s", "raise the load"}, {200, "p95 < 1ms", "A threshold failed"}, {30, "p95 < 1s", "more than can last"},
	} {
		q := queue{consumers: c.consumers, period: 0.5, live: true}
		r := newScript(record.Header{Thresholds: []string{c.threshold}}, nil).play(
			q.under(scene{Step: users(1), perSecond: 20, latencyMS: 50}, 2), q.under(scene{Step: users(4), perSecond: 80, latencyMS: 50}, 10),
		).end(t)
		summary, well := r.Verdict.Summary, c.want == "raise the load"
		if !strings.Contains(summary, c.want) || strings.Contains(summary, "kept up") != well || strings.Contains(summary, "raise the load") != well {
			t.Errorf("with %v consumed a second and %s: %s", c.consumers, c.threshold, summary)
		}
	}
}
