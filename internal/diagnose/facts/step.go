package facts

import (
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxRequestNames bounds the series of one step; the rest share the last.
const maxRequestNames = 1000

// Step is what one step observed. Fields cover its measure phase unless they
// say otherwise.
type Step struct {
	record.Step

	// Ended sums the generator's intervals; its Requests and Replicas are unused.
	Ended record.Load
	// EndedByName and GapsByName split its successes, when there are several names.
	EndedByName Tally[string]
	GapsByName  map[string]record.Histogram
	// Measured is the measure phase, and Intervals its course.
	Measured  Period
	Intervals []Interval
	// Pauses are the periods of it in which the tool itself did not run.
	Pauses []Period
	// EndedEver counts the requests that ended in any phase, to go with Counters.
	EndedEver int64
	// Requests and Replicas cover what was scheduled in the measure phase.
	Requests []*record.Requests
	Batches  Batches
	Replicas []int64
	Traces   []record.Trace

	Samples Samples
	Tap     Tap
	Lags    []Lag
	// Counters and Statements cover every phase.
	Counters   Counters
	Statements map[record.StatementID]record.StatementUsage

	// Gap is set when the database could not be sampled for a part of the step.
	// Lost names the poolers, and the nodes whose endpoints, could not be read for a part of it.
	Gap         bool
	Lost        []string
	ServiceLost bool
	Autovacuum  bool

	phase                    record.PhaseName
	began                    time.Duration
	lastReply, intervalWidth time.Duration
	remotes                  []remoteSpan
	pools                    []poolSums
	poolReadings             map[string]float64
	silences                 []Silence
	outstanding              float64 // requests × seconds
	firstCPU, lastCPU        *cpuReading
	firstDetail, lastDetail  *cpuReading
	detailScale              float64 // set in a Part
}

// Measuring reports whether the step is in its measure phase.
func (s *Step) Measuring() bool { return s.phase == record.PhaseMeasure }

// Seconds is the length of the measure phase.
func (s *Step) Seconds() float64 {
	if s.Ended.Span > 0 {
		return s.Ended.Span.Seconds()
	}
	return s.Measured.Length().Seconds()
}

// Throughput is the successes that ended within the step, a second.
func (s *Step) Throughput() float64 { return Ratio(float64(s.Ended.EndedOK), s.Seconds()) }

// Pace is Throughput without its rounding error. Two seconds at 8.4 a second
// hold 16 or 17 completions, but the mean gap between them is exact.
func (s *Step) Pace() float64 {
	counted := s.Throughput()
	if s.Ended.Gaps.Count() < 3 {
		return counted
	}
	if spaced := Ratio(1, s.Ended.Gaps.Mean().Seconds()); math.Abs(spaced-counted) < counted/4 {
		return spaced
	}
	return counted
}

// Outstanding is the mean number of requests in flight or in the backlog.
func (s *Step) Outstanding() float64 { return Ratio(s.outstanding, s.Seconds()) }

// Total sums the requests of every name.
func (s *Step) Total() *record.Requests {
	total := &record.Requests{}
	for _, r := range s.Requests {
		addRequests(total, r)
	}
	return total
}

func (s *Step) enter(phase record.PhaseName, at time.Duration, cpu, detail *cpuReading) {
	s.tick(at)
	if s.phase = phase; s.Measuring() {
		s.Measured, s.firstCPU, s.firstDetail = Period{at, at}, cpu, detail
	}
}

func (s *Step) tick(at time.Duration) {
	if !s.Measuring() {
		return
	}
	if at-s.Measured.To >= leastPause && len(s.Pauses) < maxSilences {
		s.Pauses = append(s.Pauses, Period{s.Measured.To, at})
	}
	s.Measured.To = at
}

func (s *Step) addLoad(at time.Duration, l *record.Load) {
	s.followReplies(at, l)
	s.EndedEver += l.EndedOK + l.EndedFailed
	for i := range l.Requests {
		addRequests(s.named(l.Requests[i].Name), &l.Requests[i])
	}
	s.addBatch(l)
	for i, n := range l.Replicas {
		if i == len(s.Replicas) {
			s.Replicas = append(s.Replicas, 0)
		}
		s.Replicas[i] += n
	}
	if !s.Measuring() {
		return
	}
	s.addInterval(at, l)
	for _, name := range l.Names {
		gaps := s.GapsByName[name.Name]
		gaps.Merge(name.Gaps)
		keep(&s.GapsByName, name.Name, gaps)
		s.EndedByName[name.Name] += float64(name.OK)
	}
	e := &s.Ended
	e.Span += l.Span
	e.EndedOK += l.EndedOK
	e.EndedFailed += l.EndedFailed
	e.Bytes += l.Bytes
	e.Gaps.Merge(l.Gaps)
	e.Lag.Merge(l.Lag)
	e.Dialed += l.Dialed
	e.Paused += l.Paused
	e.Pauses += l.Pauses
	if l.Span > 0 {
		e.InFlight, e.Backlog = l.InFlight, l.Backlog
	}
	s.outstanding += float64(l.InFlight+l.Backlog) * l.Span.Seconds()
}

func (s *Step) named(name string) *record.Requests {
	i := slices.IndexFunc(s.Requests, func(r *record.Requests) bool { return r.Name == name })
	if i >= 0 {
		return s.Requests[i]
	}
	if len(s.Requests) < maxRequestNames {
		s.Requests = append(s.Requests, &record.Requests{Name: name})
	}
	return s.Requests[len(s.Requests)-1]
}

func addRequests(sum, r *record.Requests) {
	sum.Scheduled += r.Scheduled
	sum.Dropped += r.Dropped
	sum.CutOff += r.CutOff
	sum.OK.Merge(r.OK)
	sum.Failed.Merge(r.Failed)
	addCounts(&sum.Errors, r.Errors)
	addCounts(&sum.Statuses, r.Statuses)
	for _, t := range r.Timings {
		i := slices.IndexFunc(sum.Timings, func(have record.Timing) bool { return have.Name == t.Name })
		switch {
		case i >= 0:
			sum.Timings[i].Count += t.Count
			sum.Timings[i].Total += t.Total
		case len(sum.Timings) < maxRequestNames:
			sum.Timings = append(sum.Timings, t)
		}
	}
}

func addCounts[K comparable](sum *map[K]int64, counts map[K]int64) {
	for key, n := range counts {
		keep(sum, key, (*sum)[key]+n)
	}
}

func (s *Step) addActivity(a Sample, clients map[int]record.Client) {
	if !s.Measuring() || s.Purpose == record.PurposeProof {
		return
	}
	s.Samples.add(a)
	for _, b := range a.Backends {
		s.Autovacuum = s.Autovacuum || clients[b.Client].Type == "autovacuum worker"
	}
}

// Ratio is a / b, or 0 when there is nothing to divide by.
func Ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}

// MS is a duration in milliseconds.
func MS(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
