//go:build unix

package experiment

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// fixture is an experiment on a scenario file, whose trials are the test's own.
type fixture struct {
	Options
	t        *testing.T
	dir      string
	database string
	progress strings.Builder
}

// newFixture writes a scenario of a service, plus text.
func newFixture(t *testing.T, database, text string) *fixture {
	t.Helper()
	f := &fixture{t: t, dir: t.TempDir(), database: database}
	if database != "" {
		text = "database: ${DSN}\n" + text
	}
	f.Options = Options{ScenarioPath: filepath.Join(f.dir, "scenario.yaml"), StateDir: t.TempDir(), AllowChanges: true, Progress: &f.progress}
	text = "service: {command: serve, env: {POOL: \"4\"}}\nrequests: [{name: get, path: /}]\n" + text
	err := os.WriteFile(f.ScenarioPath, []byte(text), 0o600)
	if err == nil {
		f.Scenario, err = f.read(f.ScenarioPath)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *fixture) read(path string) (*scenario.Scenario, error) {
	return scenario.Read(path, func(name string) (string, bool) { return f.database, name == "DSN" })
}

// run runs the experiment, with trial standing in for the measurement.
func (f *fixture) run(ctx context.Context, trial func(*scenario.Scenario) (*result.Result, error)) (*result.Experiment, error) {
	f.Trial = func(_ context.Context, s *scenario.Scenario, _ string) (*result.Result, error) { return trial(s) }
	return Run(ctx, f.Options)
}

func (f *fixture) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(content)
}

func (f *fixture) journals() []string {
	paths, _ := filepath.Glob(filepath.Join(f.StateDir, "*"))
	return paths
}

func measuredAt(throughput float64) *result.Result {
	step := result.Step{Users: 16, Seconds: 10, Throughput: throughput}
	step.Scheduled, step.LatencyMS.P95 = int64(10*throughput), 16000/max(1, throughput)
	return &result.Result{Steps: []result.Step{{Users: 1, Throughput: 1}, step}, Verdict: result.Verdict{Limit: result.Unknown}}
}

func steady(*scenario.Scenario) (*result.Result, error) { return measuredAt(100), nil }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want %q in it", err, part)
		}
	}
}

func TestTrialsRunInShuffledRoundsBetweenTheirCommands(t *testing.T) {
	f := newFixture(t, "", `
repeats: 12
reset: 'echo "reset $CHOKEPOINT_VARIANT" >>log'
variants:
  - {name: two, replicas: 2}
  - {name: hook, env: {POOL: "7"}, apply: 'echo "apply $POOL" >>log', undo: 'echo undo >>log'}`)
	f.OutDir = t.TempDir()
	var order []string
	got, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		name, want := "baseline", "reset baseline\n"
		if s.Service.Replicas == 2 {
			name, want = "two", "reset two\n"
		} else if s.Service.Env["POOL"] == "7" {
			name, want = "hook", "reset hook\napply 7\n"
		}
		if log := f.file("log"); !strings.HasSuffix(log, want) || !slices.Equal(s.Load.Users, defaultUsers) {
			t.Errorf("%s ran with the users %v after %q", name, s.Load.Users, log)
		}
		order = append(order, name)
		return measuredAt(float64(100*s.Service.Replicas + len(order)%3)), nil
	})
	if err != nil {
		t.Fatal(err)
	}

	rounds := map[string]bool{}
	for round := range slices.Chunk(order, 3) {
		rounds[strings.Join(round, " ")] = true
		if slices.Sort(round); !slices.Equal(round, []string{"baseline", "hook", "two"}) {
			t.Errorf("a round was %v", round)
		}
	}
	if len(order) != 36 || len(rounds) == 1 || strings.Count(f.file("log"), "apply 7\nundo\n") != 12 || len(f.journals()) > 0 {
		t.Errorf("%d trials in %d orders logged %q and left %v", len(order), len(rounds), f.file("log"), f.journals())
	}
	two, hook := got.Variants[1], got.Variants[2]
	if got.Variants[0].Name != "baseline" || got.Recommended != "two" || !two.Significant || !two.P95Significant || two.Change < 0.9 || hook.Change > 0.03 {
		t.Errorf("got %+v", got)
	}
	for _, want := range []string{"36 trials, about 12m36s", "sets no load", "[36/36]"} {
		if !strings.Contains(f.progress.String(), want) {
			t.Errorf("%q is missing from %s", want, &f.progress)
		}
	}
	if _, err := os.Stat(filepath.Join(f.OutDir, "trials", "01-two", "12")); err != nil {
		t.Error(err)
	}
}

