package cli

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// Nothing is sent: the address is only compared with this host's.
func TestAnotherHostIsChangedOnlyWithLeave(t *testing.T) {
	const here, there = "postgres://app@127.0.0.1/shop", "postgres://app@192.0.2.1/shop"
	for _, c := range []struct {
		scenario      scenario.Scenario
		yes, withheld bool
	}{
		{scenario: scenario.Scenario{Database: here}},
		{scenario: scenario.Scenario{Database: "host=/run/postgresql"}},
		{scenario: scenario.Scenario{Database: there}, yes: true},
		{scenario: scenario.Scenario{Database: there}, withheld: true},
		{scenario: scenario.Scenario{Database: here, Service: &scenario.Service{Database: there}}, withheld: true},
		{scenario: scenario.Scenario{Database: here, OtherDatabases: []scenario.OtherDatabase{{DSN: there}}}, withheld: true},
	} {
		var said strings.Builder
		env := &Env{Stdin: strings.NewReader("y\n"), Stderr: &said, LookupEnv: func(string) (string, bool) { return "", false }}
		try, err := (&tryFlags{try: true, disposableData: true}).options(t.Context(), env, &c.scenario, "", c.yes)
		if err != nil || (try.Withheld != "") != c.withheld || strings.Contains(said.String(), "--yes") != c.withheld {
			t.Errorf("%+v gave %+v, %v and said %q", c, try, err, &said)
		}
	}
}
