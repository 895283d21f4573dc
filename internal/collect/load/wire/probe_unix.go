//go:build unix

package wire

import (
	"errors"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// probe asks the kernel about a connection, without waiting.
type probe struct {
	raw  syscall.RawConn
	peek func(fd uintptr) // made once, since a closure for each call would allocate
	err  error
	buf  [1]byte
}

// newProbe returns nil for a connection that is not a socket.
func newProbe(conn net.Conn) *probe {
	p := &probe{raw: rawSocket(conn)}
	if p.raw == nil {
		return nil
	}
	// Reading the byte does no harm: a connection that has one is given up.
	p.peek = func(fd uintptr) { _, p.err = unix.Read(int(fd), p.buf[:]) }
	return p
}

// readable reports whether the server has sent something, or closed.
func (p *probe) readable() bool {
	return p.raw.Control(p.peek) != nil || !errors.Is(p.err, unix.EAGAIN)
}
