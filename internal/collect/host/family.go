package host

import (
	"maps"
	"time"

	psprocess "github.com/shirou/gopsutil/v4/process"
)

// familyAge is how long a costly answer about children is reused. A child that
// is found late brings all its time with it.
const familyAge = time.Second

// family finds a process's children as cheaply as the system allows.
type family struct {
	readAt time.Time
	known  map[int][]int
	// complete is set when known came from a scan of every process.
	complete bool
	// everyone, if set, is that scan, which then stands for the processes themselves.
	everyone map[int]process
}

// scanFamily reads every process once.
func scanFamily() *family {
	f := &family{readAt: time.Now(), known: map[int][]int{}, complete: true, everyone: maps.Collect(everyProcess)}
	for id, p := range f.everyone {
		f.known[p.parent] = append(f.known[p.parent], id)
	}
	return f
}

func (f *family) process(pid int) (process, bool) {
	if f.everyone == nil {
		return readProcess(pid)
	}
	p, ok := f.everyone[pid]
	return p, ok
}

func (f *family) children(pid int, p process) []int {
	if f.everyone != nil {
		return f.known[pid]
	}
	if p.threads == 1 {
		if ids, ok := listChildren(pid, true); ok {
			return ids
		}
	}
	if time.Since(f.readAt) > familyAge {
		*f = family{readAt: time.Now(), known: map[int][]int{}}
	}
	if ids, ok := f.known[pid]; ok || f.complete {
		return ids
	}
	if ids, ok := listChildren(pid, false); ok {
		f.known[pid] = ids
		return ids
	}
	f.known, f.complete = scanFamily().known, true
	return f.known[pid]
}

// everyProcess yields each process that can be read.
func everyProcess(yield func(int, process) bool) {
	pids, _ := psprocess.Pids() // none is found if they cannot be listed
	for _, pid := range pids {
		if p, ok := readProcess(int(pid)); ok && !yield(int(pid), p) {
			return
		}
	}
}
