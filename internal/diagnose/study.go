package diagnose

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
)

// study is a run made ready for judging: its levels of load, the one that
// shows the limit, and those in which nothing queues.
type study struct {
	run  *facts.Run
	cast *cast

	levels []*level // the load steps, in the order run
	// top is the highest load that was measured for long enough; nil if none.
	top *level
	// ones are the steps with one user, and bare the fastest of them: a cold or
	// disturbed step is slower, never faster. bareMS is their response time.
	ones, bare []*level
	bareMS     float64
	// rest and settle are the steps without load, before it and after; or nil.
	rest, settle *level

	pressure pressure // at top
	// peak is the measured ceiling, which the lowest rung must agree with.
	peak float64
}

func newStudy(run *facts.Run) *study {
	s := &study{run: run}
	var all []*level
	for _, step := range run.Steps {
		l := newLevel(step, run)
		switch {
		case step.Seconds() <= 0 || step.Purpose == record.PurposeProof:
			continue
		case step.Purpose == record.PurposeLoad:
			s.levels = append(s.levels, l)
		case step.Purpose == record.PurposeRest && s.rest == nil:
			s.rest = l
		case step.Purpose == record.PurposeSettle:
			s.settle = l
		}
		if step.Users == 1 {
			s.ones = append(s.ones, l)
		}
		all = append(all, l)
	}
	if s.top = highest(s.levels); s.top == nil {
		return s
	}
	s.findBare()
	s.cast = newCast(s, all)
	for _, l := range all {
		l.db = s.occupy(l)
		l.queues, l.otherQueues = s.lockQueues(l)
	}
	s.pressure = s.pressureAt(s.top)
	s.peak = s.top.rate
	for _, l := range s.levels {
		if l.rate > 1.25*s.peak { // throughput fell under the top load
			s.peak = l.rate
		}
	}
	return s
}

// highest returns the level with the most load, leaving out one that was cut
// short, unless there is no other.
func highest(levels []*level) *level {
	whole := slices.DeleteFunc(slices.Clone(levels), (*level).cutShort)
	if len(whole) == 0 {
		whole = levels
	}
	var top *level
	for _, l := range whole {
		if top == nil || l.offered() >= top.offered() {
			top = l
		}
	}
	return top
}

func (s *study) findBare() {
	candidates := slices.DeleteFunc(slices.Clone(s.ones), func(l *level) bool { return l.meanMS == 0 || l.Gap })
	if len(candidates) == 0 && s.run.Header.Mode == record.ModeK6 && len(s.levels) > 1 {
		// The lowest load stands in if the next one was no slower: nothing queued.
		byLoad := slices.SortedFunc(slices.Values(s.levels), func(a, b *level) int { return cmp.Compare(a.offered(), b.offered()) })
		if low, next := byLoad[0], byLoad[1]; low.meanMS > 0 && next.offered() > 1.4*low.offered() && next.meanMS < 1.2*low.meanMS {
			candidates = byLoad[:1]
		}
	}
	for _, l := range candidates {
		if ms := l.meanForMixMS(s.top); s.bareMS == 0 || ms < s.bareMS {
			s.bareMS = ms
		}
	}
	for _, l := range candidates {
		if l.meanForMixMS(s.top) <= 1.15*s.bareMS {
			s.bare = append(s.bare, l)
		}
	}
}

// barePerRequestMS turns a mean number of things in use, such as busy backends
// or cores, into the time for which an unhindered request uses one.
func (s *study) barePerRequestMS(inUse func(*level) float64) float64 {
	var used, ended float64
	for _, l := range s.bare {
		used += inUse(l) * l.Seconds()
		ended += l.endedRate * l.Seconds()
	}
	return 1000 * facts.Ratio(used, ended)
}

// barePartMS is an unhindered request's time in one part of the database.
func (s *study) barePartMS(part string) float64 {
	return s.barePerRequestMS(func(l *level) float64 { return l.db.parts[part] })
}

// bareHoldMS is how long an unhindered request keeps a backend busy.
func (s *study) bareHoldMS() float64 {
	return s.barePerRequestMS(func(l *level) float64 { return l.db.busy })
}

// slots is how many requests the service really works on at once; 0 if unknown.
func (s *study) slots() float64 { return s.top.rate * s.bareMS / 1000 }

// watching reports whether the load's requests are unknown.
func (s *study) watching() bool { return s.run.Header.Mode == record.ModeWatch }

// seesDatabase reports whether the samples would show the service's work. A
// role without pg_monitor still sees backends of its own role.
func (s *study) seesDatabase() bool {
	return s.run.Server != nil && len(s.top.Samples.List) >= 5 && (s.run.Server.Monitor || s.top.db.live > 0)
}

// usesDatabase reports whether the load caused any work in the database.
func (s *study) usesDatabase() bool {
	return s.top.db.live > 0 || s.churn(s.top) > 0.1 || s.top.Tap.Statements > 0
}

// requestsEver counts the requests that whole-run counters are divided by.
func (s *study) requestsEver() float64 {
	if s.watching() {
		return float64(s.run.Counters.Transactions)
	}
	var n int64
	for _, step := range s.run.Steps {
		n += step.EndedEver
	}
	return float64(n)
}
