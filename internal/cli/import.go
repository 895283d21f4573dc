package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/capture"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

func newImport(env *Env) *cobra.Command {
	var corrections anonymize.Options
	var keepData bool
	var params []string
	options := capture.Options{
		ReadFile: func(path string) ([]byte, error) { return textfile.Read(path, scenario.MaxBodyMB) },
	}
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Turn an access log, an OpenAPI file, a Postman collection, a HAR file or curl into a scenario",
		Long: `Import reads access logs, an OpenAPI file, a Postman collection, a HAR file or
"Copy as cURL" commands (- is standard input), and prints a scenario.
It sends nothing. The target becomes ${TARGET}, tokens and cookies become
variables too, and all else that is not plainly harmless is replaced.`,
		Example: `  chokepoint import request.txt > orders.yaml
  chokepoint import access.log access.log.*.gz > orders.yaml
  TARGET=http://localhost:8080 TOKEN=… chokepoint run orders.yaml`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if keepData && len(corrections.Keep)+len(corrections.Replace) > 0 {
				return usagef("--keep-data replaces nothing, so it cannot go with --keep or --replace")
			}
			if !keepData {
				options.Anonymizer = anonymize.New(corrections)
			}
			var keys bytes.Buffer
			if options.KeysPath != "" {
				// Otherwise `--keys *.log` would write over the first log.
				if !strings.EqualFold(filepath.Ext(options.KeysPath), ".csv") {
					return usagef("--keys names the file to write, which must end in .csv: %s does not", options.KeysPath)
				}
				options.Keys = &keys
			}
			if err := options.SetParams(params); err != nil {
				return usage(err)
			}
			var files []capture.File
			for _, path := range args {
				input, name, err := openInput(env, path)
				if err != nil {
					return err
				}
				defer input.Close()
				files = append(files, capture.File{Name: name, Content: input})
			}
			imported, err := capture.ImportFiles(files, options)
			if err != nil {
				return usage(err)
			}
			if keys.Len() > 0 {
				if err := os.WriteFile(options.KeysPath, keys.Bytes(), 0o600); err != nil {
					return usagef("--keys: %w", err)
				}
			}
			if _, err := env.Stdout.Write(imported.YAML); err != nil {
				return err
			}
			if !keepData {
				fmt.Fprint(env.Stderr, options.Anonymizer.Report())
			}
			for _, note := range imported.Notes {
				fmt.Fprintln(env.Stderr, note)
			}
			for _, warning := range imported.Warnings {
				fmt.Fprintln(env.Stderr, "warning:", warning)
			}
			off := ""
			if imported.Off > 0 {
				off = fmt.Sprintf(", of which %d switched off", imported.Off)
			}
			fmt.Fprintf(env.Stderr, "Requests imported: %d%s. Before `chokepoint run`, set:\n", imported.Requests, off)
			for _, variable := range imported.Variables {
				fmt.Fprintf(env.Stderr, "  %s: %s\n", variable.Name, variable.Meaning)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&keepData, "keep-data", false, "keep bodies, paths and headers as they are, with their personal data")
	cmd.Flags().StringVar(&options.Host, "host", "", "import the requests to this `host` (default: the one with the most; '*' joins all of a log's)")
	cmd.Flags().StringVar(&options.KeysPath, "keys", "", "write a log's real ids to this CSV `file`, for the scenario to use")
	cmd.Flags().StringArrayVar(&params, "param", nil, "give a spec's parameter or property a value, as `name=value`; repeatable")
	registerCorrections(cmd, &corrections)
	return cmd
}
