package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/report"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/run"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// runFlags are the flags of a run that are no part of its scenario.
type runFlags struct {
	outputFlags
	prove, redact bool
	toLog         bool
	shard         *investigate.Shard
	try           *investigate.Try
	search        *investigate.Search
}

// loadCommand holds the flags of a command that loads a service.
type loadCommand struct {
	runFlags
	request    requestFlags
	plan       loadFlags
	noProbes   bool
	watched    watchedFlags
	tryFlags   tryFlags
	check, yes bool
}

func newRun(env *Env) *cobra.Command {
	var (
		flags loadCommand
		shard shardFlags
	)
	cmd := &cobra.Command{
		Use:   "run URL|SCENARIO",
		Short: "Load a service, watch its database, and name what caps its throughput",
		Long: `run sends load to a URL, or the requests of a scenario file, while it samples
PostgreSQL, and then names the lowest ceiling. With neither --users nor --rate it
doubles the users, from one, until the service is saturated.

Flags override the scenario. The path, headers and body may hold templates:
{{uuid}}, {{seq}}, {{user}}, {{int 1 1000}}, {{now}} and the columns of --data-file.`,
		Example: `  chokepoint run http://localhost:8080/orders -d @order.json --db "$DATABASE_URL" --check
  chokepoint run http://localhost:8080/orders -d @order.json --db "$DATABASE_URL"
  chokepoint run 'http://localhost:8080/orders/{{int 1 5000}}' --rate 100,200,400 --threshold 'p95 < 250ms'
  chokepoint run /orders -d @order.json --service 'node app.js' --db "$DATABASE_URL" --prove
  chokepoint run scenario.yaml --users 1,4,16
  chokepoint run scenario.yaml --try --allow-changes --disposable-data`,
		Args: flags.args,
		RunE: func(cmd *cobra.Command, args []string) error {
			sc, err := flags.read(cmd, env, args, func(*scenario.Scenario) error { return nil })
			if err != nil {
				return err
			}
			if flags.shard, err = shard.shard(cmd); err != nil {
				return usage(err)
			}
			if flags.toLog && (flags.json || flags.format != "") {
				return usagef("--record-to-log takes stdout, so it cannot go with --json or --format; give those to report")
			}
			return flags.execute(cmd, env, args, sc)
		},
	}
	cmd.Flags().SortFlags = false
	flags.register(cmd)
	shard.register(cmd)
	cmd.Flags().BoolVar(&flags.toLog, "record-to-log", false, "write the recording to stdout, as lines that report finds in a log; keep files only with --out")
	flags.outputFlags.register(cmd)
	return cmd
}

func (f *loadCommand) register(cmd *cobra.Command) {
	f.request.register(cmd)
	f.plan.register(cmd)
	registerNoProbes(cmd, &f.noProbes)
	f.watched.register(cmd)
	cmd.Flags().BoolVar(&f.prove, "prove", false, "prove the verdict by adding a delay inside and outside the limit; needs --tap or --service")
	f.tryFlags.register(cmd)
	cmd.Flags().BoolVar(&f.redact, "redact", false, "leave a hot row's key out of every output")
	cmd.Flags().BoolVar(&f.check, "check", false, "send one request, show the reply, and list each node with what can be seen of it")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "ramp, or try fixes on, a host that is not this one without asking")
}

func (f *loadCommand) args(cmd *cobra.Command, args []string) error {
	if f.request.service != "" && len(args) == 0 {
		return nil
	}
	return exactlyOne("a URL or a scenario file")(cmd, args)
}

// targetOf returns the command's argument, which a service that the run starts can do without.
func targetOf(args []string) string { return append(args, "/")[0] }

// read returns a valid scenario, with the command's own flags applied and then the shared ones.
func (f *loadCommand) read(cmd *cobra.Command, env *Env, args []string, own func(*scenario.Scenario) error) (*scenario.Scenario, error) {
	sc, err := readScenario(cmd.Context(), env, func() (*scenario.Scenario, error) {
		sc, err := readTarget(env, targetOf(args), f.request.service != "")
		if err != nil {
			return nil, err
		}
		sc.NoProbes = sc.NoProbes || f.noProbes
		return sc, cmp.Or(own(sc), f.request.apply(cmd, env, sc), f.plan.apply(cmd, &sc.Load), f.watched.apply(cmd, env, sc))
	})
	if err != nil {
		return nil, usage(err)
	}
	return sc, usage(sc.Validate())
}

// execute asks for what needs consent, and then runs the scenario, or only checks it.
func (f *loadCommand) execute(cmd *cobra.Command, env *Env, args []string, sc *scenario.Scenario) (err error) {
	if f.check {
		return checkScenario(cmd.Context(), env, sc, f.json || f.format == "json")
	}
	if !f.yes && investigate.Ramps(sc.Load) && sc.Service == nil && f.shard == nil {
		if err := confirmRamp(cmd.Context(), env, sc, f.search == nil); err != nil {
			return err
		}
	}
	if f.tryFlags.try && f.shard != nil {
		return usagef("--try needs the whole load, so it cannot go with a shard of it")
	}
	if f.try, err = f.tryFlags.options(cmd.Context(), env, sc, scenarioFile(targetOf(args)), f.yes); err != nil {
		return err
	}
	return runScenario(cmd.Context(), env, sc, &f.runFlags)
}

