package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Bounds on what a step keeps of its course.
const (
	maxIntervals = 512
	maxSilences  = 100
	// leastSilence is one of the generator's intervals: a shorter gap cannot be placed in time.
	leastSilence = 500 * time.Millisecond
	// leastPause is well above the time between any two records of a running tool.
	leastPause = 900 * time.Millisecond
)

// Period is a stretch of the run, timed from its start.
type Period struct{ From, To time.Duration }

// Length is how long it lasted.
func (p Period) Length() time.Duration { return p.To - p.From }

// Overlaps reports whether two periods share a moment.
func (p Period) Overlaps(other Period) bool { return p.From < other.To && other.From < p.To }

// Silence is a period in which no request succeeded.
type Silence struct {
	Period
	// Open is set when none succeeded after it, within the step.
	Open bool
}

// Interval is a stretch of a step's measure phase, about half a second long,
// or longer in a long step.
type Interval struct {
	Period
	OK, Failed int64
	// Outstanding is the requests in flight or in the backlog at its end, and
	// Ages how long those in flight had been so.
	Outstanding int64
	Ages        record.Histogram

	names  Tally[string]
	paused time.Duration
	cpu    *cpuReading // the latest at its end
}

// Silences returns the gaps in the replies that reach into the measure phase.
func (s *Step) Silences() []Silence {
	all := slices.Clone(s.silences)
	if s.Ended.Span > 0 && s.Measured.To-s.lastReply >= leastSilence {
		all = append(all, Silence{Period{s.lastReply, s.Measured.To}, true})
	}
	return slices.DeleteFunc(all, func(gap Silence) bool { return !gap.Overlaps(s.Measured) })
}

// followReplies notes the gap that an interval's first successes end.
func (s *Step) followReplies(at time.Duration, l *record.Load) {
	if l.EndedOK == 0 {
		return
	}
	began := at - l.Span
	if gap := max(l.Gaps.Quantile(1), began-s.lastReply); gap >= leastSilence && len(s.silences) < maxSilences {
		from := min(max(s.lastReply, began-gap), at-gap)
		s.silences = append(s.silences, Silence{Period: Period{from, from + gap}})
	}
	s.lastReply = at - l.Quiet
}

func (s *Step) addInterval(at time.Duration, l *record.Load) {
	next := Interval{
		Period: Period{at - l.Span, at}, OK: l.EndedOK, Failed: l.EndedFailed,
		Outstanding: l.InFlight + l.Backlog, Ages: l.Ages, names: Tally[string]{}, paused: l.Paused, cpu: s.lastCPU,
	}
	for _, name := range l.Names {
		next.names[name.Name] = float64(name.OK)
	}
	if n := len(s.Intervals); n > 0 && (s.Intervals[n-1].Length() < s.intervalWidth || l.Span < leastSilence/5) {
		s.Intervals[n-1].absorb(next)
		return
	}
	if s.Intervals = append(s.Intervals, next); len(s.Intervals) < maxIntervals {
		return
	}
	for i := range maxIntervals / 2 {
		s.Intervals[i] = s.Intervals[2*i]
		s.Intervals[i].absorb(s.Intervals[2*i+1])
	}
	s.Intervals = s.Intervals[:maxIntervals/2]
	s.intervalWidth = max(2*s.intervalWidth, leastPause)
}

func (v *Interval) absorb(next Interval) {
	v.To, v.cpu = next.To, next.cpu
	v.OK += next.OK
	v.Failed += next.Failed
	v.paused += next.paused
	if next.Length() > 0 {
		v.Outstanding = next.Outstanding
	}
	if next.Ages.Quantile(1) > v.Ages.Quantile(1) {
		v.Ages = next.Ages
	}
	for name, n := range next.names {
		v.names[name] += n
	}
}

// Part returns the step as if only Intervals[first:last] had been measured. Its
// latencies, counters and tap still cover the whole.
func (s *Step) Part(first, last int) *Step {
	part := *s
	part.Intervals, part.silences = s.Intervals[first:last], nil
	part.Measured = Period{s.Intervals[first].From, s.Intervals[last-1].To}
	part.lastReply, part.outstanding, part.EndedByName = part.Measured.To, 0, Tally[string]{}
	e := &part.Ended
	e.Span, e.EndedOK, e.EndedFailed, e.Paused = 0, 0, 0, 0
	e.Gaps = slices.DeleteFunc(slices.Clone(e.Gaps), func(b record.Bucket) bool { return b[0] >= record.BucketIndex(leastSilence) })
	for _, v := range part.Intervals {
		e.Span += v.Length()
		e.EndedOK += v.OK
		e.EndedFailed += v.Failed
		e.Paused += v.paused
		part.outstanding += float64(v.Outstanding) * v.Length().Seconds()
		for name, n := range v.names {
			part.EndedByName[name] += n
		}
	}
	part.Samples.List = slices.DeleteFunc(slices.Clone(s.Samples.List), func(sample Sample) bool {
		return sample.At < part.Measured.From || sample.At > part.Measured.To
	})
	if part.lastCPU = s.Intervals[last-1].cpu; first > 0 {
		part.firstCPU = s.Intervals[first-1].cpu
	}
	part.detailScale = Ratio(part.Throughput(), s.Throughput())
	return &part
}
