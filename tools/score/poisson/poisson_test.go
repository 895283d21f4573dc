package poisson

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chokepoint/chokepoint/tools/score/queues"
)

// direct calls a handler with no network between.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	d.ServeHTTP(reply, r)
	return reply.Result(), nil
}

// Evenly spaced arrivals would hold at both rates.
func TestAQueueHoldsUnderItsCapacityAndNotOverIt(t *testing.T) {
	q := queues.Queue{Servers: 1, Service: 20 * time.Millisecond, P95: 100 * time.Millisecond}
	for perSecond, want := range map[float64]bool{30: true, 39: false} { // theory gives 34
		synctest.Test(t, func(t *testing.T) {
			load := Load{Mix: []Request{{URL: "http://queue/", Weight: 1}}, PerSecond: perSecond, Duration: 2 * time.Minute, Transport: direct{q.Handler(1)}}
			if got, err := load.Check(t.Context(), []Objective{{P95: q.P95}}); err != nil || got.Held != want {
				t.Errorf("at %g req/s: %+v, %v", perSecond, got, err)
			}
		})
	}
}

func TestARareRequestBreaksOnlyItsOwnObjective(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/usual", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
	load := Load{PerSecond: 50, Warmup: time.Second, Duration: 10 * time.Second, Transport: direct{mux}, Mix: []Request{
		{Name: "usual", URL: "http://shop/usual", Weight: 96}, {Name: "slow", URL: "http://shop/slow", Weight: 2}, {Name: "failing", URL: "http://shop/absent", Weight: 2},
	}}
	for request, want := range map[string]bool{"": true, "usual": true, "slow": false, "failing": false, "unsent": false} {
		synctest.Test(t, func(t *testing.T) {
			if got, err := load.Check(t.Context(), []Objective{{Request: request, P95: 500 * time.Millisecond}}); err != nil || got.Held != want {
				t.Errorf("%q: %+v, %v", request, got, err)
			}
		})
	}
}
