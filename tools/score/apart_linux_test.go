package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// insideVariable is set for the test binary that runs in namespaces of its own.
const insideVariable = "SCORE_TEST_INSIDE"

func TestTheToolsHostSeesNoOtherProcessAndHasItsOwnNetwork(t *testing.T) {
	if os.Getenv(insideVariable) != "" {
		lookAround(t)
		return
	}
	if err := checkApart(options{}); err != nil {
		t.Skip("NOT TESTED:", err)
	}
	isolate := slices.Clip(slices.Concat(ownProcesses[1:], []string{"--net"}))
	if output, err := exec.Command("unshare", append(isolate, "true")...).CombinedOutput(); err != nil {
		t.Skipf("NOT TESTED: no namespace can be made here: %s", output)
	}
	inside := exec.CommandContext(t.Context(), "unshare", append(isolate, os.Args[0], "-test.run", t.Name())...)
	inside.Env = append(os.Environ(), insideVariable+"=1")
	if output, err := inside.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func lookAround(t *testing.T) {
	on, stop, err := layOut(t.Context(), false)
	defer stop()
	if err != nil {
		t.Fatal(err)
	}
	args := on.tool.command("sh", "-c", "echo /proc/[0-9]*; ip -4 -o address show scope global")
	output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	want := regexp.MustCompile(`^/proc/1\n.*inet 10.0.0.3 peer 10.0.0.1/.*\n.*inet 10.0.0.3 peer 10.0.0.2/.*\n$`)
	if err != nil || !want.Match(output) {
		t.Errorf("%v: %s", err, output)
	}
}

func TestTheServiceExportsItsCPUTime(t *testing.T) {
	used := func() float64 {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	before := used()
	for before < 0.1 {
		before = used()
	}
	reply := httptest.NewRecorder()
	withMetrics(nil).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, metricsPath, nil))
	_, figure, _ := strings.Cut(reply.Body.String(), "\nprocess_cpu_seconds_total ")
	// User and system time are each cut to a tick.
	if got, err := strconv.ParseFloat(strings.TrimSpace(figure), 64); err != nil || got < before-0.021 || got > used() {
		t.Errorf("exported %q after %.3f s", reply.Body, before)
	}
}

func TestRunsApartAreKeptAndReplayedOnTheirOwn(t *testing.T) {
	near, apart, blind := sheet{Set: "mixes", Case: "row"}, sheet{Set: "mixes", Case: "row", Layout: "apart"}, sheet{Set: "mixes", Case: "row", Layout: "apart-no-cpu"}
	if near.name() != "row-0" || apart.name() != "row-0-apart" || near.column() != "mixes" || blind.column() != "mixes apart-no-cpu" {
		t.Error(near.name(), apart.name(), near.column(), blind.column())
	}
	for args, want := range map[string][3]bool{"": {true, true, true}, "-apart": {false, true, false}, "-apart -cpu=false": {false, false, true}} {
		opts, err := parseOptions(strings.Fields("-replay kept "+args), io.Discard)
		if got := [3]bool{opts.replays(near), opts.replays(apart), opts.replays(blind)}; err != nil || got != want {
			t.Errorf("%q replays %v, %v", args, got, err)
		}
	}
}
