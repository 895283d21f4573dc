package host

import (
	"context"
	"maps"
	"net"
	"net/netip"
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

// poolers begin the names of programs that, like forwarders, connect to a
// database on another's behalf.
var poolers = []string{"pgbouncer", "pgpool", "pgcat", "pgdog", "odyssey", "pgagroal", "cloud-sql-proxy", "cloud_sql_proxy"}

// socketName is how a PostgreSQL Unix socket's path ends, before its port.
const socketName = ".s.PGSQL."

// lookout finds the programs that connect to the database.
type lookout struct {
	// The ways in to the database: its own, and those of its relays.
	ports  map[uint16]bool // on this machine
	remote map[netip.AddrPort]bool
	paths  map[string]bool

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

func newLookout(addresses []string, postmaster *postmaster) *lookout {
	l := &lookout{ports: map[uint16]bool{}, remote: map[netip.AddrPort]bool{}, paths: map[string]bool{}, settled: map[*program]bool{}}
	for _, address := range addresses {
		hostname, portText, err := net.SplitHostPort(address)
		if err != nil {
			hostname = ""
			_, portText, _ = strings.Cut(address, socketName)
		}
		port, _ := strconv.ParseUint(portText, 10, 16)
		if IsLocal(context.Background(), hostname) {
			l.ports[uint16(port)] = true
			continue
		}
		for _, ip := range resolve(context.Background(), hostname) {
			l.remote[netip.AddrPortFrom(ip, uint16(port))] = true
		}
	}
	if postmaster != nil {
		l.addWaysIn(socketsOf(postmaster.pid), listSockets())
	}
	return l
}

// leadsIn says whether a socket listens at a way in, or is connected to one.
func (l *lookout) leadsIn(s socket) bool {
	if s.path != "" {
		_, portText, _ := strings.Cut(s.path, socketName)
		port, err := strconv.ParseUint(portText, 10, 16)
		return l.paths[s.path] || err == nil && l.ports[uint16(port)]
	}
	return s.local && l.ports[s.address.Port()] || l.remote[s.address]
}

// addWaysIn takes the listeners among a relay's sockets, and says whether it has any.
func (l *lookout) addWaysIn(held []uint32, sockets map[uint32]socket) (listens bool) {
	for _, inode := range held {
		s := sockets[inode]
		switch listens = listens || s.listens; {
		case !s.listens || l.leadsIn(s):
			continue
		case s.path != "":
			l.paths[s.path] = true
		default:
			l.ports[s.address.Port()] = true
		}
		l.ranFor, l.checks = nil, nil // whoever was passed over may be connected there
	}
	return listens
}

// look marks the clients and relays of this moment, and returns how long to
// pause. A connection that is brief is caught by one look or another.
func (l *lookout) look(c *census) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, _ := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	l.search(c)
	after, _ := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	if l.spent += after - before; l.spent < lookCredit {
		return max((after-before)*eagerThrift, minLookPause)
	}
	return max((after-before)*lookThrift, minLookPause)
}

func (l *lookout) search(c *census) {
	maps.DeleteFunc(l.ranFor, func(pid int, _ time.Duration) bool { return !c.knows(pid) })
	maps.DeleteFunc(l.checks, func(pid int, _ map[uint32]int) bool { return !c.knows(pid) })
	var sockets map[uint32]socket
	for _, p := range c.programs {
		if p.kernel || l.settled[p] || isPostgres(process{name: p.name}) {
			continue
		}
		held := l.newSockets(c, p)
		// Listing is dear, but must follow at once, or a brief connection is gone.
		if slices.ContainsFunc(held, func(inode uint32) bool { return sockets[inode] == socket{} }) {
			sockets = listSockets()
		}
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
}

// newSockets returns those of a program's sockets that have yet to be checked.
func (l *lookout) newSockets(c *census, p *program) (held []uint32) {
	if l.ranFor == nil {
		l.ranFor, l.checks = map[int]time.Duration{}, map[int]map[uint32]int{}
	}
	for pids := slices.Clone(p.members); len(pids) > 0; pids = pids[1:] {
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
