// Package pooler reads PgBouncer's console: its pools, their sizes and their
// counters. It sends only SHOW commands, and judges nothing.
package pooler

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/alarm"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
)

const (
	readInterval      = 100 * time.Millisecond
	reconnectInterval = 250 * time.Millisecond
	// turnPatience is how long a phase's edge waits for a console that is slow.
	turnPatience = 250 * time.Millisecond
)

// Config says what to read.
type Config struct {
	// DSN reaches the pooler. The database that it names does not matter.
	DSN string
	// Locate, if set, names the node to which a user's server connections lead, or gives "".
	Locate func(ctx context.Context, user string, links []Link) string
}

// Collector watches one PgBouncer. Its methods are safe for concurrent use.
type Collector struct {
	config  Config
	connect *pgconn.Config
	version string
	// host is where the pooler runs, and not valid over a Unix socket.
	host netip.Addr

	// ctx ends at Close.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// wanted asks for a reading now, and is sent a channel to close after it.
	wanted chan chan struct{}

	// These belong to the caller until Start, and then to the loop.
	conn        *pgconn.PgConn // nil while the connection is lost
	sink        record.Sink
	limits      limits
	servers     map[poolKey]string
	locateAt    time.Time
	locatePause time.Duration
	warned      bool
}

// Open connects to the console and reads the pooler's settings.
func Open(ctx context.Context, config Config) (*Collector, error) {
	connect, err := dsn.Config(config.DSN)
	if err != nil {
		return nil, err
	}
	c := &Collector{
		config: config, connect: &connect.Config, wanted: make(chan chan struct{}),
		servers: map[poolKey]string{}, locatePause: locateInterval,
	}
	// The console has no settings to take, and is neither a primary nor a standby.
	c.connect.Database, c.connect.ValidateConnect = consoleDatabase, nil
	delete(c.connect.RuntimeParams, "options")
	version, err := c.dial(ctx)
	if err != nil {
		return nil, c.explain(err)
	}
	var isPgBouncer bool
	if c.version, isPgBouncer = strings.CutPrefix(version, "PgBouncer "); !isPgBouncer {
		c.hangUp()
		return nil, fmt.Errorf("the pooler at %s %w, whose console is the only one that can be read: it calls itself %.40q; leave --pooler out",
			c.Address(), ErrNotPgBouncer, version)
	}
	if err := c.readLimits(ctx); err != nil {
		c.hangUp()
		return nil, c.explain(err)
	}
	if peer, ok := c.conn.Conn().RemoteAddr().(*net.TCPAddr); ok {
		c.host = peer.AddrPort().Addr().Unmap()
	}
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return c, nil
}

// Address returns the pooler's host and port, as the DSN gives them.
func (c *Collector) Address() string {
	return net.JoinHostPort(c.connect.Host, strconv.Itoa(int(c.connect.Port)))
}

// Version is like "1.18.0".
func (c *Collector) Version() string { return c.version }

// Start emits a first reading, and reads in the background until Close. Call it once.
func (c *Collector) Start(sink record.Sink) {
	c.sink = sink
	if c.limits.sharesPort {
		c.notify(record.NoticeWarning, "The pooler has so_reuseport set, so it may be one of several processes on its port, "+
			"and only that one is seen. Give each one's own Unix socket as a --pooler.")
	}
	c.read(c.version)
	ticks := make(chan struct{})
	c.running.Go(func() { c.tick(ticks) })
	c.running.Go(func() { c.loop(ticks) })
}

// tick wakes at random instants, and not by a Go timer: that fires when a
// reply wakes the runtime, which would put the readings in step with the requests.
func (c *Collector) tick(ticks chan<- struct{}) {
	wake := alarm.Precise()
	context.AfterFunc(c.ctx, wake.Close)
	for {
		wake.Sleep(time.Duration(float64(readInterval) * (0.5 + rand.Float64())))
		select {
		case ticks <- struct{}{}:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *Collector) loop(ticks <-chan struct{}) {
	var dialAt time.Time
	for {
		select {
		case <-c.ctx.Done():
			return
		case done := <-c.wanted:
			c.read("")
			close(done)
		case <-ticks:
			if c.conn == nil && time.Now().After(dialAt) {
				c.reconnect()
				dialAt = time.Now().Add(reconnectInterval)
			}
			c.read("")
		}
	}
}

func (c *Collector) reconnect() {
	if _, err := c.dial(c.ctx); err == nil {
		c.limits.readAt = time.Time{}
		clear(c.servers)
		c.notify(record.NoticeBack, "The pooler answers again.")
	}
}

// Read emits a reading now, unless the console is lost or slow.
func (c *Collector) Read() {
	done, patience := make(chan struct{}), time.After(turnPatience)
	select {
	case c.wanted <- done:
	case <-patience:
		return
	}
	select {
	case <-done:
	case <-patience:
	}
}

func (c *Collector) read(version string) {
	if c.conn == nil {
		return
	}
	reading, err := c.reading(c.ctx)
	switch {
	case err == nil:
		reading.Version = version
		c.sink(record.Record{Pooler: reading})
	case c.ctx.Err() != nil:
	case c.conn.IsClosed():
		c.conn = nil
		c.notify(record.NoticeLost, fmt.Sprintf("The connection to the pooler's console was lost (%s).", c.cause(err)))
	case !c.warned:
		c.warned = true
		c.notify(record.NoticeWarning, fmt.Sprintf("A reading of the pooler failed (%s), so some are missing.", c.cause(err)))
	}
}

func (c *Collector) notify(kind record.NoticeKind, text string) {
	c.sink(record.Record{Notice: &record.Notice{Source: record.SourcePooler, Kind: kind, Text: text}})
}

// Close stops reading and disconnects. No record is emitted after it returns.
func (c *Collector) Close() {
	c.cancel()
	c.running.Wait()
	c.hangUp()
}
