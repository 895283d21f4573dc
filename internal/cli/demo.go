package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
)

const defaultDemo = "tours"

type demoFlags struct {
	outputFlags
	study, prove, try, noProbes bool
	// repeats and duration are 0 to keep the scenario's.
	repeats  int
	duration time.Duration
}

func newDemo(env *Env) *cobra.Command {
	flags := &demoFlags{}
	cmd := &cobra.Command{
		Use:   "demo [" + strings.Join(demo.Names(), "|") + "]",
		Short: "Diagnose a lab service, with no set-up",
		Long: `Start a throwaway PostgreSQL and a service with a known limit, and measure it
exactly as "run" or "experiment" would measure yours.`,
		// One demo a line.
		Example: `  chokepoint demo                  one hot row, diagnosed
  chokepoint demo --try            its fixes measured, with no change to the service
  chokepoint demo tours --study    replicas, pools, tuning and PgBouncer against three fixes (minutes)
  chokepoint demo files            a lock in front of a connection, removed one at a time
  chokepoint demo files --study    the same with 1 to 128 connections, and larger files (minutes)
  chokepoint demo pool             an overloaded pool under four admission policies`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: demo.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := defaultDemo
			if len(args) > 0 {
				name = args[0]
			}
			return runDemo(cmd.Context(), env, name, flags)
		},
	}
	cmd.AddCommand(newDemoPool(env))
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.study, "study", false, "run the demo's longer comparison of variants")
	cmd.Flags().BoolVar(&flags.prove, "prove", false, "test the verdict by adding delay; not for a comparison")
	cmd.Flags().BoolVar(&flags.try, "try", false, "measure the best fixes; not for a comparison")
	for _, name := range []string{"allow-changes", "disposable-data", "yes"} {
		cmd.Flags().Bool(name, false, "accepted as in run; the demo's own database needs no leave")
	}
	cmd.Flags().IntVar(&flags.repeats, "repeats", 0, "trials of each variant of a comparison (default: the demo's own)")
	cmd.Flags().DurationVar(&flags.duration, "duration", 0, "length of each step (default: the demo's own)")
	registerNoProbes(cmd, &flags.noProbes)
	return cmd
}

func runDemo(ctx context.Context, env *Env, name string, flags *demoFlags) (err error) {
	chosen, err := demo.Find(name)
	if err != nil {
		return usage(err)
	}
	if flags.study {
		if chosen, err = demo.Find(name + demo.StudySuffix); err != nil {
			return usagef("the demo %s has no study; leave out --study", name)
		}
	}
	if flags.repeats < 0 || flags.duration < 0 {
		return usagef("--repeats and --duration must be above zero")
	}

	fmt.Fprintf(env.Stderr, "%s\n\nStarting a throwaway PostgreSQL.\n", chosen.Intro)
	stage, err := demo.Prepare(ctx, demo.Options{Log: env.Stderr}, chosen.Name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	for _, omission := range stage.Omissions {
		fmt.Fprintf(env.Stderr, "WARNING: %s.\n", omission)
	}

	sc := stage.Scenario
	sc.NoProbes = sc.NoProbes || flags.noProbes
	sc.Repeats = cmp.Or(flags.repeats, sc.Repeats)
	sc.Load.Duration = cmp.Or(flags.duration, sc.Load.Duration)
	switch compares := len(sc.Variants) > 0; {
	case compares && flags.prove:
		return usagef("--prove tests one verdict, and this demo compares variants; try `chokepoint demo --prove`")
	case compares && flags.try:
		return usagef("--try measures one diagnosis's fixes, and this demo compares variants; try `chokepoint demo --try`")
	case compares:
		// The database is the demo's own, so there is nobody to ask.
		return runExperiment(ctx, env, sc, &experimentFlags{outputFlags: flags.outputFlags, allowChanges: true, preface: stage.ExcuseVariants})
	case flags.repeats > 0:
		return usagef("--repeats is for a comparison of variants; add --study")
	}
	single := &runFlags{outputFlags: flags.outputFlags, prove: flags.prove}
	if flags.try {
		journals, err := temporaryStateDir()
		if err != nil {
			return err
		}
		defer func() { _ = journals.Remove() }()
		single.try = &investigate.Try{AllowChanges: true, DisposableData: true, StateDir: journals.Path}
	}
	return runScenario(ctx, env, sc, single)
}
