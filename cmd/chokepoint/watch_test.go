//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

func TestWatchNamesPgbenchsHotRow(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, pglocal.Options{})
	dsn, pgbench := server.DSN("postgres"), filepath.Join(server.BinDir(), "pgbench")
	if output, err := exec.Command(pgbench, "--initialize", "--scale=1", dsn).CombinedOutput(); err != nil {
		t.Fatalf("pgbench: %v\n%s", err, output)
	}
	// As it comes, the lock is held for under a millisecond, and a busy machine's cores would be the limit.
	execSQL(t, dsn, `CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.05); RETURN NEW; END $$;
		CREATE TRIGGER linger BEFORE INSERT ON pgbench_history FOR EACH ROW EXECUTE FUNCTION linger()`)

	// The watch begins once the queue stands, so that a slow start is no part of it.
	load := exec.CommandContext(t.Context(), pgbench, "-c", "8", "-T", "600", dsn)
	must(t, load.Start())
	t.Cleanup(func() { _ = load.Wait() }) // it is killed
	conn, err := pgx.Connect(t.Context(), dsn)
	must(t, err)
	eventually(t, "a queue", func() (stands bool) {
		must(t, conn.QueryRow(t.Context(), "SELECT count(*) >= 6 FROM pg_locks WHERE NOT granted").Scan(&stands))
		return stands
	})
	must(t, conn.Close(t.Context()))

	r := measure(t, "watch", "--db", dsn, "--duration=4s").exits(0).saved()
	if r.Verdict.Limit != result.RowLock || r.Verdict.Object != "public.pgbench_branches" || r.Run.Unit != "tx/s" {
		t.Errorf("got %s on %q in %s: %s", r.Verdict.Limit, r.Verdict.Object, r.Run.Unit, prose(r))
	}
}

func TestAWatchedCommandThatSucceedsEndsTheWatch(t *testing.T) {
	t.Parallel()
	v := measure(t, "watch", "--db", pgtest.Database(t), "--", "echo", "all done").exits(0)
	if r := v.saved(); r.Run.Ended != "complete" {
		t.Errorf("the run ended as %q, want complete", r.Run.Ended)
	}
	wantText(t, v.stderr.String(), "all done")
}

func TestAWatchedCommandThatFailsExitsOneWithTheResultSaved(t *testing.T) {
	t.Parallel()
	v := measure(t, "watch", "--db", pgtest.Database(t), "--", "sh", "-c", "echo out of luck; exit 7")
	if r := v.exits(1).complains("watched command", "7").saved(); r.Run.Ended != "failed" {
		t.Errorf("the run ended as %q, want failed", r.Run.Ended)
	}
	wantText(t, v.stderr.String(), "out of luck")
}

func TestWatchJoinsTheRequestsOfK6(t *testing.T) {
	t.Parallel()
	k6 := testtools.Optional(t, "k6")
	dsn := withTenants(t, pgtest.Server(t, pglocal.Options{}).DSN("postgres"))
	script := fmt.Sprintf(`import http from "k6/http";
export const options = {vus: 6, iterations: 60};
export default function () { http.get(%q); }`, serve(t, dsn).url+"/row")

	r := measure(t, "watch", "--db", dsn, "--k6", "k6.json", "--",
		k6, "run", "--no-usage-report", "--address=127.0.0.1:0", "--quiet", "--out", "json=k6.json", "script.js",
	).withFile("script.js", script).exits(0).saved()
	if r.Run.Mode != "k6" || r.Run.Unit != "req/s" || r.Verdict.Limit != result.RowLock || r.Verdict.Object != "public.tenants" {
		t.Errorf("got %s on %q, from %+v: %s", r.Verdict.Limit, r.Verdict.Object, r.Run, prose(r))
	}
	if len(r.Steps) == 0 || r.Steps[0].Users != 6 || r.Steps[0].LatencyMS.P50 < 50 {
		t.Errorf("want a step of 6 users, with k6's latencies, got %+v", r.Steps)
	}
}

func TestAWatchedCommandEndsWithTheWatch(t *testing.T) {
	t.Parallel()
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		command := newChild(t)
		v := measure(t, "watch", "--db", pgtest.Database(t), "--", "sh", "-c", `sleep 600 & echo $! >pid && mv pid "$0"; wait`, command.pidFile).start()
		eventually(t, "the command to start", func() bool {
			_, err := os.Stat(command.pidFile)
			return err == nil
		})
		must(t, v.cmd.Process.Signal(signal))
		v.exits(code).reported().exits(0)
		command.wantGone()
	}
}

func TestAFileThatIsNotK6sExitsTwoWithTheWatchSaved(t *testing.T) {
	t.Parallel()
	v := measure(t, "watch", "--db", pgtest.Database(t), "--duration=500ms", "--k6", "summary.json").withFile("summary.json", "p95: 12ms\n")
	v.exits(2).complains("summary.json").saved()
}
