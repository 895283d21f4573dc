package cli

import (
	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/pool"
)

func newServePool(env *Env) *cobra.Command {
	var listen siteFlags
	config := pool.Defaults()
	cmd := &cobra.Command{
		Use:   "pool",
		Short: "A small connection pool behind one of four admission policies",
		Long: `Serve GET /work and GET /health. Each request to /work holds a pooled connection in
pg_sleep, so the ceiling is --pool / --hold. A refusal is 503 with Retry-After, and
every reply has a Server-Timing header with gate-wait, pool-wait and hold.`,
		Example: "  chokepoint lab serve pool\n  chokepoint lab serve pool --policy predictive --pool 20",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := config.Validate(); err != nil {
				return usage(err)
			}
			return demo.ServePool(cmd.Context(), listen.site(env), config)
		},
	}
	listen.register(cmd, 8080)
	registerPoolSize(cmd, &config)
	flags := cmd.Flags()
	flags.StringVar((*string)(&config.Policy), "policy", string(config.Policy), "`name` of the policy: unbounded, throttle, fail-fast or predictive")
	flags.DurationVar(&config.Budget, "budget", config.Budget, "longest wait at the gate, for fail-fast and predictive")
	flags.DurationVar(&config.Timeout, "timeout", config.Timeout, "longest wait in the pool")
	flags.StringVar(&config.Database, "db", "", "PostgreSQL `DSN`; with none, a throwaway server starts")
	switchesFromEnv(cmd, env, "POOL")
	return cmd
}

func registerPoolSize(cmd *cobra.Command, config *pool.Config) {
	cmd.Flags().IntVar(&config.Size, "pool", config.Size, "connections in the pool")
	cmd.Flags().DurationVar(&config.Hold, "hold", config.Hold, "how long each request holds its connection")
}
