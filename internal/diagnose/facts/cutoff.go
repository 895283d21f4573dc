package facts

import (
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/record"
)

// withCutOff mends an interval from a release that recorded what a stop cut off
// as failed, or as dropped if it was still unsent. A shard's are left: it gave
// up on them. The record stays as it was, since others may still read it.
func (r *Run) withCutOff(l *record.Load) *record.Load {
	interrupted := func(q record.Requests) bool { return q.Errors[record.ErrorInterrupted] > 0 }
	if r.Header.Shard != nil || !slices.ContainsFunc(l.Requests, interrupted) {
		return l
	}
	mended := *l
	mended.Requests = slices.Clone(l.Requests)
	for i := range mended.Requests {
		q := &mended.Requests[i]
		n := q.Errors[record.ErrorInterrupted]
		q.CutOff, q.Dropped, q.Failed, q.Errors = n+q.Dropped, 0, withoutLongest(q.Failed, n), maps.Clone(q.Errors)
		delete(q.Errors, record.ErrorInterrupted)
		mended.EndedFailed = max(mended.EndedFailed-n, 0)
		mended.InFlight += q.CutOff
	}
	return &mended
}

// withoutLongest guesses which n latencies were cut off; the recording does not say.
func withoutLongest(h record.Histogram, n int64) record.Histogram {
	h = slices.Clone(h)
	for len(h) > 0 && n > 0 {
		last := &h[len(h)-1]
		if count := last[1]; count > n {
			last[1], last[2] = count-n, last[2]/count*(count-n)
			break
		}
		n, h = n-last[1], h[:len(h)-1]
	}
	return h
}
