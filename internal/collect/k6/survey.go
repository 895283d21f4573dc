package k6

import (
	"cmp"
	"slices"
	"time"
)

const (
	slotWidth = 100 * time.Millisecond
	// A user of a closed loop starts an iteration within turnaround of its last.
	turnaround = 300 * time.Microsecond
	// maxIterations is how many are kept to look for that.
	maxIterations = 100_000
)

// slot is a tenth of a second of the test.
type slot struct {
	// iterating and requesting sum the time that fell within the slot.
	iterating, requesting time.Duration
	// These count by when a request or an iteration began, or should have.
	requests, iterations, dropped float64
}

// reading is the level of the load over a time, or at an instant.
type reading struct {
	from, to time.Duration
	level    float64
}

// survey is the outline of a test, from which its steps are planned.
type survey struct {
	length time.Duration // of the recording
	slots  []slot
	users  []reading
	names  names
	origin string

	// requests counts those of the load, and outside those that the recording missed.
	requests, outside int64
	iterations        int64
	// quietUntil is the start of the first request of any kind; first and last
	// bound those of the load.
	quietUntil, first, last time.Duration
	firstDrop               time.Duration
	starts, ends            []time.Duration // of iterations
}

func newSurvey(length time.Duration) *survey {
	return &survey{length: length, slots: make([]slot, length/slotWidth+1), names: names{},
		quietUntil: length, first: length, firstDrop: length}
}

func (s *survey) add(e event) {
	if e.end < 0 || e.start > s.length {
		if e.metric == metricRequest {
			s.outside++
		}
		return
	}
	start, end := max(e.start, 0), min(e.end, s.length)
	if e.metric == metricRequest {
		s.quietUntil = min(s.quietUntil, start)
	}
	if e.fixture {
		return
	}
	began := &s.slots[start/slotWidth]
	switch e.metric {
	case metricUsers:
		s.users = append(s.users, reading{end, end, e.value})
	case metricDropped:
		began.dropped += e.value
		s.firstDrop = min(s.firstDrop, start)
	case metricIteration:
		s.iterations++
		began.iterations++
		s.spread(start, end, func(at *slot, d time.Duration) { at.iterating += d })
		if len(s.starts) < maxIterations {
			s.starts, s.ends = append(s.starts, e.start), append(s.ends, e.end)
		}
	case metricRequest:
		s.requests++
		began.requests++
		s.spread(start, end, func(at *slot, d time.Duration) { at.requesting += d })
		s.first, s.last = min(s.first, start), max(s.last, end)
		s.names.count(e)
		if s.origin == "" {
			s.origin = originOf(e.url)
		}
	}
}

// spread visits the slots between two times, with the part of each that is covered.
func (s *survey) spread(from, to time.Duration, visit func(*slot, time.Duration)) {
	for i := max(from, 0) / slotWidth; i*slotWidth < to && int(i) < len(s.slots); i++ {
		visit(&s.slots[i], min(to, (i+1)*slotWidth)-max(from, i*slotWidth))
	}
}

// sum adds up the slots between two times, those at the edges in proportion.
func (s *survey) sum(from, to time.Duration) slot {
	var sum slot
	s.spread(from, to, func(at *slot, covered time.Duration) {
		share := float64(covered) / float64(slotWidth)
		sum.iterating += time.Duration(float64(at.iterating) * share)
		sum.requesting += time.Duration(float64(at.requesting) * share)
		sum.requests += at.requests * share
		sum.iterations += at.iterations * share
		sum.dropped += at.dropped * share
	})
	return sum
}

// userReadings returns the values of vus while there was load, in order.
func (s *survey) userReadings() []reading {
	within := slices.DeleteFunc(slices.Clone(s.users), func(r reading) bool { return r.from < s.first || r.to > s.last })
	slices.SortFunc(within, func(a, b reading) int { return cmp.Compare(a.from, b.from) })
	return within
}

// rateReadings returns the iterations that were due in each second.
func (s *survey) rateReadings() []reading {
	var readings []reading
	for from := s.first.Truncate(slotWidth); from+time.Second <= s.last+slotWidth; from += time.Second {
		sum := s.sum(from, from+time.Second)
		readings = append(readings, reading{max(from, s.first), min(from+time.Second, s.last), sum.iterations + sum.dropped})
	}
	return readings
}

func (s *survey) requestsPerIteration() float64 {
	if s.iterations == 0 {
		return 1
	}
	return float64(s.requests) / float64(s.iterations)
}

// arrivesAtARate tells an arrival-rate test from a closed loop; the file does
// not name its executor. There vus only counts the iterations under way.
func (s *survey) arrivesAtARate() bool {
	// A closed loop drops iterations too, but only as its time runs out.
	if s.firstDrop < s.last-time.Second {
		return true
	}
	var most, direction float64
	var turns int
	readings := s.userReadings()
	for i, r := range readings {
		most = max(most, r.level)
		if change := r.level - readings[max(i-1, 0)].level; change != 0 {
			if change*direction < 0 {
				turns++
			}
			direction = change
		}
	}
	if turns >= 3 && turns > len(readings)/4 {
		return true
	}

	slices.Sort(s.starts)
	followed := 0
	for _, end := range s.ends {
		// A start is worked back from a rounded duration, so it may seem early.
		next, _ := slices.BinarySearch(s.starts, end-10*time.Microsecond)
		if next < len(s.starts) && s.starts[next] <= end+turnaround {
			followed++
		}
	}
	// Each user's last iteration is followed by none.
	expected := len(s.ends) - int(most)
	return expected >= 5 && followed < expected/3
}
