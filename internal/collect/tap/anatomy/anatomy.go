// Package anatomy turns the bytes that pass through the tap into sums for each
// kind of transaction, and says when each reply may be released. It does no
// I/O and reads no clock: every time is given to it, as a duration since any
// fixed instant. It keeps no authentication message, and no literal or bind
// value but in the examples that a run asks for, which are never in a Batch.
//
// The analysis runs in line with the traffic, so it cannot fall behind. What
// does not fit a bound, or is not understood, is counted as dropped.
package anatomy

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// Point says which reply an Injection holds back.
type Point int

// The points at which a delay can be injected.
const (
	// AtReply is the reply to the statement: the lock that it took is held meanwhile.
	AtReply Point = iota + 1
	// AtEnd is the reply that ends the transaction, or releases a session's
	// advisory lock: the locks are free, and the connection is still in use.
	AtEnd
)

// Injection is a delay added once to each transaction that runs Statement.
// The zero value is none.
type Injection struct {
	Statement record.StatementID `json:"statement"`
	At        Point              `json:"at"`
	Delay     time.Duration      `json:"delay_ns"`
}

// Batch is what was seen in one interval.
type Batch struct {
	// Statements has the text of every statement in Tap.
	Statements []record.Statement `json:"statements"`
	Origins    []record.Origin    `json:"origins,omitempty"`
	Tap        record.Tap         `json:"tap"`
}

// Analysis sums all the connections of one tap. It is safe for concurrent use.
type Analysis struct {
	salt       maphash.Seed
	statements catalog
	codes      codes
	examples   examples

	delay     atomic.Int64 // a time.Duration
	injection atomic.Pointer[Injection]
	overhead  atomic.Int64 // a time.Duration
	open      atomic.Int64

	mu       sync.Mutex
	interval interval // guarded by mu
}

// New returns an Analysis with a salt of its own.
func New() *Analysis {
	a := &Analysis{salt: maphash.MakeSeed()}
	a.Inject(Injection{})
	return a
}

// Delay returns the latency that is added to each round trip.
func (a *Analysis) Delay() time.Duration { return time.Duration(a.delay.Load()) }

// SetDelay changes that latency, for open connections too.
func (a *Analysis) SetDelay(d time.Duration) { a.delay.Store(int64(d)) }

// Inject replaces the injection.
func (a *Analysis) Inject(injection Injection) { a.injection.Store(&injection) }

// Spent counts time that the tap took for itself.
func (a *Analysis) Spent(d time.Duration) { a.overhead.Add(int64(d)) }

// Take returns what was seen since the Take before.
func (a *Analysis) Take() Batch {
	a.mu.Lock()
	taken := a.interval
	a.interval = interval{}
	a.mu.Unlock()

	batch := taken.batch()
	batch.Tap.Open = int(a.open.Load())
	batch.Tap.Overhead = time.Duration(a.overhead.Swap(0))
	return batch
}

func (a *Analysis) update(change func(*interval)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.interval)
}

func (a *Analysis) drop() { a.update(func(in *interval) { in.totals.Dropped++ }) }
