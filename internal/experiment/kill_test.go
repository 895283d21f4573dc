//go:build unix

package experiment

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// The apply command, the last change of a trial, blocks: so the signal is sure
// to land between the changes and their undo.
const killedScenario = `
target: %s
database: ${DSN}
requests: [{name: get, path: /}]
load: {users: 1, duration: 200ms, warmup: 0s}
repeats: 1
variants:
  - name: tuned
    postgres: {work_mem: 9MB, synchronous_commit: "off"}
    storage: {orders: {fillfactor: 50}}
    apply: touch applied; sleep 300
    undo: rm applied
`

func TestTheRealProgramRestoresTheDatabaseAfterASignal(t *testing.T) {
	t.Parallel()
	dir, stateDir := t.TempDir(), t.TempDir()
	program := filepath.Join(t.TempDir(), "chokepoint")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/chokepoint").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, output)
	}
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Millisecond) }))
	defer target.Close()
	server := pgtest.Server(t, pglocal.Options{})
	dsn := server.DSN("postgres")
	sql(t, dsn, "CREATE TABLE orders ()", "ALTER SYSTEM SET work_mem = '7MB'")
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	path, applied := filepath.Join(dir, "scenario.yaml"), filepath.Join(dir, "applied")
	if err := os.WriteFile(path, fmt.Appendf(nil, killedScenario, target.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	state := func() string {
		_, err := os.Stat(applied)
		return fmt.Sprint(autoConf(t, server), err == nil, sql(t, dsn, `SELECT concat_ws(' ', '', current_setting('work_mem'),
			current_setting('synchronous_commit'), reloptions) FROM pg_class WHERE relname = 'orders'`))
	}
	before := state()

	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"experiment"}, args...)...)
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "DSN="+dsn, "CHOKEPOINT_STATE_DIR="+stateDir)
		return cmd
	}
	signalMidTrial := func(with os.Signal) (exitCode int) {
		var output strings.Builder
		cmd := command(path, "--allow-changes")
		cmd.Stderr = &output
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		changed, _ := poll(t.Context(), time.Minute, func() (bool, error) { return strings.HasSuffix(state(), "true 9MB off {fillfactor=50}"), nil })
		if err := errors.Join(cmd.Process.Signal(with), cmd.Wait()); !changed {
			t.Fatalf("the variant was never applied: %v\n%s", err, &output)
		}
		return cmd.ProcessState.ExitCode()
	}

	if code := signalMidTrial(os.Interrupt); code != 130 || state() != before {
		t.Fatalf("Ctrl-C exited %d and left\n%s", code, state())
	}

	// What is handled here reaches a child as the default, even if the tests run under nohup.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	if code := signalMidTrial(syscall.SIGHUP); code != 130 || state() != before {
		t.Fatalf("a hang-up exited %d and left\n%s", code, state())
	}

	// With nobody reading, under nohup, and hung up on by its own apply command.
	closed, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	defer output.Close()
	unattended, out := filepath.Join(dir, "unattended.yaml"), filepath.Join(dir, "out")
	text := strings.Replace(fmt.Sprintf(killedScenario, target.URL), "sleep 300", "kill -HUP $PPID", 1)
	if err := os.WriteFile(unattended, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := command(unattended, "--allow-changes", "--out", out)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `exec nohup "$@"`, "sh"}, cmd.Args...)
	cmd.Stdout, cmd.Stderr = output, output
	err = cmd.Run()
	if saved, _ := os.ReadFile(filepath.Join(out, "result.json")); cmd.ProcessState.ExitCode() != 1 || state() != before ||
		!strings.Contains(string(saved), "tuned") || strings.Contains(string(saved), "ended early") {
		t.Fatalf("unattended, it gave %v, left\n%s\nand saved %s", err, state(), saved)
	}

	if signalMidTrial(os.Kill); state() == before {
		t.Fatal("the kill came too late to test anything")
	}
	journals, _ := filepath.Glob(filepath.Join(stateDir, "*"))
	if journal, err := os.ReadFile(journals[0]); err != nil || strings.Contains(string(journal), password(dsn)) {
		t.Errorf("the journal holds the password: %v\n%s", err, journal)
	}
	if output, err := command(path, "--allow-changes").CombinedOutput(); err == nil || !strings.Contains(string(output), "experiment --undo") {
		t.Errorf("the next start gave %v\n%s", err, output)
	}
	for _, want := range []string{"Undid", "Nothing to undo"} {
		if output, err := command("--undo").CombinedOutput(); err != nil || !strings.Contains(string(output), want) || state() != before {
			t.Errorf("--undo gave %v\n%sand left\n%s\nwant\n%s", err, output, state(), before)
		}
	}
}
