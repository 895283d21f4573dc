package host

import (
	"strings"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
)

// startTolerance allows for the time between a fork and the backend noting it.
const startTolerance = 2 * time.Second

// postmaster is the parent of a local database's processes.
type postmaster struct {
	pid int
	// folder and command recognise it after a restart. The folder is its data
	// directory, which only its own user may see.
	folder, command string
	searchedAt      time.Time
}

func isPostgres(p process) bool {
	return strings.HasPrefix(p.name, "postgres") || strings.HasPrefix(p.name, "postmaster")
}

// findPostmaster returns nil unless a local PostgreSQL process has that ID and
// start time: a loopback address may be a tunnel to anywhere.
func findPostmaster(backendPID int, started time.Time) *postmaster {
	parentOf := func(p process) *postmaster {
		if !isPostgres(p) || birthTime(p).Sub(started).Abs() > startTolerance {
			return nil
		}
		if parent, ok := readProcess(p.parent); !ok || !isPostgres(parent) {
			return nil
		}
		return describePostmaster(p.parent)
	}
	if p, ok := readProcess(backendPID); ok {
		if found := parentOf(p); found != nil {
			return found
		}
	}
	// A server in a container knows its backend by another number.
	for pid, p := range everyProcess {
		if isPostgres(p) && innermostPID(pid) == backendPID {
			if found := parentOf(p); found != nil {
				return found
			}
		}
	}
	return nil
}

func describePostmaster(pid int) *postmaster {
	p := psprocess.Process{Pid: int32(pid)}
	// Either may be hidden, and is then empty.
	folder, _ := p.Cwd()
	command, _ := p.Cmdline()
	return &postmaster{pid: pid, folder: folder, command: command}
}

// findAgain looks for the server after a restart, at most once a second.
func (m *postmaster) findAgain() bool {
	if time.Since(m.searchedAt) < time.Second {
		return false
	}
	m.searchedAt = time.Now()
	for pid, p := range everyProcess {
		if !isPostgres(p) || pid == m.pid {
			continue
		}
		if parent, ok := readProcess(p.parent); ok && isPostgres(parent) {
			continue
		}
		other := describePostmaster(pid)
		if m.folder != "" && other.folder == m.folder || m.folder == "" && m.command != "" && other.command == m.command {
			m.pid = pid
			return true
		}
	}
	return false
}
