package pglocal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const (
	startTimeout = 2 * time.Minute
	stopGrace    = 15 * time.Second
	// The files through which RestartCommand asks for a restart, and learns
	// that it failed.
	restartRequest = "restart"
	restartFailure = "restart-failed"
)

// launchOnFreePort tries again if another program takes the port first.
func (s *Server) launchOnFreePort(ctx context.Context) (err error) {
	for range 3 {
		if s.port, err = proc.FreePort(); err != nil {
			return err
		}
		if err = s.launch(ctx); err == nil || !strings.Contains(err.Error(), "could not bind") {
			break
		}
	}
	return err
}

func (s *Server) launch(ctx context.Context) error {
	var output proc.Tail
	command := s.command(&output, "postgres", "-D", s.DataDir(), "-h", strings.Trim("127.0.0.1,"+s.alsoListen, ","), "-p", strconv.Itoa(s.port))
	// An immediate shutdown: it waits for no client and writes no checkpoint,
	// yet still ends the backends and frees the shared memory.
	command.StopSignal = syscall.SIGQUIT
	postmaster, err := proc.Start(command)
	if err != nil {
		return err
	}
	s.postmaster = postmaster
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !s.ready() {
		select {
		case <-postmaster.Done():
			return fmt.Errorf("PostgreSQL from %s did not start:%s", s.binDir, &output)
		case <-ctx.Done():
			postmaster.Stop(stopGrace)
			return fmt.Errorf("waiting for PostgreSQL to start: %w%s", ctx.Err(), &output)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// ready reads the status that the server keeps in its lock file, as pg_ctl does.
func (s *Server) ready() bool {
	const pidLine, statusLine = 0, 7
	content, _ := os.ReadFile(filepath.Join(s.DataDir(), "postmaster.pid"))
	lines := strings.Split(string(content), "\n")
	return len(lines) > statusLine && lines[pidLine] == strconv.Itoa(s.postmaster.PID()) &&
		strings.TrimSpace(lines[statusLine]) == "ready"
}

// Restart shuts the server down cleanly, cutting its clients off, and starts it
// again on the same port.
func (s *Server) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return errors.New("restart PostgreSQL: it has been stopped")
	}
	_ = s.postmaster.Signal(os.Interrupt) // fails only if it is already down
	select {
	case <-s.postmaster.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.launch(ctx)
}

// RestartCommand returns a shell command that does what Restart does, for any
// process of the same user. It asks this program to do the work: a server
// started by pg_ctl would be nobody's child, and could outlive it.
func (s *Server) RestartCommand() string {
	dir := "'" + strings.ReplaceAll(s.dir.Path, "'", `'\''`) + "'"
	return fmt.Sprintf(`(cd %[1]s && : >%[2]s && while [ -e %[2]s ]; do sleep 0.05; done && [ -d data ] && ! cat %[3]s >&2 2>/dev/null)`,
		dir, restartRequest, restartFailure)
}

func (s *Server) serveRestarts(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
		if _, err := os.Stat(s.path(restartRequest)); err != nil {
			continue
		}
		os.Remove(s.path(restartFailure))
		if err := s.Restart(ctx); err != nil {
			_ = os.WriteFile(s.path(restartFailure), []byte(err.Error()+"\n"), 0o600)
		}
		os.Remove(s.path(restartRequest))
	}
}
