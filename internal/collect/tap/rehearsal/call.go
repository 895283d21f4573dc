package rehearsal

import (
	"bytes"
	"hash/maphash"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// call is one run of a statement that is in a rehearsal. Its messages wait
// until Execute, when it is known whether they are to be sent.
type call struct {
	*prepared
	act      *act
	question question

	parse, bind, describe []byte // whole messages; nil for those that were not sent
	values                []byte // what follows the two names in bind
	malformed             bool
}

// continuesWith reports whether a message is the next of Parse, Bind, Describe
// and Execute on the unnamed portal.
func (c *call) continuesWith(message wire.Piece) bool {
	switch kind, body := message.Kind(), string(message.Body()[:min(len(message.Body()), 2)]); {
	case !message.Whole:
		return false
	case c.bind == nil:
		return kind == wire.Bind && body == "\x00\x00"
	case kind == wire.Describe:
		return c.describe == nil && body == "P\x00"
	default:
		return kind == wire.Execute && body != "" && body[0] == 0
	}
}

func (c *call) bindTo(message wire.Piece) {
	c.bind = bytes.Clone(message.Bytes)
	_, rest := wire.String(c.bind[wire.HeaderLength:])
	_, c.values = wire.String(rest)
	formats, ok := wire.ResultFormats(c.values)
	c.question = question{form{formats: string(formats)}, c.literals ^ maphash.Bytes(seed, c.values)}
	c.malformed = !ok
}

// interrupt sends a call that is not followed at once by its Execute.
func (s *Stage) interrupt() {
	c := s.client.call
	if s.client.call = nil; c.bind != nil {
		c.act.decline(Portal)
	}
	s.release(c, nil)
}

// release sends what a call has kept waiting. lesson may be nil.
func (s *Stage) release(c *call, lesson *reply) {
	if c.parse != nil {
		s.forward(c.parse, owed{parsed: c.prepared})
	}
	if c.bind != nil {
		s.forwardBind(c.bind, c.prepared)
		s.client.fakePortal = false
	}
	if c.describe != nil {
		s.forward(c.describe, owed{reply: lesson})
	}
}

// play answers a call from memory. If it declines, the call is to be sent with
// lesson as its last message's due.
func (s *Stage) play(c *call, rowLimit int) (answered bool, lesson owed) {
	r, same, why, curious := s.consider(c, rowLimit)
	if why != "" {
		c.act.decline(why)
		if curious {
			lesson = owed{reply: new(reply), pupil: c.act, question: c.question}
		}
		return false, lesson
	}
	if c.parse != nil {
		s.toClient, s.client.unsent = wire.Append(s.toClient, wire.ParseComplete), c.prepared
	}
	if c.bind != nil {
		s.toClient = wire.Append(s.toClient, wire.BindComplete)
	}
	s.toClient = append(append(s.toClient, r.description...), r.outcome...)
	s.client.answered, s.client.fakePortal = true, true
	s.client.owesTrip = s.client.owesTrip || c.act.Kind == Cheap

	if c.act.Kind == LockLast || c.shape.Writes {
		s.hold(c, r)
		return true, owed{}
	}
	c.act.count(func(account *Account) {
		if account.Applied++; same {
			account.SameParameters++
		} else {
			account.OtherParameters++
		}
	})
	return true, owed{}
}

// consider returns what act.recall does, unless something else is in the way.
func (s *Stage) consider(c *call, rowLimit int) (r *reply, same bool, why Reason, curious bool) {
	if why = c.obstacle(c.act.Kind); why != "" {
		return nil, false, why, false
	}
	if r, same, why, curious = c.act.recall(c.question, c.shape.Writes); why == "" || c.act.Kind == LockLast {
		s.catchUp()
	}
	switch lockLast := c.act.Kind == LockLast; {
	case s.server.failing() && (why == "" || lockLast):
		why = FailedTransaction
	case lockLast && s.server.status != inBlock:
		why = NoTransaction
	case why != "":
	case c.name == "" && c.definition == nil: // it was parsed before the rehearsal
		why = Learning
	case c.malformed || c.statement == unknown: // its Parse has just been refused
		why = Unsuitable
	case rowLimit > 0 && r.rows >= rowLimit:
		why = Portal
	case lockLast && !s.canHold(c):
		why = TooLarge
	case s.dependsOnLost(c):
		why = TableUsed
	}
	return r, same, why, curious
}