// exactlyOne is cobra.ExactArgs(1) with an error that says what is wanted. It
// does not quote the arguments: one that went astray may be a password.
func exactlyOne(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s, but got %d", cmd.Name(), what, len(args))
		}
		return nil
	}
}

// readScenario waits for read, whose files may be pipes, and passes on its warnings.
func readScenario(ctx context.Context, env *Env, read func() (*scenario.Scenario, error)) (*scenario.Scenario, error) {
	sc, err := unlessInterrupted(ctx, read)
	if err == nil {
		warnOfData(env, sc)
	}
	return sc, err
}

func warnOfData(env *Env, sc *scenario.Scenario) {
	for _, warning := range sc.DataWarnings() {
		fmt.Fprintln(env.Stderr, "warning:", warning)
	}
}

// readTarget reads run's argument: a URL, a scenario file or, for a service
// that the run starts itself, a path.
func readTarget(env *Env, arg string, started bool) (*scenario.Scenario, error) {
	info, err := os.Stat(arg)
	isFile := err == nil && !info.IsDir()
	lower := strings.ToLower(arg)
	looksLikeFile := strings.HasSuffix(lower, ".yaml") || strings.HasSuffix(lower, ".yml") || strings.HasSuffix(lower, ".json")
	switch {
	case strings.Contains(arg, "://") && !strings.HasPrefix(arg, "/"):
		return scenario.FromURL(arg)
	case !isFile && started && strings.HasPrefix(arg, "/"):
		return scenario.FromURL("http://localhost" + arg)
	case errors.Is(err, os.ErrNotExist) && !looksLikeFile && strings.HasPrefix(arg, "/"):
		path, _, _ := strings.Cut(arg, "?") // a query may hold a credential
		return nil, fmt.Errorf("cannot read %s: no such file; for a request's path, give the whole URL, or start the target with --service", path)
	case isFile || looksLikeFile || strings.HasPrefix(arg, "/") || strings.HasPrefix(arg, "."):
		return scenario.Read(arg, env.LookupEnv)
	}
	return scenario.FromURL(arg)
}

// scenarioFile returns run's argument if it is a file that can be read again.
func scenarioFile(arg string) string {
	if info, err := os.Stat(arg); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return arg
}

// confirmRamp asks before pushing another host until it is saturated.
func confirmRamp(ctx context.Context, env *Env, sc *scenario.Scenario, hasSteps bool) error {
	target, err := url.Parse(sc.Target)
	if err != nil || host.IsLocal(ctx, target.Hostname()) {
		return usage(err)
	}
	if agreed(ctx, env, fmt.Sprintf("%s is not this host. The ramp adds users, up to %d, until it is saturated.",
		target.Hostname(), cmp.Or(sc.Load.MaxUsers, investigate.DefaultMaxUsers))) || ctx.Err() != nil {
		return ctx.Err()
	}
	fmt.Fprintln(env.Stderr)
	if !hasSteps {
		return usagef("nothing was sent to %s; give --yes to ramp it, perhaps with --max-rate", target.Hostname())
	}
	return usagef("nothing was sent to %s; give --yes to ramp it, or set the load with --users or --rate", target.Hostname())
}

// folder keeps no files unasked for a run that records to its log: a pod has nowhere to put them.
func (f *runFlags) folder(env *Env) (string, error) {
	if f.toLog && f.out == "" {
		return "", nil
	}
	return f.outputFlags.folder(env, runFiles)
}

// runScenario runs, diagnoses and reports a valid scenario.
func runScenario(ctx context.Context, env *Env, sc *scenario.Scenario, flags *runFlags) error {
	return investigateAndDeliver(env, sc, flags, func(options investigate.Options) (*result.Result, error) {
		if options.Shard = flags.shard; flags.toLog {
			options.Log = env.Stdout
		}
		return investigate.Run(ctx, options)
	})
}

// investigateAndDeliver shows an investigation live, and delivers whatever
// result it has, also when it was interrupted or failed.
func investigateAndDeliver(env *Env, sc *scenario.Scenario, flags *runFlags, conduct func(investigate.Options) (*result.Result, error)) error {
	dir, err := flags.folder(env)
	if err != nil {
		return err
	}
	live := report.NewLive(env.Stderr, report.Detect(env.Stderr, env.LookupEnv))
	if flags.try != nil {
		outliveClosedPipes()
		flags.try.Announce = live.SetTitle
	}
	r, err := conduct(investigate.Options{
		Scenario: sc, OutDir: dir, Prove: flags.prove, Try: flags.try, Search: flags.search, Redact: flags.redact, Observe: live.Observe, Notes: live,
	})
	live.Close()
	if r == nil {
		flags.discard(env, dir)
		return blame(err)
	}
	fmt.Fprintln(env.Stderr)
	deliverErr := flags.deliverResult(env, r, dir)
	return cmp.Or(blame(err), deliverErr, thresholdError(r))
}

// blame marks a run's error as the user's mistake if it is one.
func blame(err error) error {
	if mistake := new(run.InputError); errors.As(err, &mistake) {
		return usage(err)
	}
	return err
}
