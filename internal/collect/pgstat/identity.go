package pgstat

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// identity tells a server from others, by whatever address it is reached.
type identity struct {
	// started is the postmaster's start, to the microsecond. A standby shares its
	// primary's system identifier, but not this.
	started time.Time
	// reached is the address that the sampler connected to, and own the one that
	// the server has for itself. A Unix socket counts as loopback.
	reached, own netip.AddrPort
}

// providerRoles are the roles that a managed service makes on all its servers,
// the most telling first: AlloyDB may keep Cloud SQL's from a migration.
var providerRoles = []struct{ role, provider string }{
	{"neon_superuser", "neon"}, {"supabase_admin", "supabase"}, {"alloydbsuperuser", "alloydb"},
	{"cloudsqlsuperuser", "cloudsql"}, {"azure_pg_admin", "azure"}, {"rds_superuser", "rds"},
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// identify finds what kind of server it is, and which one.
func (s *Sampler) identify(ctx context.Context) error {
	var (
		aurora     bool
		role, host string
		roles      []string
		port       uint16
	)
	err := s.session.run(ctx, query{
		sql: `SELECT pg_is_in_recovery(), pg_postmaster_start_time(), coalesce(host(inet_server_addr()), ''),
			current_setting('port')::int, EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_version')`,
		into: []any{&s.server.Standby, &s.identity.started, &host, &port, &aurora},
	}, query{
		sql:  `SELECT rolname::text FROM pg_roles WHERE rolname ~ '(superuser|_admin)$'`,
		into: []any{&role},
		each: func() { roles = append(roles, role) },
	})
	if err != nil {
		return err
	}
	for _, known := range slices.Backward(providerRoles) {
		if slices.Contains(roles, known.role) {
			s.server.Provider = known.provider
		}
	}
	if aurora {
		s.server.Provider = "aurora"
	}
	s.identity.own = netip.AddrPortFrom(hostOf(host), port)
	s.identity.reached = netip.AddrPortFrom(loopback, s.connect.Port)
	if peer, ok := s.session.conn.PgConn().Conn().RemoteAddr().(*net.TCPAddr); ok {
		s.identity.reached = netip.AddrPortFrom(hostOf(peer.IP.String()), peer.AddrPort().Port())
	}
	// A server may refuse this, and Cluster then stays empty.
	_ = s.session.run(ctx, query{sql: `SELECT system_identifier::text FROM pg_control_system()`, into: []any{&s.server.Cluster}})
	return nil
}

// hostOf reads an IP address, and takes anything else for a Unix socket.
func hostOf(text string) netip.Addr {
	if host, err := netip.ParseAddr(text); err == nil && !host.IsLoopback() {
		return host.Unmap()
	}
	return loopback
}

// Address returns the server's host and port, as the DSN gives them.
func (s *Sampler) Address() string {
	return net.JoinHostPort(s.connect.Host, strconv.Itoa(int(s.connect.Port)))
}

// SameServer reports whether both sample one server.
func (s *Sampler) SameServer(other *Sampler) bool {
	a, b := s.server.Cluster, other.server.Cluster
	return s.identity.started.Equal(other.identity.started) && (a == b || a == "" || b == "")
}

// ListensAt reports whether the server is at an address, as this host would write it.
func (s *Sampler) ListensAt(address netip.AddrPort) bool {
	address = netip.AddrPortFrom(hostOf(address.Addr().String()), address.Port())
	own := s.identity.own
	if own.Addr().IsLoopback() {
		own = netip.AddrPortFrom(s.identity.reached.Addr(), own.Port())
	}
	return address == own || address == s.identity.reached && !s.server.Pooler
}

// ClientPorts returns the port from which each of those of pids that are a
// role's backends is connected; 0 where that is hidden or there is none.
func (s *Sampler) ClientPorts(ctx context.Context, role string, pids []int64) map[int64]uint16 {
	if !s.awaitTurn(ctx) {
		return nil
	}
	defer s.release()
	if s.session == nil {
		return nil
	}
	var pid int64
	var port uint16
	ports := map[int64]uint16{}
	err := s.session.run(s.ctx, query{
		sql: `SELECT pid, greatest(client_port, 0) FROM pg_stat_get_activity(NULL)
			WHERE pid = ANY ($1::text::int[]) AND pg_get_userbyid(usesysid) = $2::text`,
		args: []string{arrayOf(pids), role}, into: []any{&pid, &port},
		each: func() { ports[pid] = port },
	})
	if s.sink != nil {
		s.check("a pooler's backends", err)
	}
	return ports
}
