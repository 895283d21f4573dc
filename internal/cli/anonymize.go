package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

func newAnonymize(env *Env) *cobra.Command {
	var corrections anonymize.Options
	cmd := &cobra.Command{
		Use:     "anonymize FILE",
		Aliases: []string{"anonymise"},
		Short:   "Replace the personal data in a JSON, form or XML body",
		Long: `Anonymize reads a request's body (- is standard input) and prints it with
stand-ins for all that is not plainly harmless. Structure, types and formats stay,
and equal values stay equal. All that was kept is listed on standard error.`,
		Example: `  chokepoint anonymize order.json --keep city --replace tenant > safe.json`,
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			input, name, err := openInput(env, args[0])
			if err != nil {
				return err
			}
			defer input.Close()
			payload, err := io.ReadAll(textfile.Limit(input, scenario.MaxBodyMB))
			if err != nil {
				return usagef("%s: %w", name, err)
			}
			anonymizer := anonymize.New(corrections)
			if payload, err = anonymizer.Payload(payload); err != nil {
				return usagef("%s: %w", name, err)
			}
			if _, err := env.Stdout.Write(payload); err != nil {
				return err
			}
			fmt.Fprint(env.Stderr, anonymizer.Report())
			return nil
		},
	}
	registerCorrections(cmd, &corrections)
	return cmd
}

func registerCorrections(cmd *cobra.Command, options *anonymize.Options) {
	cmd.Flags().StringSliceVar(&options.Keep, "keep", nil, "leave this `key` or path as it is, with all below it; repeatable")
	cmd.Flags().StringSliceVar(&options.Replace, "replace", nil, "replace this `key` or path too, with all below it; repeatable")
}

// openInput opens a file, or standard input for "-", and names it for errors.
func openInput(env *Env, path string) (input io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(env.Stdin), "standard input", nil
	}
	input, err = textfile.Open(path)
	return input, path, usage(err)
}
