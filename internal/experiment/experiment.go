// Package experiment owns trying a scenario's variants against its baseline:
// the order of the trials, applying and undoing each variant, and the
// comparison. It is the only package that changes a user's database, and it
// writes down how to undo each change before making it. It measures nothing
// itself: the caller supplies the trial.
package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/service"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Options describes an experiment. Scenario, Trial and StateDir are required.
type Options struct {
	Scenario *scenario.Scenario
	// ScenarioPath is the scenario's file, if it has one. Undo reads it again
	// for the passwords that the journal leaves out.
	ScenarioPath string
	// AllowChanges permits variants that change the database, and DisposableData
	// those that rehearse.
	AllowChanges, DisposableData bool
	// Trial measures one scenario, and keeps its files in outDir unless that is "".
	Trial func(ctx context.Context, s *scenario.Scenario, outDir string) (*result.Result, error)
	// OutDir gets a folder for each trial; empty keeps nothing.
	OutDir string
	// StateDir holds the undo journals; see StateDir.
	StateDir string
	// BaselineName is "baseline" when empty.
	BaselineName string
	// Progress receives the plan, and a line for each trial.
	Progress io.Writer
	// Announce is told the title of each trial as it starts.
	Announce func(title string)
}

// Refusal is a mistake in the scenario or the flags, found before any trial.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refusef(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// arm is the baseline or one variant, and what has been measured of it.
type arm struct {
	variant  scenario.Variant
	scenario *scenario.Scenario // with the variant laid over it
	startUp  startUp            // as far as its PgBouncer has shown it
	places   []placement
	results  []*result.Result
	err      error // what ended its trials early
}

type runner struct {
	Options
	arms    []*arm // the baseline first
	repeats int
	db      *database // nil when the scenario has none
	claim   *claim    // likewise
	bouncer *bouncerProgram
	// restless is set once the database has failed to go quiet.
	restless bool
	warnings []string
}

// Run runs the trials and compares them. It returns what was measured, if
// anything was, even with an error: that of ctx, of an undo, or of the variants
// that could not be measured.
func Run(ctx context.Context, opts Options) (*result.Experiment, error) {
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	opts.BaselineName = cmp.Or(opts.BaselineName, "baseline")
	r := &runner{Options: opts}
	if err := r.plan(); err != nil {
		return nil, err
	}
	if err := r.preflight(ctx); err != nil {
		return nil, err
	}
	if r.db != nil {
		if err := r.claimServer(ctx); err != nil {
			return nil, err
		}
		defer func() { r.claim.letGo() }()
	}
	r.describePlan()

	err := r.runTrials(ctx)
	r.voidRehearsals()
	if !slices.ContainsFunc(r.arms, func(a *arm) bool { return len(a.results) > 0 }) {
		return nil, err
	}
	if err != nil {
		r.warn("The experiment ended early, so these figures rest on fewer trials than planned.")
		return r.outcome(), err
	}
	for _, a := range r.arms {
		if a.err != nil {
			err = errors.Join(err, fmt.Errorf("the variant %q could not be measured: %w", a.variant.Name, a.err))
		}
	}
	return r.outcome(), err
}

// runTrials goes on past a variant that fails, but not past the baseline's
// failure, or anything that leaves the next trial's conditions in doubt.
func (r *runner) runTrials(ctx context.Context) error {
	order, started := r.order(), time.Now()
	for i, a := range order {
		if a.err != nil {
			continue
		}
		title := fmt.Sprintf("[%d/%d] %s", i+1, len(order), a.variant.Name)
		if r.Announce != nil {
			r.Announce(title)
		}
		if err := r.reset(ctx, a); err != nil {
			return err
		}
		measured, err, undoErr := r.trial(ctx, a)
		if err == nil {
			a.results = append(a.results, measured)
		}
		switch {
		case undoErr != nil && ctx.Err() != nil:
			return undoErr // alone, so that it is not taken for a plain interruption
		case undoErr != nil:
			return errors.Join(err, undoErr)
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && a == r.arms[0]:
			return fmt.Errorf("the baseline could not be measured: %w", err)
		case err != nil:
			a.err = err
			fmt.Fprintf(r.Progress, "%s: failed, so its other trials are skipped: %v\n", title, err)
		default:
			left := time.Since(started) / time.Duration(i+1) * time.Duration(len(order)-i-1)
			r.reportTrial(title, measured, left)
		}
	}
	return nil
}

// reset runs the scenario's reset command, and checks that no other experiment has begun.
func (r *runner) reset(ctx context.Context, a *arm) error {
	command := func() error { return r.shell(a.variant.Name).run(ctx, "reset", r.Scenario.Reset) }
	if r.claim == nil {
		return command()
	}
	if r.Scenario.Reset != "" {
		if err := r.claim.makeWayFor(command); err != nil {
			return err
		}
	}
	return r.claim.confirm(ctx)
}

func (r *runner) reportTrial(title string, measured *result.Result, left time.Duration) {
	step := measured.TopStep()
	line := fmt.Sprintf("%s: %s %s, p95 %s", title, units.Number(step.Throughput), unit(measured), units.Millis(step.LatencyMS.P95))
	if left >= time.Second {
		line += fmt.Sprintf(" (about %s left)", left.Round(time.Second))
	}
	fmt.Fprintln(r.Progress, line)
}

func (r *runner) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

func (r *runner) shell(variant string) shell {
	return shell{dir: r.Scenario.Dir, variant: variant, database: r.Scenario.Database, secrets: service.Secrets(r.Scenario)}
}

func unit(measured *result.Result) string { return cmp.Or(measured.Run.Unit, "req/s") }
