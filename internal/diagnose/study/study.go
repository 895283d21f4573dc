// Package study says who did what in a run: it sets each step's facts against
// the others, and charges the work in them to a request or to the background.
// It names no limit and writes no sentence.
//
// Times are float64 milliseconds and rates are per second throughout.
package study

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Study is a run made ready for judging, as one of its servers saw it.
type Study struct {
	Run    *facts.Run
	System System // it is one of them

	Levels []*Level // the load steps, in the order run
	// Top is the highest load that was measured for long enough; nil if none,
	// and then nothing below is set. Best is the load that got most done.
	Top, Best *Level
	// Ones are the steps with one user, and Bare the fastest of them: a cold or
	// disturbed step is slower, never faster.
	Ones, Bare []*Level
	// Probes ran one request name alone.
	Probes []*Level
	// Rest and Settle are the steps without load, before it and after; or nil.
	Rest, Settle *Level

	// Classes are the request names, and BareMS their mean response time with
	// one user, in the top level's mix; 0 if that was not measured.
	Classes []*Class
	BareMS  float64
	// Sources are the background work, the busiest first.
	Sources []*Source
	// Transactions are the requests' kinds that the tap saw, the most time first.
	Transactions []Transaction
	Stalls       []Stall
	// Causes say why statements are costly, the weightiest first.
	Causes []cause.Cause

	levels    record.Purpose // that of its Levels
	all       []*Level       // in the same order in each study of the System
	unwatched Unwatched
	cast      *cast
	service   []int // the programs that are a part of the service, by pid
}

func (s *Study) findLevels() {
	for _, step := range s.Run.Steps {
		aside := step.Purpose == record.PurposeSearch && (s.levels != record.PurposeSearch || step.Rate == 0)
		if step.Seconds() > 0 && step.Purpose != record.PurposeProof && !aside {
			s.all = append(s.all, s.place(s.newLevel(step, len(s.all))))
		}
	}
	if s.Top = highest(s.Levels); s.Top == nil {
		return
	}
	s.findBare()
	s.findClasses()
	s.findCast(s.all)
	for _, l := range s.all {
		s.look(l)
	}
}

// measure reads the steady parts.
func (s *Study) measure() {
	for _, starved := range s.Starved() {
		l := starved.Level
		within := min(starved.To, l.Measured.To) - max(starved.From, l.Measured.From)
		l.starved = float64(starved.Count) * facts.Ratio(max(within, 0).Seconds(), l.Seconds())
	}
	s.findService()
	for _, l := range s.all {
		l.CPU = s.books(l)
		l.FarDatabase, l.FarService = s.far(l, s.Run.Node, l.DatabaseUse()), s.far(l, record.NodeService, l.ServiceUse())
	}
	s.findUnwatched()
	s.findSources()
	s.measureClasses()
	s.findTransactions()
	for _, c := range s.Classes {
		c.Trips = s.roundTrips(c)
	}
	s.findCauses()
	s.Best = s.Top
	for _, l := range s.Levels {
		if l.Peak() > s.Best.Peak() && !l.Unsteady && !l.CutShort() {
			s.Best = l
		}
	}
}

func (s *Study) place(l *Level) *Level {
	switch {
	case l.Purpose == s.levels:
		s.Levels = append(s.Levels, l)
	case l.Purpose == record.PurposeProbe:
		s.Probes = append(s.Probes, l)
	case l.Purpose == record.PurposeRest && s.Rest == nil:
		s.Rest = l
	case l.Purpose == record.PurposeSettle:
		s.Settle = l
	}
	if l.Users == 1 {
		s.Ones = append(s.Ones, l)
	}
	return l
}

// look reads a level's samples, once it is known whose backends they show.
func (s *Study) look(l *Level) {
	l.DB = s.occupy(l.Samples.List)
	l.Connections = s.countConnections(l)
	l.Queues, l.OtherQueues = s.lockQueues(l)
}

// highest returns the level with the most load, leaving out one that was cut
// short, unless there is no other.
func highest(levels []*Level) *Level {
	whole := slices.DeleteFunc(slices.Clone(levels), (*Level).CutShort)
	if len(whole) == 0 {
		whole = levels
	}
	var top *Level
	for _, l := range whole {
		if top == nil || l.offered() >= top.offered() {
			top = l
		}
	}
	return top
}

func (s *Study) findBare() {
	candidates := slices.DeleteFunc(slices.Clone(s.Ones), func(l *Level) bool { return l.MeanMS == 0 || l.Gap })
	if len(candidates) == 0 && s.Run.Header.Mode == record.ModeK6 && len(s.Levels) > 1 {
		// The lowest load stands in if the next one was no slower: nothing queued.
		byLoad := slices.SortedFunc(slices.Values(s.Levels), func(a, b *Level) int { return cmp.Compare(a.offered(), b.offered()) })
		if low, next := byLoad[0], byLoad[1]; low.MeanMS > 0 && next.offered() > marks.MoreLoad*low.offered() && next.MeanMS < marks.AsFast*low.MeanMS {
			candidates = byLoad[:1]
		}
	}
	var fastestMS float64
	for _, l := range candidates {
		if ms := l.MeanForMixMS(s.Top); fastestMS == 0 || ms < fastestMS {
			fastestMS = ms
		}
	}
	s.Bare = slices.DeleteFunc(candidates, func(l *Level) bool { return l.MeanForMixMS(s.Top) > marks.AsFast*fastestMS })
}

// Lone returns the levels in which one request at a time was under way.
func (s *Study) Lone() []*Level { return slices.Concat(s.Ones, s.Probes) }

// Slots is how many requests the service really works on at once; 0 if unknown.
func (s *Study) Slots() float64 { return s.Top.Rate * s.BareMS / 1000 }

// Watching reports whether the load's requests are unknown.
func (s *Study) Watching() bool { return s.Run.Header.Mode == record.ModeWatch }

// SeesDatabase reports whether the samples would show the service's work. A
// role without pg_monitor still sees backends of its own role.
func (s *Study) SeesDatabase() bool {
	return s.Run.Server != nil && len(s.Top.Samples.List) >= marks.FewSamples && (s.Run.Server.Monitor || s.Top.Connections.Live > 0)
}

// UsesDatabase reports whether the load caused any work in the database.
func (s *Study) UsesDatabase() bool {
	return s.Top.Connections.Live > 0 || s.Churn(s.Top) > marks.SomeChurn || s.Top.Tap.Statements > 0
}

// RequestsEver counts the requests that whole-run counters are divided by.
func (s *Study) RequestsEver() float64 {
	if s.Watching() {
		return float64(s.Run.Counters.Transactions)
	}
	var n int64
	for _, step := range s.Run.Steps {
		n += step.EndedEver
	}
	return float64(n)
}

// Setting returns a numeric server setting, or 0.
func (s *Study) Setting(name string) float64 {
	if s.Run.Server == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(s.Run.Server.Settings[name], 64) // absent reads as 0
	return value
}

// Statement returns the text and shape of an ID.
func (s *Study) Statement(id record.StatementID) facts.Statement { return s.Run.Statements[id] }

// isControl reports whether a statement says nothing of who ran it.
func (s *Study) isControl(id record.StatementID) bool {
	shape := s.Statement(id)
	return shape.Text == "" || shape.Verb == "BEGIN" || shape.Ends
}
