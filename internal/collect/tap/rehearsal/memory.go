package rehearsal

import (
	"bytes"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

// The bounds of one rehearsal's memory.
const (
	maxReplyBytes  = 1 << 20
	maxMemoryBytes = 8 << 20
	maxReplies     = 256
)

// form is what decides how a reply is laid out.
type form struct {
	described bool   // it starts with a description of the rows, if there are any
	simple    bool   // and with none if there are not
	formats   string // of the result's columns
}

// question is a call, as far as its reply depends on it.
type question struct {
	form
	values uint64 // a hash of its literals and parameters
}

// reply is the server's answer to one call. It never changes once it is learned.
type reply struct {
	description []byte // a message, or nothing
	outcome     []byte // the rows, and the message with the command tag
	tag         string
	rows        int

	failure []byte // an ErrorResponse in place of the tag
	spoiled Reason // why it is not whole
}

// hear adds one of the server's messages.
func (r *reply) hear(message wire.Piece) {
	switch kind := message.Kind(); {
	case kind == wire.ErrorResponse && message.Whole:
		r.failure = bytes.Clone(message.Bytes)
	case kind == wire.ErrorResponse:
		r.failure = refusal("54000", "it failed with an error too long to keep")
	case kind == wire.PortalSuspended:
		r.spoiled = Portal
	case !message.Whole || r.size()+len(message.Bytes) > maxReplyBytes:
		r.spoiled = TooLarge
	case kind == wire.RowDescription, kind == wire.NoData:
		r.description = bytes.Clone(message.Bytes)
	case kind == wire.DataRow:
		r.outcome, r.rows = append(r.outcome, message.Bytes...), r.rows+1
	case kind == wire.CommandComplete, kind == wire.EmptyQueryResponse:
		tag, _ := wire.String(message.Body())
		r.outcome, r.tag = append(r.outcome, message.Bytes...), string(tag)
	}
}

func (r *reply) size() int { return len(r.description) + len(r.outcome) }

// memory is what a rehearsal has learned from real replies.
type memory struct {
	exact   map[question]*reply
	byForm  map[form]*reply
	bytes   int
	lessons int
	tag     string

	varies  bool
	hasRows bool
	spoiled Reason // of the latest reply that could not be kept
}

func (a *act) learn(q question, r *reply) {
	a.mu.Lock()
	defer a.mu.Unlock()
	m := &a.memory
	if a.ended.Load() || r.failure != nil {
		return
	}
	if m.spoiled = r.spoiled; r.spoiled != "" {
		return
	}
	like := m.byForm[q.form]
	m.varies = m.varies || m.lessons > 0 && r.tag != m.tag || like != nil && !bytes.Equal(like.outcome, r.outcome)
	m.hasRows = m.hasRows || r.rows > 0
	m.lessons, m.tag = m.lessons+1, r.tag
	size := r.size() + len(q.formats)
	switch {
	case m.exact[q] != nil:
	case len(m.exact) >= maxReplies || m.bytes+size > maxMemoryBytes:
		m.spoiled = TooLarge
	default:
		if m.exact == nil {
			m.exact, m.byForm = map[question]*reply{}, map[form]*reply{}
		}
		m.exact[q], m.bytes = r, m.bytes+size
		if like == nil || r.rows > 0 { // an empty result would spare the service its own work too
			m.byForm[q.form] = r
		}
	}
}

// recall returns a reply to give, and whether it was to the same values. Failing
// that it says why, and whether the real reply is worth learning.
func (a *act) recall(q question, writes bool) (r *reply, same bool, why Reason, curious bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	m := &a.memory
	switch {
	case writes && m.hasRows:
		return nil, false, ReturnsRows, false
	case a.Kind == LockLast && m.varies:
		return nil, false, ReplyVaries, false
	case m.lessons < Lessons || m.byForm[q.form] == nil:
		if m.spoiled != "" {
			return nil, false, m.spoiled, true
		}
		return nil, false, Learning, true
	case m.exact[q] != nil:
		return m.exact[q], true, "", false
	}
	return m.byForm[q.form], false, "", false
}

// mismatched notes a real reply that was not the one given, which ends the holding back.
func (a *act) mismatched() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.account.Mismatched++
	a.memory.varies = true
}

func (a *act) decline(why Reason) { a.count(func(account *Account) { account.Declined[why]++ }) }
func (a *act) applied()           { a.count(func(account *Account) { account.Applied++ }) }
