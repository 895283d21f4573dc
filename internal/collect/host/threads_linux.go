package host

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Of one set of processes, maxThreadsRead threads are read and maxThreads kept.
const (
	maxThreads     = 256
	maxThreadsRead = 4096
)

// busiestThreads returns nothing where the kernel keeps no such times.
func busiestThreads(pids []int) []record.Thread {
	var threads []record.Thread
	for _, pid := range pids {
		tasks := "/proc/" + strconv.Itoa(pid) + "/task/"
		ids := listFolder(tasks)
		for _, id := range ids[:min(len(ids), maxThreadsRead-len(threads))] {
			fields := strings.Fields(readShort(tasks + id + "/schedstat"))
			if len(fields) < 3 {
				continue
			}
			used, _ := strconv.ParseInt(fields[0], 10, 64)
			waited, _ := strconv.ParseInt(fields[1], 10, 64)
			thread := record.Thread{PID: pid, Used: time.Duration(used), Waited: time.Duration(waited)}
			thread.Runs, _ = strconv.ParseInt(fields[2], 10, 64)
			if tid, _ := strconv.Atoi(id); tid != pid {
				thread.TID = tid
			}
			if used > 0 {
				threads = append(threads, thread)
			}
		}
	}
	slices.SortStableFunc(threads, func(a, b record.Thread) int { return cmp.Compare(b.Used, a.Used) })
	return threads[:min(len(threads), maxThreads)]
}
