package tried

import (
	"fmt"
	"math"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/stats"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// Worthwhile is the least gain that is worth a change, however sure it is.
	Worthwhile = 0.05
	// minNoise is the least that a round is believed to vary by.
	minNoise = 0.01
	// metShare is the part of a fixed rate from which it counts as met.
	metShare = 0.97
	// usualQuiet is the part of a round beyond which a gap at its edge is a stall.
	usualQuiet = 0.4
)

// level is each trial's chance of calling noise a change, in either direction.
func level() float64 { return stats.PerTest(stats.Alpha, MaxTrials) }

// Judge returns an attempt's figures, or else says why it has none.
func Judge(a *record.Attempt) (*result.Tried, string) {
	if a.Obstacle != "" {
		return nil, a.Obstacle
	}
	without, with := sideOf(a, false), sideOf(a, true)
	if why := whyVoid(a, without, with); why != "" {
		return nil, "Its trial is void: " + why + "."
	}
	gain, margin, ok := effect(a, func(r record.Round) float64 {
		return max(throughput(r), 0.5/r.Span.Seconds()) // none is less than one
	})
	if !ok {
		return nil, "Its trial has too few rounds to tell a change from noise."
	}
	t := &result.Tried{
		How: a.How, Variant: a.Variant, UpperBound: a.Change.Rehearsal == string(result.Cheap),
		Throughput: with.throughput(), Baseline: without.throughput(), Rounds: with.rounds, BaselineRounds: without.rounds,
		MeanMS: with.meanMS(), BaselineMeanMS: without.meanMS(), Notes: notes(without, with),
	}
	const widest = 20 // keeps the bounds finite, which JSON needs
	t.Low, t.High = t.Throughput*math.Exp(-margin), t.Throughput*math.Exp(min(margin, widest))
	t.RateMet = a.Rate > 0 && t.Throughput >= metShare*a.Rate
	switch {
	case t.RateMet && t.Baseline >= metShare*a.Rate:
		t.Outcome = judgeLatency(a)
	case gain > margin && t.Low > t.Baseline:
		t.Outcome, t.Significant = result.Helps, true
	case gain < -margin && t.High < t.Baseline:
		t.Outcome = result.Hurts
	// An interval that reaches a large gain does not show that there is none.
	case t.Throughput < (1+Worthwhile)*t.Baseline && t.High < 2*t.Baseline:
		t.Outcome = result.NoGain
	default:
		t.Outcome = result.Unclear
	}
	return t, ""
}

// judgeLatency is the one test of a trial whose throughput can't move.
func judgeLatency(a *record.Attempt) result.Outcome {
	switch rise, margin, ok := effect(a, func(r record.Round) float64 { return float64(r.Latency) / float64(r.Timed) }); {
	case ok && rise < -margin:
		return result.Quicker
	case ok && rise > margin:
		return result.Hurts
	}
	return result.NoGain
}

// effect tests a figure of the rounds, leaving out those that have none.
func effect(a *record.Attempt, figure func(record.Round) float64) (logRatio, margin float64, ok bool) {
	rounds := stats.Rounds{Level: level(), MinNoise: minNoise}
	for _, block := range a.Blocks {
		for _, round := range block.Rounds {
			if value := figure(round); value > 0 && !math.IsInf(value, 0) {
				rounds.Values, rounds.Changed = append(rounds.Values, value), append(rounds.Changed, block.Changed)
			}
		}
	}
	return rounds.Effect()
}

// throughput times a round from the last success before it to its own last one.
// Its edges would else catch or miss a whole request, of the few that it may have.
func throughput(r record.Round) float64 {
	span := r.Span
	if span <= 0 {
		return 0
	}
	if float64(max(r.QuietBefore, r.QuietAfter)) < usualQuiet*float64(span) {
		span += r.QuietBefore - r.QuietAfter
	}
	return float64(r.OK) / span.Seconds()
}

// side sums the blocks with the change, or those without.
type side struct {
	rounds    []float64
	latency   time.Duration
	timed     int64
	ok        int64
	failed    int64
	overload  int64 // the failures that come of waiting too long
	rehearsed record.Rehearsed
	blocks    []record.Block
}

func sideOf(a *record.Attempt, changed bool) (s side) {
	for _, block := range a.Blocks {
		if block.Changed != changed {
			continue
		}
		s.blocks, s.ok = append(s.blocks, block), s.ok+block.OK
		for _, round := range block.Rounds {
			s.rounds = append(s.rounds, throughput(round))
			s.latency, s.timed = s.latency+round.Latency, s.timed+round.Timed
		}
		for kind, count := range block.Errors {
			if s.failed += count; kind == record.ErrorTimeout || kind == record.ErrorDropped {
				s.overload += count
			}
		}
		if r := block.Rehearsed; r != nil {
			sum := &s.rehearsed
			if r.Declined > 0 {
				sum.Because = r.Because
			}
			sum.Applied, sum.Declined, sum.Guessed, sum.Failed = sum.Applied+r.Applied, sum.Declined+r.Declined, sum.Guessed+r.Guessed, sum.Failed+r.Failed
		}
	}
	return s
}

func (s side) throughput() (mean float64) {
	for _, round := range s.rounds {
		mean += round / float64(len(s.rounds))
	}
	return mean
}

func (s side) meanMS() float64 { return 1000 * s.latency.Seconds() / float64(max(s.timed, 1)) }

func (s side) failedShare() float64 { return float64(s.failed) / float64(max(s.ok+s.failed, 1)) }

func notes(without, with side) (notes []string) {
	r := with.rehearsed
	share := func(count int64) float64 { return float64(count) / float64(max(r.Applied+r.Declined, 1)) }
	if share(r.Declined) >= Worthwhile {
		notes = append(notes, fmt.Sprintf("The tap left %s of the calls as they were, because %s.", units.Percent(share(r.Declined)), r.Because))
	}
	if share(r.Guessed) >= Worthwhile {
		notes = append(notes, fmt.Sprintf("%s of the calls got the rows of a call with other values.", units.Percent(share(r.Guessed))))
	}
	if without.failedShare()-with.failedShare() > manyFailures {
		notes = append(notes, fmt.Sprintf("Failures fell from %s of the requests to %s.", units.Percent(without.failedShare()), units.Percent(with.failedShare())))
	}
	return notes
}
