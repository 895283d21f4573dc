package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/invariants"
)

// script constructs the recording of a situation that two cores cannot stage,
// or not at will.
type script struct {
	*Diagnosis
	at       time.Duration
	cpu      record.CPU
	counters record.Counters
}

// The statements of a script.
const (
	readID record.StatementID = iota + 1
	updateID
	commitID
	reportID
)

// scene is one steady step of two seconds.
type scene struct {
	record.Step
	perSecond float64
	latencyMS float64
	// name is the request's, "get" if empty. mix has instead the latency of a rare
	// "pay", a tenth of the requests, and of "browse".
	name string
	mix  map[string]float64
	// pace multiplies perSecond in each half second; a step lasts for as many.
	pace []float64
	// failing are failures a second, by kind.
	failing map[string]int64
	// backends are the service's in every sample, and locks their locks.
	backends []record.Backend
	locks    *record.Locks
	// resting leaves the backends idle in every other sample.
	resting bool
	// The cores in use, of four. With none, nothing runs on this host.
	databaseCores, serviceCores, generatorCores float64
	backlog, rollbacks                          int64
	// backlogEach is added to the backlog in every half second, and owed to the requests that were due.
	backlogEach, owed int64
	// each is called in every half second, for other records.
	each func(half int) record.Record
	// more is called with every sample, for those of other nodes.
	more []func(*script) record.Record
}

func newScript(header record.Header, server *record.Server) *script {
	s := &script{Diagnosis: New(), cpu: record.CPU{Cores: 4}}
	header.Format = record.Format
	if header.Mode == "" {
		header.Mode = record.ModeRun
	}
	s.emit(record.Record{Header: &header})
	if server != nil {
		s.emit(record.Record{Server: server})
		s.emit(record.Record{Client: &record.Client{ID: 1, Database: server.Database, Role: "app"}})
		s.emit(record.Record{Client: &record.Client{ID: 2, Database: server.Database, Role: "jobs", Application: "mailer"}})
		s.emit(record.Record{Counters: &record.Counters{}})
	}
	for id, text := range map[record.StatementID]string{
		readID: "SELECT * FROM items WHERE sku = ?", updateID: "UPDATE stock SET n = n - ? WHERE id = ?", commitID: "COMMIT",
		reportID: "SELECT sum(total) FROM orders",
	} {
		s.emit(record.Record{Statement: &record.Statement{ID: id, Text: text}})
	}
	return s
}

func monitored() *record.Server {
	return &record.Server{Database: "shop", Role: "watcher", Monitor: true, Settings: map[string]string{
		"max_connections": "100", "superuser_reserved_connections": "3", "shared_buffers": "128000000", "wal_buffers": "4000000",
	}}
}

func (s *script) emit(r record.Record) {
	r.At = s.at
	s.Add(r)
}

func (s *script) play(scenes ...scene) *script {
	for _, c := range scenes {
		if c.Duration = 2 * time.Second; c.Purpose == "" {
			c.Purpose = record.PurposeLoad
		}
		s.emit(record.Record{Step: &c.Step})
		s.useCPU(c, 0)
		s.emit(record.Record{Phase: &record.Phase{Name: record.PhaseMeasure}})
		if c.pace == nil {
			c.pace = []float64{1, 1, 1, 1}
		}
		for half, pace := range c.pace {
			for i := range 10 {
				s.at += 50 * time.Millisecond
				if s.system.Main().Server != nil {
					s.emit(record.Record{Activity: c.sample(i)})
				}
				for _, more := range c.more {
					s.emit(more(s))
				}
			}
			s.useCPU(c, 0.5)
			if c.each != nil {
				s.emit(c.each(half))
			}
			c.backlog += c.backlogEach
			s.emit(record.Record{Load: c.load(pace)})
		}
		if s.counters.Rollbacks += 2 * c.rollbacks; s.system.Main().Server != nil {
			s.emit(record.Record{Counters: new(s.counters)})
		}
		s.emit(record.Record{Phase: &record.Phase{Name: record.PhaseDone}})
	}
	return s
}

func (s *script) useCPU(c scene, seconds float64) {
	used := func(cores float64) time.Duration { return time.Duration(cores * seconds * float64(time.Second)) }
	grown := func(p *record.ProcessCPU, cores float64) *record.ProcessCPU {
		if p == nil {
			p = &record.ProcessCPU{}
		}
		return &record.ProcessCPU{Used: p.Used + used(cores)}
	}
	s.cpu.Busy += used(c.databaseCores + c.serviceCores + c.generatorCores)
	s.cpu.Generator.Used += used(c.generatorCores)
	if c.databaseCores > 0 {
		s.cpu.Database, s.cpu.Service = grown(s.cpu.Database, c.databaseCores), grown(s.cpu.Service, c.serviceCores)
	}
	s.emit(record.Record{CPU: new(s.cpu)})
}

