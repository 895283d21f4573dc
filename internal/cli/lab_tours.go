package cli

import (
	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/tours"
)

func newServeTours(env *Env) *cobra.Command {
	var (
		listen siteFlags
		config tours.Config
	)
	cmd := &cobra.Command{
		Use:   "tours",
		Short: "A write path whose requests all queue for one row",
		Long: `Serve POST /tenants/{tenant}/tours, GET /queue and GET /health. Creating a tour
checks an OAuth2 token, updates the tenant's row of tenant_config, makes 87 INSERTs
in the same transaction, and publishes a message.`,
		Example: "  chokepoint lab serve tours\n  chokepoint lab serve tours --update last --pool 10",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := config.Validate(); err != nil {
				return usage(err)
			}
			return demo.ServeTours(cmd.Context(), listen.site(env), config)
		},
	}
	listen.register(cmd, 8080)
	flags := cmd.Flags()
	flags.StringVar(&config.Database, "db", "", "PostgreSQL `DSN`; with none, a throwaway server starts")
	flags.IntVar(&config.Pool, "pool", tours.DefaultPool, "connections to the database")
	flags.StringVar((*string)(&config.Update), "update", string(tours.UpdateFirst),
		"`when` to update tenant_config: first (the fault), last, changed or never")
	flags.BoolVar(&config.Auth, "auth", true, "demand a bearer token")
	flags.StringVar(&config.Issuer, "issuer", "", "`URL` of an OpenID Connect issuer to trust, instead of the built-in one")
	flags.StringVar(&config.Audience, "audience", "", "audience that a token must have; with none, any")
	flags.StringVar(&config.Broker, "broker", "", "`URL` of a NATS server with JetStream, instead of an embedded one")
	switchesFromEnv(cmd, env, "TOURS")
	return cmd
}

func newServeIssuer(env *Env) *cobra.Command {
	var listen siteFlags
	cmd := &cobra.Command{
		Use:   "issuer",
		Short: "The OAuth2 issuer of tours, alone, for replicas to share",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.ServeIssuer(cmd.Context(), listen.site(env))
		},
	}
	listen.register(cmd, 8081)
	switchesFromEnv(cmd, env, "ISSUER")
	return cmd
}

func newServeBroker(env *Env) *cobra.Command {
	var port, monitorPort uint16
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "The NATS JetStream broker of tours, alone, for replicas to share",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.ServeBroker(cmd.Context(), int(port), int(monitorPort), env.Stderr)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 4222, "port for clients, on loopback; 0 picks one")
	cmd.Flags().Uint16Var(&monitorPort, "monitor-port", 8222, "port for monitoring, on loopback; 0 picks one")
	switchesFromEnv(cmd, env, "BROKER")
	return cmd
}
