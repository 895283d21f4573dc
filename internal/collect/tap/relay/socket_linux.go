package relay

import (
	"cmp"
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A relay's time goes to system calls, so on Linux it makes fewer and cheaper
// ones than net.Conn does. The sockets never block, so the calls bypass the
// scheduler, which would otherwise wake other threads to stand in.

func rawConn(conn net.Conn) (syscall.RawConn, bool) {
	socket, ok := conn.(syscall.Conn) // TLS is not
	if !ok {
		return nil, false
	}
	raw, err := socket.SyscallConn()
	return raw, err == nil
}

// receiver reads a socket with TCP_INQ, by which the kernel tells with each
// chunk whether anything more is there, a hang-up included.
type receiver struct {
	buffer  []byte
	vector  unix.Iovec
	header  unix.Msghdr
	control struct {
		unix.Cmsghdr
		queued int32
	}
}

func newReceiver(raw syscall.RawConn) *receiver {
	// Where it fails, as on a Unix socket, no read is known to be the last.
	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_INQ, 1) })
	r := &receiver{buffer: make([]byte, chunkBytes)}
	r.vector.Base = &r.buffer[0]
	r.vector.SetLen(chunkBytes)
	r.header.Iov, r.header.Iovlen, r.header.Control = &r.vector, 1, (*byte)(unsafe.Pointer(&r.control))
	return r
}

func (r *receiver) receive(fd uintptr) (chunk []byte, drained bool, errno syscall.Errno) {
	r.control.Type = 0
	r.header.SetControllen(int(unsafe.Sizeof(r.control)))
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&r.header)), 0)
	if errno != 0 {
		return nil, false, errno
	}
	return r.buffer[:n], r.control.Type == unix.TCP_CM_INQ && r.control.queued == 0, 0
}

// pump reads from until it or handle fails. net.Conn would read once more after
// each chunk, only to learn that nothing is there.
func pump(from net.Conn, handle forward) error {
	raw, ok := rawConn(from)
	if !ok {
		return pumpAny(from, handle)
	}
	r := newReceiver(raw)
	var failure error
	// All in one Read, so that the poller keeps any event that comes meanwhile.
	err := raw.Read(func(fd uintptr) (done bool) {
		for failure == nil {
			start := now()
			switch chunk, drained, errno := r.receive(fd); {
			case errno == unix.EINTR:
			case errno == unix.EAGAIN:
				return false
			case errno != 0:
				failure = errno
			case len(chunk) == 0:
				failure = io.EOF
			default:
				if failure = handle(chunk, start); failure == nil && drained {
					return false
				}
			}
		}
		return true
	})
	return cmp.Or(err, failure)
}

type rawWriter struct {
	raw     syscall.RawConn
	send    func(fd uintptr) bool // made once, so that Write allocates nothing
	rest    []byte
	failure error
}

func writerTo(conn net.Conn) io.Writer {
	raw, ok := rawConn(conn)
	if !ok {
		return conn
	}
	w := &rawWriter{raw: raw}
	w.send = w.sendRest
	return w
}

func (w *rawWriter) Write(chunk []byte) (int, error) {
	w.rest = chunk
	err := w.raw.Write(w.send)
	return len(chunk) - len(w.rest), cmp.Or(err, w.failure)
}

func (w *rawWriter) sendRest(fd uintptr) (done bool) {
	for len(w.rest) > 0 && w.failure == nil {
		switch n, errno := send(fd, w.rest); errno {
		case 0:
			w.rest = w.rest[n:]
		case unix.EINTR:
		case unix.EAGAIN:
			return false
		default:
			w.failure = errno
		}
	}
	return true
}

func send(fd uintptr, chunk []byte) (sent int, errno syscall.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&chunk[0])), uintptr(len(chunk)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
