package faults

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// mixLoad is longer than the default, so that a rare request comes up often
// enough. It has no step of one user: the tool adds its own.
var mixLoad = subject.Load{Users: []int{4, 16}, Duration: 1800 * time.Millisecond, Warmup: 300 * time.Millisecond}

// pace is the range of milliseconds that an ordinary request spends outside
// the database.
type pace struct{ low, high int }

var (
	usual = pace{12, 24}
	brisk = pace{3, 6}
	// flatOut requests wait for nothing, so that only the cores hold them back.
	flatOut = pace{}
)

// mix builds a service with several requests: some ordinary ones, and those that
// a case adds.
type mix struct {
	*draw
	setup         string
	requests      []Request
	broken, fixed map[string]step
	// ordinary is how many of the first requests are so.
	ordinary int
	// culprit is the name of the request at fault, if one is.
	culprit string
}

// mix starts with that many ordinary requests, none of which nears a limit.
func (d *draw) mix(ordinary int, p pace) *mix {
	m := &mix{draw: d, broken: map[string]step{}, fixed: map[string]step{}, ordinary: ordinary}
	items, people := m.counters(), m.counters()
	wait := func() time.Duration { return d.millis(p.low, p.high) }
	type shape struct {
		name   string
		handle step
	}
	others := []shape{
		{"GET list", sequence(execOwn(items.in(`SELECT id, n FROM @ WHERE id >= $1 ORDER BY id LIMIT 20`)), pause(wait()))},
		{"GET profile", sequence(people.readOwn(), items.readOwn(), pause(wait()))},
		{"GET totals", sequence(execOwn(people.in(`SELECT sum(n) FROM @ WHERE id BETWEEN $1 AND $1 + 50`)), pause(wait()))},
		{"GET feed", sequence(people.slowRead(wait()/8), pause(wait()))},
		{"GET status", pause(wait() / 2)},
		{"GET suggestions", sequence(items.readOwn(), pause(2*wait()))},
		{"PUT settings", sequence(transaction(people.readOwn(), people.updateOwn()), pause(wait()))},
		{"POST events", sequence(items.insert(), pause(wait()))},
	}
	m.add(0, "GET view", sequence(items.readOwn(), pause(wait())))
	for _, i := range d.random.Perm(len(others))[:ordinary-1] {
		m.add(0, others[i].name, others[i].handle)
	}
	return m
}

// counters draws a table, and has it created.
func (m *mix) counters() table {
	t := m.table()
	m.setup += t.counters()
	return t
}

// add adds a request that is that percentage of the traffic, and returns its
// name. action is like "POST checkout"; the rest of the path is drawn.
func (m *mix) add(percent int, action string, handle step) string {
	method, verb, _ := strings.Cut(action, " ")
	r := Request{Method: method, Path: "/" + m.pick(tableNouns...) + "/" + verb, Weight: percent}
	m.requests = append(m.requests, r)
	m.broken[r.Path], m.fixed[r.Path] = handle, handle
	return r.Name()
}

// fault adds the request that is at fault, with what the fix makes of it.
func (m *mix) fault(percent int, action string, broken, fixed step) {
	m.culprit = m.add(percent, action, broken)
	m.fixed[m.requests[len(m.requests)-1].Path] = fixed
}

// weigh shares what is left of the traffic among the ordinary requests: most
// goes to the first, as in a real log.
func (m *mix) weigh() {
	left, total := 100, 0
	for _, r := range m.requests {
		left -= r.Weight
	}
	parts := make([]int, m.ordinary)
	for i := range parts {
		parts[i] = m.between(80, 120) / (i + 1)
		total += parts[i]
	}
	for i, part := range parts {
		m.requests[i].Weight = max(1, left*part/total)
	}
}

// build ends a mix. Its truth gets the request at fault.
func (m *mix) build(pool int, truth Truth) Case {
	m.weigh()
	m.random.Shuffle(len(m.requests), func(i, j int) { m.requests[i], m.requests[j] = m.requests[j], m.requests[i] })
	if truth.Request = m.culprit; m.culprit != "" {
		truth.FindingRequests = map[result.FindingKind]string{}
		for _, kind := range truth.Findings {
			truth.FindingRequests[kind] = m.culprit
		}
	}
	return Case{
		Truth: truth, Setup: m.setup, Requests: m.requests, Load: mixLoad,
		Broken: Form{Pool: pool, handle: byPath(m.broken)},
		Fixed:  Form{Pool: pool, handle: byPath(m.fixed)},
	}
}

func byPath(routes map[string]step) step {
	return func(ctx context.Context, r request) error {
		handle, ok := routes[r.path]
		if !ok {
			return fmt.Errorf("there is no %s", r.path)
		}
		return handle(ctx, r)
	}
}

// fixedByPool makes a larger pool the fix.
func (c Case) fixedByPool() Case {
	c.Fixed.Pool = roomy + 4
	return c
}

// atRates has requests arrive at fixed rates, and not from users.
func (c Case) atRates(rates ...int) Case {
	c.Load.Users, c.Load.Rates = nil, rates
	return c
}
