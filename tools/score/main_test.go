package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/faults"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == childCommand {
		main()
	}
	pgtest.Main(m)
}

func TestBadUsageExitsTwoAndSaysWhy(t *testing.T) {
	for args, want := range map[string]string{
		"-seeds 1,x":         "not a whole number",
		"-seeds 1,1":         "twice",
		"-cases (":           "missing closing",
		"-cases ^$":          "widen -cases",
		"-set other":         faults.Catalogue,
		"-keep a -replay b":  "leave out -keep",
		"-apart -prove":      "runs no tap",
		"-apart -set stalls": "cannot run apart",
		"-cpu=false":         "is for -apart",
		"-with index":        "is for -serve",
		"-parallel 0":        "above zero",
		"-sound -replay a":   "starts nothing",
		"row-brief":          "unexpected argument",
	} {
		var stderr strings.Builder
		if code := run(t.Context(), strings.Fields(args), io.Discard, &stderr); code != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d with %q, want 2 with %q", args, code, &stderr, want)
		}
	}
}

func TestACaseRunsAsChildProcesses(t *testing.T) {
	opts, err := parseOptions([]string{"-cases", "decoy-beside-pool"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := opts.chosen(3)
	if err != nil {
		t.Fatal(err)
	}
	direct := func(dsn string) (string, error) { return dsn, nil }
	running, err := cases[0].Start(t.Context(), subject.Broken, subject.Place{Dir: t.TempDir(), Admin: pgtest.Database(t), Route: direct})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := running.Stop(); err != nil {
			t.Error(err)
		}
	}()
	reply, err := http.Get(running.Target)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		t.Errorf("answered %s", reply.Status)
	}
}

func TestAChildThatCannotStartSaysWhy(t *testing.T) {
	_, err := startChild(t.Context(), host{}, serviceJob, formName{set: faults.Catalogue, caseName: "absent", form: subject.Broken})
	if err == nil || !strings.Contains(err.Error(), `named "absent"`) {
		t.Errorf("got %v", err)
	}
}

func TestAKeptSheetReadsBackBesideItsRecording(t *testing.T) {
	dir := t.TempDir()
	recording := filepath.Join(dir, "recording")
	if err := os.WriteFile(recording, []byte("content"), 0o600); err != nil {
		t.Fatal(err)
	}
	want := sheet{Set: "reports", Case: "row", Seed: 4, Tap: true, Truth: hotRow, FixedThroughput: 12.5}
	if err := keep(dir, want, recording); err != nil {
		t.Fatal(err)
	}
	if got, err := readSheet(filepath.Join(dir, "row-4-tap.truth.json")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "row-4-tap.jsonl.gz")); err != nil || string(got) != "content" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEveryGoldenTruthLoadsIntoItsSet(t *testing.T) {
	paths, _ := filepath.Glob("../../internal/diagnose/testdata/*" + truthSuffix)
	if len(paths) == 0 {
		t.Fatal("there are no truth files")
	}
	for _, path := range paths {
		if s, err := readSheet(path); err != nil || !slices.Contains(setNames(), s.Set) {
			t.Errorf("%s: set %q, %v", path, s.Set, err)
		}
	}
}

func TestNoTwoSubjectsShareAName(t *testing.T) {
	entries, err := options{cases: regexp.MustCompile("")}.chosen(1)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, e := range entries {
		name := e.About().Name
		if seen[name] {
			t.Errorf("%s would overwrite another's kept recording", name)
		}
		seen[name] = true
	}
}
