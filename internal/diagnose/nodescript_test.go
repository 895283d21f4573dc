package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

const standby, pooler = "standby-1", "pooler-1"

func on(node string, r record.Record) record.Record {
	return record.Record{On: &record.On{Node: node, Record: r}}
}

// withStandby returns a script that watches a primary and its standby.
func withStandby() *script {
	s := newScript(record.Header{Nodes: []record.NodeInfo{{Name: standby, Kind: record.KindServer}}}, monitored())
	server := monitored()
	server.Standby = true
	s.emit(on(standby, record.Record{Server: server}))
	s.emit(on(standby, record.Record{Client: &record.Client{ID: 1, Database: server.Database, Role: "app"}}))
	return s
}

func withPooler() *script {
	return newScript(record.Header{Nodes: []record.NodeInfo{{Name: pooler, Kind: record.KindPooler}}}, monitored())
}

// also has a scene give records with every sample.
func (c scene) also(records ...func(*script) record.Record) scene {
	c.more = append(slices.Clip(c.more), records...)
	return c
}

func always(r record.Record) func(*script) record.Record {
	return func(*script) record.Record { return r }
}

func onStandby(backends []record.Backend) func(*script) record.Record {
	return always(on(standby, record.Record{Activity: &record.Activity{Backends: backends}}))
}

func inPooler(size, clients, active, waiting int) func(*script) record.Record {
	return always(on(pooler, record.Record{Pooler: &record.Pooler{Pools: []record.Pool{{
		Database: "shop", User: "app", Mode: "transaction", Size: size, Setting: "default_pool_size", Server: record.NodeDatabase,
		Clients: clients, Active: active, Open: active, Waiting: waiting,
	}}}}))
}

// exporter is a node's endpoint, whose count goes on from scene to scene.
type exporter struct {
	record.RemoteCPU
	at time.Duration
}

func (e *exporter) uses(cores, throttled float64) func(*script) record.Record {
	return func(s *script) record.Record {
		e.Used += time.Duration(cores * float64(s.at-e.at))
		if e.Quota != nil {
			e.Quota = &record.Quota{Periods: e.Quota.Periods + 100, ThrottledPeriods: e.Quota.ThrottledPeriods + int64(100*throttled)}
		}
		e.at = s.at
		return record.Record{RemoteCPU: new(e.RemoteCPU)}
	}
}

func endpoint(node string, scope record.Scope, cores float64) *exporter {
	return &exporter{RemoteCPU: record.RemoteCPU{Node: node, Scope: scope, ProcessCPU: record.ProcessCPU{Cores: cores}}}
}

// unused returns n of the service's connections that nothing has used for a while.
func unused(n int) []record.Backend {
	backends := active(n, "")
	for i := range backends {
		backends[i].State, backends[i].StateUS = record.StateIdle, 5e6
	}
	return backends
}

func attached(b record.Standby) func(*script) record.Record {
	return always(record.Record{Replication: &record.Replication{Standbys: []record.Standby{b}}})
}

func nodeNamed(t *testing.T, r *result.Result, name string) result.Node {
	t.Helper()
	i := slices.IndexFunc(r.Nodes, func(n result.Node) bool { return n.Name == name })
	if i < 0 {
		t.Fatalf("no node is named %s: %+v", name, r.Nodes)
	}
	return r.Nodes[i]
}

func wantNoText(t *testing.T, lines []string, part string) {
	t.Helper()
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, part) }) {
		t.Errorf("something says %q in %q", part, lines)
	}
}

// searches are requests of 20 ms on two cores, none of them in the primary.
func searches() (one, many scene) {
	return scene{Step: users(1), perSecond: 50, latencyMS: 20, backends: unused(4)}, scene{Step: users(16), perSecond: 100, latencyMS: 160, backends: unused(4)}
}

type feed = func(*script) record.Record

