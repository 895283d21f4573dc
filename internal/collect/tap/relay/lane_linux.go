package relay

import (
	"bytes"
	"context"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// yieldEvery keeps a lane from looking stuck to the runtime, whose monitor
// would then wake thousands of times a second.
const yieldEvery = 4 * time.Millisecond

// lane relays many links on one thread that waits in epoll. With a goroutine for
// each direction, the runtime wakes a second thread for most chunks. A lane never
// waits for a link: one that needs it to is handed back to its goroutines for good.
type lane struct {
	epoll, stop int // descriptors
	stopped     chan struct{}
	buffer      [chunkBytes]byte

	mu     sync.Mutex // guards riders, and their links and sockets
	riders map[int]*rider
}

// rider is a link in a lane. The runtime's poller does not know its descriptors.
type rider struct {
	*link
	clientFD, serverFD int
	left               chan handover
}

// openLane returns nil if the system has no descriptors to spare.
func openLane() *lane {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil
	}
	n := &lane{epoll: epoll, stopped: make(chan struct{}), riders: map[int]*rider{}}
	if n.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil || n.watch(n.stop) != nil {
		closeDescriptors(n.epoll, n.stop)
		return nil
	}
	go n.run()
	return n
}

// close follows the last carry.
func (n *lane) close() {
	_, _ = unix.Write(n.stop, []byte{1, 7: 0}) // an eventfd takes any count but its largest
	<-n.stopped
	closeDescriptors(n.epoll, n.stop)
}

func closeDescriptors(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd) // -1 stands for one that never opened
	}
}

func (n *lane) watch(fd int) error {
	return unix.EpollCtl(n.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// carry relays for l as long as it can, and may replace l's connections.
func (n *lane) carry(ctx context.Context, l *link) handover {
	r := &rider{link: l, clientFD: duplicate(l.client), serverFD: duplicate(l.server), left: make(chan handover, 1)}
	if r.clientFD < 0 || r.serverFD < 0 {
		closeDescriptors(r.clientFD, r.serverFD)
		return handover{}
	}
	_, _ = l.client.Close(), l.server.Close() // the duplicates keep the sockets open
	n.mu.Lock()
	n.riders[r.clientFD], n.riders[r.serverFD] = r, r
	if n.watch(r.clientFD) != nil || n.watch(r.serverFD) != nil {
		n.release(r, handover{})
	}
	n.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.riders[r.clientFD] == r {
			n.release(r, handover{err: net.ErrClosed})
		}
	})()
	owed := <-r.left
	l.client = socketFile{os.NewFile(uintptr(r.clientFD), "client"), l.client.LocalAddr(), l.client.RemoteAddr()}
	l.server = socketFile{os.NewFile(uintptr(r.serverFD), "server"), l.server.LocalAddr(), l.server.RemoteAddr()}
	l.toClient, l.toServer = writerTo(l.client), writerTo(l.server)
	return owed
}

func (n *lane) release(r *rider, owed handover) {
	for _, fd := range [...]int{r.clientFD, r.serverFD} {
		_ = unix.EpollCtl(n.epoll, unix.EPOLL_CTL_DEL, fd, nil) // fails only if it was never added
		delete(n.riders, fd)
	}
	owed.request, owed.reply = bytes.Clone(owed.request), bytes.Clone(owed.reply)
	r.left <- owed
}

func (n *lane) run() {
	defer close(n.stopped)
	events := make([]unix.EpollEvent, 64)
	for yielded := now(); ; {
		ready, _ := unix.EpollWait(n.epoll, events, -1) // only a signal makes it fail
		for _, event := range events[:max(ready, 0)] {
			if int(event.Fd) == n.stop {
				return
			}
			n.serve(int(event.Fd))
		}
		if at := now(); at-yielded > yieldEvery {
			yielded = at
			runtime.Gosched()
		}
	}
}

// serve passes on one chunk. The event may be stale, and fd another link's by now.
func (n *lane) serve(fd int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := n.riders[fd]
	if r == nil {
		return
	}
	if r.rehearsed() {
		n.release(r, handover{})
		return
	}
	start := now()
	length, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&n.buffer)), chunkBytes, 0, 0, 0)
	var owed handover
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return
	case errno != 0:
		owed.err = errno
	case length == 0: // the goroutines will read the same end
	case fd == r.clientFD:
		owed.request = n.buffer[:length]
		if owed.unfinished, owed.err = r.session.Request(owed.request, start); owed.err == nil {
			owed.request = offer(r.serverFD, owed.request)
		}
	default:
		owed.reply = n.buffer[:length]
		if owed.due, owed.err = r.session.Reply(owed.reply, start); owed.err == nil && owed.due == 0 {
			owed.reply = offer(r.clientFD, owed.reply)
		}
	}
	r.spent(start)
	if length == 0 || owed.err != nil || owed.unfinished || len(owed.request)+len(owed.reply) > 0 {
		n.release(r, owed)
	}
}

// offer returns what the socket did not take. A failure comes again at the next write.
func offer(fd int, chunk []byte) (rest []byte) {
	n, _ := send(uintptr(fd), chunk)
	return chunk[n:]
}

// duplicate returns another descriptor of a plain connection, or -1.
func duplicate(conn net.Conn) int {
	copied := -1
	if raw, ok := rawConn(conn); ok {
		_ = raw.Control(func(fd uintptr) { copied, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return copied
}

// socketFile is a connection made from a descriptor. net.FileConn would need a
// second one, and so could fail in the middle of a session.
type socketFile struct {
	*os.File
	local, remote net.Addr
}

func (s socketFile) LocalAddr() net.Addr  { return s.local }
func (s socketFile) RemoteAddr() net.Addr { return s.remote }

func (s socketFile) CloseWrite() error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = unix.Shutdown(int(fd), unix.SHUT_WR) }); closed != nil {
		return closed
	}
	return err
}
