package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/experiment"
	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/report"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// experimentFlags are the flags of an experiment that are no part of its scenario.
type experimentFlags struct {
	outputFlags
	allowChanges, redact bool
	disposableData, yes  bool
	repeats              int    // 0 leaves it to the scenario
	baselineName         string // "" is "baseline"
	// path is the scenario's file. A demo has none.
	path string
	// preface, if set, gets the outcome before it is saved and printed.
	preface func(*result.Experiment)
}

func newExperiment(env *Env) *cobra.Command {
	var (
		flags    experimentFlags
		plan     loadFlags
		noProbes bool
		watched  watchedFlags
		undo     bool
	)
	cmd := &cobra.Command{
		Use:   "experiment SCENARIO",
		Short: "Try a scenario's variants against its baseline, and say which really helps",
		Long: `experiment runs the baseline and each of the scenario's variants several times, in
shuffled order, and compares them. A change within noise is shown as ~.

A variant that changes PostgreSQL's settings, storage options or indexes needs
--allow-changes, and one that rehearses needs --disposable-data. Each change is
undone after its trial, also on failure and Ctrl-C; after a kill, --undo restores
the earlier state, also that of run --try.

It exits 3 if the configuration that it recommends fails a threshold.`,
		Example: `  chokepoint experiment scenario.yaml
  chokepoint experiment scenario.yaml --allow-changes --repeats 8 --users 1,32
  chokepoint experiment --undo`,
		Args: func(cmd *cobra.Command, args []string) error {
			if undo && len(args) == 0 {
				return nil
			}
			return exactlyOne("a scenario file")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				flags.path = args[0]
			}
			if undo {
				return undoExperiments(cmd.Context(), env, flags.path, watched.database())
			}
			if cmd.Flags().Changed("repeats") && flags.repeats < 1 {
				return usagef("--repeats must be above zero, not %d", flags.repeats)
			}
			sc, err := readScenario(cmd.Context(), env, func() (*scenario.Scenario, error) { return scenario.Read(flags.path, env.LookupEnv) })
			if err != nil {
				return usage(err)
			}
			if err := cmp.Or(plan.apply(cmd, &sc.Load), watched.apply(cmd, env, sc)); err != nil {
				return usage(err)
			}
			sc.NoProbes = sc.NoProbes || noProbes
			if err := confirmVariants(cmd.Context(), env, sc, &flags); err != nil {
				return err
			}
			return runExperiment(cmd.Context(), env, sc, &flags)
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.BoolVar(&flags.allowChanges, "allow-changes", false, "let variants change settings and storage options, and build indexes")
	set.BoolVar(&flags.disposableData, "disposable-data", false, disposableDataUsage)
	set.BoolVarP(&flags.yes, "yes", "y", false, "do not ask before indexes and rehearsals on a host that is not this one")
	set.IntVar(&flags.repeats, "repeats", 0, fmt.Sprintf("trials of each variant (default the scenario's, or %d)", experiment.DefaultRepeats))
	set.BoolVar(&undo, "undo", false, "restore what a killed experiment left changed: this scenario's, or with none, all")
	plan.register(cmd)
	registerNoProbes(cmd, &noProbes)
	set.Lookup("duration").Usage = fmt.Sprintf("of each step, after its warm-up (default %v)", experiment.DefaultDuration)
	set.Lookup("max-users").Hidden = true // trials never ramp
	watched.register(cmd)
	set.BoolVar(&flags.redact, "redact", false, "leave a hot row's key out of every output")
	flags.register(cmd)
	return cmd
}

// runExperiment runs a scenario's variants, and delivers whatever was measured,
// also when it was interrupted or failed.
func runExperiment(ctx context.Context, env *Env, sc *scenario.Scenario, flags *experimentFlags) error {
	outliveClosedPipes()
	sc.Repeats = cmp.Or(flags.repeats, sc.Repeats)
	if err := sc.Validate(); err != nil {
		return usage(err)
	}
	stateDir := experiment.StateDir(env.getenv)
	if flags.path == "" {
		temporary, err := temporaryStateDir()
		if err != nil {
			return err
		}
		defer func() { _ = temporary.Remove() }()
		stateDir = temporary.Path
	}
	dir, err := flags.folder(env, runFiles)
	if err != nil {
		return err
	}

	live := report.NewLive(env.Stderr, report.Detect(env.Stderr, env.LookupEnv))
	outcome, err := experiment.Run(ctx, experiment.Options{
		Scenario: sc, ScenarioPath: flags.path, AllowChanges: flags.allowChanges, DisposableData: flags.disposableData,
		BaselineName: flags.baselineName, OutDir: dir, StateDir: stateDir, Progress: live, Announce: live.SetTitle,
		Trial: func(ctx context.Context, trial *scenario.Scenario, outDir string) (*result.Result, error) {
			return investigate.Run(ctx, investigate.Options{Scenario: trial, OutDir: outDir, Redact: flags.redact, Observe: live.Observe})
		},
	})
	live.Close()
	if outcome == nil {
		flags.discard(env, dir)
		return blame(blameRefusal(err))
	}
	fmt.Fprintln(env.Stderr)
	if flags.preface != nil {
		flags.preface(outcome)
	}
	return cmp.Or(err, flags.deliverExperiment(env, outcome, dir), recommendedThresholdError(outcome))
}

// temporaryStateDir is for a demo, whose server dies with it, as must the journal of changes to it.
func temporaryStateDir() (*proc.TempDir, error) { return proc.NewTempDir("chokepoint-journal-", nil) }

// confirmVariants asks before an index, a role's or a database's setting or a
// rehearsal on another host. For the other changes --allow-changes is all that it takes.
func confirmVariants(ctx context.Context, env *Env, sc *scenario.Scenario, flags *experimentFlags) error {
	var changed, rehearsed bool
	for _, v := range sc.Variants {
		changed = changed || flags.allowChanges && len(v.Indexes)+len(v.RoleSettings)+len(v.DatabaseSettings) > 0
		rehearsed = rehearsed || flags.disposableData && len(v.Rehearsals) > 0
	}
	if flags.yes || !changed && !rehearsed {
		return nil
	}
	if withheld := confirmChanges(ctx, env, sc, changed, rehearsed); withheld != "" && ctx.Err() == nil {
		return usagef("%s", withheld)
	}
	return ctx.Err()
}

// outliveClosedPipes makes a write to a closed pipe fail, where it would end the
// process with a change in force. Ignoring the signal would pass to children.
func outliveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// recommendedThresholdError judges the recommended configuration alone. The
// other variants may fail freely: finding that out is their purpose.
func recommendedThresholdError(outcome *result.Experiment) error {
	for _, v := range outcome.Variants {
		if v.Name == outcome.Recommended && v.Result != nil {
			return thresholdError(v.Result)
		}
	}
	return nil
}

func undoExperiments(ctx context.Context, env *Env, path, dsn string) error {
	outliveClosedPipes()
	undone, err := experiment.Undo(ctx, experiment.UndoOptions{
		StateDir: experiment.StateDir(env.getenv), ScenarioPath: path, Progress: env.Stderr,
		Databases: []string{dsn, env.getenv("DATABASE_URL")},
		ReadScenario: func(path string) (*scenario.Scenario, error) {
			sc, err := unlessInterrupted(ctx, func() (*scenario.Scenario, error) { return scenario.Read(path, env.LookupEnv) })
			if err == nil {
				sc.Database = env.database(dsn, sc)
			}
			return sc, err
		},
	})
	if undone == 0 && err == nil {
		fmt.Fprintln(env.Stderr, "Nothing to undo.")
	}
	return blameRefusal(err)
}

func blameRefusal(err error) error {
	if refusal := new(experiment.Refusal); errors.As(err, &refusal) {
		return usage(err)
	}
	return err
}
