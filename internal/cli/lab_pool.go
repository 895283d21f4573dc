package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/pool"
	"github.com/chokepoint/chokepoint/internal/result"
)

func newServePool(env *Env) *cobra.Command {
	var listen siteFlags
	config := pool.Defaults()
	cmd := &cobra.Command{
		Use:   "pool",
		Short: "A small connection pool behind one of four admission policies",
		Long: `Serve GET /work and GET /health. Each request to /work holds a pooled connection in
pg_sleep, so the ceiling is --pool / --hold. A refusal is 503 with Retry-After, and
every reply has a Server-Timing header with gate-wait, pool-wait and hold.`,
		Example: "  chokepoint lab serve pool\n  chokepoint lab serve pool --policy predictive --pool 20",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := config.Validate(); err != nil {
				return usage(err)
			}
			return demo.ServePool(cmd.Context(), listen.site(env), config)
		},
	}
	listen.register(cmd, 8080)
	registerPoolSize(cmd, &config)
	flags := cmd.Flags()
	flags.StringVar((*string)(&config.Policy), "policy", string(config.Policy), "`name` of the policy: unbounded, throttle, fail-fast or predictive")
	flags.DurationVar(&config.Budget, "budget", config.Budget, "longest wait at the gate, for fail-fast and predictive")
	flags.DurationVar(&config.Timeout, "timeout", config.Timeout, "longest wait in the pool")
	flags.StringVar(&config.Database, "db", "", "PostgreSQL `DSN`; with none, a throwaway server starts")
	switchesFromEnv(cmd, env, "POOL")
	return cmd
}

func registerPoolSize(cmd *cobra.Command, config *pool.Config) {
	cmd.Flags().IntVar(&config.Size, "pool", config.Size, "connections in the pool")
	cmd.Flags().DurationVar(&config.Hold, "hold", config.Hold, "how long each request holds its connection")
}

// maxDemoPool leaves the tool some of the throwaway server's 100 connections.
const maxDemoPool = 90

type poolDemoFlags struct {
	experimentFlags
	config   pool.Config
	rate     float64
	duration time.Duration
}

func newDemoPool(env *Env) *cobra.Command {
	flags := &poolDemoFlags{config: pool.Defaults()}
	cmd := &cobra.Command{
		Use:   "pool",
		Short: "Overload a small pool under four admission policies",
		Long: `Send more requests than a pool can serve, under each of the policies unbounded,
throttle, fail-fast and predictive, and print Little's ceiling (--pool / --hold)
beside what was measured. The baseline is unbounded.`,
		Example: "  chokepoint demo pool\n  chokepoint demo pool --pool 4 --hold 20ms --rate 300 --repeats 3",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.validate(); err != nil {
				return usage(err)
			}
			return runPoolDemo(cmd.Context(), env, flags)
		},
	}
	registerPoolSize(cmd, &flags.config)
	cmd.Flags().Float64Var(&flags.rate, "rate", 500, "arrivals a second")
	cmd.Flags().DurationVar(&flags.duration, "duration", 5*time.Second, "how long they keep arriving, under each policy")
	cmd.Flags().IntVar(&flags.repeats, "repeats", 1, "trials of each policy")
	flags.register(cmd)
	return cmd
}

func (f *poolDemoFlags) validate() error {
	switch {
	case f.config.Size < 1 || f.config.Size > maxDemoPool:
		return fmt.Errorf("--pool is %d; give 1 to %d connections, which is what the throwaway server allows", f.config.Size, maxDemoPool)
	case !(f.rate > 0) || math.IsInf(f.rate, 0): // NaN too
		return fmt.Errorf("--rate is %v; give a number above zero", f.rate)
	case f.duration <= 0:
		return fmt.Errorf("--duration is %s; give a time above zero", f.duration)
	case f.repeats < 1:
		return fmt.Errorf("--repeats is %d; give a number above zero", f.repeats)
	}
	return f.config.Validate()
}

func runPoolDemo(ctx context.Context, env *Env, flags *poolDemoFlags) (err error) {
	fmt.Fprintln(env.Stderr, "Starting a throwaway PostgreSQL.")
	stage, err := demo.Prepare(ctx, demo.Options{Log: env.Stderr}, "pool")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	fmt.Fprintf(env.Stderr, "\n%s\n\n", stage.Intro)
	stage.SizePool(flags.config, flags.rate, flags.duration)

	// Any format but text has stdout to itself.
	out := env.Stdout
	if flags.json || flags.format != "" && flags.format != "text" {
		out = env.Stderr
	}
	flags.baselineName = string(pool.Unbounded)
	flags.preface = func(e *result.Experiment) {
		demo.ExplainPool(flags.config, flags.rate, e)
		fmt.Fprintln(out, demo.PoolTable(flags.config, flags.rate, e))
	}
	return runExperiment(ctx, env, stage.Scenario, &flags.experimentFlags)
}
