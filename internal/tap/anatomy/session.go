package anatomy

import (
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/tap/wire"
)

// Session follows one connection. Request and Reply may be called from two
// goroutines; a request must be given to it before the server can see it.
type Session struct {
	analysis *Analysis

	mu       sync.Mutex // guards all that follows
	requests requests
	replies  replies
	pending  queue
}

// Connect starts to follow a connection that was accepted at that time, and
// whose start-up packet has been read.
func (a *Analysis) Connect(accepted time.Duration) *Session {
	a.open.Add(1)
	s := &Session{analysis: a}
	s.requests = requests{analysis: a, pending: &s.pending}
	s.replies = replies{analysis: a, pending: &s.pending, starting: true, timeline: timeline{analysis: a, mark: accepted}}
	return s
}

// Flow says where a client is in its stream.
type Flow int

// The places at which a chunk can end.
const (
	// Between is the end of a message, or anywhere in COPY data, which clients
	// send in blocks whenever they have one.
	Between Flow = iota
	// Within is the middle of a message, whose rest should follow at once.
	Within
	// Awaiting is the end of a message that the server must answer.
	Awaiting
)

// Request takes bytes from the client. An error means that they are not the protocol.
func (s *Session) Request(chunk []byte, now time.Duration) (Flow, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.requests
	if _, partial := r.framer.Partial(); !partial {
		r.began = now
	}
	r.now = now
	err := r.framer.Feed(chunk, r)
	switch kind, partial := r.framer.Partial(); {
	case partial && kind != wire.CopyData:
		return Within, err
	case !partial && (kind == wire.Query || kind == wire.Sync):
		return Awaiting, err
	default:
		return Between, err
	}
}

// Release says what to do with a chunk of replies.
type Release struct {
	// Due is when to pass it on, after a call of Released. 0 is at once, without that call.
	Due time.Duration
	// Ready is set when it ends with ReadyForQuery.
	Ready bool
}

// Reply takes bytes from the server.
func (s *Session) Reply(chunk []byte, now time.Duration) (Release, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.replies
	r.now = now
	err := r.framer.Feed(chunk, r)
	kind, partial := r.framer.Partial()
	return Release{Due: r.endChunk(), Ready: !partial && kind == wire.ReadyForQuery}, err
}

// Released says when a chunk that was held back was passed on.
func (s *Session) Released(now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies.release(now)
}

// Close ends the session, and with it any transaction. It must be the last call.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies.finish()
	s.analysis.open.Add(-1)
}
