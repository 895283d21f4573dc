package rehearsal

import (
	"net"
	"slices"
	"sync"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

const (
	// maxMessageBytes is the longest message that a stage reads.
	maxMessageBytes = 1 << 20
	// maxBufferBytes of answers are passed on unasked, as the server's are.
	maxBufferBytes = 64 << 10
)

// The states of a transaction, as ReadyForQuery gives them.
const (
	idle    = 'I'
	inBlock = 'T'
	aborted = 'E'
)

// Ends is the two ends of a connection. A stage never calls ToClient or Travel
// from two goroutines at once.
type Ends interface {
	ToServer(chunk []byte) error
	// ToClient is told whether the server had no part in ending this round trip.
	ToClient(chunk []byte, fromMemory bool) error
	// Travel waits out the latency that the tap adds to a round trip.
	Travel()
}

// Stage is one connection's passage through the rehearsals. Request and Reply
// are called from a goroutine each.
//
// It never guesses at the server's state. Before it answers or sends anything
// of its own, it waits until the server has answered all that went before; and
// when it must fail a transaction, it makes the server fail it. That costs a
// pipeline a round trip, but the stage can then be left between any two
// messages, which is how it deals with whatever it does not follow.
type Stage struct {
	programme *Programme
	login     Login
	ends      Ends

	// mu guards all that follows. Request lets go of it only to write to the
	// server or to wait for it.
	mu      sync.Mutex
	changed sync.Cond
	err     error // the first; nothing is sent after it
	left    bool

	acts []*act // as of the transaction's start
	held []*held

	requests, replies  wire.Splitter
	toServer, toClient []byte
	client             clientState
	server             serverState
}

// NewStage starts on a connection that is between transactions and is owed no
// reply. inherited gives the normalized text of a statement named before now.
func NewStage(programme *Programme, login Login, ends Ends, inherited func(name []byte) (string, bool)) *Stage {
	s := &Stage{programme: programme, login: login, ends: ends}
	s.changed.L = &s.mu
	s.requests.Limit, s.replies.Limit = maxMessageBytes, maxMessageBytes
	s.server.status = idle
	s.client = clientState{inherited: inherited, statements: map[string]*prepared{}, portals: map[string]*prepared{}}
	return s
}

// Request takes bytes from the client, and may wait for the server. Once left
// is set, the stage has passed on all that it was given and is of no more use.
func (s *Stage) Request(chunk []byte) (left bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(chunk) > 0 && !s.left && s.err == nil {
		var piece wire.Piece
		if piece, chunk, err = s.requests.Next(chunk); err != nil {
			return false, err
		}
		if piece.First {
			s.request(piece)
		}
		if len(s.toClient) > maxBufferBytes {
			_ = s.deliver(true) // kept in s.err
		}
	}
	s.toServer = append(s.toServer, chunk...)
	s.transmit()
	return s.left, s.err
}

// Reply takes bytes from the server.
func (s *Stage) Reply(chunk []byte) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left {
		return s.ends.ToClient(chunk, false)
	}
	defer s.changed.Signal()
	for len(chunk) > 0 {
		var piece wire.Piece
		if piece, chunk, err = s.replies.Next(chunk); err != nil {
			return err
		}
		if piece.First {
			s.server.showing = s.reply(piece)
		}
		if s.server.showing {
			s.toClient = append(s.toClient, piece.Bytes...)
		}
	}
	return s.deliver(false)
}

// Close says that the server is gone, and with it the transaction.
func (s *Stage) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop(net.ErrClosed)
	s.forget(everyHeld)
	s.changed.Signal()
}

func (s *Stage) stop(err error) {
	if s.err == nil {
		s.err = err
	}
}

// transmit writes to the server, whose replies must be read meanwhile.
func (s *Stage) transmit() {
	if len(s.toServer) > 0 && s.err == nil {
		s.mu.Unlock()
		err := s.ends.ToServer(s.toServer)
		s.mu.Lock()
		s.stop(err)
	}
	s.toServer = emptied(s.toServer)
}

func (s *Stage) deliver(fromMemory bool) (err error) {
	if len(s.toClient) > 0 {
		err = s.ends.ToClient(s.toClient, fromMemory)
		s.stop(err)
	}
	s.toClient = emptied(s.toClient)
	return err
}

func emptied(buffer []byte) []byte {
	if cap(buffer) > 2*maxBufferBytes {
		return nil
	}
	return buffer[:0]
}

// catchUp returns once the server has answered all that it was sent.
func (s *Stage) catchUp() {
	if owed := s.server.owed; len(owed) > 0 && !owed[len(owed)-1].endsInReady() {
		s.toServer = wire.Append(s.toServer, wire.Flush)
	}
	s.transmit()
	for (len(s.server.owed) > 0 || s.replies.Partial()) && s.err == nil {
		s.changed.Wait()
	}
}

// follow takes up new rehearsals between transactions, and leaves the stage
// when none is left and nothing is held back.
func (s *Stage) follow() {
	if s.client.call != nil {
		return
	}
	if s.server.status == idle && s.server.settled() && !s.client.answered {
		s.acts = s.programme.inForce()
	}
	if len(s.held) == 0 && !slices.ContainsFunc(s.acts, s.plays) {
		if s.catchUp(); !s.server.failing() { // or the unnamed statement could not be restored
			s.leave()
		}
	}
}

func (s *Stage) plays(a *act) bool { return a.Login == s.login && !a.ended.Load() }

// actOn returns the rehearsal of a statement, or nil.
func (s *Stage) actOn(st *statement) *act {
	for _, a := range s.acts {
		if a.Statement == st.id && s.plays(a) {
			return a
		}
	}
	return nil
}

// leave hands the connection back to the relay, with the server in the state
// that the client believes it to be in. Only lost writes are held by now.
func (s *Stage) leave() {
	s.forget(everyHeld)
	if s.catchUp(); s.client.unsent != nil && !s.server.failing() {
		synced := !s.server.unsynced
		s.ask(owed{kind: wire.Parse, reply: new(reply)}, unnamed, s.client.unsent.definition)
		if synced {
			s.ask(owed{kind: wire.Sync})
		}
		s.catchUp()
	}
	_ = s.deliver(true) // kept in s.err
	s.left = true
}
