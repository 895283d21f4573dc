package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/tools/score/faults"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == childCommand {
		main()
	}
	pgtest.Main(m)
}

func TestBadUsageExitsTwoAndSaysWhy(t *testing.T) {
	for args, want := range map[string]string{
		"-seeds 1,x":        "not a whole number",
		"-seeds 1,1":        "twice",
		"-cases (":          "missing closing",
		"-cases ^$":         "widen -cases",
		"-set other":        faults.DefaultSet,
		"-keep a -replay b": "leave out -keep",
		"row-brief":         "unexpected argument",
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
	logins, err := cases[0].Install(t.Context(), pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	name := formName{set: opts.set, seed: 3, caseName: cases[0].Name, form: brokenForm}
	for job, dsn := range map[string]string{serviceJob: logins.Service, backgroundJob: logins.Background} {
		child, err := startChild(t.Context(), job, name, "DATABASE_URL="+dsn, "PORT="+strconv.Itoa(port))
		if err != nil {
			t.Fatal(err)
		}
		defer child.stop()
	}
	reply, err := http.Get("http://" + loopback(port))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		t.Errorf("answered %s", reply.Status)
	}
}

func TestAChildThatCannotStartSaysWhy(t *testing.T) {
	_, err := startChild(t.Context(), serviceJob, formName{set: faults.DefaultSet, caseName: "absent", form: brokenForm})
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
	want := sheet{Case: "row", Seed: 4, Tap: true, Truth: hotRow, FixedThroughput: 12.5}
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
