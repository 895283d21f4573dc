//go:build unix

package main

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// untilStopped is a step that outlasts every test.
var untilStopped = []string{"--users=2", "--duration=10m", "--warmup=0s"}

func TestAServiceThatDiesEndsTheRun(t *testing.T) {
	t.Parallel()
	service := newChild(t)
	v := measure(t, "run", append(untilStopped, "/ok", service.flag())...).start().untilMeasured()
	must(t, syscall.Kill(service.pid(), syscall.SIGKILL))

	r := v.exits(1).complains("the service died", "replica-1.log").saved()
	wantNoVerdict(t, r)
	if r.Run.Ended != "failed" || onlyStep(t, r).OK == 0 {
		t.Errorf("it ended as %q with %d successes, want failed with those measured", r.Run.Ended, r.Steps[0].OK)
	}
}

func TestATargetThatGoesAwayEndsTheRun(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	v := measure(t, "run", target.url+"/ok", "--users=1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20", "--duration=1s", "--warmup=0s")
	v.start().untilMeasured()
	target.stop()

	wantNoVerdict(t, v.exits(1).complains("went away", target.url[len("http://"):]).saved())
}

func TestBrokenRepliesAreCountedAndNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ path, timeout, cause string }{
		{"/hang", "200ms", record.ErrorTimeout},
		{"/endless", "200ms", record.ErrorTimeout},
		{"/garbage", "1m", record.ErrorProtocol},
	} {
		t.Run(c.path[1:], func(t *testing.T) {
			t.Parallel()
			service := newChild(t)
			r := measure(t, "run", c.path, service.flag(), "--users=2", "--requests=8", "--timeout", c.timeout).exits(0).saved()
			if step := onlyStep(t, r); step.OK != 0 || step.Errors[c.cause] != 8 {
				t.Errorf("%d successes and the errors %v, want 8 of %s", step.OK, step.Errors, c.cause)
			}
			wantText(t, prose(r), c.cause)
			wantNoVerdict(t, r)
			service.wantGone()
		})
	}
}

func TestADatabaseThatRestartsLeavesAMarkedGap(t *testing.T) {
	t.Parallel()
	server, service := pgtest.Server(t, pglocal.Options{}), newChild(t)
	v := measure(t, "run", append(untilStopped, "/row", service.flag(), "--db", withTenants(t, server.DSN("postgres")))...)
	v.start().untilMeasured()
	must(t, server.Restart(t.Context()))
	eventually(t, "samples after the gap", func() bool {
		var lost, resumed bool
		must(t, record.ReadFiles([]string{v.path(outFolder)}, func(r record.Record) {
			lost = lost || r.Notice != nil && r.Notice.Kind == record.NoticeLost
			resumed = resumed || lost && r.Activity != nil
		}))
		return resumed
	})
	must(t, v.cmd.Process.Signal(os.Interrupt))

	r := v.exits(130).saved()
	wantNoVerdict(t, r)
	wantText(t, r.Verdict.Summary, "restart")
	if events := onlyStep(t, r).Events; !slices.Contains(events, "gap") {
		t.Errorf("the step's events are %v, want a gap", events)
	}
	service.wantGone()
}

func TestADatabaseThatRunsOutOfConnectionsIsTheLimit(t *testing.T) {
	t.Parallel()
	settings := map[string]string{"max_connections": "5", "superuser_reserved_connections": "0"}
	dsn, service := pgtest.Server(t, pglocal.Options{Settings: settings}).DSN("postgres"), newChild(t)

	r := measure(t, "run", "/connect", service.flag(), "--db", dsn, "--users=1,12", "--duration=2s", "--warmup=500ms").exits(0).saved()
	if r.Verdict.Limit != result.ConnectionLimit || r.Steps[1].Errors["503"] == 0 {
		t.Errorf("the limit is %s, with the errors %v: %s", r.Verdict.Limit, r.Steps[1].Errors, prose(r))
	}
	service.wantGone()

	for range 5 {
		var conn *pgx.Conn
		eventually(t, "a free connection", func() bool {
			conn, _ = pgx.Connect(t.Context(), dsn) // nil until the run's backends have ended
			return conn != nil
		})
		defer conn.Close(t.Context())
	}
	measure(t, "watch", "--db", dsn, "--duration=1s").exits(1).complains("database", "too many clients")
}

func TestAFullDiskEndsTheRunAndKeepsWhatWasWritten(t *testing.T) {
	t.Parallel()
	service := newChild(t)
	// Files may grow to 8 blocks: a few seconds of this recording.
	v := measure(t, "run", append(untilStopped, "/ok", service.flag())...).under("-f 8")

	live := v.exits(1).complains("cannot write the recording", record.FileName, "file too large").result()
	if live.Run.Ended != "failed" {
		t.Errorf("the run ended as %q, want failed", live.Run.Ended)
	}
	stored := v.reported().exits(0).result()
	wantText(t, prose(stored), "cut short")
	if onlyStep(t, stored).OK == 0 {
		t.Error("the recording holds none of the successes")
	}
	service.wantGone()
}

func TestALowFileLimitIsBlamedOnTheGenerator(t *testing.T) {
	t.Parallel()
	target := serve(t, "")
	r := measure(t, "run", target.url+"/ok", "--users=200", "--duration=1s", "--warmup=0s").under("-n 64").exits(0).saved()
	if r.Verdict.Limit != result.LoadGenerator || onlyStep(t, r).Errors[record.ErrorOutOfFiles] == 0 {
		t.Fatalf("the limit is %s, with the errors %v: %s", r.Verdict.Limit, r.Steps[0].Errors, prose(r))
	}
	wantText(t, r.Fixes[0].Advice, "ulimit -n")
}

func TestASignalKeepsWhatWasMeasured(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			service := newChild(t)
			v := measure(t, "run", append(untilStopped, "/ok", service.flag())...).start().untilMeasured()
			must(t, v.cmd.Process.Signal(signal))

			var r *result.Result
			ended := "interrupted"
			if signal == syscall.SIGKILL {
				r, ended = v.exits(-1).reported().exits(0).result(), "killed"
			} else {
				r = v.exits(130).complains("interrupted").saved()
			}
			if r.Run.Ended != ended || onlyStep(t, r).OK == 0 {
				t.Errorf("it ended as %q with %d successes, want %s with those measured", r.Run.Ended, r.Steps[0].OK, ended)
			}
			wantText(t, prose(r), ended)
			service.wantGone()
		})
	}
}
