package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/result"
)

func newReport(env *Env) *cobra.Command {
	var flags outputFlags
	cmd := &cobra.Command{
		Use:   "report RECORDING...",
		Short: "Diagnose a recording again",
		Long: `report gives a run's result from its recording alone: the file, or the folder that
holds it. Several recordings are the shards of one run, and are merged.

It also finds the recordings in the logs of runs with --record-to-log; - is stdin.`,
		Example: `  chokepoint report chokepoint-runs/2026-03-14-101500
  chokepoint report recording.jsonl.gz --format markdown
  kubectl logs -l job-name=chokepoint --tail=-1 | chokepoint report -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usage(errors.New("report needs a recording, or the folder of a run"))
			}
			r, err := unlessInterrupted(cmd.Context(), func() (*result.Result, error) { return investigate.ReplayWith(env.Stdin, args...) })
			if err != nil {
				return usage(err)
			}
			if flags.out != "" {
				if _, err := flags.folder(env, resultFiles); err != nil {
					return err
				}
			}
			return cmp.Or(flags.deliverResult(env, r, flags.out), thresholdError(r))
		},
	}
	flags.register(cmd)
	cmd.Flags().Lookup("out").Usage = "also save result.json and report.html in this `folder`"
	return cmd
}
