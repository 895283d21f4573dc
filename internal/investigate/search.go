package investigate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/diagnose/search"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/units"
)

// The time of a search: by default all of it ends within three minutes.
const (
	DefaultSearchTime = 160 * time.Second
	LeastSearchTime   = 5 * time.Second
)

const (
	// The ramp starts no step past rampShare of that time, and the probes none past probeShare.
	rampShare, probeShare = 0.45, 0.55
	// A step of the ramp takes at most one part of it in rampParts, and a warm-up one in warmupParts.
	rampParts, warmupParts = 30, 100
	searchWarmup           = time.Second
	// A gauge shows a trend in gaugeTime, and in stillGaugeTime that it has none and is not just stale.
	gaugeTime, stillGaugeTime = 6 * time.Second, 20 * time.Second
)

// Search says how the capacity is looked for. The scenario has the goal and the bound on the rate.
type Search struct {
	// Time bounds the ramp and the search together, but for the drain of the last step.
	Time time.Duration
	// Hold, if set, is how long a rate must hold to be confirmed.
	Hold time.Duration
	// Replicas is how many serve a target that the run does not start; 0 if not known.
	Replicas int
}

func (v *investigation) beginSearch() {
	sc := v.Scenario
	v.began = time.Now()
	v.session.BeginSearch(record.Search{
		Goal: sc.Goal.Rate, GoalTimes: sc.Goal.Times, MaxRate: sc.Load.MaxRate, Replicas: v.Search.Replicas,
	})
}

// timeFor returns what is left of a share of a search's time, up to most; without a search, that.
func (v *investigation) timeFor(share float64, most time.Duration) time.Duration {
	if v.Search == nil {
		return most
	}
	return min(time.Duration(share*float64(v.Search.Time))-time.Since(v.began), most)
}

// shorten fits a step of the ramp into a short search.
func (s *Search) shorten(step load.Step) load.Step {
	if most := s.Time / rampParts; step.Duration > most {
		step.Duration, step.Warmup = most, min(step.Warmup, most/5)
	}
	step.MaxDuration = min(step.MaxDuration, s.Time/4)
	return step
}

// search sends the rates that the diagnosis asks for, until it has its answer or the time is up.
func (v *investigation) search(ctx context.Context) error {
	space := consult(v, (*diagnose.Diagnosis).SearchSpace)
	if space.Ceiling == 0 {
		return nil
	}
	plan := v.Scenario.Load
	step := load.Step{Random: true, Warmup: v.searchWarmup(), Timeout: plan.Timeout, Connections: plan.Connections}
	space.Time, space.Overhead, space.Long = v.timeFor(1, v.Search.Time), step.Warmup, v.Search.Hold
	if len(v.Scenario.Gauges) > 0 {
		space.Least, space.LeastLong = min(gaugeTime, space.Time/5), min(stillGaugeTime, space.Time/4)
	}
	var points []search.Point
	for latest := (result.CapacityStep{Step: v.lastStep()}); ; step.Draw++ {
		if err := v.drain(ctx, latest.Step); err != nil {
			return err
		}
		next, more := space.Next(points, v.timeFor(1, v.Search.Time))
		if !more {
			return nil
		}
		step.Rate, step.Duration = next.Rate, next.Duration
		if err := v.session.SearchAt(ctx, step, next.Long); errors.Is(err, load.ErrDataExhausted) {
			v.session.Notice(record.SourceLoad, record.NoticeWarning, "the search ended early: "+err.Error())
			return nil
		} else if err != nil {
			return err
		}
		points = consult(v, func(d *diagnose.Diagnosis) (points []search.Point) {
			points, latest = d.SearchPoints()
			return points
		})
		if err := v.stillThere(ctx, latest.Step); err != nil {
			return err
		}
		v.tell(latest, points[len(points)-1].Void)
	}
}

// searchWarmup lets the first passes through the longest flow end, since only then is the load whole.
func (v *investigation) searchWarmup() time.Duration {
	sc := v.Scenario
	if sc.Load.Warmup != nil {
		return *sc.Load.Warmup
	}
	warmup := min(searchWarmup, v.Search.Time/warmupParts)
	each := millis(consult(v, (*diagnose.Diagnosis).Steps)[0].LatencyMS.Mean)
	for _, pass := range sc.Passes() {
		warmup = max(warmup, lengthOf(sc.Requests[pass.From:pass.To], each))
	}
	return warmup
}

func lengthOf(pass []scenario.Request, each time.Duration) time.Duration {
	length := time.Duration(len(pass)) * each
	for _, r := range pass[:len(pass)-1] {
		length += r.Think
	}
	return length
}

// drain waits for what a step left behind. The engine has waited for its requests, but
// the service may still be at work on those that timed out: one more queues behind them.
func (v *investigation) drain(ctx context.Context, after result.Step) error {
	most := v.timeFor(1, v.Search.Time/10)
	if after.Errors[record.ErrorTimeout] > 0 && most > 0 {
		last := load.Step{Users: 1, Requests: 1, Timeout: most}
		if err := v.session.Await(ctx, last); err != nil && !errors.Is(err, load.ErrDataExhausted) {
			return err
		}
	}
	draining := func() bool { return consult(v, (*diagnose.Diagnosis).Draining) }
	if !draining() {
		return nil
	}
	return v.session.Idle(ctx, record.PurposeSearch, settleTime, most, draining)
}

func (v *investigation) tell(step result.CapacityStep, void bool) {
	if v.Notes == nil {
		return
	}
	outcome := "held"
	if void {
		outcome = "is left out, for a stall"
	} else if !step.Held {
		outcome = "failed: " + step.Detail
	}
	fmt.Fprintf(v.Notes, "%s a second at random, for %s, %s\n", units.Number(step.Rate), units.Millis(1000*step.Seconds), outcome)
}
