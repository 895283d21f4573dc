package host

import (
	"slices"
	"strings"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
)

// A backend notes its start within maxStartDelay of its fork. The system's own
// time for the fork may be late by birthError.
const (
	maxStartDelay = time.Second
	birthError    = 2 * tick
)

// postmaster is the parent of a local database's processes.
type postmaster struct {
	pid int
	// folder and command recognise it after a restart. The folder is its data
	// directory, which only its own user may see.
	folder, command string
	foundAt         time.Time
}

// isPostgres goes by the whole name: PostgREST and postgres_exporter are no servers.
func isPostgres(p process) bool {
	name := strings.TrimSuffix(p.executable(), ".exe")
	return name == "postgres" || name == "postmaster"
}

// postmastersOf returns the local servers that have a backend of that ID and
// start time: a loopback address may be a tunnel to anywhere. A server in a
// container knows its backend by another number than this process does, and
// only its own counts.
func postmastersOf(backendPID int, started time.Time) (pids []int) {
	for pid, p := range everyProcess {
		if !isPostgres(p) || innermostPID(pid) != backendPID {
			continue
		}
		delay := started.Sub(birthTime(p))
		if parent, ok := readProcess(p.parent); ok && isPostgres(parent) && -birthError <= delay && delay <= maxStartDelay {
			pids = append(pids, p.parent)
		}
	}
	return pids
}

// assign gives each server the one of its candidates that must be it, or 0.
// Containers that start together give their backends the same IDs, and a wrong
// server's CPU time is worse than none.
func assign(candidates [][]int) []int {
	chosen := make([]int, len(candidates))
	var taken []int
	for range candidates {
		before := slices.Clone(taken)
		for i, pids := range candidates {
			left := slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return slices.Contains(before, pid) })
			if chosen[i] == 0 && len(left) == 1 {
				chosen[i], taken = left[0], append(taken, left[0])
			}
		}
	}
	for i, pid := range chosen {
		if first := slices.Index(taken, pid); first >= 0 && slices.Contains(taken[first+1:], pid) {
			chosen[i] = 0
		}
	}
	return chosen
}

func describePostmaster(pid int) *postmaster {
	p := psprocess.Process{Pid: int32(pid)}
	// Either may be hidden, and is then empty.
	folder, _ := p.Cwd()
	command, _ := p.Cmdline()
	return &postmaster{pid: pid, folder: folder, command: command, foundAt: time.Now()}
}

// findAgain looks for the server after a restart.
func (m *postmaster) findAgain() bool {
	for pid, p := range everyProcess {
		if !isPostgres(p) || pid == m.pid {
			continue
		}
		if parent, ok := readProcess(p.parent); ok && isPostgres(parent) {
			continue
		}
		// Containers have the same folder and command, so one that ran all along is another.
		if birthTime(p).Before(m.foundAt.Add(-birthError)) {
			continue
		}
		other := describePostmaster(pid)
		if m.folder != "" && other.folder == m.folder || m.folder == "" && m.command != "" && other.command == m.command {
			*m = *other
			return true
		}
	}
	return false
}
