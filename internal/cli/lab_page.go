package cli

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/collect/pgstat"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web"
	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
)

const defaultLabPort = 7433

type labPageFlags struct {
	listen, database string
	port             uint16
}

// newLabPage is plain `chokepoint lab`.
func newLabPage(env *Env) *cobra.Command {
	flags := &labPageFlags{}
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Practise on services with known limits, in a browser",
		Long: `Serve a page, on loopback, for three experiments: pool, tours and files. Set the
switches, run, and compare the runs. It starts a throwaway PostgreSQL unless --db
names one, and never reads DATABASE_URL. Ctrl-C removes all that it started.`,
		Example: "  chokepoint lab\n  chokepoint lab --port 0\n  chokepoint lab serve tours    one service alone, with no page",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, _, err := net.SplitHostPort(flags.listen); err == nil && cmd.Flags().Changed("port") {
				return usagef("--listen %s has a port already; leave out --port", flags.listen)
			}
			return serveLabPage(cmd.Context(), env, flags)
		},
	}
	cmd.Flags().StringVar(&flags.listen, "listen", "127.0.0.1", "loopback `address` to listen on, with or without a port")
	cmd.Flags().Uint16Var(&flags.port, "port", defaultLabPort, "`port` to listen on; 0 picks one")
	cmd.Flags().StringVar(&flags.database, "db", "", "`DSN` of a scratch database, in which the services create their tables")
	return cmd
}

func serveLabPage(ctx context.Context, env *Env, flags *labPageFlags) (err error) {
	address, err := web.Address(flags.listen, flags.port)
	if err != nil {
		return usagef("--listen: %w", err)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another port with --port", err)
	}
	defer listener.Close()

	if flags.database == "" {
		fmt.Fprintln(env.Stderr, "Starting a throwaway PostgreSQL.")
	}
	lab, err := runs.Open(ctx, demo.Options{Database: flags.database, Log: env.Stderr})
	if errors.Is(err, pgstat.ErrBadDSN) {
		return usagef("--db: %w; give one like postgres://user@host:5432/name", err)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lab.Close()) }()
	if problem := lab.Problem(); problem != nil {
		fmt.Fprintf(env.Stderr, "WARNING: %v\nThe page still shows its notes and recorded runs.\n", problem)
	}
	fmt.Fprintf(env.Stderr, "Serving the lab at http://%s/ until Ctrl-C.\n", listener.Addr())
	return web.Serve(ctx, listener, lab)
}
