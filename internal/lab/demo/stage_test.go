package demo

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func prepare(t *testing.T, opts Options, name string) *Stage {
	t.Helper()
	stage, err := Prepare(t.Context(), opts, name)
	check(t, err)
	t.Cleanup(func() { check(t, stage.Close()) })
	return stage
}

func variantNames(s *Stage) []string {
	var names []string
	for _, v := range s.Scenario.Variants {
		names = append(names, v.Name)
	}
	return names
}

func TestEveryDemoStandsUpAndLeavesNothing(t *testing.T) {
	for _, d := range demos {
		t.Run(d.Name, func(t *testing.T) {
			stage := prepare(t, Options{Database: pgtest.Database(t)}, d.Name)
			if len(stage.Scenario.Requests) == 0 || stage.Scenario.Restart != "" {
				t.Errorf("got %+v, want requests, and no restart of a server that is the caller's", stage.Scenario)
			}
			check(t, stage.Close())
			if _, err := os.Stat(stage.dir); !os.IsNotExist(err) {
				t.Errorf("the folder is still there: %v", err)
			}
		})
	}
}

func TestTheToursStudyHasWhatItsVariantsNeed(t *testing.T) {
	testtools.Program(t, "pgbouncer")
	stage := prepare(t, Options{}, "tours"+StudySuffix)
	sc := stage.Scenario
	if sc.Restart == "" || sc.Tap.Delay != time.Millisecond || !slices.Equal(sc.Load.Users, []int{10}) {
		t.Errorf("got restart %q, tap %+v and load %+v", sc.Restart, sc.Tap, sc.Load)
	}
	spread := slices.IndexFunc(sc.Variants, func(v scenario.Variant) bool { return v.Data != nil })
	if one, all := sc.Data.Rows.Len(), sc.Variants[spread].Data.Rows.Len(); one != 1 || all != 40 {
		t.Errorf("the data has %d and %d tenants, want 1 and 40", one, all)
	}
	for _, url := range []string{sc.Gauges[0].URL, sc.Service.Env["TOURS_ISSUER"] + "/.well-known/jwks.json"} {
		response, err := http.Get(url)
		check(t, err)
		check(t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s answers %s", url, response.Status)
		}
	}

	before := variantNames(stage)
	stage.omitPgBouncer()
	if after := variantNames(stage); len(after) != len(before)-1 || slices.Contains(after, "pgbouncer") || len(stage.Omissions) != 1 {
		t.Errorf("without PgBouncer got %q and the notes %q", after, stage.Omissions)
	}
}

func TestTheServiceCommandSurvivesAnOddPath(t *testing.T) {
	executable := filepath.Join(t.TempDir(), `it's a "$PROGRAM"`)
	check(t, os.WriteFile(executable, []byte("#!/bin/sh\necho \"$@\"\n"), 0o700))
	stage := prepare(t, Options{Database: pgtest.Database(t), Executable: executable}, "files")
	output, err := exec.Command("sh", "-c", stage.Scenario.Service.Command).CombinedOutput()
	if err != nil || string(output) != "lab serve files\n" {
		t.Errorf("got %q and %v", output, err)
	}
	if got, want := variantNames(stage), []string{"no-lock", "pool-lock", "pool", "sqlite"}; !slices.Equal(got, want) {
		t.Errorf("the variants are %q, want %q", got, want)
	}
}

func TestAnUnknownDemoListsTheKnown(t *testing.T) {
	if _, err := Prepare(t.Context(), Options{}, "tour"); err == nil || !strings.Contains(err.Error(), "tours, files") {
		t.Errorf("got %v", err)
	}
}
