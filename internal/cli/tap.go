package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func newTap(env *Env) *cobra.Command {
	var config tap.Config
	var alias string
	cmd := &cobra.Command{
		Use:   "tap [ADDRESS]",
		Short: "Keep a tap up between runs, so that a service can stay pointed at it",
		Long: `tap passes PostgreSQL connections through to the database until it is stopped.
Point the service at it once, with or without TLS. "run --tap ADDRESS" and
"watch --tap ADDRESS" then see inside each transaction.`,
		Example: `  chokepoint tap --listen :6433 --db "$DATABASE_URL"
  chokepoint tap --tap-delay 1ms   # as if the database were 1 ms away`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, address := range append(args, alias) {
				if address != "" && config.Listen != "" && address != config.Listen {
					return usagef("the tap was given two addresses to listen on: keep one")
				}
				config.Listen = cmp.Or(config.Listen, address)
			}
			config.Listen = cmp.Or(config.Listen, tap.DefaultListen)
			config.Upstream = env.database(config.Upstream, &scenario.Scenario{})
			config.Note = func(text string) { fmt.Fprintln(env.Stderr, "Warning:", text) }

			standing, err := tap.Stand(cmd.Context(), config)
			if mistake := new(tap.ConfigError); errors.As(err, &mistake) {
				return usage(err)
			} else if err != nil {
				return err
			}
			announceTap(env, standing, config)
			return standing.Serve(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", "", "`address` to listen on; :PORT is loopback (default "+tap.DefaultListen+")")
	flags.StringVar(&alias, "tap", "", "the same as --listen `address`")
	flags.StringVar(&config.Upstream, "db", "", "`DSN` of the database or its pooler; for clients on TLS, with their role and password (default $DATABASE_URL, or libpq's variables)")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "PEM `file` of a certificate to show clients (default: one that the tap makes)")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM `file` of that certificate's key")
	flags.DurationVar(&config.Delay, "tap-delay", 0, "latency to add to each round trip and each new connection, such as 1ms")
	return cmd
}

func announceTap(env *Env, standing *tap.Standing, config tap.Config) {
	address := standing.Addr()
	fmt.Fprintf(env.Stderr, "The tap is listening on %s, in front of %s.\n", address, standing.Upstream())
	if config.Delay > 0 {
		fmt.Fprintf(env.Stderr, "It adds %v to each round trip.\n", config.Delay)
	}
	if !address.Addr().IsLoopback() {
		fmt.Fprintln(env.Stderr, "Warning: other hosts can reach it. Their traffic to it is not encrypted unless they ask for TLS, and the database sees them as this host.")
	}
	fmt.Fprintf(env.Stderr, "Point the service there, then run with --tap %s. Ctrl-C stops it.\n", address)
}
