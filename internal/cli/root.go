package cli

import (
	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/version"
)

func newRoot(env *Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "chokepoint",
		Short: "Find what caps the throughput of a service backed by PostgreSQL",
		Long: `chokepoint loads an HTTP service, watches its PostgreSQL database, and names what
caps its throughput, what would lift it and by how much.

Start with "chokepoint demo", then "chokepoint run URL --db DSN" on your own service.

Exit codes: 0 measured, whatever the verdict; 1 could not measure; 2 bad usage or
input; 3 a threshold failed, the capacity is under the goal, or compare found a
regression; 130 interrupted.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, command := range []func(*Env) *cobra.Command{
		// One constructor a line.
		newRun,
		newCapacity,
		newWatch,
		newReport,
		newExperiment,
		newCompare,
		newTap,
		filter(newDistribute),
		filter(newImport),
		filter(newAnonymize),
		newDemo,
		newLab,
	} {
		root.AddCommand(command(env))
	}
	return root
}
