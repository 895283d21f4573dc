package load

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
)

// line carries one request at a time, over a connection to each replica that
// it opens when first needed. One goroutine uses it at a time.
type line struct {
	dialers []*wire.Dialer
	// mu orders the user's writes to conns with hangUp, which interrupts it.
	mu    sync.Mutex
	conns []wire.Conn
}

// traffic counts what the lines of a step are doing.
type traffic struct {
	// waiting counts the requests that are due and have no connection yet.
	waiting atomic.Int64
	dialed  atomic.Int64
}

func newLine(dialers []*wire.Dialer) *line {
	return &line{dialers: dialers, conns: make([]wire.Conn, len(dialers))}
}

// call is one request on its way to a target.
type call struct {
	target   int
	request  *wire.Request
	response *wire.Response
	// sent comes in as the present, and goes out as when the request left.
	sent    time.Time
	timeout time.Duration
	flight  *flight
}

// do makes the call. It sends the request again only when an old connection
// turns out to have been closed before the server took it.
func (l *line) do(ctx context.Context, c *call, traffic *traffic) error {
	deadline := c.sent.Add(c.timeout)
	if conn := l.conns[c.target]; conn != nil {
		if !conn.Closed() {
			c.flight.begin(c.sent)
			if err := conn.Do(c.request, c.response, c.sent, deadline); !errors.Is(err, wire.ErrStale) {
				return err
			}
		}
		conn.Close()
	}
	c.response.Reset()
	c.flight.end()
	traffic.waiting.Add(1)
	conn, err := l.dialers[c.target].Dial(ctx, deadline)
	traffic.waiting.Add(-1)
	c.sent = time.Now()
	if err != nil {
		return err
	}
	c.flight.begin(c.sent)
	traffic.dialed.Add(1)
	l.mu.Lock()
	l.conns[c.target] = conn
	l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err // hangUp may have come too early to see this connection
	}
	return conn.Do(c.request, c.response, c.sent, deadline)
}

// hangUp closes the connections, which ends a call under way.
func (l *line) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		if conn != nil {
			conn.Close()
		}
	}
}
