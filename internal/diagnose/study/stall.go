package study

import (
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Stall is a gap in the replies, or in the tool's own clock.
type Stall struct {
	facts.Silence
	Level *Level
	// Own is set when chokepoint itself did not run.
	Own bool
	// Failed counts the requests that failed in it.
	Failed int64
	// Behind is the lock that requests waited for meanwhile, if that explains it.
	Behind *LockQueue
	// On is the study of that lock's server.
	On *Study
	// Usual is set when that lock holds requests up again and again, or for the
	// whole step, or when replies just come in convoys. It is then a part of the steady state, and stays in the figures.
	Usual bool
}

func (s *Study) findStalls() {
	var levels []*Level
	for _, l := range slices.Concat(s.Levels, s.Lone()) {
		if !slices.Contains(levels, l) {
			levels = append(levels, l)
			s.Stalls = append(s.Stalls, s.stallsOf(l)...)
		}
	}
	slices.SortStableFunc(s.Stalls, func(a, b Stall) int { return int(a.From - b.From) })
	for i, stall := range s.Stalls {
		s.Stalls[i].Usual = s.usual(stall)
	}
}

// narrowLevels narrows each level to its longest steady part.
func (s *Study) narrowLevels() {
	for _, l := range s.all {
		s.narrow(l)
	}
}

func (s *Study) stallsOf(l *Level) []Stall {
	var stalls []Stall
	for _, pause := range l.Pauses {
		stalls = append(stalls, Stall{Silence: facts.Silence{Period: pause}, Level: l, Own: true})
	}
	for _, gap := range l.Silences() {
		if facts.MS(gap.Length()) < s.leastStallMS(l) || slices.ContainsFunc(l.Pauses, gap.Overlaps) {
			continue
		}
		stall := Stall{Silence: gap, Level: l}
		for _, server := range s.System {
			if q := server.waitedFor(server.Same(l), gap.Period); q != nil && stall.Behind == nil {
				stall.Behind, stall.On = q, server
			}
		}
		for _, v := range l.Intervals {
			if v.Overlaps(gap.Period) {
				stall.Failed += v.Failed
			}
		}
		// Requests that are turned away at any time are no gap in the replies.
		if l.Ended.EndedOK > 0 || stall.Failed == 0 {
			stalls = append(stalls, stall)
		}
	}
	return stalls
}

// leastStallMS is the gap that neither the slowest request nor the schedule explains.
func (s *Study) leastStallMS(l *Level) float64 {
	usualMS := s.slowestMS()
	if usualMS == 0 {
		usualMS = facts.MS(l.Total.OK.Quantile(0.5))
	}
	if l.Users <= 1 && l.Arrivals == 0 {
		// Alone, every request is a gap, and a service's requests vary.
		usualMS = max(usualMS, facts.MS(l.Total.OK.Quantile(marks.MostRequests)))
	}
	thinkMS := max(l.ThinkMS, facts.Ratio(facts.MS(l.Ended.Paused), float64(l.Ended.Pauses)))
	for _, r := range s.Run.Header.Requests {
		thinkMS = max(thinkMS, facts.MS(r.Think))
	}
	spacingMS := facts.MS(l.Ended.Gaps.Quantile(0.5))
	if l.Arrivals > 0 {
		spacingMS = max(spacingMS, 1000/l.Step.Rate)
	}
	if l.Random {
		// The longest of n random gaps is ln n mean ones.
		spacingMS *= 1 + math.Log1p(l.Arrivals*l.Seconds())/marks.StallTimes
	}
	return max(marks.StallMS, marks.StallTimes*max(usualMS+thinkMS, spacingMS)/max(1-l.FailedShare, marks.Half))
}

// waitedFor returns the lock that held requests up for most of a gap, unless
// its holder is a request that does nothing: then the service itself stood still.
func (s *Study) waitedFor(l *Level, gap facts.Period) *LockQueue {
	during := *l
	during.Step = new(*l.Step)
	during.Samples.List = slices.DeleteFunc(slices.Clone(l.Samples.List), func(sample facts.Sample) bool {
		return sample.At < gap.From || sample.At > gap.To
	})
	during.DB = s.occupy(during.Samples.List)
	queues, _ := s.lockQueues(&during)
	for _, q := range queues {
		if q.Contended >= marks.Half && (q.Foreign >= marks.Half || q.Cycles > 0 || q.HolderStates.Top() == record.StateActive) {
			return q
		}
	}
	return nil
}

func (s *Study) usual(stall Stall) bool {
	q := stall.Behind
	if q == nil {
		// Users who share something and start together finish together, once in each response time.
		l := stall.Level
		again := slices.ContainsFunc(s.Stalls, func(other Stall) bool { return other.Level == l && other.From != stall.From })
		return !stall.Own && l.Users > 1 && (again || l.Seconds() < marks.StallTimes*stall.Length().Seconds()) &&
			facts.MS(stall.Length()) <= marks.AsFast*facts.MS(l.Total.OK.Quantile(0.5)) && l.Ended.EndedOK > 0
	}
	same := func(other *LockQueue) bool { return other != nil && other.Limit == q.Limit && other.Object == q.Object }
	again := slices.ContainsFunc(s.Stalls, func(other Stall) bool { return same(other.Behind) && !other.Overlaps(stall.Period) })
	return again || q.Cycles > 0 || stall.Level.Ended.EndedOK == 0
}

// narrow leaves a level's stalls out, and their wake: the time until the
// requests that piled up are gone.
func (s *Study) narrow(l *Level) {
	disturbed := make([]bool, len(l.Intervals))
	for _, stall := range s.Stalls {
		if stall.Level != l || stall.Usual {
			continue
		}
		calm, wake := int64(l.Arrivals*s.BareMS/1000), false
		for i, v := range l.Intervals {
			switch {
			case v.To <= stall.From:
				calm = v.Outstanding
			case v.From < stall.To || wake:
				disturbed[i] = true
				wake = l.Arrivals > 0 && float64(v.Outstanding) > marks.Grown*float64(calm)+marks.EdgeRequests
			}
		}
	}
	if !slices.Contains(disturbed, true) {
		return
	}
	var first, last int
	var longest time.Duration
	for from, i := 0, 0; i < len(disturbed); i++ {
		if disturbed[i] {
			from = i + 1
		} else if length := l.Intervals[i].To - l.Intervals[from].From; length > longest {
			first, last, longest = from, i+1, length
		}
	}
	if facts.MS(longest) < max(marks.SteadyMS, marks.StallTimes*s.slowestMS()) {
		l.Unsteady = true
		return
	}
	whole := l.Whole
	*l = *s.newLevel(whole.Part(first, last), l.index)
	l.Whole, l.MeanMS = whole, l.PerRequestMS(l.Present)
	s.look(l)
}

// Starved are requests that waited far longer than the others, while those were served.
type Starved struct {
	facts.Period
	Level *Level
	Count int64
	// UsualMS is the median time of the slowest request name.
	UsualMS float64
}

// Starved returns the worst such moment of each level.
func (s *Study) Starved() []Starved {
	var all []Starved
	for _, l := range s.Levels {
		worst := Starved{Level: l, UsualMS: s.slowestMS()}
		for _, r := range l.Requests {
			worst.UsualMS = max(worst.UsualMS, facts.MS(r.OK.Quantile(0.5)))
		}
		// A long tail that many requests have is no starving.
		leastMS := max(marks.StarvedMS, marks.StarvedTimes*worst.UsualMS, marks.Grown*facts.MS(l.Total.OK.Quantile(1-marks.Trace*marks.Grown)))
		for _, v := range l.Whole.Intervals {
			n := v.Ages.Count() - v.Ages.CountBelow(time.Duration(leastMS*float64(time.Millisecond)))
			waited := facts.Period{From: v.To - v.Ages.Quantile(1), To: v.To}
			stalled := slices.ContainsFunc(s.Stalls, func(stall Stall) bool { return stall.Overlaps(waited) })
			several := n > 1 || n == 1 && facts.MS(waited.Length()) >= 2*leastMS
			if several && v.OK > 0 && !stalled && time.Duration(n)*waited.Length() > time.Duration(worst.Count)*worst.Length() {
				worst.Period, worst.Count = waited, n
			}
		}
		if worst.Count > 0 {
			all = append(all, worst)
		}
	}
	return all
}

// Hung reports whether the replies stopped in the top level and never came
// back, with nothing in the database to explain it.
func (s *Study) Hung() bool {
	return !s.System.Any((*Study).PoolStuck) && slices.ContainsFunc(s.Stalls, func(stall Stall) bool {
		return stall.Level == s.Top && stall.Open && !stall.Usual
	})
}
