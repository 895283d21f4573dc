package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// nodeFlags name the parts of the system beside the main database.
type nodeFlags struct {
	// also has --also-db, --also-tap and --also-env in the order given, since the
	// last two belong to the --also-db before them. They are checked only later:
	// the flag parser's own errors would quote a password.
	also         []givenFlag
	poolers, cpu []string
}

type givenFlag struct{ name, value string }

func (f *nodeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	inOrder := func(name, usage string) {
		flags.Func(name, usage, func(value string) error {
			f.also = append(f.also, givenFlag{name, strings.TrimSpace(value)})
			return nil
		})
	}
	inOrder("also-db", "`DSN` of a standby or another server to watch too; may be repeated")
	inOrder("also-tap", "put a tap at this `address` in front of the --also-db that it follows")
	inOrder("also-env", "give --service the --also-db that it follows in this `variable`, through its tap if it has one")
	flags.StringArrayVar(&f.poolers, "pooler", nil, "`DSN` of a PgBouncer to watch, as one of its stats_users; may be repeated")
	flags.StringArrayVar(&f.cpu, "cpu", nil, "read a node's CPU from a Prometheus endpoint: `NODE=URL`, as in database=http://db:9100/metrics; may be repeated")
}

func (f *nodeFlags) apply(sc *scenario.Scenario) error {
	others, err := f.otherDatabases()
	if err != nil {
		return err
	}
	if others != nil {
		sc.OtherDatabases = others
	}
	if slices.ContainsFunc(f.poolers, func(dsn string) bool { return strings.TrimSpace(dsn) == "" }) {
		return errors.New("--pooler is empty: is the variable that holds it set?")
	}
	if f.poolers != nil {
		sc.Poolers = f.poolers
	}
	var sources []scenario.CPUSource
	for _, text := range f.cpu {
		source, err := scenario.ParseCPU(text)
		if err != nil {
			return fmt.Errorf("--cpu: %w", err)
		}
		sc.CPU = slices.DeleteFunc(sc.CPU, func(s scenario.CPUSource) bool { return s.Node == source.Node })
		sources = append(sources, source)
	}
	sc.CPU = append(sc.CPU, sources...)
	return nil
}

func (f *nodeFlags) otherDatabases() (others []scenario.OtherDatabase, err error) {
	for _, given := range f.also {
		last := len(others) - 1
		switch {
		case given.value == "":
			return nil, fmt.Errorf("--%s is empty: is the variable that holds it set?", given.name)
		case given.name == "also-db":
			others = append(others, scenario.OtherDatabase{DSN: given.value})
		case last < 0, given.name == "also-env" && others[last].Env != "", given.name == "also-tap" && others[last].Tap != nil:
			return nil, fmt.Errorf("each --%s must come after the --also-db that it is for", given.name)
		case given.name == "also-env":
			others[last].Env = given.value
		default:
			others[last].Tap = &scenario.Tap{}
			if others[last].Tap.Listen, err = scenario.ListenAddress(given.value); err != nil {
				return nil, fmt.Errorf("--also-tap: %w", err)
			}
		}
	}
	return others, nil
}
