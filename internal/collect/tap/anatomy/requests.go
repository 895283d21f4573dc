package anatomy

import (
	"hash/maphash"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
)

const (
	maxMessageBytes = 256 << 10 // of a statement or its parameters, as far as they are read
	maxNameBytes    = 1024
	maxPrepared     = 4096 // named statements of one connection
	maxPortals      = 64
)

// requests reads what a client sends, and queues it for its answers.
type requests struct {
	analysis *Analysis
	pending  *queue
	framer   wire.Framer
	began    time.Duration // when the current message's first byte came
	now      time.Duration

	// Statements and portals are kept by the hash of their names.
	prepared map[uint64]*prepared
	portals  map[uint64]request
	simple   prepared
	unbound  unbound
}

func (r *requests) Keep(kind byte) int {
	switch kind {
	case wire.Query, wire.Parse, wire.Bind:
		return maxMessageBytes
	case wire.Execute, wire.Close:
		return maxNameBytes
	case wire.Password, wire.CopyData, wire.Terminate:
		return wire.Skip
	default:
		return 0
	}
}

func (r *requests) Message(kind byte, body []byte, cut bool) {
	next := request{kind: kind, sent: r.began}
	r.began = r.now
	switch kind {
	case wire.Query:
		sql, _ := wire.String(body)
		r.analysis.prepare(&r.simple, sql, cut)
		r.exampleOfQuery(sql)
		next.statement, next.code, next.key = r.simple.statement, r.simple.code, r.analysis.keyOf(&r.simple, nil)
	case wire.Parse:
		next.statement = r.parse(body, cut)
	case wire.Bind:
		next.statement = r.bind(body)
	case wire.Execute:
		name, _ := r.name(body)
		if portal, ok := r.portals[name]; ok {
			next.statement, next.code, next.key, next.resumed = portal.statement, portal.code, portal.key, portal.resumed
			portal.resumed = true
			r.portals[name] = portal
		}
	case wire.Close:
		r.close(body)
	case wire.FunctionCall:
		next.statement = functionCall
	case wire.Describe:
	case wire.Sync:
		if last := r.pending.tail(); last != nil {
			last.flushed = false // the client did not wait for that answer
		}
	case wire.Flush:
		if last := r.pending.tail(); last != nil {
			last.flushed = true
		}
		return
	case wire.CopyDone, wire.CopyFail:
		r.pending.dropTrailingSyncs()
		return
	default:
		r.analysis.drop()
		return
	}
	r.pending.push(next)
}

func (r *requests) name(body []byte) (hash uint64, rest []byte) {
	name, rest := wire.String(body)
	return maphash.Bytes(r.analysis.salt, name), rest
}

func (r *requests) parse(body []byte, cut bool) *statement {
	name, rest := r.name(body)
	p := r.prepared[name]
	if p == nil {
		p = new(prepared)
		r.prepared = put(r.prepared, name, p, maxPrepared)
	}
	sql, rest := wire.String(rest)
	before := p.statement
	r.analysis.prepare(p, sql, cut && len(rest) == 0) // or else only its types were cut
	r.exampleOfParse(p, sql, rest)
	p.doubtful = p.doubtful || cut || before != nil && before.id != p.statement.id
	return p.statement
}

func (r *requests) bind(body []byte) *statement {
	portalName, rest := r.name(body)
	name, rest := r.name(rest)
	var portal request
	if p := r.prepared[name]; p != nil {
		portal.statement, portal.code, portal.key = p.statement, p.code, r.analysis.keyOf(p, rest)
		r.exampleOfBind(p, rest)
	}
	r.portals = put(r.portals, portalName, portal, maxPortals)
	return portal.statement
}

func (r *requests) close(body []byte) {
	if len(body) == 0 {
		return
	}
	if name, _ := r.name(body[1:]); body[0] == 'S' {
		delete(r.prepared, name)
	} else {
		delete(r.portals, name)
	}
}

// put stores a value, and makes room for it by forgetting any other. Names go
// stale unseen, by DEALLOCATE or at a transaction's end, so most are dead by then.
func put[V any](m map[uint64]V, name uint64, value V, limit int) map[uint64]V {
	if m == nil {
		m = map[uint64]V{}
	}
	m[name] = value
	if len(m) > limit {
		for other := range m {
			if other != name {
				delete(m, other)
				break
			}
		}
	}
	return m
}
