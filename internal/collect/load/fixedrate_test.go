package load

import (
	"math"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chokepoint/chokepoint/internal/record"
)

func TestLatencyRunsFromTheScheduleThroughAFreeze(t *testing.T) {
	virtual(t, func(t *testing.T) {
		start := time.Now()
		e := piped(t, get("/"), func(http.ResponseWriter, *http.Request) {
			if at := time.Since(start); at >= 2*time.Second {
				time.Sleep(7*time.Second - at)
			}
		})
		s := measure(t, e, Step{Rate: 100, Duration: 10 * time.Second, Connections: 10})
		equal(t, "ok", s.ok.Count(), 1000)
		between(t, "p75", s.ok.Quantile(0.75), 2470*ms, 2530*ms)
		between(t, "p99", s.ok.Quantile(0.99), 4870*ms, 4930*ms)
		equal(t, "connections", s.dialed, 10)
		equal(t, "most in flight", s.measured().InFlight, 10)
		between(t, "longest backlog", s.measured().Backlog, 440, 491)
		equal(t, "lag", s.measured().Lag.Quantile(1), 0)
		equal(t, "arrivals with a lag", s.measured().Lag.Count(), 1000)
		if middle := s.traces[len(s.traces)/2]; middle.Queued < time.Second || middle.Queued > middle.Latency {
			t.Errorf("a request in the freeze queued for %v of %v", middle.Queued, middle.Latency)
		}
	})
}

func TestHungRequestsTimeOutWithTheirLatency(t *testing.T) {
	for every, want := range map[int64]int64{10: 10, 1: 100} {
		virtual(t, func(t *testing.T) {
			var n atomic.Int64
			e := piped(t, get("/"), func(http.ResponseWriter, *http.Request) {
				if n.Add(1)%every == 0 {
					time.Sleep(time.Minute)
				}
			})
			s := measure(t, e, Step{Rate: 50, Duration: 2 * time.Second, Timeout: time.Second})
			equal(t, "timeouts", s.errors[record.ErrorTimeout], want)
			equal(t, "ok", s.ok.Count(), 100-want)
			equal(t, "their latency", s.failed.Mean(), time.Second)
		})
	}
}

func TestQuickRefusalsStayOutOfTheLatencyOfSuccesses(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var n atomic.Int64
		e := piped(t, get("/"), func(w http.ResponseWriter, _ *http.Request) {
			if n.Add(1)%5 < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			time.Sleep(150 * ms)
		})
		s := measure(t, e, Step{Rate: 100, Warmup: time.Second, Duration: 5 * time.Second})
		equal(t, "ended well within the phase", s.measured().EndedOK, 200)
		equal(t, "503", s.errors["503"], 300)
		equal(t, "p50", s.ok.Quantile(0.5), 150*ms)
		equal(t, "statuses", s.statuses[200]+s.statuses[503], 500)
	})
}

func TestARateSchedulesAnExactCount(t *testing.T) {
	for _, c := range []struct {
		step Step
		want int64
		span time.Duration
	}{
		{Step{Rate: 3, Duration: 10 * time.Second}, 30, 10 * time.Second},
		{Step{Rate: 0.5, Duration: 10 * time.Second}, 5, 10 * time.Second},
		{Step{Rate: 0.1, Duration: 30 * time.Second}, 3, 30 * time.Second},
		{Step{Rate: 3, Warmup: 700 * ms, Duration: 2500 * ms}, 8, 2500 * ms},
		{Step{Rate: 0.001, Duration: time.Second}, 1, time.Second},
		{Step{Rate: 10, Warmup: time.Second, Requests: 25}, 25, 2500 * ms},
	} {
		virtual(t, func(t *testing.T) {
			start := time.Now()
			s := measure(t, piped(t, get("/"), taking(ms)), c.step)
			equal(t, "ok", s.ok.Count(), c.want)
			equal(t, "measured time", s.measured().Span, c.span)
			equal(t, "whole time", time.Since(start), c.step.Warmup+c.span)
		})
	}
}

func TestSlowRequestsDrain(t *testing.T) {
	virtual(t, func(t *testing.T) {
		s := measure(t, piped(t, get("/"), taking(2*time.Second)), Step{Rate: 10, Duration: time.Second})
		equal(t, "ok", s.ok.Count(), 10)
		equal(t, "ended within the phase", s.measured().EndedOK, 0)
		equal(t, "connections", s.dialed, 10)
	})
}

func TestAFullBacklogDropsArrivals(t *testing.T) {
	virtual(t, func(t *testing.T) {
		e := piped(t, get("/"), taking(time.Minute))
		s := measure(t, e, Step{Rate: 110_000, Duration: time.Second, Connections: 2, Timeout: 2 * time.Second})
		equal(t, "scheduled", s.scheduled, 110_000)
		equal(t, "longest backlog", s.measured().Backlog, maxBacklog)
		between(t, "dropped", s.dropped, 109_990, 109_998)
	})
}

func TestShardsTogetherKeepTheWholeSchedule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tenths, seconds := rapid.IntRange(1, 500).Draw(t, "tenths"), rapid.IntRange(1, 10).Draw(t, "seconds")
		s := schedule{rate: float64(tenths) / 10, warmup: time.Duration(rapid.IntRange(0, 900).Draw(t, "warmup")) * ms}
		shards := rapid.IntRange(1, 5).Draw(t, "shards")
		measured := map[time.Duration]bool{}
		for i := range shards {
			for due := range s.arrivals(shard{i, shards}) {
				if due >= s.warmup+time.Duration(seconds)*time.Second {
					break
				}
				if measured[due] {
					t.Fatalf("two arrivals at %v", due)
				}
				if due >= s.warmup {
					measured[due] = true
				}
			}
		}
		if want := int(math.Ceil(float64(tenths*seconds) / 10)); len(measured) != want {
			t.Fatalf("%d arrivals, want %d", len(measured), want)
		}
	})
}

func TestTheRealClockSchedulesEveryArrival(t *testing.T) {
	e := onLoopback(t, get("/"), serve(t, taking(0)))
	s := measure(t, e, Step{Rate: 1000, Warmup: 20 * ms, Duration: 200 * ms, Connections: 8})
	equal(t, "ok", s.ok.Count(), 200)
}
