package wire

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	// probeAfter is how long a connection must have waited to be checked before
	// use. A busy one is spared that system call.
	probeAfter = time.Millisecond
	// idleAfter is the shortest wait that a server might close a connection for.
	idleAfter = 20 * time.Millisecond
)

// http1 is a persistent HTTP/1.1 connection.
type http1 struct {
	tcp    net.Conn
	probe  *probe // nil where the kernel cannot be asked
	in     reader
	closed atomic.Bool
	// replies counts those read, and lastReply is when the last one ended.
	replies   int64
	lastReply time.Time
}

// newHTTP1 speaks over conn, which is tcp itself or TLS on top of it.
func newHTTP1(conn, tcp net.Conn) *http1 {
	return &http1{tcp: tcp, probe: newProbe(tcp), in: newReader(newStream(conn))}
}

func (c *http1) Closed() bool { return c.closed.Load() }

// Close skips the TLS farewell, which can block on a server that has hung.
func (c *http1) Close() {
	c.closed.Store(true)
	_ = c.tcp.Close()
}

func (c *http1) Do(req *Request, resp *Response, now, deadline time.Time) error {
	reused, waited := c.replies > 0, now.Sub(c.lastReply)
	resp.Reset()
	// This fails only on a closed connection, and then so does the send.
	_ = c.tcp.SetDeadline(deadline)
	// The first reuse is checked too, for a server that closes after each reply
	// without saying so.
	if reused && (waited >= probeAfter || c.replies == 1) && c.probe != nil && c.probe.readable() {
		// Whatever comes unasked, an end of file or a 408, says goodbye.
		c.Close()
		return ErrStale
	}

	if sent, err := c.in.send(req); err != nil {
		if reused && !errors.Is(err, os.ErrDeadlineExceeded) && (!sent || c.neverTaken(req, waited, err)) {
			err = ErrStale
		}
		c.Close()
		return err
	}
	reusable, err := c.in.readReply(req, resp)
	c.replies++
	c.lastReply = now.Add(time.Since(now)) // one clock to read, where time.Now has two
	if err != nil || !reusable || req.Close {
		c.Close()
	}
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the reply was cut short: %w", io.ErrUnexpectedEOF)
	}
	return err
}

// neverTaken reports whether a request that got no byte in reply crossed the
// server's close on its way. A request that the server read and then hung up on
// is a failure, and must not be hidden by sending it again.
func (c *http1) neverTaken(req *Request, waited time.Duration, err error) bool {
	if errors.Is(err, io.EOF) {
		// An orderly close acknowledges all that had arrived before it.
		if pending, known := unacknowledged(c.tcp); known {
			return pending >= len(req.Message)+len(req.Rest)
		}
	}
	// Without that proof, only a request that changes nothing goes again.
	return waited >= idleAfter && (req.Method == http.MethodGet || req.Method == http.MethodHead)
}
