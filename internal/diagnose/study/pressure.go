package study

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Pressure says whether a level of load was past the ceiling.
type Pressure int

// The degrees of pressure.
const (
	// Slack: throughput kept up with the load.
	Slack Pressure = iota
	// Untold: there is no lighter load to compare with. Only a queue in plain
	// sight can name a limit.
	Untold
	// Strained: it fell a little short, as noise can also make it, or kept up
	// with a fixed rate only by queueing. A limit needs a resource that is seen to be full.
	Strained
	// Saturated: it fell far short, so something is full even if it is not seen.
	Saturated
)

// PressureAt grades a level.
func (s *Study) PressureAt(l *Level) Pressure {
	okShare := 1.0
	if len(s.Bare) > 0 {
		okShare -= s.Bare[0].FailedShare
	}
	bareMS := s.BareMS
	if mix := l.Mix(); l != s.Top && mix.Sum() > 0 {
		bareMS = s.ByClass(func(c *Class) float64 { return mix[c.Name] * c.BareMS }).Sum()
	}
	switch {
	case s.Watching():
		return Untold
	case l.Ended.EndedOK == 0 && l.Seconds()*1000 > 2*bareMS && (bareMS > 0 || l.Total.OK.Count() == 0):
		return Saturated
	case l.Arrivals > 0:
		if met := s.missedRate(l, okShare, bareMS); met != Slack || bareMS == 0 {
			return met
		}
		if queued := l.Rate * (l.MeanMS - bareMS) / 1000; queued >= marks.Half && l.MeanMS-bareMS >= marks.Users.From*l.MeanMS {
			return Strained
		}
		return Slack
	case l.Users == 1:
		return Slack
	case bareMS > 0:
		// A step of few response times cannot hold a whole number of them.
		window := 1000 * l.Seconds()
		reach := 1000 * okShare * (float64(l.Users) - l.starved) / (bareMS + l.ThinkMS) * max(1-bareMS/window, 0)
		return grade(facts.Ratio(reach-l.Rate, reach), marks.Users)
	}
	lowest := l
	for _, other := range s.Levels {
		if other.offered() < lowest.offered() && other.Rate > 0 {
			lowest = other
		}
	}
	if lowest.Users == 0 || l.Users < 2*lowest.Users {
		return Untold
	}
	return grade(1-l.Rate/float64(l.Users)/(lowest.Rate/float64(lowest.Users)), marks.Users)
}

func (s *Study) missedRate(l *Level, okShare, bareMS float64) Pressure {
	// Without a warm-up, nothing can end during the first response time.
	// A flow's last request is due only a whole pass after its arrival.
	passMS, each := bareMS, s.Run.Header.RequestsPerArrival()
	if each > 1 {
		passMS *= float64(len(s.Run.Header.Requests))
		for _, r := range s.Run.Header.Requests {
			passMS += facts.MS(r.Think)
		}
	}
	lead := max(passMS-facts.MS(l.Warmup), 0) / 1000
	due := okShare * l.Arrivals * (l.Seconds() - lead)
	edge := marks.EdgeRequests * each
	if l.Random {
		// More may happen to be under way at its end than at its start.
		edge += marks.Chance * each * math.Sqrt(2*l.Step.Rate*passMS/1000)
	}
	if each > 1 {
		// Which flows were drawn is luck too, and a pass that fails sends no more.
		due = min(due, okShare*float64(l.Total.Scheduled)*(1-lead/l.Seconds()))
	}
	return grade(facts.Ratio(due-float64(l.Ended.EndedOK)-edge, due), marks.Rate)
}

func grade(shortfall float64, mark marks.Ramp) Pressure {
	switch {
	case shortfall >= mark.To:
		return Saturated
	case shortfall >= mark.From:
		return Strained
	}
	return Slack
}

// KeptUp reports whether the top level was a fixed rate that the service met.
func (s *Study) KeptUp() bool { return s.Top.Arrivals > 0 && s.missedRate(s.Top, 1, s.BareMS) == Slack }

// Queueing is how many of the top level's requests are queueing somewhere: N − X·R₁.
func (s *Study) Queueing() float64 {
	present := s.Top.Present - s.Top.starved
	if s.Top.Arrivals > 0 {
		present = max(present, s.Top.Rate*s.Top.MeanMS/1000)
	}
	if limit := float64(s.Top.Step.Connections); limit > 0 {
		present = min(present, limit)
	}
	return max(present-s.Slots(), 0)
}

// Growth is how many more of the top level's backends are in a Part than its
// requests would keep there if nothing queued.
func (s *Study) Growth(part string) float64 {
	bareMS := s.Mean(func(c *Class) float64 { return c.DB.Parts[part] })
	return max(s.Top.DB.Parts[part]-bareMS*s.Top.EndedRate/1000, 0)
}

// DatabaseQueueing is how many requests queue inside a statement.
func (s *Study) DatabaseQueueing() float64 {
	bareMS := s.Mean(func(c *Class) float64 { return c.DB.InStatement() })
	return max(s.Top.DB.InStatement()-bareMS*s.Top.EndedRate/1000, 0)
}

