package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"
)

// resolveEvery is how long a name's addresses are trusted.
const resolveEvery = 30 * time.Second

// Network is how names are resolved and addresses reached.
type Network struct {
	Lookup func(ctx context.Context, host string) ([]string, error)
	Dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

// System returns the machine's own network. It uses no proxy, which would be
// measured along with the service.
func System() Network {
	// Keep-alive probes would cost four system calls a connection.
	return Network{Lookup: net.DefaultResolver.LookupHost, Dial: (&net.Dialer{KeepAlive: -1}).DialContext}
}

// Dialer opens connections to one origin, spread over the addresses of its
// name. It is safe for concurrent use.
type Dialer struct {
	network            Network
	scheme, host, port string
	tls                *tls.Config // nil for plain HTTP
	http2              bool
	patience           patience

	// lock guards the rest. It is a channel so that a wait behind a slow
	// lookup can be cancelled.
	lock      chan struct{}
	addresses []string
	resolved  time.Time
	turn      int
}

// NewDialer returns a dialer for an http or https URL. Trust is used for https.
func NewDialer(network Network, origin *url.URL, trust *tls.Config, http2 bool) *Dialer {
	d := &Dialer{
		network: network, scheme: origin.Scheme, host: origin.Hostname(), port: cmp.Or(origin.Port(), "80"),
		http2: http2, lock: make(chan struct{}, 1),
	}
	if origin.Scheme == "https" {
		d.port = cmp.Or(origin.Port(), "443")
		d.tls = trust.Clone()
		d.tls.ServerName = d.host
		d.tls.NextProtos = []string{"http/1.1"}
		if http2 {
			d.tls.NextProtos = []string{"h2"}
		}
	}
	return d
}

// Address returns the origin's host and port.
func (d *Dialer) Address() string { return net.JoinHostPort(d.host, d.port) }

// Dial connects and shakes hands. It sends no request.
func (d *Dialer) Dial(ctx context.Context, deadline time.Time) (Conn, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	tcp, err := d.connect(ctx, deadline)
	if err != nil {
		return nil, err
	}
	conn := tcp
	if d.tls != nil {
		if conn, err = d.shakeHands(ctx, tcp); err != nil {
			_ = tcp.Close()
			return nil, fmt.Errorf("%w: %w", ErrTLS, err)
		}
	}
	if d.http2 {
		return newHTTP2(ctx, d.scheme, d.Address(), conn, tcp)
	}
	return newHTTP1(conn, tcp, &d.patience), nil
}

func (d *Dialer) shakeHands(ctx context.Context, tcp net.Conn) (net.Conn, error) {
	conn := tls.Client(tcp, d.tls)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	if d.http2 && conn.ConnectionState().NegotiatedProtocol != "h2" {
		return nil, fmt.Errorf("%s does not offer HTTP/2", d.Address())
	}
	return conn, nil
}

// connect tries each address in turn, as localhost is often two addresses of
// which the service listens on one.
func (d *Dialer) connect(ctx context.Context, deadline time.Time) (net.Conn, error) {
	addresses, err := d.nextAddresses(ctx)
	for i, address := range addresses {
		attempt, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(len(addresses)-i))
		conn, dialErr := d.network.Dial(attempt, "tcp", net.JoinHostPort(address, d.port))
		cancel()
		if dialErr == nil {
			d.forget(addresses[:i])
			return conn, nil
		}
		// That this host has no IPv6 says less than what IPv4 ran into.
		if err == nil || net.ParseIP(address).To4() != nil {
			err = dialErr
		}
	}
	return nil, err
}

// nextAddresses returns the addresses, starting one further on at each call.
func (d *Dialer) nextAddresses(ctx context.Context) ([]string, error) {
	select {
	case d.lock <- struct{}{}:
		defer func() { <-d.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if len(d.addresses) == 0 || time.Since(d.resolved) > resolveEvery {
		addresses, err := d.network.Lookup(ctx, d.host)
		if err == nil {
			d.addresses = addresses
		}
		if len(d.addresses) == 0 {
			return nil, cmp.Or(err, error(&net.DNSError{Err: "no address", Name: d.host}))
		}
		d.resolved = time.Now()
	}
	first := d.turn % len(d.addresses)
	d.turn++
	return slices.Concat(d.addresses[first:], d.addresses[:first]), nil
}

// forget leaves out, until the next lookup, addresses that failed while
// another worked.
func (d *Dialer) forget(failed []string) {
	if len(failed) == 0 {
		return
	}
	d.lock <- struct{}{}
	defer func() { <-d.lock }()
	d.addresses = slices.DeleteFunc(d.addresses, func(a string) bool { return slices.Contains(failed, a) })
}