// withNodes watches a primary and the named nodes: standby-N, database-N or pooler-N.
func withNodes(h record.Header, nodes ...string) *script {
	for _, n := range nodes {
		kind := record.KindServer
		if strings.HasPrefix(n, "pooler") {
			kind = record.KindPooler
		}
		h.Nodes = append(h.Nodes, record.NodeInfo{Name: n, Kind: kind})
	}
	s := newScript(h, monitored())
	for _, n := range h.Nodes {
		if n.Kind == record.KindServer {
			server := monitored()
			server.Standby = strings.HasPrefix(n.Name, "standby")
			s.emit(on(n.Name, record.Record{Server: server}))
			s.emit(on(n.Name, record.Record{Client: &record.Client{ID: 1, Database: "shop", Role: "app"}}))
			s.emit(on(n.Name, record.Record{Client: &record.Client{ID: 2, Database: "shop", Role: "jobs", Application: "mailer"}}))
		}
	}
	return s
}

func inServer(node string, b []record.Backend) feed {
	return always(on(node, record.Record{Activity: &record.Activity{Backends: b}}))
}

// sometimes has the backends at work in one sample of n, and idle in the others.
func sometimes(node string, n, phase int, b []record.Backend) feed {
	return func(s *script) record.Record {
		if int(s.at/(50*time.Millisecond))%n == phase {
			return inServer(node, b)(s)
		}
		return inServer(node, unused(len(b)))(s)
	}
}

func poolOf(user, server string, size, clients, active, waiting int) record.Pool {
	return record.Pool{Database: "shop", User: user, Mode: "transaction", Size: size, Setting: "default_pool_size", Server: server, Clients: clients, Active: active, Open: active, Waiting: waiting}
}

func pools(node string, p ...record.Pool) feed {
	return always(on(node, record.Record{Pooler: &record.Pooler{Pools: p}}))
}

func endpointOn(node string, scope record.Scope, cores float64, instance, host int) *exporter {
	e := endpoint(node, scope, cores)
	e.Instance, e.Host = instance, host
	return e
}

// moved gives a scene's backends, locks and tap to another server.
func moved(node string, c scene) scene {
	was := c
	c.backends, c.locks, c.resting = unused(2), nil, false
	if was.each != nil {
		c.each = func(half int) record.Record { return on(node, was.each(half)) }
	}
	return c.also(func(s *script) record.Record {
		return on(node, record.Record{Activity: was.sample(int(s.at / (50 * time.Millisecond)))})
	})
}

// watchOf plays a scene as a plain watch has it: with no Load records.
func watchOf(s *script, c scene) *script {
	s.emit(record.Record{Step: &record.Step{Purpose: record.PurposeLoad}})
	s.emit(record.Record{Phase: &record.Phase{Name: record.PhaseMeasure}})
	for i := range 100 {
		s.at += 50 * time.Millisecond
		s.emit(record.Record{Activity: c.sample(i)})
		for _, more := range c.more {
			s.emit(more(s))
		}
	}
	s.emit(record.Record{Phase: &record.Phase{Name: record.PhaseDone}})
	return s
}

// scanned says that a statement reads all of a table, for want of an index on one column.
func scanned(s *script, node string, id record.StatementID, table, column string, rows int64) *script {
	name := "public." + table
	for _, r := range []record.Record{
		{Table: &record.Table{Name: name, SQL: name, Bytes: 100 * rows, PlannedBytes: 100 * rows, PlannedRows: float64(rows), LiveRows: rows, Analyzed: true,
			Columns: []record.Column{{Name: column, SQL: column, Type: "integer", Distinct: float64(rows)}}}},
		{Plan: &record.Plan{Statement: id, Tables: []string{name}, Root: &record.PlanNode{Type: "Seq Scan", Table: name, Alias: table, Rows: 1, Cost: float64(rows) / 50, Filter: "(" + table + "." + column + " = ?)"}}},
	} {
		if node != record.NodeDatabase {
			r = on(node, r)
		}
		s.emit(r)
	}
	return s
}

func limitIs(t *testing.T, r *result.Result, limit result.Limit) *result.Result {
	t.Helper()
	wantLimit(t, r, limit)
	return r
}

func limitIsNot(t *testing.T, r *result.Result, limit result.Limit) {
	t.Helper()
	if r.Verdict.Limit == limit {
		t.Errorf("the limit is %s:\n%s", limit, r.Verdict.Summary)
	}
}
