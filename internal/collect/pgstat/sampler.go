// Package pgstat samples a PostgreSQL server from one read-only connection:
// what each backend is doing, who waits for whose lock, and the counters.
//
// It owns every query that the tool runs to observe a database. It never
// changes one, never waits long for a lock, and judges nothing.
package pgstat

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	openTimeout = 5 * time.Second
	// turnPatience is how long Snapshot and Close wait for a slow sample.
	turnPatience = time.Second
)

// Config says what to sample.
type Config struct {
	// DSN is a URL or a keyword list. Empty means libpq's variables.
	DSN string
	// Redact leaves the keys of hot rows out of the records.
	Redact bool
	// BackendCPU, if set, reads a local process's CPU time. It is used only if
	// its readings behave like those of the sampler's backend.
	BackendCPU func(pid int) (time.Duration, bool)
	// OtherTransactions, if set, counts the transactions that the rest of the
	// tool has run in this database, for Counters.OwnTransactions.
	OtherTransactions func() int64
	// During, if set, is called before a sample, and its result right after, for
	// Activity.During.
	During func() func() string
}

// Sampler watches one server. Its methods are safe for concurrent use.
type Sampler struct {
	config   Config
	connect  *pgx.ConnConfig
	server   record.Server
	catalog  catalog
	identity identity
	peers    []Peer

	backend     atomic.Pointer[backend]
	timingHolds atomic.Bool
	// receiver is a standby's end of its stream of WAL; nil while it has none.
	receiver atomic.Pointer[stream]
	// ctx ends at Close.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// turn is a mutex that can be waited for with a deadline. Its holder owns
	// every field below.
	turn      chan struct{}
	sink      record.Sink
	session   *session // nil while the connection is lost
	ledger    ledger
	pace      pace
	names     names
	texts     texts
	aside     aside
	relations relations
	rows      rowIdentities
	usage     usageTotals
	warned    map[string]bool
	// replicates is set once the server was seen to send or replay WAL.
	replicates bool
}

// Open connects, describes the server and times a few bare connections.
func Open(ctx context.Context, config Config) (*Sampler, error) {
	connect, err := dsn.Config(config.DSN)
	if err != nil {
		return nil, err
	}
	s := &Sampler{
		config: config, connect: connect, turn: make(chan struct{}, 1),
		names: newNames(), texts: newTexts(), relations: relations{}, warned: map[string]bool{},
	}
	dialing, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if s.session, err = s.dial(dialing); err != nil {
		return nil, s.explain("cannot connect to", err)
	}
	if err := s.describe(ctx); err != nil {
		s.session.close()
		return nil, s.explain("cannot read the statistics of", err)
	}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return s, nil
}

// Server describes the server as it was at Open.
func (s *Sampler) Server() record.Server { return s.server }

// Backend identifies the server process that serves the sampler.
func (s *Sampler) Backend() (pid int, started time.Time) {
	b := s.backend.Load()
	return b.pid, b.started
}

// Grant returns the statement that would let the role see other roles'
// activity, or "" if it already can.
func (s *Sampler) Grant() string {
	if s.server.Monitor {
		return ""
	}
	return fmt.Sprintf("GRANT pg_monitor TO %s;", s.catalog.quotedRole)
}

// Start emits the Server record and samples in the background until Close.
// Call it once.
func (s *Sampler) Start(sink record.Sink) {
	s.turn <- struct{}{}
	defer s.release()
	s.sink = sink
	server := s.server
	sink(record.Record{Server: &server})
	if s.session == nil {
		return
	}
	s.check("the counters", s.readCounters(s.ctx))
	s.readUsage(s.ctx)
	s.running.Go(s.loop)
}

// TimeHolds switches to fast samples that each list every backend's locks,
// whatever the backends are doing, so that the share of samples in which a
// lock is held is the share of time. It is meant for steps with one user.
func (s *Sampler) TimeHolds(on bool) { s.timingHolds.Store(on) }

// Snapshot emits Counters and Usage now. It emits nothing before Start, after
// Close, or while the server does not answer.
func (s *Sampler) Snapshot(ctx context.Context) {
	if !s.awaitTurn(ctx) {
		return
	}
	defer s.release()
	if s.sink == nil || s.session == nil {
		return
	}
	// Abandoning a query costs the connection, so ctx does not reach it.
	s.check("the counters", s.readCounters(s.ctx))
	s.readUsage(s.ctx)
}

// Close stops sampling and disconnects. No record is emitted after it returns.
func (s *Sampler) Close() {
	// A sample under way gets a moment to end, which keeps a broken connection
	// out of the server's log.
	ours := s.awaitTurn(s.ctx)
	s.cancel()
	if !ours {
		s.turn <- struct{}{}
	}
	if s.session != nil {
		s.session.close()
		s.session = nil
	}
	s.release()
	s.running.Wait()
}

// awaitTurn takes a free turn even after ctx has ended, so that an interrupted
// run still gets its last reading.
func (s *Sampler) awaitTurn(ctx context.Context) bool {
	select {
	case s.turn <- struct{}{}:
		return true
	default:
	}
	select {
	case s.turn <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-time.After(turnPatience):
	}
	return false
}

func (s *Sampler) release() { <-s.turn }