func TestAVariantThatFailsIsUndoneAndTheRestGoOn(t *testing.T) {
	f := newFixture(t, "", `
repeats: 3
variants:
  - {name: bad apply, apply: 'echo no postgres://u:hunter2@h/d; exit 4', undo: 'echo undone >>log'}
  - {name: crash, replicas: 2}
  - {name: dead, replicas: 3}`)
	got, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		switch s.Service.Replicas {
		case 2:
			return nil, errors.New("it crashed")
		case 3:
			return measuredAt(0), nil
		}
		return steady(s)
	})
	wantError(t, err, `"bad apply"`, "exit status 4", "no postgres://u:***@h/d", `"crash"`)
	if f.file("log") != "undone\n" || len(got.Variants[0].Trials) != 3 || got.Variants[2].Error != "it crashed" {
		t.Errorf("logged %q and got %+v", f.file("log"), got)
	}
	if dead := got.Variants[3]; dead.Change != -1 || !dead.Significant || got.Recommended != "baseline" {
		t.Errorf("a variant that serves nothing gave %+v", dead)
	}
	if _, err := json.Marshal(got); err != nil {
		t.Error(err)
	}
}

func TestABaselineThatServesNothingEndsTheExperiment(t *testing.T) {
	_, err := newFixture(t, "", "variants: [{name: same}]").run(t.Context(), func(*scenario.Scenario) (*result.Result, error) { return measuredAt(0), nil })
	wantError(t, err, "baseline could not be measured", "no request succeeded")
}

func TestCtrlCUndoesAndKeepsTheWholeTrials(t *testing.T) {
	f := newFixture(t, "", `variants: [{name: hook, replicas: 2, apply: 'touch on', undo: 'rm on'}]`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	whole := 0
	got, err := f.run(ctx, func(s *scenario.Scenario) (*result.Result, error) {
		if whole >= 4 && s.Service.Replicas == 2 {
			cancel()
			return measuredAt(1), nil
		}
		whole++
		return steady(s)
	})
	if !errors.Is(err, context.Canceled) || len(got.Variants[0].Trials)+len(got.Variants[1].Trials) != whole || got.Variants[1].Throughput != 100 {
		t.Errorf("got %v and %+v", err, got)
	}
	if _, err := os.Stat(filepath.Join(f.dir, "on")); err == nil || len(f.journals()) > 0 {
		t.Error("the change was not undone")
	}
}

func TestMistakesAreRefusedBeforeAnyTrial(t *testing.T) {
	for want, c := range map[string]struct {
		text   string
		change func(*fixture)
	}{
		"no variants":     {"", nil},
		"no `undo`":       {"variants: [{name: a, apply: x}]", nil},
		"pass --db":       {"variants: [{name: a, postgres: {work_mem: 8MB}}]", nil},
		"baseline's name": {"variants: [{name: a}]", func(f *fixture) { f.BaselineName = "a" }},
		"no `service`":    {"variants: [{name: a, replicas: 2}]", func(f *fixture) { f.Scenario.Service, f.Scenario.Target = nil, "http://127.0.0.1" }},
		"--allow-changes": {"variants: [{name: a, storage: {t: {fillfactor: 50}}}]", func(f *fixture) { f.AllowChanges, f.Scenario.Database = false, "dbname=x" }},
	} {
		f := newFixture(t, "", c.text)
		if c.change != nil {
			c.change(f)
		}
		f.wantRefusal(want)
	}
}

func (f *fixture) wantRefusal(want string) {
	f.t.Helper()
	_, err := f.run(f.t.Context(), f.noTrial)
	if _, refused := errors.AsType[*Refusal](err); !refused {
		f.t.Errorf("%v is no refusal", err)
	}
	wantError(f.t, err, want)
}

func (f *fixture) noTrial(s *scenario.Scenario) (*result.Result, error) {
	f.t.Error("a trial ran")
	return steady(s)
}