// QueuesOutside reports whether the queue is known not to be in a watched server
// or pooler. That takes a view of a server that the service is at least connected to.
func (s *Study) QueuesOutside() bool {
	all := s.System
	connected := all.Any(func(s *Study) bool { return s.UsesDatabase() || s.MostConnections(s.InWatchedDatabase) > 0 })
	blind := all.Any(func(s *Study) bool { return !s.SeesDatabase() })
	inside := all.Sum(func(s *Study) float64 { return s.DatabaseQueueing() + s.PoolerQueue(s.Top) })
	busy := all.Sum(func(s *Study) float64 { return s.Top.DB.Busy })
	return s.BareMS > 0 && !blind && connected && inside < marks.Half*min(s.Queueing(), busy+marks.MoreWork)
}

// Refusing reports whether the service turned away more requests under load
// than with one user. Timeouts are waiting, not refusing.
func (s *Study) Refusing() bool {
	share := func(l *Level) float64 {
		return facts.Ratio(float64(l.Total.Failed.Count()), float64(l.Total.Scheduled)) -
			l.ErrorShare(record.ErrorTimeout, record.ErrorInterrupted)
	}
	var usual float64
	if len(s.Bare) > 0 {
		usual = share(s.Bare[0])
	}
	return share(s.Top) > usual+marks.Negligible
}

// FailingAnyway reports whether even the lightest load mostly gets error replies.
func (s *Study) FailingAnyway() bool {
	return !slices.ContainsFunc(slices.Concat(s.Ones, s.Levels), func(l *Level) bool {
		return l.FailedShare-l.ErrorShare(record.ErrorTimeout, record.ErrorInterrupted) < marks.MostRequests
	})
}

// Damage is why a run's data allows no verdict.
type Damage int

// The kinds of damage.
const (
	Intact       Damage = iota
	CutShort            // no step was measured
	ServiceLost         // it exited
	DatabaseLost        // it could not be sampled
	Restarted           // the service stopped answering properly
	NoToken
	Stalled // too little of the top step ran steadily
)

// Damage checks the data.
func (s *Study) Damage() Damage {
	switch {
	case s.Top == nil || s.Top.CutShort():
		return CutShort
	case slices.ContainsFunc(s.Levels, func(l *Level) bool { return l.ServiceLost }):
		return ServiceLost
	case s.System.Any((*Study).Lost):
		return DatabaseLost
	case s.Top.ErrorShare(record.ErrorAuth) > marks.Broken:
		return NoToken
	}
	cutOff := s.Top.ErrorShare(record.ErrorRefused, record.ErrorReset, record.ErrorProtocol, record.ErrorNetwork, record.ErrorTLS, record.ErrorDNS)
	// A service that is merely overloaded fails all the time; one that restarts, for a while.
	burst := slices.ContainsFunc(s.Top.Whole.Intervals, func(v facts.Interval) bool { return v.Failed == 0 && v.OK > 0 }) &&
		slices.ContainsFunc(s.Top.Whole.Intervals, func(v facts.Interval) bool { return v.Failed > 0 && v.OK == 0 })
	if cutOff > marks.Broken || burst && cutOff+s.Top.ErrorShare("502") > marks.Negligible || s.Top.ErrorShare(record.ErrorRefused) > marks.Trace {
		return Restarted
	}
	if s.Top.Unsteady && !s.System.Any((*Study).PoolStuck) || s.Hung() {
		return Stalled
	}
	return Intact
}

// Lost reports whether the server could not be sampled for a part of the load.
func (s *Study) Lost() bool {
	return slices.ContainsFunc(s.Run.Of(record.PurposeLoad, record.PurposeBaseline), func(step *facts.Step) bool { return step.Gap })
}

// Disturbed reports whether anything but the load shaped the top level, or it
// has too little in it to be sure of.
func (s *Study) Disturbed() bool {
	stalled := slices.ContainsFunc(s.Stalls, func(stall Stall) bool { return !stall.Usual && stall.Level == s.Top })
	return stalled || len(s.Starved()) > 0 || s.Unbalanced() || s.BareMS == 0 || len(s.Top.Lost) > 0 ||
		s.System.Any(func(s *Study) bool { return !s.SeesDatabase() })
}

// TimingGrowth returns the Server-Timing metric that grew most from the bare
// level to the top, and its share of the growth in response time.
func (s *Study) TimingGrowth() (name string, fromMS, toMS, share float64) {
	if len(s.Bare) == 0 {
		return "", 0, 0, 0
	}
	means := func(l *Level) facts.Tally[string] {
		t := facts.Tally[string]{}
		for _, timing := range l.Total.Timings {
			t[timing.Name] = facts.Ratio(facts.MS(timing.Total), float64(l.Total.OK.Count()))
		}
		return t
	}
	before, after, growth := means(s.Bare[0]), means(s.Top), facts.Tally[string]{}
	for name, mean := range after {
		if name != "total" {
			growth[name] = mean - before[name]
		}
	}
	name = growth.Top()
	return name, before[name], after[name], facts.Ratio(growth[name], s.Top.MeanMS-s.BareMS)
}
