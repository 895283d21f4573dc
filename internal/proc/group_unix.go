//go:build unix

package proc

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// groupScript ends a group whose supervisor has died: signal $1, then SIGKILL
// two seconds later.
const groupScript = `read -r group || exit
[ "$group" = dismissed ] && exit
read -r _ && exit
kill "-$1" "-$group" || exit
for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 0.2; kill -0 "-$group" || exit; done
kill -9 "-$group"`

// enlistScript tells the watchdog the new group's id, and then becomes the
// child. Were this program to tell it, being killed between starting the child
// and telling would leave the child unwatched.
const enlistScript = `echo $$ >&3 && exec "$@" 3>&-`

type group struct {
	id       int
	signal   syscall.Signal
	watchdog *watchdog
}

func shellCommand(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

func startGroup(cmd *exec.Cmd, c Command) (*group, error) {
	program := cmd.Path
	if cmd.Dir != "" && !filepath.IsAbs(program) {
		program = cmd.Dir + "/" + program
	}
	if _, err := exec.LookPath(program); err != nil {
		return nil, cmp.Or(cmd.Err, err)
	}
	watchdog, err := startWatchdog(groupScript, strconv.Itoa(int(c.StopSignal)))
	if err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", enlistScript, "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.ExtraFiles = []*os.File{watchdog.pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if c.User != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: c.User.UID, Gid: c.User.GID}
	}
	if err := cmd.Start(); err != nil {
		watchdog.dismiss()
		return nil, err
	}
	return &group{id: cmd.Process.Pid, signal: c.StopSignal, watchdog: watchdog}, nil
}

func (g *group) end(grace time.Duration, leaderExited <-chan struct{}) {
	if syscall.Kill(-g.id, g.signal) != nil {
		return
	}
	_ = syscall.Kill(-g.id, syscall.SIGCONT) // a stopped process handles no signal
	deadline := time.Now().Add(grace)
	select {
	case <-leaderExited:
	case <-time.After(grace):
	}
	if !g.awaitEmpty(deadline) {
		_ = syscall.Kill(-g.id, syscall.SIGKILL)
		g.awaitEmpty(time.Now().Add(lingerGrace))
	}
}

func (g *group) release() { g.watchdog.dismiss() }

func (g *group) awaitEmpty(deadline time.Time) bool {
	for g.alive() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

// alive reports whether any member still runs. In a container whose first
// process reaps nothing, dead orphans stay members for good, so on Linux their
// state is read.
func (g *group) alive() bool {
	if syscall.Kill(-g.id, 0) != nil {
		return false
	}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	if runtime.GOOS != "linux" || len(paths) == 0 {
		return true
	}
	for _, path := range paths {
		stat, _ := os.ReadFile(path + "/stat")
		// After the name in brackets come the state, the parent and the group.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 2 && string(fields[2]) == strconv.Itoa(g.id) && string(fields[0]) != "Z" {
			return true
		}
	}
	return false
}
