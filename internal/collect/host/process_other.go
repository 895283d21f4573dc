//go:build !linux

package host

import (
	"net/netip"
	"runtime"
	"time"

	psnet "github.com/shirou/gopsutil/v4/net"
	psprocess "github.com/shirou/gopsutil/v4/process"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Only Linux shows other programs, their connections and their threads cheaply.
const takesCensus = false

type lookout struct{}

func newLookout([]string, []int, map[string]string) *lookout { return &lookout{} }

func (*lookout) look(*census, []int) time.Duration { return time.Hour }

func busiestThreads([]int) []record.Thread { return nil }

// ProcessCPU returns the CPU time of a process's threads, without its children.
func ProcessCPU(pid int) (time.Duration, bool) {
	times, err := (&psprocess.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0, false
	}
	return time.Duration((times.User + times.System) * float64(time.Second)), true
}

// readProcess leaves reaped at 0: only Linux tells it of another process.
func readProcess(pid int) (process, bool) {
	p := &psprocess.Process{Pid: int32(pid)}
	parent, err := p.Ppid()
	if err != nil {
		return process{}, false
	}
	own, ok := ProcessCPU(pid)
	// Without these a process is still counted, but not recognised.
	name, _ := p.Name()
	birth, _ := p.CreateTime()
	return process{name: name, parent: int(parent), birth: birth, own: own}, ok
}

func birthTime(p process) time.Time { return time.UnixMilli(p.birth) }

func listChildren(int, bool) ([]int, bool) { return nil, false }

func unixListeners(string) []int { return nil }

func innermostPID(pid int) int { return pid }

func allowanceOf(int) allowance { return newAllowance(firstCPUs(runtime.NumCPU()), nil) }

// listeners returns the processes that listen on a TCP address that is wanted.
func listeners(wanted func(netip.AddrPort) bool) []int {
	sockets, _ := psnet.Connections("tcp") // none is found if they cannot be listed
	var pids []int
	for _, socket := range sockets {
		address, err := netip.ParseAddr(socket.Laddr.IP)
		if err != nil {
			address = netip.IPv4Unspecified() // shown as "*"
		}
		if socket.Status == "LISTEN" && wanted(netip.AddrPortFrom(address, uint16(socket.Laddr.Port))) {
			pids = append(pids, int(socket.Pid))
		}
	}
	return pids
}
