package diagnose

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// truth is how a recorded service was built, as the scorer keeps it.
type truth struct {
	Limit      result.Limit         `json:"limit"`
	Also       result.Limit         `json:"also"`
	Object     string               `json:"object"`
	Request    string               `json:"request"`
	Background string               `json:"background"`
	Findings   []result.FindingKind `json:"findings"`
}

func recordings(t *testing.T) []string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.jsonl.gz")
	if len(paths) == 0 {
		t.Fatal("testdata has no recordings")
	}
	return paths
}

func replay(t *testing.T, path string) *Diagnosis {
	t.Helper()
	d := New()
	if err := record.ReadFiles([]string{path}, d.Add); err != nil {
		t.Fatal(err)
	}
	return d
}

// The recordings are of real runs, in the format of their day, and are never
// rewritten: they also show that old recordings still open. -update rewrites
// the wording expected of them, and cannot change their truth.
func TestRecordedRunsKeepTheirVerdicts(t *testing.T) {
	for _, path := range recordings(t) {
		base := strings.TrimSuffix(path, ".jsonl.gz")
		t.Run(filepath.Base(base), func(t *testing.T) {
			t.Parallel()
			d := replay(t, path)
			r := consistent(t, d.Result())
			slices.Reverse(d.estimators)
			if reversed := d.Result(); reversed.Verdict.Summary != r.Verdict.Summary {
				t.Errorf("the order of the estimators matters: in reverse, the verdict is\n%s", reversed.Verdict.Summary)
			}
			checkTruth(t, base+".truth.json", r)
			if *update {
				if err := os.WriteFile(base+".golden", []byte(outline(r)), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(base + ".golden"); err != nil || outline(r) != string(want) {
				t.Errorf("got\n%s\nwant (%v; -update accepts the change)\n%s", outline(r), err, want)
			}
		})
	}
}

func TestBesideAStandbyReplicasAreSaidToBeTheServices(t *testing.T) {
	if r := replay(t, "testdata/nodes-standby-scan-2.jsonl.gz").Result(); !slices.Contains(r.WouldNot, "more replicas of the service") {
		t.Errorf("for a standby whose cores are full, these would not help: %q", r.WouldNot)
	}
}

func checkTruth(t *testing.T, path string, r *result.Result) {
	t.Helper()
	var sheet struct {
		Truth truth `json:"truth"`
	}
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &sheet)
	}
	if err != nil {
		t.Fatal(err)
	}
	want, got := sheet.Truth, r.Verdict
	if got.Limit != want.Also && (got.Limit != want.Limit || want.Object != "" && got.Object != want.Object) {
		t.Errorf("the verdict is %s %s, want %s %s", got.Limit, got.Object, want.Limit, want.Object)
	}
	if want.Request != "" && got.Request != want.Request || want.Background != "" && got.Background != want.Background {
		t.Errorf("the verdict blames %q%q, want %q%q", got.Request, got.Background, want.Request, want.Background)
	}
	for _, kind := range want.Findings {
		if !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Kind == kind }) {
			t.Errorf("the finding %s is missing", kind)
		}
	}
}

// outline is what a reader would act on.
func outline(r *result.Result) string {
	var b strings.Builder
	fmt.Fprintln(&b, r.Verdict.Summary)
	fmt.Fprintln(&b, "confidence:", r.Verdict.Confidence)
	for _, c := range r.Ceilings {
		fmt.Fprintf(&b, "ceiling: %s, %s\n", c.Label, units.Number(c.PerSecond))
	}
	for _, fix := range r.Fixes {
		if fmt.Fprint(&b, "fix: ", fix.Advice); fix.Predicted != nil {
			fmt.Fprint(&b, " → ", units.Number(*fix.Predicted))
		}
		fmt.Fprintln(&b)
	}
	for _, f := range r.Findings {
		fmt.Fprintln(&b, strings.TrimSpace(fmt.Sprint("finding: ", f.Kind, " ", f.Object, " ", f.Request)))
	}
	if c := r.Capacity; c != nil {
		fmt.Fprintln(&b, c.Summary)
		for _, step := range c.Plan {
			fmt.Fprintln(&b, "plan:", step.Advice, "→", units.Number(step.Reaches))
		}
		fmt.Fprintln(&b, c.Outlook)
	}
	if r.Proof != nil {
		fmt.Fprintf(&b, "proof: %s. %s\n", r.Proof.Outcome, r.Proof.Summary)
	}
	return b.String()
}
