package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const lookupTimeout = 2 * time.Second

// socketName is how a PostgreSQL Unix socket's path ends, before its port.
const socketName = ".s.PGSQL."

// forwarders begin the names of programs that listen on another's behalf.
// Their idle CPU would wrongly clear the service behind them.
var forwarders = []string{
	"docker-proxy", "dockerd", "com.docker", "vpnkit", "rootlesskit", "rootlessport", "slirp4netns", "pasta", "conmon",
	"gvproxy", "limactl", "OrbStack", "wslrelay", "qemu", "VBox", "ssh", "autossh", "kubectl", "socat", "stunnel",
	"systemd", "launchd", "nginx", "haproxy", "envoy", "traefik", "caddy", "toxiproxy",
	"cloud-sql-proxy", "cloud_sql_proxy", "alloydb-auth-pr",
}

// poolers begin the names of programs that lend a few connections to many clients.
var poolers = []string{"pgbouncer", "pgpool", "pgcat", "pgdog", "odyssey", "pgagroal", "pg_doorman"}

// IsLocal says whether every address of hostname is loopback or one of this
// machine's. A name that does not resolve is not local.
func IsLocal(ctx context.Context, hostname string) bool {
	return len(localAddresses(ctx, hostname)) > 0
}

// localAddresses resolves hostname, and returns nil unless it is local.
func localAddresses(ctx context.Context, hostname string) []netip.Addr {
	hostname = strings.ToLower(strings.Trim(hostname, "[]"))
	if hostname == "" || hostname == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	addresses := resolve(ctx, hostname)
	own, _ := net.InterfaceAddrs() // without them only loopback is local
	for _, address := range addresses {
		isOwn := slices.ContainsFunc(own, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(address.AsSlice())
		})
		if !isOwn && !address.IsLoopback() && !address.IsUnspecified() {
			return nil
		}
	}
	return addresses
}

// resolve returns nil for a name that has no address.
func resolve(ctx context.Context, hostname string) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", hostname)
	for i, address := range addresses {
		addresses[i] = address.Unmap().WithZone("")
	}
	return addresses
}

func hasPrefixAmong(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func splitTarget(target string) (hostname string, port uint16, err error) {
	if !strings.Contains(target, "://") {
		target = "http://" + target
	}
	unreadable := errors.New("its address could not be read")
	u, err := url.Parse(target)
	if err != nil {
		return "", 0, unreadable // the parser's error would quote any password
	}
	switch {
	case u.Port() != "":
		number, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return "", 0, unreadable
		}
		return u.Hostname(), uint16(number), nil
	case u.Scheme == "https":
		return u.Hostname(), 443, nil
	}
	return u.Hostname(), 80, nil
}

// findService returns the processes that listen at target. A pre-fork server's
// workers share their parent's socket, and are left to its tree.
func findService(target string) ([]int, error) {
	hostname, port, err := splitTarget(target)
	if err != nil {
		return nil, err
	}
	addresses := localAddresses(context.Background(), hostname)
	if addresses == nil {
		return nil, errors.New("it does not run on this host")
	}
	pids := listeners(func(bound netip.AddrPort) bool {
		address := bound.Addr().Unmap()
		return bound.Port() == port && (address.IsUnspecified() || slices.Contains(addresses, address) || addresses[0].IsUnspecified())
	})
	return rootsOf(pids, fmt.Sprintf("port %d", port))
}

// findPooler returns the processes that listen at the first of the addresses that has any.
func findPooler(addresses []string) (pids []int, err error) {
	err = errors.New("its address is not known")
	for _, address := range addresses {
		if strings.Contains(address, socketName) {
			pids, err = rootsOf(unixListeners(address), "its socket")
		} else {
			pids, err = findService(address)
		}
		if err == nil {
			break
		}
	}
	return pids, err
}

// rootsOf returns those of the listeners at a place that serve it and are no one's workers.
func rootsOf(pids []int, place string) ([]int, error) {
	why := fmt.Errorf("no process that this user can see listens on %s", place)
	servers := map[int]process{}
	for _, pid := range pids {
		p, ok := readProcess(pid)
		switch {
		case !ok || isPostgres(p): // a database may have inherited the socket
		case pid == os.Getpid():
			why = errors.New("it runs in the same process as the load generator")
		case hasPrefixAmong(p.name, forwarders):
			why = fmt.Errorf("%s belongs to %s, which passes requests on", place, p.name)
		default:
			servers[pid] = p
		}
	}
	var roots []int
	for pid, p := range servers {
		if _, isWorker := servers[p.parent]; !isWorker {
			roots = append(roots, pid)
		}
	}
	if len(roots) == 0 {
		return nil, why
	}
	return roots, nil
}
