package scenario

import (
	"strings"
	"testing"
)

func TestAThresholdThatCouldNotBeJudgedIsRefused(t *testing.T) {
	mix := []Request{{Name: "a"}, {Name: "b"}}
	queue := []Gauge{{Name: "queue"}}
	for _, c := range []struct {
		text string
		Scenario
		want string
	}{
		{"gauge{queue} < 1", Scenario{}, "--gauge 'queue=URL#PATH'"},
		{"growth{Queue} < 1/s", Scenario{Gauges: queue}, `no gauge is named "Queue"; the names are ["queue"]`},
		{"growth{queue} < 1/s", Scenario{Gauges: queue}, ""},
		{"statements{a} < 5", Scenario{Requests: mix}, "give --db"},
		{"statements{c} < 5", Scenario{Requests: mix, Database: "db"}, `no request is named "c"`},
		{"statements{a} < 5", Scenario{Requests: mix, Database: "db", Flow: true}, "not done in a flow"},
		{"statements < 5", Scenario{Requests: mix, Database: "db", NoProbes: true}, "--no-probes"},
		{"statements < 5", Scenario{Requests: mix[:1], Database: "db", NoProbes: true}, ""},
		{"statements{a} < 5", Scenario{Requests: mix, Database: "db"}, ""},
	} {
		c.Thresholds = []string{c.text}
		if err := c.validateThresholds(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
	}
}
