package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/secret"
	"github.com/chokepoint/chokepoint/internal/service"
)

// step brackets work with the records of a step. The work's context also ends
// when the run fails, and that failure is then the error.
func (s *Session) step(ctx context.Context, step record.Step, work func(context.Context) error) error {
	if err := errors.Join(ctx.Err(), context.Cause(s.failed)); err != nil {
		return err
	}
	working, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.failed, cancel)()

	s.resumeCounters(ctx)
	s.emit(record.Record{Step: &step})
	s.timeHolds(step.Users == 1 || step.Purpose == record.PurposeProbe || step.Purpose == record.PurposeRest)
	defer s.timeHolds(false)
	err := work(working)
	if step.Purpose != record.PurposeProof {
		s.snapshot(context.WithoutCancel(ctx))
	}
	s.phase(record.PhaseDone)
	if step.Purpose == record.PurposeLoad && ctx.Err() == nil {
		s.lookAtVacuum(ctx)
	}
	if cause := context.Cause(s.failed); cause != nil && ctx.Err() == nil {
		return cause
	}
	return err
}

// phase starts a phase, once the collectors have reported on the one before.
func (s *Session) phase(name record.PhaseName) {
	for _, t := range s.taps {
		t.Flush()
	}
	for _, p := range s.poolers {
		p.console.Read()
	}
	if s.remoteCPU != nil {
		s.remoteCPU.Read()
	}
	s.host.Read()
	s.emit(record.Record{Phase: &record.Phase{Name: name}})
}

// Load runs one step of load. arm is set for a step of a proof.
func (s *Session) Load(ctx context.Context, purpose record.Purpose, plan load.Step, arm *record.ProofArm) error {
	if err := s.setUpFor(ctx, plan); err != nil {
		return err
	}
	step := record.Step{
		Purpose: purpose, Users: plan.Users, Rate: plan.Rate, Random: plan.Random, Connections: plan.Connections,
		Warmup: plan.Warmup, Duration: plan.Duration, Proof: arm,
	}
	return s.step(ctx, step, func(ctx context.Context) error {
		return s.engine.Run(ctx, plan, s.emitLoad)
	})
}

// BeginSearch records that the run looks for the capacity.
func (s *Session) BeginSearch(search record.Search) { s.emit(record.Record{Search: &search}) }

// SearchAt runs one rate of that search.
func (s *Session) SearchAt(ctx context.Context, plan load.Step, long bool) error {
	step := record.Step{
		Purpose: record.PurposeSearch, Rate: plan.Rate, Random: plan.Random, Long: long, Connections: plan.Connections,
		Warmup: plan.Warmup, Duration: plan.Duration,
	}
	return s.step(ctx, step, func(ctx context.Context) error { return s.engine.Run(ctx, plan, s.emitLoad) })
}

// Await runs a few requests between two rates of a search, which count for nothing.
func (s *Session) Await(ctx context.Context, plan load.Step) error {
	return s.step(ctx, record.Step{Purpose: record.PurposeSearch}, func(ctx context.Context) error { return s.engine.Run(ctx, plan, s.emitLoad) })
}

// Probe runs a step that sends one name only. It reports whether the service
// answered, which is so unless a request timed out or was refused.
func (s *Session) Probe(ctx context.Context, plan load.Step) (answered bool, err error) {
	var unanswered int64
	step := record.Step{Purpose: record.PurposeProbe, Probe: plan.Only, Duration: plan.Duration}
	err = s.step(ctx, step, func(ctx context.Context) error {
		return s.engine.Run(ctx, plan, func(r record.Record) {
			if r.Load != nil {
				for _, requests := range r.Load.Requests {
					unanswered += requests.Errors[record.ErrorTimeout] + requests.Errors[record.ErrorRefused]
				}
			}
			if r.Variables == nil { // those are totals that the user sees
				s.emitLoad(r)
			}
		})
	})
	return unanswered == 0, err
}

// emitLoad passes on a record of the engine's.
func (s *Session) emitLoad(r record.Record) {
	if r.Phase != nil {
		s.phase(r.Phase.Name)
	} else {
		s.emit(r)
	}
}

// Requests describes the scenario's requests.
func (s *Session) Requests() []record.RequestInfo { return s.engine.Requests() }

// WaitUntil returns at the given time, or when the run is stopped or fails.
func (s *Session) WaitUntil(ctx context.Context, at time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.failed.Done():
		return context.Cause(s.failed)
	case <-time.After(time.Until(at)):
		return nil
	}
}

// Reach checks that the target still accepts connections.
func (s *Session) Reach(ctx context.Context) error { return s.engine.Reach(ctx) }

// Inject sets every tap's delay for the steps that follow.
func (s *Session) Inject(injection tap.Injection) (err error) {
	for _, t := range s.taps {
		err = errors.Join(err, t.Inject(injection))
	}
	return err
}

// Idle observes without load for least, and then for as long as more says so,
// but no longer than most.
func (s *Session) Idle(ctx context.Context, purpose record.Purpose, least, most time.Duration, more func() bool) error {
	return s.step(ctx, record.Step{Purpose: purpose, Duration: least}, func(ctx context.Context) error {
		s.phase(record.PhaseMeasure)
		deadline := time.Now().Add(most)
		for wait := least; ; wait = 250 * time.Millisecond {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(wait):
			}
			if s.gauges != nil {
				s.gauges.Read()
			}
			if time.Now().After(deadline) || !more() {
				return nil
			}
		}
	})
}

// Watch observes someone else's load: until the command ends, if there is one,
// and for no longer than duration, unless that is 0. The command's output goes
// to output.
func (s *Session) Watch(ctx context.Context, command []string, duration time.Duration, output io.Writer) error {
	return s.step(ctx, record.Step{Purpose: record.PurposeLoad, Duration: duration}, func(ctx context.Context) error {
		s.phase(record.PhaseMeasure)
		var timeUp <-chan time.Time
		if duration > 0 {
			timeUp = time.After(duration)
		}
		var child *proc.Process
		var exited <-chan struct{}
		if len(command) > 0 {
			masked := secret.NewMasker(output, service.Secrets(s.config.Scenario))
			var err error
			if child, err = proc.Start(proc.Command{Args: command, Stdout: masked, Stderr: masked}); err != nil {
				return err
			}
			defer func() {
				child.Stop(5 * time.Second)
				_ = masked.Flush() // a closed stderr is no reason to lose the result
			}()
			s.host.WatchCommand(child.PID())
			exited = child.Done()
		}
		defer s.phase(record.PhaseDrain)
		// The load's own steps are not known yet, so usage is read all along.
		snapshots := time.NewTicker(2 * time.Second)
		defer snapshots.Stop()
		for {
			select {
			case <-snapshots.C:
				s.snapshot(ctx)
				s.lookAtVacuum(ctx)
			case <-ctx.Done():
				return ctx.Err()
			case <-timeUp:
				return nil
			case <-exited:
				if err := child.Err(); err != nil {
					return fmt.Errorf("the watched command %s failed: %w", command[0], err)
				}
				return nil
			}
		}
	})
}
