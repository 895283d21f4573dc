package load

import (
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// flight says since when a sender's request has been sent and unanswered. The
// sender writes it without a lock, and it is read at the end of each interval.
type flight struct {
	started time.Time    // the step's
	since   atomic.Int64 // from started, plus one; 0 while there is no request
}

func (f *flight) begin(sent time.Time) { f.since.Store(int64(sent.Sub(f.started)) + 1) }
func (f *flight) end()                 { f.since.Store(0) }

func (t *tally) newFlight() *flight {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := &flight{started: t.started}
	t.flights = append(t.flights, f)
	return f
}

// ages returns how old the requests in flight are. The tally's lock is held.
func (t *tally) ages(at time.Duration) (ages record.Histogram) {
	for _, f := range t.flights {
		if since := f.since.Load(); since != 0 {
			ages.Add(at - time.Duration(since-1))
		}
	}
	return ages
}

// solo follows the requests of a step's only user.
type solo struct {
	// turns is odd while a request is under way, and request is then its index.
	turns, request atomic.Int64
}

func (s *solo) begin(request int) {
	s.request.Store(int64(request))
	s.turns.Add(1)
}

func (s *solo) end() { s.turns.Add(1) }

// During returns a function that names the request that has been under way ever
// since this call, in a step with one user and several names; else it returns
// "". Unlike the engine's other methods, it may be called at any time.
func (e *Engine) During() func() string {
	turns, request := e.solo.turns.Load(), e.solo.request.Load()
	return func() string {
		if turns%2 == 0 || e.solo.turns.Load() != turns {
			return ""
		}
		return e.script.Requests[request].Info.Name
	}
}
