package rehearsal

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// The bounds of what one connection holds back.
const (
	maxHeld      = 1024
	maxHeldBytes = 4 << 20
)

// ownName is that of the stage's own statement and portal, which leave the
// client's unnamed ones as they are.
var ownName = []byte("chokepoint_rehearsal\x00")

// held is a call that was answered and not sent. A write that was dropped is
// held too, in case its transaction goes on to use the table.
type held struct {
	*call
	source   string // the server's name for its statement, or "" if it must be parsed
	given    *reply
	lost     bool // COMMIT discards it
	implicit bool // outside BEGIN, where Sync commits
	awaited  bool // the client waited for its answer, and would do so for the real one
}

func everyHeld(*held) bool { return true }
func isLost(h *held) bool  { return h.lost }

func (c *call) size() int { return len(c.parse) + len(c.bind) + len(c.definition) }

func (s *Stage) canHold(c *call) bool {
	size := c.size()
	for _, h := range s.held {
		size += h.size()
	}
	return len(s.held) < maxHeld && size <= maxHeldBytes
}

func (s *Stage) hold(c *call, given *reply) {
	if !s.canHold(c) { // a lost write, and an earlier one can give the alarm
		c.act.applied()
		return
	}
	s.held = append(s.held, &held{call: c, source: c.name, given: given, lost: c.act.Kind != LockLast, implicit: s.server.status != inBlock})
}

// dependsOnLost reports whether c is to be sent at COMMIT, and names the table
// of a write that is not.
func (s *Stage) dependsOnLost(c *call) bool {
	return c.act.Kind == LockLast && slices.ContainsFunc(s.held, func(h *held) bool { return h.lost && c.touches(h.statement) })
}

// awaited notes that the client waits for the answers so far.
func (s *Stage) awaited() {
	if len(s.held) > 0 {
		s.held[len(s.held)-1].awaited = true
	}
}

// forget discards calls that the server need never see.
func (s *Stage) forget(which func(*held) bool) {
	s.held = slices.DeleteFunc(s.held, func(h *held) bool {
		if !which(h) {
			return false
		}
		h.act.applied()
		return true
	})
}

// makeWayFor sends or discards what may not stay held when st runs. If one of
// those fails, it returns false: the client has been given the error in st's
// place, and the server is skipping to the next Sync.
func (s *Stage) makeWayFor(st *statement) (ok bool) {
	switch st.effect {
	case rollback:
		// Within a pipeline, the failure of one of them would have skipped it.
		s.forget(func(h *held) bool { return h.lost || !s.client.midFlight })
		ok = s.sendHeld(len(s.held), Barrier)
	case commit:
		s.forget(isLost)
		ok = s.sendHeld(len(s.held), "")
	default:
		ok = s.sendThrough(func(h *held) Reason { return h.stoppedBy(st) })
		if st.shape.Ends { // later in the same text
			s.forget(everyHeld)
		}
	}
	if ok && st.unruly {
		s.leave()
	}
	return ok
}

// stoppedBy returns why h must be sent before st, or "".
func (h *held) stoppedBy(st *statement) Reason {
	switch {
	case st.effect != savepoint && st.text != "" && st.touches(h.statement):
		return TableUsed
	case st.effect == ordinary, h.lost && !st.vague && !st.strands:
		return ""
	case st.effect == savepoint:
		return Savepoint
	}
	return Barrier
}

// makeWayToClose sends the calls of a named statement whose text is not known.
// The others will be parsed again.
func (s *Stage) makeWayToClose(name string) {
	for _, h := range s.held {
		if h.source == name && h.definition != nil {
			h.source = ""
		}
	}
	s.sendThrough(func(h *held) Reason {
		if name != "" && h.source == name {
			return StatementClosed
		}
		return ""
	})
}

// sendThrough sends, in order, up to the last call for which there is a reason.
func (s *Stage) sendThrough(reason func(*held) Reason) (ok bool) {
	for i, h := range slices.Backward(s.held) {
		if why := reason(h); why != "" {
			return s.sendHeld(i+1, why)
		}
	}
	return true
}

// sendHeld sends the first n calls, for a reason or else for COMMIT.
func (s *Stage) sendHeld(n int, early Reason) (ok bool) {
	for ; n > 0; n-- {
		if s.catchUp(); s.server.failing() || s.err != nil {
			s.forget(everyHeld) // a rollback is all that can follow
			break
		}
		h := s.held[0]
		if s.held = slices.Delete(s.held, 0, 1); early == "" {
			h.act.applied()
		} else {
			h.act.decline(early)
		}
		if failure := s.send(h); failure != nil {
			s.forget(everyHeld)
			s.fail(failure, early == "")
			return false
		}
	}
	return true
}

// send runs a held call, and returns the ErrorResponse that it comes to, if any.
func (s *Stage) send(h *held) (failure []byte) {
	got := s.run(h.source, h.definition, h.values)
	switch {
	case s.err != nil:
		return nil
	case got.failure != nil:
		h.act.count(func(account *Account) { account.Failed++ })
		return got.failure
	case !h.lost && (got.spoiled != "" || !bytes.Equal(got.outcome, h.given.outcome)):
		h.act.mismatched()
		if got.tag == h.given.tag {
			return refusal("40001", "it returned other rows than the client was given")
		}
		return refusal("40001", fmt.Sprintf("it came to %q where the client was told %q", got.tag, h.given.tag))
	case h.awaited:
		s.ends.Travel()
	}
	return nil
}

// run executes a statement unseen by the client: the one of that name, or else
// the one defined.
func (s *Stage) run(name string, definition, values []byte) *reply {
	got := new(reply)
	ask := func(kind byte, body ...[]byte) { s.ask(owed{kind: kind, reply: got}, body...) }
	source := append([]byte(name), 0)
	if name == "" {
		source = ownName
		ask(wire.Close, []byte{aStatement}, ownName) // a failure leaves it open
		ask(wire.Parse, ownName, definition)
	}
	ask(wire.Close, []byte{aPortal}, ownName)
	ask(wire.Bind, ownName, source, values)
	ask(wire.Execute, ownName, []byte{0, 0, 0, 0})
	ask(wire.Close, []byte{aPortal}, ownName)
	if name == "" {
		ask(wire.Close, []byte{aStatement}, ownName)
	}
	if s.server.status != idle { // or Sync would commit
		ask(wire.Sync)
	}
	s.catchUp()
	return got
}

// fail gives the client an error, and puts the server where that error would
// have: skipping, in a transaction that has failed or, after COMMIT, is over.
func (s *Stage) fail(failure []byte, atCommit bool) {
	if atCommit {
		s.run("", []byte("ROLLBACK"+noTypes), []byte(noValues))
	}
	// There is no such portal. A server that is skipping already ignores this.
	s.ask(owed{kind: wire.Execute, reply: new(reply)}, ownName[:len(ownName)-1], []byte("_failed\x00\x00\x00\x00\x00"))
	s.catchUp()
	s.toClient = append(s.toClient, failure...)
	_ = s.deliver(false) // kept in s.err
}

// What ends a Parse without types, and a Bind without parameters or formats.
const (
	noTypes  = "\x00\x00\x00"
	noValues = "\x00\x00\x00\x00\x00\x00"
)

func refusal(code, what string) []byte {
	response := pgproto3.ErrorResponse{
		Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: code,
		Message: "chokepoint held a statement back, and " + what,
	}
	message, _ := response.Encode(nil) // fails only above a gigabyte
	return message
}
