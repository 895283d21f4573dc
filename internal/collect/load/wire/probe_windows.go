package wire

import (
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// probe asks the kernel about a connection, without waiting.
type probe struct{ raw syscall.RawConn }

// newProbe returns nil for a connection that is not a socket.
func newProbe(conn net.Conn) *probe {
	if raw := rawSocket(conn); raw != nil {
		return &probe{raw}
	}
	return nil
}

// readable reports whether the server has sent something, or closed.
func (p *probe) readable() bool {
	const pollReadNormal = 0x100
	var ready uintptr
	err := p.raw.Control(func(fd uintptr) {
		poll := struct {
			socket          uintptr
			events, revents int16
		}{socket: fd, events: pollReadNormal}
		ready, _, _ = wsaPoll.Call(uintptr(unsafe.Pointer(&poll)), 1, 0)
	})
	return err != nil || int32(ready) > 0
}
