// Package remotecpu reads the CPU time of nodes on other hosts from Prometheus
// endpoints: node_exporter, cAdvisor, or a client library within the process.
//
// It only reads, judges nothing, and keeps credentials out of all that it says.
package remotecpu

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scrape"
)

// readPatience is how long Read holds up its caller. A reading that comes later
// is still emitted.
const readPatience = 100 * time.Millisecond

// ErrBadSource matches the error for a source that is written wrongly or is of
// the wrong kind, as opposed to one that does not answer.
var ErrBadSource = errors.New("it is not valid")

// Source is an endpoint that gives a node's CPU time. A node may have several.
type Source struct {
	Node string
	// URL may have a user and password, and labels after a #, as in
	// #container=db,pod=shop-0.
	URL string
	// TLS says whom to trust at an https URL; nil trusts the system's roots.
	TLS *tls.Config
}

// Description says what a source turned out to be.
type Description struct {
	Node string
	// Address is the URL without its credentials, query and selector.
	Address string
	Scope   record.Scope
	// Host and Here are as in record.RemoteCPU.
	Host int
	Here bool
	// Text is a phrase such as "the whole host, 8 cores, by node_exporter".
	Text string
}

// Poller emits RemoteCPU records. Its methods are safe for concurrent use.
type Poller struct {
	feeds  []*feed
	rounds *scrape.Rounds
}

// Open reads each source once, so that a mistake shows before any load.
func Open(ctx context.Context, sources []Source) (*Poller, error) {
	p := &Poller{rounds: scrape.NewRounds(ctx)}
	var hosts []machine
	owners := &owners{claims: map[subject]claim{}, counts: map[string]int{}}
	for _, source := range sources {
		f, err := openFeed(ctx, source, owners)
		if err != nil {
			p.Stop()
			return nil, fmt.Errorf("cannot read the CPU of %q: %w", source.Node, err)
		}
		if f.machine != (machine{}) {
			if f.about.Host = slices.IndexFunc(hosts, f.machine.is) + 1; f.about.Host == 0 {
				hosts = append(hosts, f.machine)
				f.about.Host = len(hosts)
			}
		}
		f.about.Here = f.kind.scope == record.ScopeHost && f.machine.isThisOne()
		p.feeds = append(p.feeds, f)
	}
	return p, nil
}

// Describe lists the sources in the order given.
func (p *Poller) Describe() []Description {
	all := make([]Description, len(p.feeds))
	for i, f := range p.feeds {
		all[i] = f.about
	}
	return all
}

// Start polls every source until Stop. Call it once.
func (p *Poller) Start(sink record.Sink) {
	for _, f := range p.feeds {
		p.rounds.Go(func(ctx context.Context) time.Duration { return f.poll(ctx, sink) })
	}
}

// Read emits a reading of every source now. It hardly waits for a slow one, and
// does nothing before Start or after Stop.
func (p *Poller) Read() { p.rounds.Now(readPatience) }

// Stop ends the polling and disconnects. No record is emitted after it returns.
func (p *Poller) Stop() {
	p.rounds.Stop()
	for _, f := range p.feeds {
		f.endpoint.Close()
	}
}
