package study

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Level is one step with the figures that every estimator needs. If the step
// had a stall, they are those of its steady part, and Whole has the rest.
type Level struct {
	*facts.Step
	Whole *facts.Step
	// Unsteady is set when stalls left too little of it to judge.
	Unsteady bool
	Total    *record.Requests

	// Rate counts successes, and EndedRate failures too. Under a plain watch
	// they count transactions. Arrivals is the requests that a fixed rate asks
	// for, if any: with flows, more than the step's own rate.
	Rate, EndedRate, Arrivals float64
	// Present is how many requests were under way, think time left out.
	Present float64
	// MeanMS is the latency of successes, and ThinkMS the pause between requests.
	MeanMS, ThinkMS float64
	// FailedShare is the part of the requests that failed or were dropped.
	FailedShare float64

	CPU *Books // nil if unknown
	// FarDatabase and FarService are set for those on other hosts whose CPU time was read.
	FarDatabase, FarService *Far
	DB                      Occupancy
	Connections             Connections
	// Queues are the locks that requests wait for, and OtherQueues those that
	// the background waits for; the longest first.
	Queues, OtherQueues []*LockQueue

	// starved is the mean number of users who were left out of the load, and stand in no queue.
	starved float64
	index   int // in Study.all
}

func (s *Study) newLevel(step *facts.Step, index int) *Level {
	l := &Level{index: index, Step: step, Whole: step, Total: step.Total(), Rate: step.Pace(), Arrivals: step.Rate * s.Run.Header.RequestsPerArrival()}
	seconds := step.Seconds()
	l.MeanMS = facts.MS(l.Total.OK.Mean())
	l.ThinkMS = facts.Ratio(facts.MS(step.Ended.Paused), float64(step.Ended.EndedOK+step.Ended.EndedFailed))
	l.FailedShare = facts.Ratio(float64(l.Total.Failed.Count()+l.Total.Dropped), float64(l.Total.Scheduled))
	l.Present = step.Outstanding()
	if users := max(step.Users, min(len(step.Probe), 1)); users > 0 {
		// N/X, not the mean of finished requests, which omits the starved.
		l.Present = max(float64(users)-facts.Ratio(step.Ended.Paused.Seconds(), seconds), 0)
		// Replies in bursts make both the count and the pace coarse. Little's law casts the third vote.
		if counted := step.Throughput(); math.Abs(l.Rate-counted)*seconds > marks.EdgeRequests && l.FailedShare == 0 && l.MeanMS > 0 {
			votes := []float64{counted, l.Rate, 1000 * l.Present / l.MeanMS}
			slices.Sort(votes)
			l.Rate = votes[1]
		}
	}
	l.EndedRate = l.Rate + facts.Ratio(float64(step.Ended.EndedFailed), seconds)
	if s.Watching() && step.Purpose == record.PurposeLoad {
		c := s.WatchedCounters(step)
		l.EndedRate = facts.Ratio(float64(c.Transactions), seconds)
		l.Rate = facts.Ratio(float64(c.Transactions-c.Rollbacks), seconds)
	}
	return l
}

// WatchedCounters returns the transactions of a watched load, on the server that is Counted.
func (s *Study) WatchedCounters(step *facts.Step) facts.Counters {
	at, run := slices.Index(s.Run.Steps, step), s.System.Counted().Run
	if at < 0 {
		return watchedCounters(step, s.Run)
	}
	return watchedCounters(run.Steps[at], run)
}

// watchedCounters includes the last counts of a command's backends, which they
// publish as they exit, after its step.
func watchedCounters(step *facts.Step, run *facts.Run) facts.Counters {
	c := step.Counters
	for _, after := range run.Of(record.PurposeSettle) {
		if after.Seconds() > step.Seconds() {
			break // too short a command to tell its work from what followed it
		}
		c.Transactions += after.Counters.Transactions
		c.Rollbacks += after.Counters.Rollbacks
	}
	c.Transactions = max(c.Transactions, step.Tap.Transactions, c.Rollbacks)
	return c
}

// offered orders levels by their load.
func (l *Level) offered() float64 { return float64(l.Users) + l.Arrivals }

// Peak is the higher of its rate and its count, which is what a table of steps shows.
func (l *Level) Peak() float64 { return max(l.Rate, l.Throughput()) }

// CutShort reports whether an interruption left too little of the step.
func (l *Level) CutShort() bool {
	return l.Total.CutOff+l.Total.Errors[record.ErrorInterrupted] > 0 && l.Whole.Seconds() < min(l.Duration.Seconds()/2, marks.EnoughSeconds)
}

// latencyOf returns the successes of one request name.
func (l *Level) latencyOf(name string) record.Histogram {
	for _, r := range l.Requests {
		if r.Name == name {
			return r.OK
		}
	}
	return nil
}

// Mix is each request name's share of the successes that ended in the level.
func (l *Level) Mix() facts.Tally[string] {
	counts := l.EndedByName
	if counts.Sum() == 0 {
		counts = facts.Tally[string]{}
		for _, r := range l.Requests {
			counts[r.Name] = float64(r.OK.Count())
		}
	}
	return counts.Times(facts.Ratio(1, counts.Sum()))
}

// MeanForMixMS is the level's mean latency had it seen the other's mix of
// requests. A short step draws a lopsided one.
func (l *Level) MeanForMixMS(other *Level) float64 {
	mix := other.Mix()
	if mix.Sum() == 0 {
		return l.MeanMS
	}
	for name := range mix {
		// A name that this level lacks must not make it look fast.
		latency := l.latencyOf(name)
		if latency.Count() == 0 {
			mix[name] *= l.MeanMS
		} else {
			mix[name] *= facts.MS(latency.Mean())
		}
	}
	return mix.Sum()
}

// ErrorShare is the part of the requests that failed in any of the ways.
func (l *Level) ErrorShare(kinds ...string) float64 {
	var n int64
	for _, kind := range kinds {
		n += l.Total.Errors[kind]
	}
	return facts.Ratio(float64(n), float64(l.Total.Scheduled))
}

// PerRequestMS turns a mean number of things in use into time a request.
func (l *Level) PerRequestMS(inUse float64) float64 { return 1000 * facts.Ratio(inUse, l.EndedRate) }

// PerRequest divides a count over the whole measure phase by its requests.
func (l *Level) PerRequest(count int64) float64 {
	if l.Step != l.Whole {
		return facts.Ratio(float64(count), float64(l.Whole.Ended.EndedOK+l.Whole.Ended.EndedFailed))
	}
	return facts.Ratio(float64(count), l.EndedRate*l.Seconds())
}
