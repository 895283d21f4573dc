package systems

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// periodMicros is the kernel's default, and that of container runtimes.
const periodMicros = 100_000

var ownCPUGroup = regexp.MustCompile(`(?m)^\d+:(?:\w+,)*cpu(?:,\w+)*:(.*)$`)

// cgroup is the folder of a group with a CPU quota, as a container has.
type cgroup string

// newCgroup makes one below this program's own, whose limits so still hold.
// Version 2 allows that only to a group with no process in it.
func newCgroup(cores float64) (cgroup, error) {
	groups, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	own := ownCPUGroup.FindSubmatch(groups)
	if own == nil {
		return "", errors.New("/proc/self/cgroup lists none")
	}
	dir, err := os.MkdirTemp(filepath.Join("/sys/fs/cgroup/cpu", string(own[1])), "chokepoint-score-")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "cpu.cfs_quota_us"), []byte(strconv.Itoa(int(cores*periodMicros))), 0o600); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return cgroup(dir), nil
}

// enter returns a command that joins the group, and then becomes args.
func (c cgroup) enter(args []string) []string {
	return append([]string{"/bin/sh", "-c", `echo $$ >"$0" && exec "$@"`, filepath.Join(string(c), "cgroup.procs")}, args...)
}

func (c cgroup) remove() error { return os.Remove(string(c)) }
