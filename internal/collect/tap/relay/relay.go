// Package relay owns the tap's sockets: it accepts clients, connects each to
// the server, and passes bytes both ways unchanged once start-up is over. It
// shows them to an anatomy.Analysis, which says when a reply may go on, and
// interprets nothing itself. While a rehearsal is in force, the connections that
// it concerns pass through a rehearsal.Stage instead.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
)

// Patience says how long the relay waits for a client.
type Patience struct {
	StartUp time.Duration // for the start-up packet
	Message time.Duration // for the next byte of a message that was begun
}

// DefaultPatience outlasts a pause of a healthy client, such as its garbage collector's.
var DefaultPatience = Patience{StartUp: 10 * time.Second, Message: 30 * time.Second}

// acceptPause follows a failed Accept, which mostly means no file descriptors.
const acceptPause = 20 * time.Millisecond

// Relay passes connections on to one server.
type Relay struct {
	Upstream *Upstream
	Analysis *anatomy.Analysis
	Patience Patience
	// Rehearsals may be nil, for none ever.
	Rehearsals *rehearsal.Programme
	// Certificate is shown to clients that ask for TLS. With nil they are declined.
	Certificate *Certificate
	// Note, if set, is told once of each reason why clients cannot log in.
	Note func(text string)

	noted   sync.Map
	lanes   []*lane
	carried atomic.Uint64 // links given to a lane
}

func (r *Relay) note(advice string) {
	if _, before := r.noted.LoadOrStore(advice, true); !before && r.Note != nil {
		r.Note(advice + ".")
	}
}

// Serve relays until ctx ends. It then closes the listener and every
// connection, and returns when they are gone.
func (r *Relay) Serve(ctx context.Context, listener net.Listener) {
	// The service and the server need cores too.
	for range max(runtime.GOMAXPROCS(0)/2, 1) {
		if lane := openLane(); lane != nil {
			defer lane.close()
			r.lanes = append(r.lanes, lane)
		}
	}
	Accept(ctx, listener, func(client net.Conn) { r.serve(ctx, client) })
}

// nextLane returns nil where there is none, or every reply would have to wait.
func (r *Relay) nextLane() *lane {
	if len(r.lanes) == 0 || r.Analysis.Delay() > 0 {
		return nil
	}
	return r.lanes[r.carried.Add(1)%uint64(len(r.lanes))]
}

// Accept calls serve, in a goroutine, for each connection until ctx ends. It
// closes a connection when serve returns or ctx ends, and waits for them all.
func Accept(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer closeWith(ctx, listener)()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		connections.Go(func() {
			defer closeWith(ctx, conn)()
			serve(conn)
		})
	}
}

// closeWith closes c when ctx ends or the result is called, whichever is first.
func closeWith(ctx context.Context, c io.Closer) func() {
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	return func() {
		stop()
		_ = c.Close()
	}
}

var epoch = time.Now()

// now reads only the monotonic clock, which is half the cost of time.Now.
func now() time.Duration { return time.Since(epoch) }
