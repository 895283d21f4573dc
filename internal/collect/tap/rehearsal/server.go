package rehearsal

import (
	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// serverState is what the server's replies have shown.
type serverState struct {
	owed     []owed // in the order in which it answers
	status   byte
	unsynced bool // it was sent extended messages, and no Sync since
	skipping bool // after an error, it ignores all that it is sent up to a Sync
	showing  bool // the message that is arriving goes on to the client
}

// owed is a message that the server has yet to answer.
type owed struct {
	kind   byte
	own    bool      // the stage sent it, and the client does not see the answer
	reply  *reply    // takes the answer; for an own message, an error too
	parsed *prepared // of a Parse

	// The reply is a lesson for pupil once this message has been answered.
	pupil    *act
	question question
}

func (o owed) endsInReady() bool {
	return o.kind == wire.Sync || o.kind == wire.Query || o.kind == wire.FunctionCall
}

// endsIn reports whether a message is the last of a successful answer.
func (o owed) endsIn(kind byte) bool {
	switch kind {
	case wire.ReadyForQuery:
		return true
	case wire.RowDescription, wire.NoData:
		return o.kind == wire.Describe
	case wire.CommandComplete, wire.EmptyQueryResponse, wire.PortalSuspended:
		return o.kind == wire.Execute
	}
	return kind == wire.ParseComplete || kind == wire.BindComplete || kind == wire.CloseComplete
}

// unheeded notes that the server refused or ignored the message.
func (o owed) unheeded() {
	if o.parsed != nil { // the name may still stand for an earlier text
		o.parsed.statement = unknown
	}
}

func (v *serverState) settled() bool { return len(v.owed) == 0 && !v.unsynced }
func (v *serverState) failing() bool { return v.skipping || v.status == aborted }

// forward sends a message of the client's.
func (s *Stage) forward(message []byte, o owed) {
	o.kind = message[0]
	s.toServer = append(s.toServer, message...)
	s.server.expect(o)
}

// ask sends a message of the stage's own.
func (s *Stage) ask(o owed, body ...[]byte) {
	o.own = true
	s.toServer = wire.Append(s.toServer, o.kind, body...)
	s.server.expect(o)
}

// forwardSync has the server end a round trip of the client's.
func (s *Stage) forwardSync() { s.forward(wire.Append(nil, wire.Sync), owed{}) }

func (v *serverState) expect(o owed) {
	if v.skipping && o.kind != wire.Sync {
		o.unheeded()
		return
	}
	v.owed, v.unsynced, v.skipping = append(v.owed, o), !o.endsInReady(), false
}

// reply matches a message of the server's with its request, and reports
// whether the client is to see it.
func (s *Stage) reply(message wire.Piece) (show bool) {
	v, kind := &s.server, message.Kind()
	if len(v.owed) == 0 || kind == wire.NoticeResponse || kind == wire.Notification || kind == wire.ParameterStatus {
		return true
	}
	head := v.owed[0]
	if head.reply != nil {
		head.reply.hear(message)
	}
	switch kind {
	case wire.ErrorResponse:
		v.failed()
		return !head.own || head.reply == nil || wire.IsFatal(message.Body())
	case wire.CommandComplete:
		v.completed(message.Body())
	case wire.ReadyForQuery:
		if body := message.Body(); len(body) == 1 {
			v.status = body[0]
		}
	}
	if head.endsIn(kind) {
		v.pop()
		if head.pupil != nil {
			head.pupil.learn(head.question, head.reply)
		}
	}
	return !head.own
}

func (v *serverState) pop() {
	v.owed[0] = owed{}
	v.owed = v.owed[1:]
}

func (v *serverState) failed() {
	if v.status == inBlock {
		v.status = aborted
	}
	if v.owed[0].endsInReady() {
		return
	}
	for len(v.owed) > 0 && v.owed[0].kind != wire.Sync {
		v.owed[0].unheeded()
		v.pop()
	}
	v.skipping = len(v.owed) == 0
}

// completed follows the transaction within a pipeline. The tags do not tell AND
// CHAIN or ROLLBACK TO from an end, so after those nothing is held back until
// ReadyForQuery has spoken.
func (v *serverState) completed(body []byte) {
	switch tag, _ := wire.String(body); string(tag) {
	case "BEGIN", "START TRANSACTION":
		v.status = inBlock
	case "COMMIT", "ROLLBACK", "PREPARE TRANSACTION":
		v.status = idle
	}
}
