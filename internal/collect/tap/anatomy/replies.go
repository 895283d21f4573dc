package anatomy

import (
	"bytes"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

const (
	maxErrorBytes = 256 // the SQLSTATE comes after the severity, ahead of any text
	maxTagBytes   = 64
)

// replies reads what the server sends, and matches it with the requests.
type replies struct {
	timeline
	analysis *Analysis
	pending  *queue
	framer   wire.Framer

	starting bool    // until the first ReadyForQuery
	idle     bool    // the latest message was a ReadyForQuery outside a transaction
	skipping bool    // after an error, the server ignores everything up to a Sync
	outcome  outcome // so far, of the request at the head of the queue

	hold hold
}

// outcome is what the server said about one call.
type outcome struct {
	statements  int   // a simple query may hold several
	rows, bytes int64 // of data
	failed      bool
	noRows      bool
	refused     bool // pg_try_advisory_lock returned false
}

func (r *replies) Keep(kind byte) int {
	if kind == wire.DataRow || kind == wire.CopyData {
		r.outcome.rows++
		r.outcome.bytes += int64(wire.HeaderLength + r.framer.Length())
	}
	switch kind {
	case wire.DataRow:
		if head := r.pending.head(); head != nil && head.statement != nil && head.statement.shape.AdvisoryTry {
			return wire.BooleanRowLength
		}
		return wire.Skip
	case wire.CommandComplete:
		return maxTagBytes
	case wire.ErrorResponse:
		return maxErrorBytes
	case wire.ReadyForQuery:
		return 1
	case wire.Authentication:
		return 4 // its code, and nothing of its data
	case wire.ParseComplete, wire.BindComplete, wire.CloseComplete, wire.RowDescription, wire.NoData,
		wire.EmptyQueryResponse, wire.PortalSuspended, wire.CopyInResponse:
		return 0
	default:
		return wire.Skip
	}
}

func (r *replies) Message(kind byte, body []byte, _ bool) {
	r.idle = kind == wire.ReadyForQuery && bytes.Equal(body, []byte{'I'})
	if kind == wire.ErrorResponse {
		code := wire.SQLState(body)
		r.analysis.update(func(in *interval) { in.addError(code) })
	}
	if r.starting {
		r.startUp(kind, body)
		return
	}
	if r.closed {
		r.finish()
	}
	head := r.pending.head()
	if head != nil {
		r.reach(head)
	}
	switch {
	case kind == wire.ReadyForQuery:
		r.ready(r.idle)
	case head == nil:
		r.unmatched(kind)
	case kind == wire.DataRow:
		r.outcome.refused = !wire.IsTrue(body)
	case kind == wire.CopyInResponse:
		r.endRoundTrip(head.sent)
	case kind == wire.ErrorResponse:
		r.failed(head)
	case kind == wire.CommandComplete, kind == wire.EmptyQueryResponse, kind == wire.PortalSuspended:
		r.outcome.statements++
		r.outcome.noRows = r.outcome.statements == 1 && bytes.HasSuffix(body, []byte(" 0\x00"))
		if head.kind == wire.Execute {
			r.called(head)
			r.answered(head)
		}
	case head.awaitsReady(): // a simple query's row description
	case head.kind == wire.Execute:
		r.analysis.drop()
	default:
		r.answered(head)
	}
}

func (r *replies) startUp(kind byte, body []byte) {
	switch code := wire.AuthCode(body); {
	case kind == wire.ReadyForQuery:
		r.starting, r.hold.connected = false, true
	case kind == wire.Authentication && (code == wire.AuthOK || code == wire.AuthSASLFinal):
		return // the client does not answer these
	}
	r.hold.startUp = true
}

func (r *replies) unmatched(kind byte) {
	switch kind {
	case wire.ErrorResponse: // the server is closing the connection
		r.tx.failed = len(r.tx.steps) > 0
	case wire.CommandComplete:
		r.counts.statements++
		r.tx.incomplete = true
	}
}

// answered removes the head, which has had its last answer.
func (r *replies) answered(head *request) {
	flushed, sent := head.flushed, head.sent
	r.pending.pop()
	if flushed {
		r.endRoundTrip(sent)
	}
}

func (r *replies) called(head *request) {
	r.call(head, r.outcome)
	r.outcome = outcome{}
}

func (r *replies) failed(head *request) {
	r.outcome.failed = true
	switch {
	case head.kind == wire.Sync: // the commit of an implicit transaction
		r.tx.failed, r.outcome = true, outcome{}
	case head.awaitsReady():
	default:
		if head.statement != nil {
			r.called(head)
		}
		r.tx.failed, r.skipping, r.outcome = true, true, outcome{}
		// A client that sent no Sync is waiting for this error.
		head.flushed = r.pending.tail().flushed
		r.answered(head)
	}
}

func (r *replies) ready(idle bool) {
	head := r.pending.head()
	for ; head != nil && (!head.awaitsReady() || r.skipping && head.kind != wire.Sync); head = r.pending.head() {
		r.tx.incomplete = r.tx.incomplete || !r.skipping
		r.pending.pop()
	}
	sent := r.now
	if head == nil {
		r.pending.readyUnmatched()
		r.tx.incomplete = true
	} else {
		if sent = head.sent; head.kind != wire.Sync {
			r.called(head)
		}
		r.pending.pop()
	}
	r.skipping, r.outcome = false, outcome{}
	if idle {
		r.end()
	}
	r.endRoundTrip(sent)
}

func (r *replies) endRoundTrip(sent time.Duration) {
	r.closeRoundTrip()
	r.hold.roundTrip, r.hold.sent = true, sent
}