func (c scene) sample(i int) *record.Activity {
	if c.resting && i%2 == 1 {
		return &record.Activity{Locks: &record.Locks{AllHeld: true}}
	}
	return &record.Activity{Backends: c.backends, Locks: c.locks}
}

func (c scene) load(pace float64) *record.Load {
	requests := record.Requests{Name: cmp.Or(c.name, "get"), Errors: map[string]int64{}}
	load := &record.Load{Span: 500 * time.Millisecond, EndedOK: int64(pace * c.perSecond / 2), InFlight: int64(c.Users), Backlog: c.backlog}
	for range load.EndedOK {
		requests.OK.Add(time.Duration(c.latencyMS * float64(time.Millisecond)))
	}
	for kind, perSecond := range c.failing {
		requests.Errors[kind] = perSecond / 2
		for range perSecond / 2 {
			requests.Failed.Add(time.Millisecond)
			load.EndedFailed++
		}
	}
	requests.Scheduled = load.EndedOK + load.EndedFailed + c.owed
	load.Requests = []record.Requests{requests}
	if c.mix != nil {
		load.Requests = []record.Requests{{Name: "browse", Scheduled: load.EndedOK * 9 / 10}, {Name: "pay", Scheduled: load.EndedOK / 10}}
		for i, r := range load.Requests {
			for range r.Scheduled {
				load.Requests[i].OK.Add(time.Duration(c.mix[r.Name] * float64(time.Millisecond)))
			}
		}
	}
	return load
}

func (s *script) end(t *testing.T) *result.Result {
	t.Helper()
	s.emit(record.Record{End: &record.End{Reason: record.EndComplete}})
	return consistent(t, s.Result())
}

// consistent checks that a result agrees with itself.
func consistent(t *testing.T, r *result.Result) *result.Result {
	t.Helper()
	for _, broken := range invariants.Broken(r) {
		t.Errorf("it should hold that %s", broken)
	}
	return r
}

func users(n int) record.Step { return record.Step{Users: n} }

// active returns n backends that run the read, in a wait or in none.
func active(n int, wait string) []record.Backend {
	var backends []record.Backend
	for pid := range n {
		backends = append(backends, record.Backend{PID: 100 + pid, Client: 1, State: record.StateActive, Wait: wait, Statement: readID, StatementUS: 2000})
	}
	return backends
}

// hotRow returns a step in which all users but one wait for one row.
func hotRow(n int, perSecond float64) scene {
	c := scene{Step: users(n), perSecond: perSecond, latencyMS: 1000 * float64(n) / perSecond, backends: active(n, "Lock:tuple")}
	c.locks = &record.Locks{AllHeld: n == 1, Held: []record.HeldLock{{PID: 100, Mode: "RowExclusiveLock", Table: "public.stock"}}}
	for i := range c.backends {
		c.backends[i].Statement = updateID
		if i > 0 {
			c.locks.Waits = append(c.locks.Waits, record.LockWait{PID: 100 + i, Type: "tuple", Table: "public.stock", Row: 1, Blocker: 100, Root: 100})
		}
	}
	c.backends[0].State, c.backends[0].Wait, c.backends[0].Wrote = record.StateIdleTx, "", true
	return c
}

func wantLimit(t *testing.T, r *result.Result, want result.Limit) {
	t.Helper()
	if r.Verdict.Limit != want {
		t.Fatalf("the limit is %s, want %s:\n%s", r.Verdict.Limit, want, r.Verdict.Summary)
	}
}

func wantText(t *testing.T, lines []string, part string) {
	t.Helper()
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, part) }) {
		t.Errorf("nothing says %q in %q", part, lines)
	}
}

func found(r *result.Result, kind result.FindingKind) bool {
	return slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Kind == kind })
}

func advice(r *result.Result) []string {
	var lines []string
	for _, fix := range r.Fixes {
		lines = append(lines, fix.Advice)
	}
	return lines
}

// halfHeld returns a lone user whose requests take 40 ms, and hold the row for 20.
func halfHeld() scene {
	c := hotRow(1, 25)
	c.resting = true
	return c
}
