package load

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func named(name string, weight float64, think time.Duration) scenario.Request {
	return scenario.Request{Name: name, Method: "GET", Path: "/" + name, Weight: weight, Think: think}
}

func TestAStallAcrossTheWarmupsEndShowsInQuietAgesAndGaps(t *testing.T) {
	for _, step := range []Step{{Users: 2}, {Rate: 10, Connections: 2}} {
		virtual(t, func(t *testing.T) {
			started := time.Now()
			e := piped(t, get("/"), func(http.ResponseWriter, *http.Request) {
				if at := time.Since(started); at >= 400*ms && at < 2200*ms {
					time.Sleep(2200*ms - at)
				} else {
					time.Sleep(100 * ms)
				}
			})
			step.Warmup, step.Duration = time.Second, 2*time.Second
			s := measure(t, e, step)
			at2s := s.loads[record.PhaseMeasure][1]
			equal(t, "quiet", at2s.Quiet, 1600*ms)
			equal(t, "ages", at2s.Ages.Count(), 2)
			equal(t, "the oldest", at2s.Ages.Quantile(1), 1600*ms)
			equal(t, "names", len(at2s.Names), 0)
			equal(t, "the longest gap", s.measured().Gaps.Quantile(1), 1800*ms)
			drain := s.loads[record.PhaseDrain]
			equal(t, "ages at the end", drain[len(drain)-1].Ages.Count(), 0)
		})
	}
}

// A paused process is, to the tally, a reporter that comes late.
func TestALateIntervalHasItsTrueSpan(t *testing.T) {
	virtual(t, func(t *testing.T) {
		e := piped(t, get("/"), taking(ms))
		p, _ := e.plan(Step{Users: 1, Duration: 10 * time.Second})
		books := newTally(e, p, record.PhaseMeasure)
		time.Sleep(3 * time.Second)
		records, _ := books.collect()
		equal(t, "span", records[0].Load.Span, 3*time.Second)
		equal(t, "quiet", records[0].Load.Quiet, 3*time.Second)
	})
}

func TestAFlowsNamesHaveTheirOwnGapsAndTheOneUnderWayIsKnown(t *testing.T) {
	virtual(t, func(t *testing.T) {
		sc := only(named("a", 0, 0), named("b", 0, 100*ms))
		sc.Flow = true
		e := piped(t, sc, taking(100*ms))
		samples := make(chan []string)
		go func() {
			var names []string
			time.Sleep(20 * ms)
			for range 6 { // from 20 to 70 ms, from 70 to 120 ms…
				during := e.During()
				time.Sleep(50 * ms)
				names = append(names, during())
			}
			samples <- names
		}()
		var sum record.Load
		for _, l := range measure(t, e, Step{Users: 1, Duration: 1450 * ms}).loads[record.PhaseMeasure] {
			for _, ended := range l.Names {
				sum.Named(ended.Name).OK += ended.OK
				sum.Named(ended.Name).Gaps.Merge(ended.Gaps)
			}
		}
		for _, name := range []string{"a", "b"} {
			ended := sum.Named(name)
			equal(t, name, fmt.Sprint(ended.OK, ended.Gaps.Count(), ended.Gaps.Mean()), "5 4 300ms")
		}
		if got, want := <-samples, []string{"a", "", "b", "", "", ""}; !slices.Equal(got, want) {
			t.Errorf("under way: %q, want %q", got, want)
		}
	})
}

func TestOneNameIsSentAloneWithoutThinking(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var others atomic.Int64
		e := piped(t, only(named("a", 99, 0), named("b", 1, time.Second), named("c", 0, 0)), func(_ http.ResponseWriter, r *http.Request) {
			if time.Sleep(10 * ms); r.URL.Path != "/b" {
				others.Add(1)
			}
		})
		equal(t, "sent", fmt.Sprint(measure(t, e, Step{Users: 1, Only: "b", Duration: time.Second}).byName), "map[b:100]")
		if err := e.Run(t.Context(), Step{Users: 1, Only: "c", Duration: time.Second}, func(record.Record) {}); err == nil {
			t.Error("a name of weight 0 was accepted")
		}
		equal(t, "other requests", others.Load(), 0)
	})
}
