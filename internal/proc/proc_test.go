//go:build unix

package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stubborn has a grandchild, and both ignore SIGTERM.
const stubborn = `trap '' TERM; sleep 300 & echo up; wait`

// TestMain lets the test binary play a supervisor that gets killed.
func TestMain(m *testing.M) {
	if os.Getenv("PROC_TEST_SUPERVISOR") == "" {
		os.Exit(m.Run())
	}
	dir, err := NewTempDir("proc-test-", nil)
	if err == nil {
		fmt.Println(dir.Path)
		err = Run(context.Background(), Command{Shell: stubborn, Stdout: os.Stdout})
	}
	panic(err)
}

// witness returns a pipe for children to inherit. Its end is read only once
// every one of them has died, which no process id could show without a race.
func witness(t *testing.T) (*bufio.Reader, *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	if err := r.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return bufio.NewReader(r), w
}

func readLine(t *testing.T, r *bufio.Reader) string {
	t.Helper()
	line, err := r.ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

func allDied(t *testing.T, r io.Reader) {
	t.Helper()
	if _, err := io.ReadAll(r); err != nil {
		t.Fatalf("a process still holds the pipe: %v", err)
	}
}

func TestStopEndsAGroupThatIgnoresSIGTERM(t *testing.T) {
	r, w := witness(t)
	p, err := Start(Command{Shell: stubborn, Stdout: w})
	if err != nil {
		t.Fatal(err)
	}
	w.Close()
	readLine(t, r)
	p.Stop(50 * time.Millisecond)
	p.Stop(0)
	allDied(t, r)
	if err := p.Err(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("Err() = %v", err)
	}
}

func TestStopAsksFirst(t *testing.T) {
	r, w := witness(t)
	p, err := Start(Command{Shell: `trap 'echo asked; exit 0' TERM; echo up; while :; do sleep 0.05; done`, Stdout: w})
	if err != nil {
		t.Fatal(err)
	}
	w.Close()
	readLine(t, r)
	p.Stop(time.Minute)
	if line := readLine(t, r); line != "asked" || p.Err() != nil {
		t.Errorf("it printed %q and ended with %v", line, p.Err())
	}
}

func TestWhatAChildLeavesBehindEndsWithIt(t *testing.T) {
	r, w := witness(t)
	var tail Tail
	err := Run(t.Context(), Command{Shell: `sleep 300 & echo "$WORD" >&2; exit 7`, Env: []string{"WORD=bye"}, Stdout: w, Stderr: &tail})
	w.Close()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 7 || tail.String() != "\n  bye" {
		t.Errorf("got %v and %q", err, &tail)
	}
	allDied(t, r)
}

func TestKeepBackgroundSparesIt(t *testing.T) {
	r, w := witness(t)
	gate := filepath.Join(t.TempDir(), "gate")
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Run(t.Context(), Command{Args: []string{"sh", "-c", `cat "$0" &`, gate}, Stdout: w, KeepBackground: true}); err != nil {
		t.Fatal(err)
	}
	w.Close()
	go func() { _ = os.WriteFile(gate, []byte("alive\n"), 0) }()
	if line := readLine(t, r); line != "alive" {
		t.Errorf("got %q", line)
	}
}

func TestNothingOutlivesAKilledSupervisor(t *testing.T) {
	r, w := witness(t)
	supervisor := exec.Command(os.Args[0])
	supervisor.Env, supervisor.Stdout = append(os.Environ(), "PROC_TEST_SUPERVISOR=1"), w
	supervisor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := supervisor.Start(); err != nil {
		t.Fatal(err)
	}
	w.Close()
	dir := readLine(t, r)
	readLine(t, r)
	if err := syscall.Kill(-supervisor.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = supervisor.Wait()
	allDied(t, r)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(dir); os.IsNotExist(err) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s is still there", dir)
		}
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	if _, err := Start(Command{Args: []string{"no-such-program"}, Stdout: io.Discard}); err == nil || !strings.Contains(err.Error(), "no-such-program") {
		t.Errorf("got %v", err)
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	var tail Tail
	for i := range 5000 {
		fmt.Fprintln(&tail, "line", i)
	}
	if text := tail.String(); !strings.HasPrefix(text, "\n  line 4980\n") || !strings.HasSuffix(text, "line 4999") {
		t.Errorf("got %q", text)
	}
}
