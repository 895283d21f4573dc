package load

import (
	"maps"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load/script"
	"github.com/chokepoint/chokepoint/internal/record"
)

// interval gathers the next record.Load. Its histograms and maps are copied out
// and used again, so that counting a request allocates nothing.
type interval struct {
	start     time.Duration
	load      record.Load // its plain numbers
	gaps, lag record.Histogram
	replicas  []int64
	// series has one entry a name, and byRequest one a request.
	series, byRequest []*series
}

// series is one request name's share of an interval.
type series struct {
	name               string
	scheduled, dropped int64
	cutOff             int64
	ok, failed         record.Histogram
	errors             map[string]int64
	statuses           map[int]int64
	timings            []record.Timing

	// These count successes by when they ended, measured or not.
	ended       int64
	gaps        record.Histogram
	lastSuccess time.Duration // negative before the first
}

func newInterval(requests []*script.Request, replicas int) interval {
	in := interval{replicas: make([]int64, replicas)}
	for _, r := range requests {
		i := slices.IndexFunc(in.series, func(s *series) bool { return s.name == r.Info.Name })
		if i < 0 {
			i = len(in.series)
			in.series = append(in.series, &series{name: r.Info.Name, lastSuccess: -1, errors: map[string]int64{}, statuses: map[int]int64{}})
		}
		in.byRequest = append(in.byRequest, in.series[i])
	}
	return in
}

func (in *interval) of(request int) *series { return in.byRequest[request] }

// addEnded counts a success under its name, if there are several.
func (in *interval) addEnded(request int, at time.Duration) {
	if len(in.series) == 1 {
		return
	}
	s := in.of(request)
	if s.ended++; s.lastSuccess >= 0 {
		s.gaps.Add(at - s.lastSuccess)
	}
	s.lastSuccess = max(s.lastSuccess, at)
}

// add counts a measured request that has ended.
func (in *interval) add(k ticket, o *outcome) {
	in.replicas[k.target]++
	s := in.of(k.request)
	if o.status != 0 {
		s.statuses[o.status]++
	}
	if o.failure != "" {
		s.failed.Add(o.ended - k.due)
		s.errors[o.failure]++
		return
	}
	s.ok.Add(o.ended - k.due)
	for _, metric := range o.timings {
		s.addTiming(metric)
	}
}

func (s *series) addTiming(metric timing) {
	for i := range s.timings {
		if have := &s.timings[i]; have.Name == string(metric.name) {
			have.Count++
			have.Total += metric.duration
			return
		}
	}
	if len(s.timings) < maxTimings {
		s.timings = append(s.timings, record.Timing{Name: string(metric.name), Count: 1, Total: metric.duration})
	}
}

// take returns the interval up to end, and starts the next.
func (in *interval) take(end time.Duration) *record.Load {
	load := in.load
	load.Span = max(end-in.start, 0)
	in.load, in.start = record.Load{}, in.start+load.Span
	load.Gaps, load.Lag = takeSlice(&in.gaps), takeSlice(&in.lag)
	for _, s := range in.series {
		if s.ended > 0 {
			load.Names = append(load.Names, record.Ended{Name: s.name, OK: s.ended, Gaps: takeSlice(&s.gaps)})
			s.ended = 0
		}
		if s.scheduled > 0 || s.dropped > 0 || s.cutOff > 0 || len(s.ok) > 0 || len(s.failed) > 0 {
			load.Requests = append(load.Requests, s.take())
		}
	}
	if len(in.replicas) > 1 && len(load.Requests) > 0 {
		load.Replicas = slices.Clone(in.replicas)
		clear(in.replicas)
	}
	return &load
}

func (s *series) take() record.Requests {
	taken := record.Requests{
		Name: s.name, Scheduled: s.scheduled, Dropped: s.dropped, CutOff: s.cutOff,
		OK: takeSlice(&s.ok), Failed: takeSlice(&s.failed),
		Errors: takeMap(s.errors), Statuses: takeMap(s.statuses), Timings: takeSlice(&s.timings),
	}
	s.scheduled, s.dropped, s.cutOff = 0, 0, 0
	return taken
}

func takeSlice[S ~[]E, E any](s *S) S {
	taken := append(S(nil), *s...)
	*s = (*s)[:0]
	return taken
}

func takeMap[K comparable](m map[K]int64) map[K]int64 {
	if len(m) == 0 {
		return nil
	}
	defer clear(m)
	return maps.Clone(m)
}
