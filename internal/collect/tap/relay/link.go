package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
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

	login rehearsal.Login
	// replying is held while a chunk of replies is passed on. Only the goroutine
	// of requests changes stage, and it takes replying to do so.
	replying sync.Mutex
	stage    *rehearsal.Stage // nil unless the link is in a rehearsal
	over     bool             // no more replies will come, so no stage may begin
}

// forward passes on a chunk whose reading began at start.
type forward func(chunk []byte, start time.Duration) error

// errServerGone is a failure to write to the server.
var errServerGone = errors.New("the server closed the connection")

// handover is what a lane left undone. The analysis has seen its bytes.
type handover struct {
	err            error // it ends the link
	request, reply []byte
	unfinished     bool          // the client is in the middle of a message
	due            time.Duration // of the reply; 0 for at once
}

// run relays until the server closes its side, or the client breaks its own.
func (l *link) run(ctx context.Context, greeting []byte) {
	if l.reply(greeting, now()) != nil {
		return
	}
	var owed handover
	if lane := l.relay.nextLane(); lane != nil {
		owed = lane.carry(ctx, l)
		defer closeWith(ctx, l.client)()
		defer closeWith(ctx, l.server)()
	}
	if owed.err != nil {
		return
	}
	// No stage may begin before the reply that is owed has gone.
	l.replying.Lock()
	requestsDone := make(chan struct{})
	go func() {
		defer close(requestsDone)
		l.endRequests(l.relayRequests(owed))
	}()
	var err error
	if len(owed.reply) > 0 {
		err = l.deliver(owed.reply, now(), owed.due)
	}
	l.replying.Unlock()
	if err == nil {
		_ = pump(l.server, l.route) // each end has seen the reason for itself
	}
	l.abort()
	l.closeStage() // which may be waiting for the server
	<-requestsDone
}

func (l *link) relayRequests(owed handover) error {
	if len(owed.request) > 0 {
		if err := l.ToServer(owed.request); err != nil {
			return err
		}
	}
	if err := l.expectMore(owed.unfinished); err != nil {
		return err
	}
	return pump(l.client, l.request)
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
	if l.stage == nil && l.rehearsed() {
		l.enterStage()
	}
	unfinished, err := l.session.Request(chunk, start)
	if err != nil {
		return err
	}
	if l.stage != nil {
		l.spent(start) // the rest is mostly waiting for the server
		err = l.rehearse(chunk)
		start = now()
	} else {
		err = l.ToServer(chunk)
	}
	if err != nil {
		return err
	}
	l.spent(start)
	return l.expectMore(unfinished)
}

// expectMore limits the wait for the rest of a message, or lifts that limit.
func (l *link) expectMore(unfinished bool) error {
	if !unfinished && !l.unfinished {
		return nil
	}
	var deadline time.Time
	if l.unfinished = unfinished; unfinished {
		deadline = time.Now().Add(l.relay.Patience.Message)
	}
	return l.client.SetReadDeadline(deadline)
}

// ToServer writes to the server.
func (l *link) ToServer(chunk []byte) error {
	if _, err := l.toServer.Write(chunk); err != nil {
		return errServerGone
	}
	return nil
}

// route passes on what the server sent.
func (l *link) route(chunk []byte, start time.Duration) error {
	l.replying.Lock()
	defer l.replying.Unlock()
	if l.stage != nil {
		return l.stage.Reply(chunk)
	}
	return l.reply(chunk, start)
}

func (l *link) reply(chunk []byte, start time.Duration) error { return l.replySooner(chunk, start, 0) }

// replySooner takes spared off any delay that the chunk is due.
func (l *link) replySooner(chunk []byte, start, spared time.Duration) error {
	due, err := l.session.Reply(chunk, start)
	if err != nil {
		return err
	}
	if due > 0 {
		due = max(due-spared, 1)
	}
	return l.deliver(chunk, start, due)
}

// deliver writes replies to the client when they are due, which is at once for 0.
func (l *link) deliver(chunk []byte, start, due time.Duration) error {
	if due > 0 {
		l.spent(start)
		if l.waker.wait(due); now() < due {
			return net.ErrClosed // the link was closed meanwhile
		}
		start = now()
		l.session.Released(start)
	}
	_, err := l.toClient.Write(chunk)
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
