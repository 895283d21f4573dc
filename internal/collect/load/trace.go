package load

import (
	"cmp"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	// tracesPerStep is how many requests a step keeps whole.
	tracesPerStep = 30
	// minTracesOfAKind keeps rare failures, or rare successes, in the picture.
	minTracesOfAKind = 3
)

// traces samples successes and failures apart: one stride over both would see
// only one kind from a service that fails every other request.
type traces struct{ ok, failed sampler }

// sampler keeps every nth trace of a stream of unknown length, doubling n
// whenever it holds too many.
type sampler struct {
	seen      int64
	doublings int
	kept      []record.Trace
}

// offer takes a request that was due at due, which is start into the measure phase.
func (t *traces) offer(name string, start, due time.Duration, o *outcome) {
	s := &t.ok
	if o.failure != "" {
		s = &t.failed
	}
	s.seen++
	if (s.seen-1)&(1<<s.doublings-1) != 0 {
		return
	}
	trace := record.Trace{
		Name: name, Start: start, Queued: max(o.sent-due, 0), Latency: o.ended - due, Status: o.status, Error: o.failure,
	}
	for _, metric := range o.timings {
		trace.Timings = append(trace.Timings, record.Timing{Name: string(metric.name), Count: 1, Total: metric.duration})
	}
	if s.kept = append(s.kept, trace); len(s.kept) == 4*tracesPerStep {
		s.kept = spread(s.kept, len(s.kept)/2)
		s.doublings++
	}
}

// pick returns the step's traces by start, with each kind in its true share.
func (t *traces) pick() []record.Trace {
	failed := tracesPerStep * t.failed.seen / max(t.ok.seen+t.failed.seen, 1)
	failed = min(max(failed, minTracesOfAKind), tracesPerStep-min(t.ok.seen, minTracesOfAKind), t.failed.seen)
	picked := slices.Concat(spread(t.failed.kept, int(failed)), spread(t.ok.kept, tracesPerStep-int(failed)))
	slices.SortStableFunc(picked, func(a, b record.Trace) int { return cmp.Compare(a.Start, b.Start) })
	return picked
}

// spread returns at most n traces, evenly spaced.
func spread(all []record.Trace, n int) []record.Trace {
	some := make([]record.Trace, min(n, len(all)))
	for i := range some {
		some[i] = all[i*len(all)/len(some)]
	}
	return some
}
