package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// truncated is where MSG_TRUNC pretends to put the bytes that it drops. TCP
// never writes to it, so it takes no memory and all connections can share it.
var truncated [4 << 20]byte

// socket is a stream over plain TCP that saves what it can: the read that would
// only find the reply not yet there, the scheduler's bookkeeping around calls
// that never block, and the copying of bodies out of the kernel.
type socket struct {
	portable portableStream
	raw      syscall.RawConn
	attempt  func(fd uintptr) bool // made once, since a closure for each call would allocate
	// The connection's timer is left at an earlier deadline until that passes:
	// moving it for each request would cost more than parsing the reply.
	deadline, armed time.Time

	// These are the arguments and results of attempt.
	unsent, buf []byte
	flags       uintptr
	n           int
	errno       syscall.Errno
}

func newStream(conn net.Conn) stream {
	s := &socket{portable: portableStream{conn}, raw: rawSocket(conn)}
	if s.raw == nil {
		return s.portable
	}
	s.attempt = s.try
	return s
}

func (s *socket) setDeadline(deadline time.Time) {
	if s.deadline = deadline; s.armed.IsZero() || deadline.Before(s.armed) {
		s.arm()
	}
}

func (s *socket) arm() {
	s.armed = s.deadline
	s.portable.setDeadline(s.deadline)
}

// try reports whether it is done, or must be called again once the socket is
// readable. The request is written in here because the poller has been armed by
// then: the reply cannot be missed, so it can be waited for without a first look.
func (s *socket) try(fd uintptr) bool {
	if len(s.unsent) > 0 {
		n, _ := transfer(unix.SYS_SENDTO, fd, s.unsent, unix.MSG_NOSIGNAL)
		s.unsent = s.unsent[n:]
		return len(s.unsent) > 0
	}
	s.n, s.errno = transfer(unix.SYS_RECVFROM, fd, s.buf, s.flags)
	return s.errno != unix.EAGAIN
}

func transfer(call, fd uintptr, buf []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), flags, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

func (s *socket) exchange(message []byte, rest []string, buf []byte) (n int, sent bool, err error) {
	if len(rest) > 0 {
		s.arm()
		return s.portable.exchange(message, rest, buf)
	}
	s.unsent = message
	n, err = s.receive(buf, 0)
	unsent := s.unsent
	if s.unsent = nil; len(unsent) == 0 {
		return n, true, err
	}
	// The socket is full or broken. The ordinary path waits, or says why not.
	s.arm()
	n, sent, err = s.portable.exchange(unsent, nil, buf)
	return n, sent || len(unsent) < len(message), err
}

func (s *socket) read(buf []byte) (int, error) { return s.receive(buf, 0) }

func (s *socket) discard(limit int64) (int, error) {
	return s.receive(truncated[:min(limit, int64(len(truncated)))], unix.MSG_TRUNC)
}

func (s *socket) receive(buf []byte, flags uintptr) (int, error) {
	s.buf, s.flags, s.n, s.errno = buf, flags, 0, 0
	err := s.raw.Read(s.attempt)
	if err != nil && errors.Is(err, os.ErrDeadlineExceeded) && s.armed.Before(s.deadline) {
		s.arm()
		err = s.raw.Read(s.attempt)
	}
	switch {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, os.NewSyscallError("read", s.errno)
	case s.n == 0:
		return 0, io.EOF
	}
	return s.n, nil
}

// unacknowledged returns how many written bytes the peer has not confirmed.
func unacknowledged(conn net.Conn) (bytes int, known bool) {
	if raw := rawSocket(conn); raw != nil {
		_ = raw.Control(func(fd uintptr) {
			n, err := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
			bytes, known = n, err == nil
		})
	}
	return bytes, known
}
