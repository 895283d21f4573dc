package host

import (
	"context"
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

// After a look, the next waits lookThrift times the CPU that it took. The first
// looks go through every process, and are free up to lookCredit.
const (
	lookCredit   = 40 * time.Millisecond
	lookThrift   = 200
	minLookPause = 40 * time.Millisecond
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

	// sought holds the connections that the last look knew. ranFor holds each
	// process's time then: one that has not run since has opened nothing.
	sought map[uint32]bool
	ranFor map[int]time.Duration
	spent  time.Duration
}

func newLookout(addresses []string, postmaster *postmaster) *lookout {
	l := &lookout{ports: map[uint16]bool{}, remote: map[netip.AddrPort]bool{}, paths: map[string]bool{}}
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

// addWaysIn takes the listeners among a relay's sockets.
func (l *lookout) addWaysIn(held []uint32, sockets map[uint32]socket) {
	for _, inode := range held {
		s := sockets[inode]
		switch {
		case !s.listens || l.leadsIn(s):
			continue
		case s.path != "":
			l.paths[s.path] = true
		default:
			l.ports[s.address.Port()] = true
		}
		l.sought, l.ranFor = nil, nil // whoever was passed over may be connected there
	}
}

// look marks the clients and relays of this moment, and returns how long to
// pause. A connection that is brief is caught by one look or another.
func (l *lookout) look(c *census) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, _ := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	if sockets := listSockets(); l.hasNews(sockets) {
		l.search(c, sockets)
	}
	after, _ := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
	if l.spent += after - before; l.spent < lookCredit {
		return 2 * minLookPause
	}
	return max((after-before)*lookThrift, minLookPause)
}

func (l *lookout) hasNews(sockets map[uint32]socket) (news bool) {
	sought := map[uint32]bool{}
	for inode, s := range sockets {
		if l.leadsIn(s) {
			sought[inode], news = true, news || !l.sought[inode]
		}
	}
	l.sought = sought
	return news
}

func (l *lookout) search(c *census, sockets map[uint32]socket) {
	held, ranFor := map[*program][]uint32{}, map[int]time.Duration{}
	for _, p := range c.programs {
		if p.kernel || p.client || p.relay || isPostgres(process{name: p.name}) {
			continue
		}
		for pids := slices.Clone(p.members); len(pids) > 0; pids = pids[1:] {
			pid := pids[0]
			ranFor[pid], _ = readClock(processClock(pid))
			if ranFor[pid] == l.ranFor[pid] {
				continue
			}
			held[p] = append(held[p], socketsOf(pid)...)
			// A script's or a CGI server's child may be younger than the census.
			if !c.launchers[pid] {
				children, _ := listChildren(pid, true)
				pids = append(pids, slices.DeleteFunc(children, c.knows)...)
			}
		}
	}
	l.ranFor = ranFor
	// A connection may have been opened between the listing and the search.
	for inode, s := range listSockets() {
		sockets[inode] = s
	}
	for p, inodes := range held {
		for _, inode := range inodes {
			if s, known := sockets[inode]; known && l.leadsIn(s) {
				p.relay = p.relay || s.listens || hasPrefixAmong(p.name, poolers) || hasPrefixAmong(p.name, forwarders)
				p.client = !p.relay
			}
		}
		if p.relay {
			l.addWaysIn(inodes, sockets)
		}
	}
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
