package host

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// After a look, the next waits lookThrift times the CPU that it took. Until
// looking has used lookCredit it is eager, to know the clients by the first step.
const (
	lookThrift   = 200
	eagerThrift  = 30
	lookCredit   = 100 * time.Millisecond
	minLookPause = 80 * time.Millisecond
)

// lookout finds the programs that connect to a watched node, and the unwatched
// servers and poolers to which the service connects.
type lookout struct {
	// The ways in to the nodes: their own, and those of their relays.
	ways
	// taps holds, by a tap's port, where it leads.
	taps map[uint16]ways
	// calls is where the service has been seen to connect on this machine.
	calls ways
	// listening holds the listeners of each unwatched server and pooler.
	listening map[*program][]socket

	// ranFor holds each process's time at the last look: one that has not run
	// since has opened nothing. checks counts the looks that each socket has had.
	ranFor map[int]time.Duration
	checks map[int]map[uint32]int
	// settled holds the clients, and the relays whose listeners are known.
	settled map[*program]bool
	spent   time.Duration
}

// enoughChecks is two, since a socket may not yet be connected at the first.
const enoughChecks = 2

// newLookout takes the nodes' addresses, and the processes of those that run here.
func newLookout(addresses []string, roots []int, taps map[string]string) *lookout {
	l := &lookout{
		ways: waysTo(addresses...), calls: waysTo(), taps: map[uint16]ways{},
		listening: map[*program][]socket{}, settled: map[*program]bool{},
	}
	for tap, upstream := range taps {
		for port := range waysTo(tap).ports {
			l.taps[port] = waysTo(upstream)
		}
	}
	if len(roots) > 0 {
		l.addWaysIn(socketsOfAll(roots), listSockets())
	}
	return l
}

// addWaysIn takes the listeners among a relay's sockets, and says whether it has any.
func (l *lookout) addWaysIn(held []uint32, sockets map[uint32]socket) (listens bool) {
	for _, inode := range held {
		s := sockets[inode]
		if listens = listens || s.listens; !s.listens || l.leadsIn(s) {
			continue
		}
		l.add(s)
		l.ranFor, l.checks = nil, nil // whoever was passed over may be connected there
	}
	return listens
}

// look marks the clients and relays of this moment, and returns how long to
// pause. A connection that is brief is caught by one look or another.
func (l *lookout) look(c *census, service []int) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, _ := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	l.search(c, service)
	after, _ := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	if l.spent += after - before; l.spent < lookCredit {
		return max((after-before)*eagerThrift, minLookPause)
	}
	return max((after-before)*lookThrift, minLookPause)
}

func (l *lookout) search(c *census, service []int) {
	maps.DeleteFunc(l.ranFor, func(pid int, _ time.Duration) bool { return !c.knows(pid) })
	maps.DeleteFunc(l.checks, func(pid int, _ map[uint32]int) bool { return !c.knows(pid) })
	var sockets map[uint32]socket
	// Listing is dear, but must follow at once, or a brief connection is gone.
	list := func(held []uint32) map[uint32]socket {
		if slices.ContainsFunc(held, func(inode uint32) bool { return sockets[inode] == socket{} }) {
			sockets = listSockets()
		}
		return sockets
	}
	for _, p := range c.programs {
		if p.kernel || l.settled[p] || isPostgres(process{name: p.name}) {
			continue
		}
		held := l.newSockets(c, p.members)
		list(held)
		for _, inode := range held {
			if s := sockets[inode]; l.leadsIn(s) {
				p.relay = p.relay || s.listens || hasPrefixAmong(p.name, poolers) || hasPrefixAmong(p.name, forwarders)
				p.client = !p.relay
			}
		}
		if p.client || p.relay && len(held) > 0 && l.addWaysIn(socketsOfAll(p.members), sockets) {
			l.settled[p] = true
		}
	}
	l.findUnwatched(c, service, list)
	l.countCalls(service, list)
}

// newSockets returns those of some processes' sockets that have yet to be checked.
func (l *lookout) newSockets(c *census, members []int) (held []uint32) {
	if l.ranFor == nil {
		l.ranFor, l.checks = map[int]time.Duration{}, map[int]map[uint32]int{}
	}
	for pids := slices.Clone(members); len(pids) > 0; pids = pids[1:] {
		pid := pids[0]
		ranFor, _ := readClock(processClock(pid))
		if ranFor == l.ranFor[pid] {
			continue
		}
		checks := map[uint32]int{}
		for _, inode := range socketsOf(pid) {
			if checks[inode] = l.checks[pid][inode] + 1; checks[inode] <= enoughChecks {
				held = append(held, inode)
			}
		}
		l.ranFor[pid], l.checks[pid] = ranFor, checks
		// A script's or a CGI server's child may be younger than the census.
		if !c.launchers[pid] {
			children, _ := listChildren(pid, true)
			pids = append(pids, slices.DeleteFunc(children, c.knows)...)
		}
	}
	return held
}

func socketsOfAll(pids []int) (inodes []uint32) {
	for _, pid := range pids {
		inodes = append(inodes, socketsOf(pid)...)
	}
	return inodes
}

// socketsOf returns the inodes of a process's sockets, if this user may see them.
func socketsOf(pid int) (inodes []uint32) {
	folder, err := os.Open("/proc/" + strconv.Itoa(pid) + "/fd")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1) // fewer if it has just ended
	link := make([]byte, 32)
	for _, name := range names {
		n, err := unix.Readlinkat(int(folder.Fd()), name, link)
		if err != nil {
			continue
		}
		if number, ok := strings.CutPrefix(string(link[:n]), "socket:["); ok {
			inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 32)
			inodes = append(inodes, uint32(inode))
		}
	}
	return inodes
}
