package systems

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// named is a request with a name of its own. action is like "POST checkout".
func named(weight int, action string, visits ...visit) route {
	method, name, _ := strings.Cut(action, " ")
	return route{Method: method, Path: "/" + name, Label: name, Weight: weight, Visits: visits}
}

// heldCall is a transaction that writes, and then waits for another service.
type heldCall struct {
	node string
	// lock is the write, and spread the same on a key that no other request has.
	lock, spread step
	call         time.Duration
	// The fixes: make the call first, or with no connection, or spread the key.
	first, outside, spreading fix
}

var holders = []result.Limit{result.Pool, result.Pooler}

// callInTransaction holds a connection, and no lock that others want.
func callInTransaction(request, node string, t table, call time.Duration) heldCall {
	return heldCall{node: node, lock: t.update(), call: call, outside: fix{
		name: request + "-call-outside", limits: holders, remedies: []string{"give-back", "work-outside"}, request: request, table: t,
	}}
}

// callUnderRow holds one row of t, which all of that request want.
func callUnderRow(request, node string, t table, call time.Duration) heldCall {
	return callInTransaction(request, node, t, call).under(result.RowLock, "spread-row", t.updateHot(), t.update())
}

func (h heldCall) under(limit result.Limit, spreading string, lock, spread step) heldCall {
	h.lock, h.spread = lock, spread
	h.first, h.spreading = h.outside, h.outside
	h.first.name, h.first.limits, h.first.remedies = h.outside.request+"-lock-last", []result.Limit{limit}, []string{"work-before-lock", "lock-last"}
	h.spreading.name, h.spreading.limits, h.spreading.remedies = h.outside.request+"-spread", []result.Limit{limit}, []string{spreading}
	h.outside.limits = append(slices.Clone(holders), limit)
	return h
}

func (h heldCall) fixes() []fix {
	return slices.DeleteFunc([]fix{h.first, h.outside, h.spreading}, func(f fix) bool { return f.name == "" })
}

// visits has the transaction begin with other steps.
func (h heldCall) visits(s Setting, before ...step) []visit {
	lock := h.lock
	if s.has(h.spreading) {
		lock = h.spread
	}
	switch {
	case s.has(h.outside):
		return []visit{outside(h.call), transaction(h.node, append(before, lock)...)}
	case s.has(h.first):
		return []visit{transaction(h.node, append(before, pause(h.call), lock)...)}
	}
	return []visit{transaction(h.node, append(before, lock, pause(h.call))...)}
}

// unindexed draws a large table, and returns a look-up that reads all of it on
// one core, with its fix.
func (d *draw) unindexed(request string, rows int) (step, fix) {
	t := d.table(primary, 0)
	d.setup[primary] += t.sql(fmt.Sprintf(`
		ALTER TABLE @ SET (parallel_workers = 0);
		INSERT INTO @ (n, note) SELECT i, 'A Title As Long As Most That The Catalogue Has, Number ' || i FROM generate_series(1, %d) i;
		ANALYZE @;`, rows)).SQL
	find := t.sql(`SELECT id, n FROM @ WHERE lower(note) = $1`)
	find.Prefix = "a title as long as most that the catalogue has, number "
	return find, fix{
		name: "index", remedies: []string{"index", "cheaper-statement", "mend"}, request: request, table: t,
		sql: t.sql(`CREATE INDEX ON @ (lower(note)); ANALYZE @`).SQL,
	}
}
