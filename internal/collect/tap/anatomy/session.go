package anatomy

import (
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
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

// Request takes bytes from the client. An error means that they are not the
// protocol. unfinished is set when they end in a message whose rest should
// follow at once, which is any but COPY data: clients send that in blocks.
func (s *Session) Request(chunk []byte, now time.Duration) (unfinished bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.requests
	if _, partial := r.framer.Partial(); !partial {
		r.began = now
	}
	r.now = now
	err = r.framer.Feed(chunk, r)
	kind, partial := r.framer.Partial()
	return partial && kind != wire.CopyData, err
}

// Reply takes bytes from the server, and returns when to pass them on: 0 for at
// once, and else a time after which Released must be called first.
func (s *Session) Reply(chunk []byte, now time.Duration) (due time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.replies
	r.now = now
	err = r.framer.Feed(chunk, r)
	return r.endChunk(), err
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
