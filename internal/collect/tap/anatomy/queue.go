package anatomy

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
	"github.com/chokepoint/chokepoint/internal/record"
)

// maxPending bounds the unanswered messages of one connection.
const maxPending = 1 << 15

// request is a client's message that the server has yet to answer.
type request struct {
	statement *statement   // nil if it concerns none, or an unknown one
	code      *record.Code // nil without tags
	sent      time.Duration
	key       key
	kind      byte
	flushed   bool // a Flush follows: its answer ends a round trip
	resumed   bool // an Execute that fetches more rows of the same call
}

// awaitsReady reports whether ReadyForQuery is the last answer to r.
func (r *request) awaitsReady() bool {
	return r.kind == wire.Sync || r.kind == wire.Query || r.kind == wire.FunctionCall
}

// queue holds requests in the order in which the server answers them.
type queue struct {
	items []request
	first int

	// A pipeline that does not fit is only counted, by the ReadyForQuery
	// messages that are owed to it, until all of it has been answered.
	overflowed bool
	owed       int
	unsynced   bool
}

func (q *queue) empty() bool { return q.first == len(q.items) }

// head and tail return nil when the queue is empty.
func (q *queue) head() *request {
	if q.empty() {
		return nil
	}
	return &q.items[q.first]
}

func (q *queue) tail() *request {
	if q.empty() {
		return nil
	}
	return &q.items[len(q.items)-1]
}

func (q *queue) push(r request) {
	if q.overflowed || len(q.items)-q.first >= maxPending {
		q.overflowed, q.unsynced = true, !r.awaitsReady()
		if r.awaitsReady() {
			q.owed++
		}
		return
	}
	if q.first > len(q.items)/2 {
		q.items, q.first = q.items[:copy(q.items, q.items[q.first:])], 0
	}
	q.items = append(q.items, r)
}

func (q *queue) pop() {
	if q.first++; q.empty() && cap(q.items) > 1024 {
		q.items, q.first = nil, 0
	}
}

// dropTrailingSyncs forgets the Syncs that the server ignores during COPY.
func (q *queue) dropTrailingSyncs() {
	for !q.empty() && q.tail().kind == wire.Sync {
		q.items = q.items[:len(q.items)-1]
	}
}

// readyUnmatched takes a ReadyForQuery that answers nothing in the queue.
func (q *queue) readyUnmatched() {
	q.owed = max(q.owed-1, 0)
	q.overflowed = q.owed > 0 || q.unsynced
}
