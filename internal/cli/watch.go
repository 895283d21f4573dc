package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

func newWatch(env *Env) *cobra.Command {
	var (
		flags   runFlags
		watched watchedFlags
		watch   investigate.WatchOptions
	)
	cmd := &cobra.Command{
		Use:   "watch [flags] [-- COMMAND...]",
		Short: "Diagnose the database under someone else's load: k6, pgbench or live traffic",
		Long: `watch samples PostgreSQL while a command makes the load, or while live traffic
does, and gives the verdict in transactions a second. It ends with the command,
after --duration, or on Ctrl-C. The command's output goes to stderr.

Without load steps it cannot know latency, or what a fix would gain. With --k6 it
reads both from k6's results.`,
		Example: `  chokepoint watch --db "$DATABASE_URL" --duration 1m
  chokepoint watch --db "$DATABASE_URL" -- pgbench -c 8 -T 10 "$DATABASE_URL"
  chokepoint watch --db "$DATABASE_URL" --k6 k6.json -- k6 run --out json=k6.json script.js`,
		RunE: func(cmd *cobra.Command, args []string) error {
			sc := &scenario.Scenario{}
			watch.Command = args
			if err := watched.apply(cmd, env, sc); err != nil {
				return usage(err)
			}
			if err := checkWatch(cmd, sc, watch); err != nil {
				return usage(err)
			}
			if len(args) == 0 && watch.Duration == 0 {
				fmt.Fprintln(env.Stderr, "Watching until Ctrl-C.")
			}
			return investigateAndDeliver(env, sc, &flags, func(options investigate.Options) (*result.Result, error) {
				watch.Options, watch.Output, watch.Insisted = options, options.Notes, env.Insisted
				return investigate.Watch(cmd.Context(), watch)
			})
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().DurationVar(&watch.Duration, "duration", 0, "stop after this long, and stop the command too")
	cmd.Flags().StringVar(&watch.K6, "k6", "", "join the requests in this `file`, which k6 writes with --out json")
	watched.register(cmd)
	cmd.Flags().BoolVar(&flags.redact, "redact", false, "leave a hot row's key out of every output")
	flags.register(cmd)
	return cmd
}

func checkWatch(cmd *cobra.Command, sc *scenario.Scenario, watch investigate.WatchOptions) error {
	switch {
	case len(watch.Command) > 0 && cmd.ArgsLenAtDash() != 0:
		return errors.New("the command to watch goes after --, as in: chokepoint watch -- pgbench -c 8 -T 10")
	case sc.Database == "":
		return errors.New("watch needs a database: give --db, or set DATABASE_URL")
	case cmd.Flags().Changed("duration") && watch.Duration <= 0:
		return fmt.Errorf("--duration must be above zero, not %v", watch.Duration)
	}
	if info, err := os.Stat(watch.K6); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) != 0 {
		return fmt.Errorf("--k6 %s is a pipe or a terminal, but it is read only after the watch: give a file", watch.K6)
	}
	if err := sc.ValidateThresholds(func(t threshold.Threshold) error {
		switch {
		case t.Kind() == threshold.Statements:
			return errors.New("watch cannot tell which request ran a statement: use run")
		case t.Window > 0 && watch.K6 == "":
			return errors.New("a window is one of requests, which watch sees only with --k6")
		}
		return nil
	}); err != nil {
		return fmt.Errorf("--threshold: %w", err)
	}
	if len(watch.Command) > 0 {
		if _, err := exec.LookPath(watch.Command[0]); err != nil {
			return fmt.Errorf("cannot run the command to watch: %w", err)
		}
	}
	return sc.ValidateNodes()
}
