package study

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Pileup is work that a level of random arrivals left undone, more than chance explains.
type Pileup struct {
	// Gauge names the one that climbs. Else requests pile up: those of Request, if it is set.
	Gauge, Request string
	PerSecond      float64
}

// Saturation is the rate of the mix that the ramp showed to be the most; 0 if it did not get there.
func (s *Study) Saturation() float64 {
	if s.Top == nil || s.PressureAt(s.Top) != Saturated {
		return 0
	}
	most := s.Best.Peak()
	// In a short step, the other requests run ahead of one that queues.
	for _, c := range s.Classes {
		if !s.Mixed() || s.WaitMS(c) < c.BareMS || s.Top.GapsByName[c.Name].Count() < marks.EdgeRequests {
			continue
		}
		own := facts.Ratio(1, s.Top.GapsByName[c.Name].Mean().Seconds())
		for _, l := range s.Levels {
			own = max(own, l.EndedByName[c.Name]/l.Seconds())
		}
		most = min(most, own/c.Weight)
	}
	return most
}

// Pileup says which requests a level cannot keep up with; it is nil if nothing shows that.
// A queue that is just full wanders by the root of the requests that pass it, and a part
// of that is let pass. Past the saturation, a queue that grows at all is taken at its word.
func (s *Study) Pileup(l *Level, saturation float64) *Pileup {
	whole := l.Whole
	piles := func(grown float64, r *record.Requests, bareMS float64) bool {
		n := float64(r.OK.Count())
		if saturation > 0 && l.Arrivals > saturation && facts.MS(r.OK.Mean()) > marks.Grown*bareMS {
			return grown > marks.EdgeRequests
		}
		return grown > marks.Wander*math.Sqrt(n)+marks.UnderWay*math.Sqrt(n/whole.Seconds()*bareMS/1000)+marks.EdgeRequests
	}
	// A rare request's queue is lost among the others. A flow's are not all due within the step.
	for _, r := range whole.Requests {
		if c := s.Class(r.Name); c != nil && s.Mixed() && s.Run.Header.RequestsPerArrival() == 1 {
			late := float64(r.OK.Count()) - whole.EndedByName[r.Name]
			if facts.MS(r.OK.Mean()) > marks.Grown*c.BareMS && piles(late, r, c.BareMS) {
				return &Pileup{Request: r.Name, PerSecond: late / whole.Seconds()}
			}
		}
	}
	if grown := growth(whole.Intervals); piles(grown, whole.Total(), s.BareMS) {
		return &Pileup{PerSecond: grown / whole.Seconds()}
	}
	return nil
}

// growth is how many more requests were under way at the end than at the start, by the outer quarters.
func growth(intervals []facts.Interval) float64 {
	n := len(intervals)
	if n < 2 {
		return 0
	}
	part, more := max(n/4, 1), int64(0)
	for i := range part {
		more += intervals[n-1-i].Outstanding - intervals[i].Outstanding
	}
	return float64(more) / float64(part) * float64(n) / float64(n-part)
}

// Accident reports whether a level is no test of its rate, as the tool stood still
// or the run ended. So is that with the first stall of the service; more are its habit.
func (s *Study) Accident(l *Level) bool {
	var first *Level
	for _, stall := range s.Stalls {
		if stall.Own && stall.Level == l {
			return true
		}
		if first == nil && !stall.Own && !stall.Usual && !stall.Open && stall.Level.Purpose == record.PurposeSearch {
			first = stall.Level
		}
	}
	return l == first || l.Whole.Seconds() < marks.MostRequests*l.Duration.Seconds()
}

// UsualFailures is the part of the requests that fail even with one user.
func (s *Study) UsualFailures() float64 {
	var failed, all float64
	for _, l := range s.Ones {
		failed, all = failed+float64(l.Total.Failed.Count()), all+float64(l.Total.Scheduled)
	}
	if failed > marks.Half*all {
		return 0 // that is no habit, but a service that does not work
	}
	return facts.Ratio(failed, all)
}

// Spread is how a class's time varies when nothing queues: equally likely factors on its mean.
func (s *Study) Spread(c *Class) []float64 {
	const parts = 40
	var lone record.Histogram
	for _, l := range slices.Concat(s.Bare, s.Probes) {
		lone.Merge(l.latencyOf(c.Name))
	}
	if lone.Count() < marks.FewRequests {
		return []float64{1}
	}
	factors := make([]float64, parts)
	for i := range factors {
		factors[i] = facts.Ratio(facts.MS(lone.Quantile((float64(i)+0.5)/parts)), facts.MS(lone.Mean()))
	}
	return factors
}
