package rehearsal

import (
	"bytes"
	"hash/maphash"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// request acts on one message of the client's, or on the start of a long one.
func (s *Stage) request(message wire.Piece) {
	s.follow()
	if c := s.client.call; c != nil && !c.continuesWith(message) {
		s.interrupt()
	}
	switch kind := message.Kind(); {
	case s.left:
		s.toServer = append(s.toServer, message.Bytes...)
	case !message.Whole:
		s.tooLong(message)
	case kind == wire.Query:
		s.query(message)
	case kind == wire.Parse:
		s.parse(message)
	case kind == wire.Bind:
		s.bind(message)
	case kind == wire.Describe:
		s.describe(message)
	case kind == wire.Execute:
		s.execute(message)
		s.client.midFlight = true
	case kind == wire.Close:
		s.close(message)
	case kind == wire.Sync:
		s.sync()
	case kind == wire.FunctionCall:
		s.forwardSimple(message.Bytes, opaque, owed{})
	case kind == wire.Flush && len(s.server.owed) == 0:
		s.awaited()
		_ = s.deliver(true) // kept in s.err
	default: // nothing answers it
		s.toServer = append(s.toServer, message.Bytes...)
	}
}

// tooLong leaves the stage ahead of a message that it cannot read.
func (s *Stage) tooLong(message wire.Piece) {
	if !s.makeWayFor(opaque) && (owed{kind: message.Kind()}).endsInReady() {
		s.forwardSync() // it has had its answer, and the rest of it is left out
		s.endRoundTrip()
		return
	}
	s.leave()
	s.toServer = append(s.toServer, message.Bytes...)
}

func (s *Stage) query(message wire.Piece) {
	sql, _ := wire.String(message.Body())
	st := s.client.catalog.read(sql)
	s.client.define(&prepared{statement: unknown}) // a simple query ends the unnamed statement
	var lesson owed
	if a := s.actOn(st); a != nil {
		c := &call{act: a, values: []byte(noValues), question: question{form{simple: true}, maphash.Bytes(seed, sql)}}
		c.prepared = &prepared{statement: st, definition: append(bytes.Clone(sql), noTypes...)}
		var answered bool
		if answered, lesson = s.play(c, 0); answered {
			s.sync()
			return
		}
	}
	s.forwardSimple(message.Bytes, st, lesson)
}

// forwardSimple sends a message that is a round trip by itself.
func (s *Stage) forwardSimple(message []byte, st *statement, o owed) {
	if s.makeWayFor(st) {
		s.forward(message, o)
	} else {
		s.forwardSync()
	}
	s.endRoundTrip()
}

func (s *Stage) parse(message wire.Piece) {
	name, definition := wire.String(message.Body())
	sql, _ := wire.String(definition)
	p := &prepared{statement: s.client.catalog.read(sql), name: string(name), literals: maphash.Bytes(seed, definition)}
	s.client.define(p)
	if a := s.actOn(p.statement); a != nil {
		if p.definition = bytes.Clone(definition); p.name == "" {
			s.client.call = &call{act: a, prepared: p, parse: bytes.Clone(message.Bytes)}
			return
		}
	}
	s.forward(message.Bytes, owed{parsed: p})
}

func (s *Stage) bind(message wire.Piece) {
	portal, rest := wire.String(message.Body())
	name, _ := wire.String(rest)
	p := s.client.find(name)
	if len(s.client.portals) >= maxPortals {
		clear(s.client.portals)
	}
	s.client.portals[string(portal)] = p
	a := s.actOn(p.statement)
	switch {
	case s.client.call != nil:
		s.client.call.bindTo(message)
	case a != nil && len(portal) == 0:
		s.client.call = &call{act: a, prepared: p}
		s.client.call.bindTo(message)
	default:
		if a != nil {
			a.decline(Portal)
		}
		s.forwardBind(message.Bytes, p)
		s.client.fakePortal = s.client.fakePortal && len(portal) > 0
	}
}

func (s *Stage) forwardBind(message []byte, p *prepared) {
	if p.effect != commit && p.effect != rollback {
		s.makeWayFor(p.statement) // a query takes its snapshot here
	}
	s.restore(p)
	s.forward(message, owed{})
}

// subject reads a Describe or a Close.
func subject(message wire.Piece) (what byte, name []byte) {
	if body := message.Body(); len(body) > 0 {
		what = body[0]
		name, _ = wire.String(body[1:])
	}
	return what, name
}

func (s *Stage) describe(message wire.Piece) {
	if c := s.client.call; c != nil {
		c.describe, c.question.described = bytes.Clone(message.Bytes), true
		return
	}
	if what, name := subject(message); what == aStatement {
		s.restore(s.client.find(name))
	} else {
		s.disown(name)
	}
	s.forward(message.Bytes, owed{})
}

func (s *Stage) execute(message wire.Piece) {
	portal, rest := wire.String(message.Body())
	if c := s.client.call; c != nil {
		s.client.call = nil
		answered, lesson := s.play(c, wire.RowLimit(rest))
		if !answered {
			s.release(c, lesson.reply)
			s.forward(message.Bytes, lesson)
		}
		return
	}
	st := opaque
	if p := s.client.portals[string(portal)]; p != nil {
		st = p.statement
	}
	if s.makeWayFor(st); !s.left {
		s.disown(portal)
	}
	s.forward(message.Bytes, owed{})
}

func (s *Stage) close(message wire.Piece) {
	if what, name := subject(message); what == aStatement {
		s.makeWayToClose(string(name))
		s.client.define(&prepared{statement: unknown, name: string(name)})
	} else {
		delete(s.client.portals, string(name))
	}
	s.forward(message.Bytes, owed{})
}

// sync ends a round trip, without the server if it had no part in it.
func (s *Stage) sync() {
	if c := &s.client; c.answered && !c.owesTrip && s.server.settled() && !s.replies.Partial() {
		s.toClient = wire.Append(s.toClient, wire.ReadyForQuery, []byte{s.server.status})
		s.endRoundTrip()
		_ = s.deliver(true) // kept in s.err
		return
	}
	s.forwardSync()
	s.endRoundTrip()
}

func (s *Stage) endRoundTrip() {
	s.client.midFlight, s.client.answered, s.client.owesTrip = false, false, false
	s.forget(func(h *held) bool { return h.implicit })
	s.awaited()
}
