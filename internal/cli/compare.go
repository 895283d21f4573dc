package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/compare"
	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/result"
)

func newCompare(env *Env) *cobra.Command {
	var output outputFlags
	var tolerance string
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Compare two runs, and exit 3 if the new one is worse",
		Long: `Compare two recordings, or the folders of two runs, at every load that they share.

A regression is a fall in throughput, a rise in p95 or in failures, or a rise in
any one request's latency, failures, statements, round trips or CPU time, that is
beyond both the runs' own noise and the tolerance.`,
		Example: "  chokepoint compare runs/main runs/branch --tolerance 15%",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("compare takes two arguments, the old run and the new one, but got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return runCompare(cmd.Context(), env, args, tolerance, &output)
		},
	}
	cmd.Flags().StringVar(&tolerance, "tolerance", fmt.Sprintf("%g%%", 100*compare.DefaultTolerance), "the worsening to accept, as 10% or 0.1")
	output.register(cmd)
	cmd.Flags().Lookup("out").Usage = "`folder` for the comparison's result.json and report.html (default none)"
	cmd.Flags().Lookup("junit").Usage = "write the outcome to `FILE` as JUnit XML"
	return cmd
}

func runCompare(ctx context.Context, env *Env, paths []string, toleranceText string, output *outputFlags) error {
	tolerance, err := compare.ParseTolerance(toleranceText)
	if err != nil {
		return usagef("--tolerance: %w", err)
	}
	var runs []*result.Result
	for _, path := range paths {
		run, err := unlessInterrupted(ctx, func() (*result.Result, error) { return investigate.Replay(path) })
		if err != nil {
			return usage(err)
		}
		runs = append(runs, run)
	}
	comparison, err := compare.Runs(runs[0], runs[1], tolerance)
	if err != nil {
		return usagef("can't compare %s with %s: %w", paths[0], paths[1], err)
	}
	if output.out != "" {
		if _, err := output.folder(env, resultFiles); err != nil {
			return err
		}
	}
	if err := output.deliverExperiment(env, comparison, output.out); err != nil {
		return err
	}
	if comparison.Regression {
		return &exitError{exitCheck, errors.New("the new run is worse beyond noise and the tolerance" + inRequest(comparison))}
	}
	return nil
}

// inRequest names the request that regressed most, for a log that shows only the error.
func inRequest(comparison *result.Experiment) string {
	if rows := comparison.Requests; len(rows) > 0 && rows[0].Regression && rows[0].Name != "" {
		return fmt.Sprintf(", in the request %q", rows[0].Name)
	}
	return ""
}
