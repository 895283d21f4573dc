package host

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// takesCensus is set where every process can be read in a few milliseconds.
const takesCensus = true

// kernelThread is PF_KTHREAD among a process's flags.
const kernelThread = 0x00200000

var rootFS = os.DirFS("/")

// ProcessCPU returns the CPU time of a process's threads, without its children.
func ProcessCPU(pid int) (time.Duration, bool) {
	if pid <= 0 {
		return 0, false // the clock of 0 is the caller's
	}
	return readClock(processClock(pid))
}

// procIsOurs is false in a PID namespace that has kept another's /proc, whose
// numbers then name other processes than they do in a system call.
var procIsOurs = sync.OnceValue(func() bool {
	self, _ := os.Readlink("/proc/self")
	return self == strconv.Itoa(os.Getpid())
})

func readProcess(pid int) (process, bool) {
	if !procIsOurs() {
		return process{}, false
	}
	stat := readShort("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name may itself hold spaces and parentheses.
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || end < open || len(fields) < 20 {
		return process{}, false
	}
	// field takes the numbers that proc_pid_stat(5) gives.
	field := func(number int) int64 {
		value, _ := strconv.ParseInt(fields[number-3], 10, 64)
		return value
	}
	p := process{
		name: stat[open+1 : end], parent: int(field(4)), threads: int(field(20)), birth: field(22),
		group: int(field(5)), session: int(field(6)), kernel: field(9)&kernelThread != 0,
		own:    time.Duration(field(14)+field(15)) * tick,
		reaped: time.Duration(field(16)+field(17)) * tick,
	}
	if precise, ok := readClock(processClock(pid)); ok {
		p.own = precise
	}
	return p, true
}

// processClock is the clock of clock_getcpuclockid(3). It counts nanoseconds like
// schedstat, but over all threads, those that ended too.
func processClock(pid int) int32 { return int32(^pid<<3 | 2) }

func readClock(clock int32) (time.Duration, bool) {
	var now unix.Timespec
	err := unix.ClockGettime(clock, &now)
	return time.Duration(now.Nano()), err == nil
}

// readShort reads one line of /proc, or "", in a third of package os's system calls.
func readShort(name string) string {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var line [1024]byte
	n, _ := unix.Read(fd, line[:])
	return string(line[:max(n, 0)])
}

func birthTime(p process) time.Time {
	now := time.Now() // first, so that a pause here makes no process younger
	uptime, ok := readClock(unix.CLOCK_BOOTTIME)
	if !ok {
		return time.Time{}
	}
	return now.Add(time.Duration(p.birth)*tick - uptime)
}

var kernelListsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
	return !errors.Is(err, fs.ErrNotExist)
})

// listChildren asks the kernel, which lists them by the thread that forked.
func listChildren(pid int, oneThread bool) ([]int, bool) {
	if !kernelListsChildren() {
		return nil, false
	}
	tasks := "proc/" + strconv.Itoa(pid) + "/task/"
	threads := []string{strconv.Itoa(pid)}
	if !oneThread {
		threads = listFolder("/" + tasks)
	}
	var children []int
	for _, thread := range threads {
		for id := range strings.FieldsSeq(readText(rootFS, tasks+thread+"/children")) {
			if child, err := strconv.Atoi(id); err == nil {
				children = append(children, child)
			}
		}
	}
	return children, true
}

// listFolder returns nothing for a folder that is gone or closed to this user.
func listFolder(name string) []string {
	entries, _ := os.ReadDir(name)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// innermostPID returns the ID by which a process knows itself; 0 if it has ended.
func innermostPID(pid int) int {
	status := readText(rootFS, "proc/"+strconv.Itoa(pid)+"/status")
	if status == "" {
		return 0
	}
	for line := range strings.Lines(status) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "NSpid:" {
			if inner, err := strconv.Atoi(fields[len(fields)-1]); err == nil {
				return inner
			}
		}
	}
	return pid
}

func allowanceOf(pid int) allowance {
	var limit *quota
	if procIsOurs() {
		limit = findQuota(rootFS, pid)
	}
	var mask unix.CPUSet
	if unix.SchedGetaffinity(pid, &mask) != nil {
		return newAllowance(firstCPUs(runtime.NumCPU()), limit)
	}
	var cpus []int
	for number, count := 0, mask.Count(); len(cpus) < count; number++ {
		if mask.IsSet(number) {
			cpus = append(cpus, number)
		}
	}
	return newAllowance(cpus, limit)
}
