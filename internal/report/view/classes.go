package view

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// IsMix says whether the load had several requests. With one, its name tells nothing.
func IsMix(r *result.Result) bool {
	return len(r.Requests) > 1 || slices.ContainsFunc(r.Steps, func(s result.Step) bool { return len(s.Requests) > 1 })
}

// Group is what belongs to one request or, without a name, to none in particular.
type Group[T any] struct {
	Request string
	Items   []T
}

// byRequest groups items, in the order in which their requests first come.
// Those of no request lead, so that they never read as part of the group above.
func byRequest[T any](r *result.Result, items []T, request func(T) string) []Group[T] {
	var groups []Group[T]
	mix := IsMix(r)
	for _, item := range items {
		name := when(mix, request(item))
		i := slices.IndexFunc(groups, func(g Group[T]) bool { return g.Request == name })
		if i < 0 {
			i, groups = len(groups), append(groups, Group[T]{Request: name})
		}
		groups[i].Items = append(groups[i].Items, item)
	}
	return leading(groups, "")
}

// leading moves the group of a request to the front.
func leading[T any](groups []Group[T], request string) []Group[T] {
	if i := slices.IndexFunc(groups, func(g Group[T]) bool { return g.Request == request }); i > 0 {
		return slices.Concat(groups[i:i+1], groups[:i], groups[i+1:])
	}
	return groups
}

// FindingGroups has the findings under their requests.
func FindingGroups(r *result.Result) []Group[Series] {
	return byRequest(r, InSeries(distinctFindings(r)), func(f Series) string { return f.Request })
}

// StatementGroups has the n statements that take the most time, under their requests.
func StatementGroups(r *result.Result, n int) []Group[result.Statement] {
	return byRequest(r, First(distinctStatements(r.Statements), n), func(s result.Statement) string { return s.Request })
}

// TransactionGroups has the tap's n costliest kinds of transaction, under their requests.
func TransactionGroups(r *result.Result, n int) []Group[result.Transaction] {
	return byRequest(r, First(r.Tap.Transactions, n), func(t result.Transaction) string { return t.Request })
}

// Requests has a row for each of n requests of a mix at each step, the verdict's
// request first. It also returns how many requests it left out.
func Requests(r *result.Result, n int) (t Table, more int) {
	type row struct {
		result.Request
		load string
	}
	axis, loads := LoadAxis(r)
	var rows []row
	for i, step := range r.Steps {
		for _, q := range step.Requests {
			rows = append(rows, row{q, loads[i]})
		}
	}
	groups := byRequest(r, rows, func(q row) string { return q.Name })
	if len(groups) < 2 {
		return Table{}, 0
	}
	t.Columns = []Column{
		{Name: "request", Text: true}, {Name: axis}, {Name: Unit(r)}, {Name: "p50", Optional: true}, {Name: "p95"}, {Name: "failed"}, {Name: "dropped", Optional: true},
	}
	dropping := slices.ContainsFunc(rows, func(q row) bool { return q.Dropped > 0 })
	for _, g := range First(leading(groups, r.Verdict.Request), n) {
		for i, q := range g.Items {
			t.Add(when(i == 0, q.Name), q.load, units.Padded(q.Throughput), Time(q.LatencyMS.P50), Time(q.LatencyMS.P95),
				units.Integer(q.Failed), when(dropping, units.Integer(q.Dropped)))
		}
	}
	return t.Compact(), max(len(groups)-n, 0)
}

// Uses has a row for what each request of a mix uses when nothing queues.
func Uses(r *result.Result) Table {
	if len(r.Requests) < 2 {
		return Table{}
	}
	t := Table{Columns: []Column{
		{Name: "request", Text: true}, {Name: "share"}, {Name: "alone"}, {Name: "database"},
		{Name: "trips", Optional: true}, {Name: "service CPU", Optional: true}, {Name: "db CPU", Optional: true},
	}}
	for _, c := range r.Requests {
		t.Add(when(!c.Probed, "* ")+c.Name, units.Percent(c.Share), Time(c.BareMS), Time(c.DatabaseMS),
			figure(c.RoundTrips, units.Number), Time(c.ServiceCPUMS), Time(c.DatabaseCPUMS))
	}
	return t.Compact()
}

// UsesKey explains the mark in Uses; it is empty if there is none.
func UsesKey(r *result.Result) string {
	unprobed := slices.ContainsFunc(r.Requests, func(c result.Class) bool { return !c.Probed })
	return when(unprobed && len(r.Requests) > 1, "* was not measured alone: these are the figures of the mix")
}

// SharedRungs returns the ceilings whose users are worth naming: all that have
// any if there is a mix, and else those that background work has a part in.
func SharedRungs(r *result.Result) []result.Ceiling {
	mix := IsMix(r)
	return slices.DeleteFunc(slices.Clone(r.Ceilings), func(c result.Ceiling) bool {
		return !slices.ContainsFunc(c.Shares, func(s result.Share) bool { return mix || s.Background })
	})
}

// Class names the user of a share.
func Class(s result.Share) string {
	if s.Background {
		return backgroundName(s.Class)
	}
	return s.Class
}

func backgroundName(name string) string { return `background "` + name + `"` }

// Share is like "GET /search 81% (42 ms each)".
func Share(s result.Share) string {
	return Class(s) + " " + units.Percent(s.Share) + when(s.DemandMS > 0 && !s.Background, " ("+units.Millis(s.DemandMS)+" each)")
}

// Shares lists the largest users of a rung.
func Shares(c result.Ceiling) string {
	const named = 3
	var parts []string
	for _, s := range First(c.Shares, named) {
		parts = append(parts, Share(s))
	}
	if more := len(c.Shares) - named; more > 0 {
		parts = append(parts, "and "+units.Integer(int64(more))+" more")
	}
	return strings.Join(parts, ", ")
}

// RungUsers has a line for each of SharedRungs.
func RungUsers(r *result.Result) []string {
	var lines []string
	for _, c := range SharedRungs(r) {
		lines = append(lines, "use of "+Rung(r, c)+": "+Shares(c))
	}
	return lines
}

// Background says who a source of background work is, and what it takes.
func Background(b result.Background) string {
	who := `"` + b.Name + `"` + when(b.Role != "" && b.Role != b.Name, " (role "+b.Role+")")
	if b.InService {
		return who + " keeps " + units.Number(b.Connections) + " of the service's own connections busy"
	}
	return who + " keeps " + units.Count(b.Connections, "connection") + " busy"
}
