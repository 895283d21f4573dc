// Command score runs the real chokepoint binary against services whose limit is
// known, and counts how often its verdicts, capacities and plans are right. It knows
// the tool only as a user does: by its flags, and the JSON and the recording that it leaves.
//
// It exits 0 when the targets are met, 1 when they are missed or nothing could
// be scored, and 2 on bad usage.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/chokepoint/chokepoint/tools/score/systems"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	exit := func(code int, err error) int {
		if err == nil {
			return 0
		}
		if !errors.Is(err, errReported) {
			fmt.Fprintln(stderr, "score:", err)
		}
		return code
	}
	if len(args) > 0 && args[0] == childCommand {
		return exit(1, runChild(ctx, args[1:], stdout))
	}
	if len(args) > 0 && args[0] == systems.ServiceCommand {
		return exit(1, systems.Serve(ctx))
	}
	inside := len(args) > 0 && args[0] == insideCommand && os.Getpid() == 1
	if inside {
		args = args[1:]
	}
	opts, err := parseOptions(args, stderr)
	opts.inside = inside
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return exit(2, err)
	}
	return exit(1, score(ctx, opts, stdout))
}

// score prints a line for each case as it ends, and then the totals.
func score(ctx context.Context, opts options, out io.Writer) error {
	outside := opts.apart && !opts.inside && opts.replay == ""
	if outside {
		if err := checkApart(opts); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp("", "chokepoint-score-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if opts.capacity.serve != "" {
		return serveCase(ctx, opts, scratch, out)
	}
	if opts.capacity.sound {
		return scoreSearches(ctx, opts, tool{}, scratch, out)
	}
	tool, err := findTool(ctx, opts.bin, scratch)
	if err != nil {
		return err
	}
	if outside {
		return goInside(ctx, opts, tool.path, out)
	}
	verdicts := scoreVerdicts(ctx, opts, tool, scratch, out)
	if ctx.Err() != nil {
		return verdicts
	}
	searches := scoreSearches(ctx, opts, tool, scratch, out)
	switch {
	case errors.Is(searches, errNothingScored):
		return verdicts
	case errors.Is(verdicts, errNothingScored):
		return searches
	}
	return errors.Join(verdicts, searches)
}

var errNothingScored = errors.New("nothing was scored: every case was skipped, or no kept recording matches; make some with -keep")

func scoreVerdicts(ctx context.Context, opts options, tool tool, scratch string, out io.Writer) (err error) {
	var total scorecard
	report := func(o outcome) {
		total.add(o)
		fmt.Fprintln(out, o)
	}
	if opts.replay != "" {
		err = replay(ctx, opts, tool, report)
	} else if entries, _ := opts.chosen(opts.seeds[0]); len(entries) > 0 {
		err = runLive(ctx, opts, tool, scratch, report)
	}
	if total.all.cases() > 0 {
		fmt.Fprint(out, "\n", total.String())
	}
	if err != nil {
		return err
	}
	return total.checkTargets()
}
