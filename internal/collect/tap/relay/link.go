package relay

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
)

// chunkBytes is all that is buffered in each direction. Nothing more is read
// until it has been written, which is the back-pressure.
const chunkBytes = 32 << 10

// maxOwnTime caps what one chunk adds to the tap's own time. Beyond it the
// tap was not working, but waiting for a slow reader or for a core.
const maxOwnTime = 200 * time.Microsecond

// link is a client's connection and the server's.
type link struct {
	relay          *Relay
	client, server net.Conn
	session        *anatomy.Session
	waker          *waker
	abort          func() // closes both

	toClient, toServer io.Writer
	unfinished         bool // the client is in the middle of a message
}

// forward passes on a chunk whose reading began at start.
type forward func(chunk []byte, start time.Duration) error

// errServerGone is a failure to write to the server.
var errServerGone = errors.New("the server closed the connection")

// run relays until the server closes its side, or the client breaks its own.
func (l *link) run(greeting []byte) {
	if l.reply(greeting, now()) != nil {
		return
	}
	requestsDone := make(chan struct{})
	go func() {
		defer close(requestsDone)
		l.endRequests(pump(l.client, l.request))
	}()
	_ = pump(l.server, l.reply) // each end has seen the reason for itself
	l.abort()
	<-requestsDone
}

func (l *link) endRequests(err error) {
	half, canHalfClose := l.server.(interface{ CloseWrite() error })
	switch {
	case errors.Is(err, errServerGone):
		// Its last words may still be on their way to the client.
	case errors.Is(err, io.EOF) && !l.unfinished && canHalfClose && half.CloseWrite() == nil:
		// The server answers what it was sent, and then closes.
	default:
		l.abort()
	}
}

func (l *link) request(chunk []byte, start time.Duration) error {
	unfinished, err := l.session.Request(chunk, start)
	if err != nil {
		return err
	}
	if _, err := l.toServer.Write(chunk); err != nil {
		return errServerGone
	}
	l.spent(start)
	if !unfinished && !l.unfinished {
		return nil
	}
	var deadline time.Time
	if l.unfinished = unfinished; unfinished {
		deadline = time.Now().Add(l.relay.Patience.Message)
	}
	return l.client.SetReadDeadline(deadline)
}

func (l *link) reply(chunk []byte, start time.Duration) error {
	due, err := l.session.Reply(chunk, start)
	if err != nil {
		return err
	}
	if due > 0 {
		l.spent(start)
		if l.waker.wait(due); now() < due {
			return net.ErrClosed // the link was closed meanwhile
		}
		start = now()
		l.session.Released(start)
	}
	_, err = l.toClient.Write(chunk)
	l.spent(start)
	return err
}

func (l *link) spent(start time.Duration) { l.relay.Analysis.Spent(min(now()-start, maxOwnTime)) }

// pumpAny reads any connection until it or handle fails.
func pumpAny(from net.Conn, handle forward) error {
	buffer := make([]byte, chunkBytes)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			if err := handle(buffer[:n], now()); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}
