// Package gauge polls numbers that the user names, such as the depth of a
// queue, from JSON, from Prometheus text or by SQL.
//
// It only reads, judges nothing, and keeps credentials out of its errors.
package gauge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

const (
	pollInterval = 500 * time.Millisecond
	readTimeout  = 5 * time.Second
	// readPatience is how long Read holds up its caller for a slow source.
	readPatience = 500 * time.Millisecond
)

// ErrBadSource matches the error for a source that is written wrongly, as
// opposed to one that does not answer.
var ErrBadSource = errors.New("it is not valid")

// Source is a number to poll: Path within the JSON or Prometheus text at URL,
// or else the result of SQL, run on URL if that is set and else on the run's
// database.
type Source struct {
	Name, URL, Path, SQL string
	// TLS says whom to trust at an https URL; nil trusts the system's roots.
	TLS *tls.Config
}

// reader reads one source, one call at a time.
type reader interface {
	read(context.Context) (float64, error)
	close()
}

type gauge struct {
	name   string
	reader reader
	live   bool
	lost   bool
}

// Poller emits Gauge records. Its methods are safe for concurrent use.
type Poller struct {
	gauges       []*gauge
	transactions atomic.Int64
	rounds       *scrape.Rounds
	closing      sync.Once
}

// Open reads each source once, so that a mistake shows before any load.
func Open(ctx context.Context, sources []Source, database string) (*Poller, error) {
	p := &Poller{rounds: scrape.NewRounds(ctx)}
	for _, source := range sources {
		r, err := p.newReader(source, database)
		if err == nil {
			p.gauges = append(p.gauges, &gauge{name: source.Name, reader: r, live: source.SQL != ""})
			_, err = readOnce(ctx, r)
		}
		if err != nil {
			p.Stop()
			return nil, fmt.Errorf("cannot read the gauge %q: %w", source.Name, err)
		}
	}
	return p, nil
}

func (p *Poller) newReader(source Source, database string) (reader, error) {
	switch {
	case source.SQL == "":
		return newHTTPReader(source.URL, source.Path, source.TLS)
	case source.URL != "" && source.URL != database:
		return newSQLReader(source.URL, source.SQL, new(atomic.Int64))
	case database == "":
		return nil, fmt.Errorf("%w: its SQL needs a database; give --db", ErrBadSource)
	}
	return newSQLReader(database, source.SQL, &p.transactions)
}

func readOnce(ctx context.Context, r reader) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	value, err := r.read(ctx)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return 0, fmt.Errorf("no answer within %s", readTimeout)
	case err == nil && (math.IsNaN(value) || math.IsInf(value, 0)):
		return 0, fmt.Errorf("its value is %v, not a finite number", value)
	}
	return value, err
}

// Start polls every gauge twice a second until Stop. Call it once.
func (p *Poller) Start(sink record.Sink) {
	for _, g := range p.gauges {
		p.rounds.Go(func(ctx context.Context) time.Duration {
			g.poll(ctx, sink)
			return pollInterval
		})
	}
}

func (g *gauge) poll(ctx context.Context, sink record.Sink) {
	notify := func(kind record.NoticeKind, text string) {
		sink(record.Record{Notice: &record.Notice{Source: record.SourceGauge, Kind: kind, Text: text}})
	}
	value, err := readOnce(ctx, g.reader)
	switch {
	case ctx.Err() != nil:
		return
	case err != nil && !g.lost:
		notify(record.NoticeLost, fmt.Sprintf("The gauge %q could not be read: %v.", g.name, err))
	case err == nil && g.lost:
		notify(record.NoticeBack, fmt.Sprintf("The gauge %q can be read again.", g.name))
	}
	if g.lost = err != nil; !g.lost {
		sink(record.Record{Gauge: &record.Gauge{Name: g.name, Value: value, Live: g.live}})
	}
}

// Read emits a reading of every gauge now. It does not wait long for a slow
// one, and does nothing before Start or after Stop.
func (p *Poller) Read() { p.rounds.Now(readPatience) }

// Transactions counts those that SQL gauges have run in the run's database,
// which are not the service's.
func (p *Poller) Transactions() int64 { return p.transactions.Load() }

// Stop ends the polling and disconnects. No record is emitted after it returns.
func (p *Poller) Stop() {
	p.rounds.Stop()
	p.closing.Do(func() {
		for _, g := range p.gauges {
			g.reader.close()
		}
	})
}
