package wire

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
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
	tcp      net.Conn
	probe    *probe // nil where the kernel cannot be asked
	in       reader
	closed   atomic.Bool
	patience *patience
	// replies counts those read, and lastReply is when the last one ended.
	replies   int64
	lastReply time.Time
}

// newHTTP1 speaks over conn, which is tcp itself or TLS on top of it.
func newHTTP1(conn, tcp net.Conn, patience *patience) *http1 {
	return &http1{tcp: tcp, patience: patience, probe: newProbe(tcp), in: newReader(newStream(conn))}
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
	c.in.stream.setDeadline(deadline)
	if reused && c.isStale(waited) {
		c.Close()
		return ErrStale
	}

	if sent, err := c.in.send(req); err != nil {
		if reused && !errors.Is(err, os.ErrDeadlineExceeded) && (!sent || c.neverTaken(req, waited, err)) {
			err = ErrStale
		} else if reused && waited >= idleAfter && errors.Is(err, syscall.ECONNRESET) {
			c.patience.ranOutAt(waited)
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

// isStale reports whether the server has closed the connection, or is about to.
func (c *http1) isStale(waited time.Duration) bool {
	// The first reuse is always checked, for a server that closes after each
	// reply without saying so.
	if waited < probeAfter && c.replies > 1 {
		return false
	}
	// Whatever comes unasked, an end of file or a 408, says goodbye.
	return c.patience.isAbout(waited) || c.probe != nil && c.probe.readable()
}

// neverTaken reports whether a request that got no byte in reply crossed the
// server's close on its way. A request that the server read and then hung up on
// is a failure, and must not be hidden by sending it again.
func (c *http1) neverTaken(req *Request, waited time.Duration, err error) bool {
	if errors.Is(err, io.EOF) {
		// An orderly close acknowledges all that had arrived before it.
		if pending, known := unacknowledged(c.tcp); known {
			return pending >= req.Size()
		}
	}
	// Without that proof, only a request that changes nothing goes again.
	return waited >= idleAfter && (req.Method == http.MethodGet || req.Method == http.MethodHead)
}

// patience is how long one server seems to keep an idle connection. A POST that
// arrives just as the server closes is lost and may not be sent again, and a
// steady load could hit that moment every time. So after one such loss,
// connections that have waited about as long are replaced unasked.
type patience struct{ limit atomic.Int64 }

func (p *patience) ranOutAt(waited time.Duration) { p.limit.Store(int64(waited)) }

func (p *patience) isAbout(waited time.Duration) bool {
	limit := time.Duration(p.limit.Load())
	return (waited - limit).Abs() < limit/4
}
