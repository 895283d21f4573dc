//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// experimentBench is a folder, and a target that fails while the file "broken" is in it.
type experimentBench struct {
	t        *testing.T
	dir, url string
}

func newExperimentBench(t *testing.T) experimentBench {
	dir := t.TempDir()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(time.Millisecond)
		if _, err := os.Stat(filepath.Join(dir, "broken")); err == nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(target.Close)
	return experimentBench{t, dir, target.URL}
}

func (b experimentBench) scenario(text string) string {
	path := filepath.Join(b.dir, "scenario.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "target: %s\nrequests: [{name: get, path: /}]\n%s\n", b.url, text), 0o600); err != nil {
		b.t.Fatal(err)
	}
	return path
}

// expect runs a command line that must exit with code, and say want on stderr.
func (b experimentBench) expect(code int, want string, args ...string) (stdout string) {
	b.t.Helper()
	var out, errs strings.Builder
	got := Execute(b.t.Context(), &Env{
		Args: args, Stdout: &out, Stderr: &errs,
		LookupEnv: func(name string) (string, bool) {
			if name == "CHOKEPOINT_STATE_DIR" {
				return filepath.Join(b.dir, "state"), true
			}
			return "", false
		},
	})
	if got != code || !strings.Contains(errs.String(), want) {
		b.t.Fatalf("%v exited %d, want %d and %q in:\n%s", args, got, code, want, &errs)
	}
	return out.String()
}

func (b experimentBench) decode(text string) (e result.Experiment) {
	b.t.Helper()
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		b.t.Fatalf("%v in %s", err, text)
	}
	return e
}

func TestAnExperimentAndAComparisonOfItsTrials(t *testing.T) {
	b := newExperimentBench(t)
	path := b.scenario(`
load: {requests: 50}
thresholds: ["failed < 1%"]
variants: [{name: broken, apply: touch broken, undo: rm broken}]`)
	out := filepath.Join(b.dir, "out")
	e := b.decode(b.expect(exitOK, "4 trials", "experiment", path, "--repeats", "2", "--users", "2", "--json", "--out", out))
	if len(e.Variants) != 2 || e.Variants[0].Name != "baseline" || len(e.Variants[0].Trials) != 2 || e.Variants[0].Result.Steps[0].Users != 2 {
		t.Fatalf("got %+v", e)
	}
	if broken := e.Variants[1]; broken.Change != -1 || broken.FailedShare != 1 || e.Recommended != "baseline" {
		t.Errorf("got %+v", broken)
	}
	b.expect(exitCheck, "threshold", "experiment", path, "--repeats", "1", "--users", "1", "--threshold", "throughput > 1000000", "--out", out+"2")

	good, bad := filepath.Join(out, "trials", "00-baseline", "1"), filepath.Join(out, "trials", "01-broken", "2", "recording.jsonl.gz")
	if same := b.decode(b.expect(exitOK, "", "compare", good, good, "--json")); same.Regression || same.Kind != "comparison" {
		t.Errorf("got %+v", same)
	}
	if text := b.expect(exitCheck, "worse", "compare", good, bad, "--tolerance", "0.2"); !strings.Contains(text, "Regression at 2 users") {
		t.Errorf("got %s", text)
	}
	b.expect(exitUsage, "no load in common", "compare", good, filepath.Join(out+"2", "trials", "00-baseline", "1"))
}

func TestExperimentAndCompareRefuseMistakes(t *testing.T) {
	b := newExperimentBench(t)
	path := b.scenario("variants: [{name: tuned, postgres: {work_mem: 8MB}}]")
	b.expect(exitUsage, "a scenario file", "experiment")
	b.expect(exitUsage, "missing.yaml", "experiment", filepath.Join(b.dir, "missing.yaml"))
	b.expect(exitUsage, "--repeats", "experiment", path, "--repeats", "0")
	b.expect(exitUsage, "--allow-changes", "experiment", path, "--db", "dbname=unused", "--out", b.dir)
	b.expect(exitOK, "Nothing to undo", "experiment", "--undo")
	b.expect(exitUsage, "--tolerance", "compare", "a", "b", "--tolerance", "lots")
	b.expect(exitUsage, "scenario.yaml", "compare", path, path)
}
