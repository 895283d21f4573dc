package relay

import (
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

func transfer(call, fd uintptr, buffer []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), flags, 0, 0)
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}

// pump reads from until it or handle fails.
//
// net.Conn reads once more after each chunk, only to learn that nothing is
// there. A short read says so already, and the poller reports whatever comes
// later. It would not report a hang-up that came along with the chunk, so that
// read is left out only while the conversation goes on: the next write finds it.
func pump(from net.Conn, handle forward) error {
	raw, ok := rawConn(from)
	if !ok {
		return pumpAny(from, handle)
	}
	buffer := make([]byte, chunkBytes)
	var failure error
	err := raw.Read(func(fd uintptr) (done bool) {
		for {
			start := now()
			n, errno := transfer(unix.SYS_RECVFROM, fd, buffer, 0)
			switch {
			case errno == unix.EAGAIN:
				return false
			case errno != 0:
				failure = errno
			case n == 0:
				failure = io.EOF
			default:
				var inTurn bool
				if inTurn, failure = handle(buffer[:n], start); failure == nil && inTurn && n < len(buffer) {
					return false
				}
			}
			if failure != nil {
				return true
			}
		}
	})
	if err != nil {
		return err
	}
	return failure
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
	if err == nil {
		err = w.failure
	}
	return len(chunk) - len(w.rest), err
}

func (w *rawWriter) sendRest(fd uintptr) (done bool) {
	for len(w.rest) > 0 {
		n, errno := transfer(unix.SYS_SENDTO, fd, w.rest, unix.MSG_NOSIGNAL)
		if errno == unix.EAGAIN {
			return false
		}
		if errno != 0 {
			w.failure = errno
			break
		}
		w.rest = w.rest[n:]
	}
	return true
}
