//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestAHotRowIsNamedAndRedactLeavesItsKeyOut(t *testing.T) {
	t.Parallel()
	dsn := withTenants(t, pgtest.Server(t, pglocal.Options{}).DSN("postgres"))
	args := []string{serve(t, dsn).url + "/row", "--db", dsn, "--users=1,6", "--requests=50"}

	verdict := measure(t, "run", args...).exits(0).saved().Verdict
	if verdict.Limit != result.RowLock || verdict.Object != "public.tenants" || !strings.Contains(verdict.Row, hotKey) {
		t.Errorf("want the row %s of public.tenants, got %+v", hotKey, verdict)
	}
	redacted := measure(t, "run", append(args, "--redact")...).exits(0)
	if verdict := redacted.saved().Verdict; verdict.Object != "public.tenants" {
		t.Errorf("want public.tenants still named, got %+v", verdict)
	}
	redacted.neverWrote(hotKey)
}

func TestCheckSendsOneRequestAndShowsTheReply(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	v := chokepoint(t, "run", target.url+"/ok", "--db", pgtest.Database(t), "--check").exits(0)
	wantText(t, v.stdout.String(), "200", "all is well", "PostgreSQL")
	if n := target.received.Load(); n != 1 {
		t.Errorf("%d requests were sent, want 1", n)
	}
	chokepoint(t, "run", target.url+"/absent", "--check").exits(1).complains("404")
}

func TestRequestsSendsExactlyThatMany(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"--users=7", "--rate=400"} {
		target := serve(t, "")
		step := onlyStep(t, measure(t, "run", target.url+"/ok", load, "--requests=101").exits(0).saved())
		if step.Scheduled != 101 || step.OK != 101 || target.received.Load() != 101 {
			t.Errorf("%s: %d scheduled, %d ok and %d received, want 101", load, step.Scheduled, step.OK, target.received.Load())
		}
	}
}

func TestTheRampStopsAtMaxUsers(t *testing.T) {
	t.Parallel()
	// Three steps: too few for the ramp to take a slow machine for saturation.
	r := measure(t, "run", serve(t, "").url+"/ok", "--max-users=3", "--requests=20").exits(0).saved()
	var users []int
	for _, step := range r.Steps {
		users = append(users, step.Users)
	}
	if !slices.Equal(users, []int{1, 2, 3}) {
		t.Errorf("the steps had %v users, want 1, 2 and 3", users)
	}
}

func TestTheRampAsksBeforeLoadingAnotherHost(t *testing.T) {
	t.Parallel()
	const elsewhere = "shop.invalid" // reserved: it never resolves
	chokepoint(t, "run", "http://"+elsewhere).exits(2).complains("nothing was sent", elsewhere, "--yes")
	chokepoint(t, "run", "http://"+elsewhere, "--yes").exits(1).complains("target", elsewhere)
}

func TestAFailedThresholdExitsThree(t *testing.T) {
	t.Parallel()
	args := []string{serve(t, "").url + "/ok", "--users=2", "--requests=40", "--threshold", "failed < 1%"}
	measure(t, "run", args...).exits(0)

	v := measure(t, "run", append(args, "--threshold", "p50 < 1ms", "--junit", "junit.xml")...).exits(3).complains("p50 < 1ms")
	if got := v.saved().Thresholds; len(got) != 2 || !got[0].Passed || got[1].Passed {
		t.Errorf("want the first passed and the second failed, got %+v", got)
	}
	wantText(t, v.everythingWritten()["junit.xml"], "<failure")
	v.reported().exits(3)
}

func TestAGaugeThatGrowsIsABacklog(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	r := measure(t, "run", target.url+"/ok", "--rate=50", "--duration=3s", "--warmup=0s",
		"--gauge", "orders="+target.url+"/queue#orders.waiting").exits(0).saved()
	if !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Kind == result.Backlog && f.Object == "orders" }) {
		t.Errorf("no backlog of orders in %+v, from %+v", r.Findings, r.Gauges)
	}
}

func TestATapWithoutTrafficSaysSo(t *testing.T) {
	t.Parallel()
	r := measure(t, "run", serve(t, "").url+"/ok", "--db", pgtest.Database(t), "--tap=127.0.0.1:0", "--users=1", "--requests=20").exits(0).saved()
	wantText(t, prose(r), "the tap saw no traffic")
}

func TestWithoutOutARunGetsAFolderAndPlainText(t *testing.T) {
	t.Parallel()
	v := chokepoint(t, "run", serve(t, "").url+"/ok", "--users=1", "--requests=20").exits(0)
	wantText(t, v.stdout.String(), "users", "req/s", "--db")
	if output := v.stdout.String() + v.stderr.String(); strings.ContainsAny(output, "\x1b\r") {
		t.Errorf("piped output holds terminal controls: %q", output)
	}
	folders, err := filepath.Glob(v.path("chokepoint-runs", "*"))
	if err != nil || len(folders) != 1 {
		t.Fatalf("the folders are %v (%v), want one", folders, err)
	}
	for _, name := range []string{record.FileName, "result.json", "report.html"} {
		_, err := os.Stat(filepath.Join(folders[0], name))
		must(t, err)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	wantText(t, chokepoint(t, "--version").exits(0).stdout.String(), "chokepoint version ")
	for _, shell := range []string{"bash", "zsh", "fish"} {
		wantText(t, chokepoint(t, "completion", shell).exits(0).stdout.String(), shell+" completion", "__complete")
	}
	wantText(t, chokepoint(t, "__complete", "run", "--max").exits(0).stdout.String(), "--max-users")
}
