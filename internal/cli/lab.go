package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
)

func newLab(env *Env) *cobra.Command {
	cmd := newLabPage(env)
	cmd.AddCommand(newLabServe(env))
	return cmd
}

func newLabServe(env *Env) *cobra.Command {
	var names []string
	cmd := &cobra.Command{
		Use:   "serve SERVICE",
		Short: "Run one lab service until Ctrl-C",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("the lab has no service %q; it has %s", args[0], strings.Join(names, ", "))
			}
			return usagef("name a service to run: %s", strings.Join(names, ", "))
		},
	}
	for _, service := range []func(*Env) *cobra.Command{
		// One constructor a line.
		newServeTours,
		newServeFiles,
		newServePool,
		newServeIssuer,
		newServeBroker,
	} {
		sub := service(env)
		names = append(names, sub.Name())
		cmd.AddCommand(sub)
	}
	return cmd
}

// siteFlags says where a lab service listens.
type siteFlags struct {
	host string
	port uint16
}

func (f *siteFlags) register(cmd *cobra.Command, defaultPort uint16) {
	cmd.Flags().StringVar(&f.host, "host", "127.0.0.1", "address to listen on")
	cmd.Flags().Uint16Var(&f.port, "port", defaultPort, "port to listen on; 0 picks one")
}

func (f *siteFlags) site(env *Env) demo.Site {
	return demo.Site{Host: f.host, Port: int(f.port), Log: env.Stderr}
}

// switchesFromEnv lets a variable stand in for each flag that cmd has so far,
// because variables are what a scenario's variants set: --cache-mb reads
// PREFIX_CACHE_MB. --port and --db read the two that every service is given.
// An empty variable counts as unset.
func switchesFromEnv(cmd *cobra.Command, env *Env, prefix string) {
	type binding struct {
		flag     *pflag.Flag
		variable string
	}
	var bindings []binding
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		variable := prefix + "_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		switch flag.Name {
		case "port":
			variable = "PORT"
		case "db":
			variable = "DATABASE_URL"
		}
		flag.Usage += fmt.Sprintf(" [$%s]", variable)
		bindings = append(bindings, binding{flag, variable})
	})
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, b := range bindings {
			value := env.getenv(b.variable)
			if value != "" && !b.flag.Changed && b.flag.Value.Set(value) != nil {
				return usagef("%s=%q is not a valid --%s; see `%s --help`", b.variable, value, b.flag.Name, cmd.CommandPath())
			}
		}
		return nil
	}
}
