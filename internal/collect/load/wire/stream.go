package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/chokepoint/chokepoint/internal/bulk"
)

// stream moves a connection's bytes. A count of 0 always comes with an error.
type stream interface {
	setDeadline(time.Time)
	// exchange writes message and rest, then reads into buf. Sent is false if
	// not one byte was written.
	exchange(message []byte, rest []string, buf []byte) (n int, sent bool, err error)
	read(buf []byte) (int, error)
	// discard drops up to limit bytes.
	discard(limit int64) (int, error)
}

// drains holds the buffers that bodies are read into and forgotten. They are
// shared, so that only a connection in the middle of a body has one.
var drains = sync.Pool{New: func() any { return new(drain) }}

type drain [64 << 10]byte

// portableStream works on any connection, TLS included.
type portableStream struct{ conn net.Conn }

// It fails only on a closed connection, and then so does the exchange.
func (s portableStream) setDeadline(deadline time.Time) { _ = s.conn.SetDeadline(deadline) }

func (s portableStream) exchange(message []byte, rest []string, buf []byte) (n int, sent bool, err error) {
	written, err := s.conn.Write(message)
	for ; err == nil && len(rest) > 0; rest = rest[1:] {
		_, err = s.conn.Write(bulk.Bytes(rest[0]))
	}
	if err != nil && (written == 0 || errors.Is(err, os.ErrDeadlineExceeded)) {
		return 0, written > 0, err
	}
	// A server that refuses a large body may answer and hang up before it has
	// taken all of it, so even a failed write may have a reply.
	n, err = s.read(buf)
	return n, true, err
}

func (s portableStream) read(buf []byte) (int, error) {
	return io.ReadAtLeast(s.conn, buf, 1)
}

func (s portableStream) discard(limit int64) (int, error) {
	buf := drains.Get().(*drain)
	defer drains.Put(buf)
	return s.read(buf[:min(limit, int64(len(buf)))])
}

// rawSocket returns nil for a connection that is not a plain socket.
func rawSocket(conn net.Conn) syscall.RawConn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	return raw
}
