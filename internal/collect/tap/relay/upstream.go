package relay

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/collect/tap/wire"
	"github.com/chokepoint/chokepoint/internal/dsn"
)

const defaultConnectTimeout = 15 * time.Second

// Upstream is the way to the server. Each client logs in itself, unless
// channel binding keeps it from that.
type Upstream struct {
	routes    []route // in the order to try them
	directTLS bool
	timeout   time.Duration
	account   *account // nil if the DSN has no password
}

// route is one host with or without TLS. sslmode=prefer and allow give two for each host.
type route struct {
	network, address string
	tls              *tls.Config
}

// ParseUpstream reads the hosts, ports, TLS settings and login of a DSN.
func ParseUpstream(database string) (*Upstream, error) {
	config, err := dsn.Config(database)
	if err != nil {
		return nil, fmt.Errorf("the tap: %w", err)
	}
	u := &Upstream{directTLS: config.SSLNegotiation == "direct", timeout: cmp.Or(config.ConnectTimeout, defaultConnectTimeout)}
	identity := clientCertificate(database)
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, host := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		network, address := pgconn.NetworkAddress(host.Host, host.Port)
		if host.TLSConfig != nil && config.SSLCertMode != "disable" {
			host.TLSConfig.Certificates = identity
		}
		u.routes = append(u.routes, route{network, address, host.TLSConfig})
	}
	if config.Password != "" {
		u.account = newAccount(config.User, config.Password, config.ChannelBinding == "disable")
	}
	return u, nil
}

// clientCertificate reads sslcert and sslkey, which pgx keeps for its own
// connections. It has checked the files, so only a passphrase leaves none.
func clientCertificate(database string) []tls.Certificate {
	pair, err := tls.LoadX509KeyPair(
		cmp.Or(dsn.Value(database, "sslcert"), os.Getenv("PGSSLCERT")), cmp.Or(dsn.Value(database, "sslkey"), os.Getenv("PGSSLKEY")))
	if err != nil {
		return nil
	}
	return []tls.Certificate{pair}
}

// accountOf returns nil unless the tap has a password for role that may be right.
func (u *Upstream) accountOf(role string) *account {
	if u.account == nil || u.account.role != role || u.account.refused.Load() {
		return nil
	}
	return u.account
}

// String returns the first host's address.
func (u *Upstream) String() string { return u.routes[0].address }

// Reaches reports whether a route leads to listener, which would then relay to itself.
func (u *Upstream) Reaches(ctx context.Context, listener netip.AddrPort) bool {
	own := []netip.Addr{listener.Addr().Unmap()}
	if listener.Addr().IsUnspecified() {
		interfaces, _ := net.InterfaceAddrs() // without them, loopback is still caught
		for _, address := range interfaces {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				own = append(own, prefix.Addr())
			}
		}
	}
	for _, r := range u.routes {
		host, port, err := net.SplitHostPort(r.address)
		if err != nil || port != strconv.Itoa(int(listener.Port())) {
			continue
		}
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a name that fails leads nowhere
		for _, address := range addresses {
			if address = address.Unmap(); slices.Contains(own, address) || address.IsUnspecified() && own[0].IsLoopback() ||
				address.IsLoopback() && own[0].IsUnspecified() {
				return true
			}
		}
	}
	return false
}

// start sends a client's start-up packet, and returns the server's first answer.
func (u *Upstream) start(ctx context.Context, packet []byte) (server net.Conn, greeting []byte, err error) {
	var refusal []byte
	for i := range u.routes {
		var last []byte
		server, err = u.exchange(ctx, i, packet, func(server net.Conn) (err error) {
			greeting, last, err = readGreeting(server)
			return err
		})
		if err != nil {
			continue
		}
		// pg_hba.conf may admit only connections with TLS, or only those without.
		if last[0] != wire.ErrorResponse || wire.SQLState(last[wire.HeaderLength:]) != notAuthorized || !u.hasAlternative(i) {
			return server, greeting, nil
		}
		if _, secure := server.(*tls.Conn); !secure && u.routes[i].tls != nil {
			return server, greeting, nil // it was the plain alternative already
		}
		if refusal == nil {
			refusal = greeting
		}
		_ = server.Close()
	}
	if refusal != nil {
		return nil, refusal, errRefused
	}
	return nil, nil, err
}

// errRefused comes with the server's own ErrorResponse.
var errRefused = errors.New("the server refused the connection")

func readGreeting(server net.Conn) (greeting, last []byte, err error) {
	for range 2 { // a NegotiateProtocolVersion may come first
		if last, err = readSized(server, 1, 4); err != nil {
			return nil, nil, fmt.Errorf("reading the answer of %s: %w", server.RemoteAddr(), err)
		}
		if greeting = append(greeting, last...); last[0] != wire.NegotiateVersion {
			break
		}
	}
	return greeting, last, nil
}

// cancel passes on a cancel request. Clients take the end of the connection
// to mean that the server has acted, so it waits for the server's.
func (u *Upstream) cancel(ctx context.Context, packet []byte) {
	for i := range u.routes {
		server, err := u.exchange(ctx, i, packet, func(server net.Conn) error {
			_, _ = io.Copy(io.Discard, server) // however it ends, the request was sent
			return nil
		})
		if err == nil {
			_ = server.Close()
			return
		}
	}
}

// hasAlternative reports whether the next route leads to the same server.
func (u *Upstream) hasAlternative(i int) bool {
	return i+1 < len(u.routes) && u.routes[i+1].address == u.routes[i].address
}

// exchange connects by route i, sends packet and calls read, all within the timeout.
func (u *Upstream) exchange(ctx context.Context, i int, packet []byte, read func(net.Conn) error) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, u.timeout)
	defer cancel()
	plain, err := new(net.Dialer).DialContext(ctx, u.routes[i].network, u.routes[i].address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = plain.Close() })
	server, err := u.secure(plain, i)
	if err == nil {
		_, err = server.Write(packet)
	}
	if err == nil {
		err = read(server)
	}
	if !stop() {
		err = fmt.Errorf("%s did not answer: %w", u.routes[i].address, ctx.Err())
	}
	if err != nil {
		_ = plain.Close()
		return nil, err
	}
	return server, nil
}

func (u *Upstream) secure(plain net.Conn, i int) (net.Conn, error) {
	config := u.routes[i].tls
	if config == nil {
		return plain, nil
	}
	if !u.directTLS {
		if _, err := plain.Write(binary.BigEndian.AppendUint32([]byte{0, 0, 0, 8}, sslRequest)); err != nil {
			return nil, err
		}
		var answer [1]byte
		if _, err := io.ReadFull(plain, answer[:]); err != nil {
			return nil, err
		}
		switch {
		case answer[0] == 'N' && u.hasAlternative(i) && u.routes[i+1].tls == nil:
			return plain, nil // dialling again would cost the server another process
		case answer[0] != 'S':
			return nil, fmt.Errorf("%s does not offer TLS, which the tap's sslmode requires", u.routes[i].address)
		}
	}
	secured := tls.Client(plain, config)
	return secured, secured.Handshake()
}
