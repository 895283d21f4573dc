package k6

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	loadInterval = 500 * time.Millisecond
	// minRest is the least time without load that is worth a step.
	minRest = 200 * time.Millisecond
)

// interval is the time that one Load record covers: after from, up to to.
type interval struct {
	from, to time.Duration
	step     *step
	measured bool
	load     *record.Load
	// requesting sums the time that requests spent within it.
	requesting time.Duration
	successes  []success
	dropped    float64 // iterations
}

type success struct {
	ended time.Duration
	name  string
}

// timeline holds the records of the steps while k6's events fill them in.
type timeline struct {
	survey    *survey
	list      []record.Record
	intervals []interval
}

func newTimeline(s *survey, steps []step) *timeline {
	t := &timeline{survey: s}
	if s.quietUntil >= minRest {
		t.list = append(t.list, record.Record{Step: &record.Step{Purpose: record.PurposeRest, Duration: s.quietUntil}})
		t.mark(0, record.PhaseMeasure)
		t.mark(s.quietUntil, record.PhaseDone)
	}
	now := s.first
	for i := range steps {
		p := &steps[i]
		p.Warmup = p.from - now
		t.list = append(t.list, record.Record{At: now, Step: &p.Step})
		t.addPhase(p, record.PhaseWarmup, now, p.from)
		t.addPhase(p, record.PhaseMeasure, p.from, p.to)
		now = p.to
		if i == len(steps)-1 {
			now = max(now, s.last)
			t.addPhase(p, record.PhaseDrain, p.to, now)
		}
		t.mark(now, record.PhaseDone)
	}
	return t
}

func (t *timeline) mark(at time.Duration, phase record.PhaseName) {
	t.list = append(t.list, record.Record{At: at, Phase: &record.Phase{Name: phase}})
}

func (t *timeline) addPhase(p *step, phase record.PhaseName, from, to time.Duration) {
	if to <= from {
		return
	}
	t.mark(from, phase)
	count := max((to-from+loadInterval/2)/loadInterval, 1)
	width := (to - from) / count
	for i := range count {
		in := interval{from: from + i*width, to: from + (i+1)*width, step: p, measured: phase == record.PhaseMeasure}
		if i == count-1 {
			in.to = to
		}
		in.load = &record.Load{Span: in.to - in.from}
		t.intervals = append(t.intervals, in)
		t.list = append(t.list, record.Record{At: in.to, Load: in.load})
	}
}

// find returns the index of the interval that holds a time, which is past the
// last if none does.
func (t *timeline) find(at time.Duration) int {
	return sort.Search(len(t.intervals), func(i int) bool { return t.intervals[i].to >= at })
}

func (t *timeline) add(e event) {
	first := t.find(e.start)
	if e.fixture || e.end < t.survey.first || first == len(t.intervals) {
		return
	}
	began := &t.intervals[first]
	if e.metric == metricDropped {
		began.dropped += e.value
	}
	if e.metric != metricRequest {
		return
	}
	// A request belongs to the step in which it began. k6 has no drain between
	// levels, so its latency is filed there too, not where it ended.
	if began.measured {
		countRequest(requestsNamed(began.load, t.survey.names.of(e)), e)
	}
	for i := first; i < len(t.intervals); i++ {
		in := &t.intervals[i]
		in.requesting += min(e.end, in.to) - max(e.start, in.from)
		switch {
		case e.end > in.to:
			in.load.InFlight++
			in.load.Ages.Add(in.to - e.start)
			continue
		case e.failure == "":
			in.load.EndedOK++
			in.successes = append(in.successes, success{e.end, t.survey.names.of(e)})
		default:
			in.load.EndedFailed++
		}
		return
	}
}

func requestsNamed(load *record.Load, name string) *record.Requests {
	i := slices.IndexFunc(load.Requests, func(r record.Requests) bool { return r.Name == name })
	if i < 0 {
		i = len(load.Requests)
		load.Requests = append(load.Requests, record.Requests{Name: name, Errors: map[string]int64{}, Statuses: map[int]int64{}})
	}
	return &load.Requests[i]
}

func countRequest(r *record.Requests, e event) {
	r.Scheduled++
	if e.status != 0 {
		r.Statuses[e.status]++
	}
	if e.failure == "" {
		r.OK.Add(e.end - e.start)
		return
	}
	r.Failed.Add(e.end - e.start)
	r.Errors[e.failure]++
}

// addGaps fills in what follows from the times at which successes ended.
func (t *timeline) addGaps() {
	several := len(t.survey.names.describe()) > 1
	last, lastOf := time.Duration(-1), map[string]time.Duration{}
	for _, in := range t.intervals {
		slices.SortStableFunc(in.successes, func(a, b success) int { return cmp.Compare(a.ended, b.ended) })
		for _, s := range in.successes {
			if last >= 0 {
				in.load.Gaps.Add(s.ended - last)
			}
			if last = s.ended; !several {
				continue
			}
			named := in.load.Named(s.name)
			named.OK++
			if before, ok := lastOf[s.name]; ok {
				named.Gaps.Add(s.ended - before)
			}
			lastOf[s.name] = s.ended
		}
		in.load.Quiet = in.to - max(last, in.step.from-in.step.Warmup)
	}
}

// records completes what needs every event, and returns the records in order.
func (t *timeline) records() []record.Record {
	commonest := t.survey.names.describe()[0].Name
	t.addGaps()
	for _, in := range t.intervals {
		// Nothing says which requests a dropped iteration would have made.
		if dropped := int64(math.Round(in.dropped * t.survey.requestsPerIteration())); dropped > 0 && in.measured && in.step.Rate > 0 {
			r := requestsNamed(in.load, commonest)
			r.Scheduled += dropped
			r.Dropped += dropped
		}
		if in.step.Users == 0 {
			continue
		}
		// All that a user does between requests is a pause: sleep(), and the script itself.
		present := time.Duration(in.step.Users) * in.load.Span
		if !in.step.flat || !in.measured {
			present = t.survey.sum(in.from, in.to).iterating
		}
		if in.load.Paused = max(present-in.requesting, 0); in.load.Paused > 0 {
			in.load.Pauses = in.load.EndedOK + in.load.EndedFailed
		}
	}
	return t.list
}
