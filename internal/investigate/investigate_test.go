package investigate

import (
	"encoding/json"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// staged serves a case of the catalogue, and returns a scenario that watches it
// as a role with pg_monitor and nothing else.
func staged(t *testing.T, name string) (*scenario.Scenario, faults.Truth) {
	t.Helper()
	cases := faults.Cases(1)
	c := cases[slices.IndexFunc(cases, func(c faults.Case) bool { return c.Name == name })]
	logins, err := c.Install(t.Context(), pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	service, err := c.Broken.Open(t.Context(), logins.Service)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(service.Close)
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	sc, err := scenario.FromURL(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	sc.Database = logins.Monitor
	sc.Load = scenario.Load{Users: []int{12}, Duration: 2 * time.Second, Warmup: new(500 * time.Millisecond)}
	return sc, c.Truth
}

// A queue for a lock is there however slow the machine is, so these verdicts do
// not depend on its speed. `make score` measures the rest.
func TestLocksAreNamedOnARealServerAndAgainFromTheRecording(t *testing.T) {
	for _, name := range []string{"row-foreign-key", "table-lock", "advisory-session"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sc, truth := staged(t, name)
			dir := t.TempDir()
			live, err := Run(t.Context(), Options{Scenario: sc, OutDir: dir})
			if err != nil {
				t.Fatal(err)
			}
			if v := live.Verdict; v.Limit != truth.Limit || v.Object != truth.Object {
				t.Errorf("the verdict is %s %s, want %s %s:\n%s", v.Limit, v.Object, truth.Limit, truth.Object, v.Summary)
			}
			if len(live.Steps) != 1 || live.Run.BareMS == 0 {
				t.Errorf("%d steps and a bare time of %v ms: one user must be measured, outside the steps", len(live.Steps), live.Run.BareMS)
			}
			replayed, err := Replay(dir)
			if err != nil {
				t.Fatal(err)
			}
			if want, got := asJSON(t, live), asJSON(t, replayed); got != want {
				t.Errorf("the recording gives\n%s\nbut the run gave\n%s", got, want)
			}
		})
	}
}

func asJSON(t *testing.T, r *result.Result) string {
	t.Helper()
	text, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheRampEndsWhenUsersAddNothingOrFail(t *testing.T) {
	const failing = -1
	for _, c := range []struct {
		name        string
		throughputs []float64 // at 1, 2, 4… users
		maxUsers    int
		want        int
	}{
		{"it doubles", []float64{10, 20, 39}, 256, 8},
		{"one flat step may be noise", []float64{10, 20, 21}, 256, 8},
		{"a flat step and then growth", []float64{10, 11, 30}, 256, 8},
		{"two flat steps", []float64{10, 20, 21, 19}, 256, 0},
		{"the last step is the maximum", []float64{10, 20, 40}, 6, 6},
		{"at the maximum", []float64{10, 20, 40}, 4, 0},
		{"nothing succeeds", []float64{0}, 256, 0},
		{"errors in one step", []float64{10, 20, failing}, 256, 8},
		{"errors in two", []float64{10, failing, failing}, 256, 0},
	} {
		var steps []result.Step
		for i, throughput := range c.throughputs {
			step := result.Step{Users: 1 << i, Throughput: throughput}
			step.Scheduled, step.OK = int64(throughput), int64(throughput)
			if throughput == failing {
				step.Throughput, step.Scheduled, step.OK, step.Failed = float64(int(20)<<i), 100, 30, 70
			}
			steps = append(steps, step)
		}
		if got := nextUsers(steps, c.maxUsers); got != c.want {
			t.Errorf("%s: the next step has %d users, want %d", c.name, got, c.want)
		}
	}
}

func TestACountOfRequestsAloneMeansJustThose(t *testing.T) {
	steps := plannedSteps(scenario.Load{Users: []int{2, 4}, Requests: 50})
	if last := steps[len(steps)-1]; len(steps) != 2 || last.Users != 4 || last.Warmup != 0 || last.Duration != 0 || last.Requests != 50 {
		t.Errorf("the steps are %+v", steps)
	}
}
