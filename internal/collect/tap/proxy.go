package tap

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/chokepoint/chokepoint/internal/collect/tap/anatomy"
	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/collect/tap/relay"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// check returns the address to listen on.
func (c Config) check() (netip.AddrPort, error) {
	if err := checkDelay(c.Delay); err != nil {
		return netip.AddrPort{}, err
	}
	listen := c.Listen
	if !strings.Contains(listen, ":") {
		listen = ":" + listen // a bare port, or nothing
	}
	if strings.ContainsAny(listen, "@/=") { // not quoted back: it may hold a password
		return netip.AddrPort{}, configErrorf("the tap's address looks like a DSN: give a host and port to listen on, such as %s", DefaultListen)
	}
	resolved, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return netip.AddrPort{}, configErrorf("the tap cannot listen on %q: give a host and port, such as %s (%w)", c.Listen, DefaultListen, err)
	}
	host := resolved.AddrPort().Addr().Unmap()
	if !host.IsValid() {
		host = loopback
	}
	return netip.AddrPortFrom(host, uint16(resolved.Port)), nil
}

// proxy is a tap in this process.
type proxy struct {
	analysis *anatomy.Analysis
	acted    rehearsal.Programme
	upstream *relay.Upstream
	address  netip.AddrPort
	stop     context.CancelFunc
	stopped  chan struct{}
}

func listen(ctx context.Context, address netip.AddrPort, config Config) (*proxy, error) {
	if config.Upstream == "" {
		return nil, configErrorf("the tap has no database to pass connections to: give --db, or set DATABASE_URL")
	}
	upstream, err := relay.ParseUpstream(config.Upstream)
	if err != nil {
		return nil, &ConfigError{err}
	}
	if upstream.Reaches(ctx, address) {
		return nil, configErrorf("the tap's address %s is also the database's: give --db the server's own address, and the tap another port", address)
	}
	certificate, err := config.certificate()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("the tap cannot listen on %s: choose another address, or stop what is using it (%w)", address, err)
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &proxy{
		analysis: anatomy.New(), upstream: upstream, stop: stop, stopped: make(chan struct{}),
		address: netip.AddrPortFrom(address.Addr(), uint16(listener.Addr().(*net.TCPAddr).Port)),
	}
	p.analysis.SetDelay(config.Delay)
	go func() {
		defer close(p.stopped)
		r := relay.Relay{Upstream: upstream, Analysis: p.analysis, Rehearsals: &p.acted, Patience: relay.DefaultPatience, Certificate: certificate, Note: config.Note}
		r.Serve(serving, listener)
	}()
	return p, nil
}

// addr returns an address at which this host reaches the tap.
func (p *proxy) addr() string {
	if p.address.Addr().IsUnspecified() {
		return netip.AddrPortFrom(loopback, p.address.Port()).String()
	}
	return p.address.String()
}

func (p *proxy) take() (anatomy.Batch, error) { return p.analysis.Take(), nil }

func (p *proxy) example(id record.StatementID) sqltext.Example { return p.analysis.Example(id) }

func (p *proxy) inject(injection Injection) error {
	p.analysis.Inject(injection)
	return nil
}

func (p *proxy) close() error {
	p.stop()
	<-p.stopped
	return nil
}
