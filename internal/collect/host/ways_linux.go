package host

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// ways is a set of places to which a socket may lead.
type ways struct {
	ports  map[uint16]bool // on this machine
	remote map[netip.AddrPort]bool
	paths  map[string]bool
}

// waysTo takes addresses, each a host:port or the path of a PostgreSQL socket.
func waysTo(addresses ...string) ways {
	w := ways{ports: map[uint16]bool{}, remote: map[netip.AddrPort]bool{}, paths: map[string]bool{}}
	for _, address := range addresses {
		hostname, portText, err := net.SplitHostPort(address)
		if err != nil {
			hostname = ""
			_, portText, _ = strings.Cut(address, socketName)
		}
		port, _ := strconv.ParseUint(portText, 10, 16)
		if IsLocal(context.Background(), hostname) {
			w.ports[uint16(port)] = true
			continue
		}
		for _, ip := range resolve(context.Background(), hostname) {
			w.remote[netip.AddrPortFrom(ip, uint16(port))] = true
		}
	}
	return w
}

// add takes the place of a socket on this machine.
func (w ways) add(s socket) {
	if s.path != "" {
		w.paths[s.path] = true
	} else if s.local {
		w.ports[s.address.Port()] = true
	}
}

// leadsIn says whether a socket listens at one of the ways, or is connected to one.
func (w ways) leadsIn(s socket) bool {
	if s.path != "" {
		_, portText, _ := strings.Cut(s.path, socketName)
		port, err := strconv.ParseUint(portText, 10, 16)
		return w.paths[s.path] || err == nil && w.ports[uint16(port)]
	}
	return s.local && w.ports[s.address.Port()] || w.remote[s.address]
}
