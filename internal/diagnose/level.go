package diagnose

import (
	"math"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
)

// level is one step with the figures that every rule needs.
type level struct {
	*facts.Step
	total *record.Requests

	// rate counts successes, and endedRate failures too. Under a plain watch
	// they count transactions.
	rate, endedRate float64
	// present is how many requests were under way, think time left out.
	present float64
	// meanMS is the latency of successes, and thinkMS the pause between requests.
	meanMS, thinkMS float64
	// failedShare is the part of the requests that failed or were dropped.
	failedShare float64

	cpu *facts.CPU // nil if unknown
	db  occupancy
	// queues are the locks that the service waits for, and otherQueues those
	// that other clients wait for; the longest first.
	queues, otherQueues []*lockQueue
}

func newLevel(step *facts.Step, run *facts.Run) *level {
	l := &level{Step: step, total: step.Total(), cpu: step.CPU(), rate: step.Pace()}
	seconds := step.Seconds()
	l.endedRate = l.rate + facts.Ratio(float64(step.Ended.EndedFailed), seconds)
	l.meanMS = ms(l.total.OK.Mean())
	l.thinkMS = facts.Ratio(ms(step.Ended.Paused), float64(step.Ended.EndedOK+step.Ended.EndedFailed))
	l.failedShare = facts.Ratio(float64(l.total.Failed.Count()+l.total.Dropped), float64(l.total.Scheduled))
	l.present = step.Outstanding()
	if step.Users > 0 {
		// N/X, not the mean of finished requests, which omits the starved.
		l.present = max(float64(step.Users)-facts.Ratio(step.Ended.Paused.Seconds(), seconds), 0)
		// Replies in bursts make both the count and the pace coarse. Little's law casts the third vote.
		if counted := step.Throughput(); math.Abs(l.rate-counted)*seconds > 2 && l.failedShare == 0 && l.meanMS > 0 {
			votes := []float64{counted, l.rate, 1000 * l.present / l.meanMS}
			slices.Sort(votes)
			l.endedRate, l.rate = l.endedRate-l.rate+votes[1], votes[1]
		}
	}
	if run.Header.Mode == record.ModeWatch && step.Purpose == record.PurposeLoad {
		c := watchedCounters(step, run)
		l.endedRate = facts.Ratio(float64(c.Transactions), seconds)
		l.rate = facts.Ratio(float64(c.Transactions-c.Rollbacks), seconds)
	}
	return l
}

// watchedCounters returns what the watched load did. A command's backends
// publish their last counts as they exit, which is after its step.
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
func (l *level) offered() float64 { return float64(l.Users) + l.Rate }

// cutShort reports whether an interruption left too little of the step.
func (l *level) cutShort() bool {
	return l.total.Errors[record.ErrorInterrupted] > 0 && l.Seconds() < min(l.Duration.Seconds()/2, 1.5)
}

// meanForMixMS is the level's mean latency had it seen the other's mix of
// requests. A short step draws a lopsided one.
func (l *level) meanForMixMS(other *level) float64 {
	var sum, weight float64
	for _, theirs := range other.Requests {
		mean := l.meanMS
		for _, ours := range l.Requests {
			if ours.Name == theirs.Name && ours.OK.Count() > 0 {
				mean = ms(ours.OK.Mean())
			}
		}
		sum += mean * float64(theirs.OK.Count())
		weight += float64(theirs.OK.Count())
	}
	if weight == 0 {
		return l.meanMS
	}
	return sum / weight
}

// errorShare is the part of the requests that failed in any of the ways.
func (l *level) errorShare(kinds ...string) float64 {
	var n int64
	for _, kind := range kinds {
		n += l.total.Errors[kind]
	}
	return facts.Ratio(float64(n), float64(l.total.Scheduled))
}

// perRequestMS turns a mean number of things in use into time a request.
func (l *level) perRequestMS(inUse float64) float64 { return 1000 * facts.Ratio(inUse, l.endedRate) }

// perRequest divides a count over the measure phase by its requests.
func (l *level) perRequest(count int64) float64 {
	return facts.Ratio(float64(count), l.endedRate*l.Seconds())
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
