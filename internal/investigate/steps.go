package investigate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// The defaults of a step that was asked for.
const (
	DefaultDuration = 10 * time.Second
	DefaultWarmup   = 2 * time.Second
)

// measure runs the load, with the steps around it that a diagnosis needs.
func (v *investigation) measure(ctx context.Context) error {
	plan := v.Scenario.Load
	watched := v.Scenario.Database != ""
	if err := v.rest(ctx); err != nil {
		return err
	}
	if watched && !Ramps(plan) && (len(plan.Users) == 0 || plan.Users[0] != 1) {
		if err := v.baseline(ctx, 300*time.Millisecond); err != nil {
			return err
		}
	}
	err := v.loadSteps(ctx)
	exhausted := errors.Is(err, load.ErrDataExhausted)
	if exhausted {
		v.session.Notice(record.SourceLoad, record.NoticeWarning, "the load ended early: "+err.Error())
	} else if err != nil {
		return err
	}
	if err := v.settle(ctx); err != nil {
		return err
	}
	// One user again: the service is warm now. One that has stalled would only time out.
	last := v.lastStep()
	if stalled := last.Throughput == 0 || 5*last.Errors[record.ErrorTimeout] >= last.Scheduled; stalled || exhausted || !watched {
		return nil
	}
	if last.Users != 1 {
		if err := v.baseline(ctx, 0); err != nil {
			return err
		}
	}
	return v.probe(ctx)
}

func (v *investigation) loadSteps(ctx context.Context) error {
	plan := v.Scenario.Load
	if Ramps(plan) {
		return v.ramp(ctx)
	}
	for _, step := range plannedSteps(plan) {
		if err := v.loadStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// plannedSteps returns the steps that were asked for.
func plannedSteps(plan scenario.Load) []load.Step {
	base := baseStep(plan, DefaultDuration, DefaultWarmup)
	var steps []load.Step
	for _, base.Users = range plan.Users {
		steps = append(steps, base)
	}
	base.Users, base.Random = 0, plan.Arrivals == scenario.ArrivalsRandom
	for _, base.Rate = range plan.Rate {
		steps = append(steps, base)
		base.Draw++
	}
	return steps
}

// baseStep applies the defaults. A count of requests alone means just those: no
// bound in time, and no warm-up to send more.
func baseStep(plan scenario.Load, duration, warmup time.Duration) load.Step {
	if plan.Requests > 0 {
		duration, warmup = 0, 0
	}
	step := load.Step{
		Duration: cmp.Or(plan.Duration, duration), Timeout: plan.Timeout, Requests: plan.Requests, Connections: plan.Connections,
	}
	if step.Warmup = min(warmup, step.Duration/5); plan.Warmup != nil {
		step.Warmup = *plan.Warmup
	}
	return step
}

// loadStep runs one step, and ends the run if the target has gone away.
func (v *investigation) loadStep(ctx context.Context, step load.Step) error {
	if err := v.session.Load(ctx, record.PurposeLoad, step, nil); err != nil {
		return err
	}
	return v.stillThere(ctx, v.lastStep())
}

func (v *investigation) stillThere(ctx context.Context, after result.Step) error {
	if after.Errors[record.ErrorRefused] > 0 {
		if err := v.session.Reach(ctx); err != nil && ctx.Err() == nil {
			v.session.Notice(record.SourceService, record.NoticeLost, "the target stopped accepting connections")
			return fmt.Errorf("the target went away during the run: %w", err)
		}
	}
	return nil
}

func (v *investigation) lastStep() result.Step {
	steps := consult(v, (*diagnose.Diagnosis).Steps)
	if len(steps) == 0 {
		return result.Step{}
	}
	return steps[len(steps)-1]
}

// baseline measures one user briefly, for the bare response time.
func (v *investigation) baseline(ctx context.Context, warmup time.Duration) error {
	step := load.Step{
		Users: 1, Warmup: warmup, Duration: time.Second, Timeout: v.Scenario.Load.Timeout,
		MinRequests: int64(3 * len(v.Scenario.Requests)), MaxDuration: 5 * time.Second,
	}
	if data := v.Scenario.Data; v.Scenario.UsesUpRows() {
		// Most of the rows are for the steps that were asked for.
		rows := data.Rows.Len()
		if v.Shard != nil {
			rows /= v.Shard.Count
		}
		if step.Warmup, step.Requests = 0, int64(rows/20); step.Requests == 0 {
			return nil
		}
	}
	err := v.session.Load(ctx, record.PurposeBaseline, step, nil)
	if errors.Is(err, load.ErrDataExhausted) {
		return nil
	}
	return err
}
