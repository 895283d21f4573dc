package tap

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

const (
	emitEvery = 500 * time.Millisecond
	// maxAnnounced bounds the memory of which texts were sent. Past it they are sent again.
	maxAnnounced = 1 << 16
)

var errClosed = errors.New("the tap is closed")

// source is a tap in this process or in another.
type source interface {
	take() (anatomy.Batch, error)
	inject(Injection) error
	rehearse([]rehearsal.Rehearsal) error
	rehearsed() ([]rehearsal.Account, error)
	example(record.StatementID) sqltext.Example
	close() error
}

// collector is the Handle: it turns a source's batches into records.
type collector struct {
	addr     string
	delay    time.Duration
	standing bool

	mu        sync.Mutex // guards what follows, and keeps records in order
	source    source     // nil once closed
	sink      record.Sink
	announced map[record.StatementID]bool
	origins   record.Origins
	next      *time.Timer
}

func newCollector(s source, addr string, delay time.Duration, standing bool) *collector {
	return &collector{source: s, addr: addr, delay: delay, standing: standing}
}

func (c *collector) Addr() string         { return c.addr }
func (c *collector) Delay() time.Duration { return c.delay }
func (c *collector) Standing() bool       { return c.standing }

func (c *collector) Collect(sink record.Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		return
	}
	c.sink, c.announced = sink, map[record.StatementID]bool{}
	c.take() // what came before is not this sink's
}

func (c *collector) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch, ok := c.take()
	if !ok {
		return
	}
	if len(c.announced) > maxAnnounced {
		clear(c.announced)
	}
	for _, statement := range batch.Statements {
		if !c.announced[statement.ID] {
			c.announced[statement.ID] = true
			c.sink(record.Record{Statement: &statement})
		}
	}
	for _, origin := range batch.Origins {
		c.origins.Add(origin)
	}
	for _, origin := range c.origins.Take() {
		c.sink(record.Record{Origin: &origin})
	}
	c.sink(record.Record{Tap: &batch.Tap})
}

func (c *collector) Example(id record.StatementID) sqltext.Example {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		return sqltext.Example{}
	}
	return c.source.example(id)
}

// take ends the interval and schedules the end of the next.
func (c *collector) take() (anatomy.Batch, bool) {
	if c.next != nil {
		c.next.Stop()
	}
	if c.sink == nil {
		return anatomy.Batch{}, false
	}
	batch, err := c.source.take()
	if err != nil {
		text := fmt.Sprintf("%v; transactions were not seen from then on", err)
		c.sink(record.Record{Notice: &record.Notice{Source: record.SourceTap, Kind: record.NoticeLost, Text: text}})
		c.sink = nil
		return anatomy.Batch{}, false
	}
	c.next = time.AfterFunc(emitEvery, c.Flush)
	return batch, true
}

func (c *collector) Inject(injection Injection) error {
	if err := checkInjection(injection); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		return errClosed
	}
	return c.source.inject(injection)
}

func (c *collector) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		return nil
	}
	if c.next != nil {
		c.next.Stop()
	}
	s := c.source
	c.source, c.sink = nil, nil
	return s.close()
}
