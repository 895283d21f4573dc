//go:build unix

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// A watchdog is a shell that blocks on a pipe from this program. The kernel
// closes the pipe however the program ends, so a script that reads the end of
// its input without having been dismissed knows that it must clean up.
// Linux's parent-death signal was rejected: it reaches no grandchild, and
// fires when the thread that forked ends.
type watchdog struct {
	cmd  *exec.Cmd
	pipe *os.File
}

func startWatchdog(script, argument string) (*watchdog, error) {
	cmd := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM\n"+script, "chokepoint-watchdog", argument)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	// In a session of its own it survives a signal to this program's group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, pipe, err := os.Pipe()
	if err == nil {
		defer input.Close()
		cmd.Stdin = input
		if err = cmd.Start(); err != nil {
			pipe.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	return &watchdog{cmd, pipe}, nil
}

func (w *watchdog) dismiss() {
	fmt.Fprintln(w.pipe, "dismissed")
	w.pipe.Close()
	_ = w.cmd.Wait()
}

// guardDir has dir removed if this program dies before it calls release. The
// second removal takes what a child wrote while it was being ended.
func guardDir(dir string) (release func(), err error) {
	w, err := startWatchdog(`read -r _ && exit; sleep 0.2; rm -rf -- "$1"; sleep 2.5; rm -rf -- "$1"`, dir)
	if err != nil {
		return nil, err
	}
	return w.dismiss, nil
}
