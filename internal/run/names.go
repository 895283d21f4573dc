package run

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
)

// nodeInfos describes the further nodes, for the header.
func (s *Session) nodeInfos() (nodes []record.NodeInfo) {
	for _, v := range s.servers {
		if v.name != record.NodeDatabase {
			nodes = append(nodes, record.NodeInfo{Name: v.name, Kind: record.KindServer, Address: v.sampler.Address(), Tap: s.tapInfo(v.name)})
		}
	}
	for _, p := range s.poolers {
		nodes = append(nodes, record.NodeInfo{Name: p.name, Kind: record.KindPooler, Address: p.console.Address()})
	}
	return nodes
}

// namedNode is a node with all that a user may call it.
type namedNode struct {
	name string
	// role is "primary", "standby" or "pooler".
	role      string
	addresses []string
}

func (s *Session) namedNodes() []namedNode {
	nodes := []namedNode{{name: record.NodeService}}
	if target, err := url.Parse(s.config.Scenario.Target); err == nil && target.Host != "" {
		port := cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme])
		nodes[0].addresses = []string{net.JoinHostPort(target.Hostname(), port)}
	}
	for _, v := range s.servers {
		role := "primary"
		if v.sampler.Server().Standby {
			role = "standby"
		}
		nodes = append(nodes, namedNode{v.name, role, v.addresses})
	}
	for _, p := range s.poolers {
		nodes = append(nodes, namedNode{p.name, "pooler", p.addresses})
	}
	return nodes
}

// nodeCalled returns the name of the one node that word stands for.
func nodeCalled(word string, nodes []namedNode) (string, error) {
	var all, meant []string
	var name string
	for _, n := range nodes {
		if strings.EqualFold(word, n.name) {
			return n.name, nil
		}
		described := n.name
		if len(n.addresses) > 0 {
			described += " (" + n.addresses[0] + ")"
		}
		all = append(all, described)
		if strings.EqualFold(word, n.role) || slices.ContainsFunc(n.addresses, func(a string) bool { return sameAddress(a, word) }) {
			name, meant = n.name, append(meant, described)
		}
	}
	switch len(meant) {
	case 0:
		return "", fmt.Errorf("no node is called %q; the nodes are %s", word, strings.Join(all, ", "))
	case 1:
		return name, nil
	}
	return "", fmt.Errorf("%q could be any of %s; give one of those names", word, strings.Join(meant, ", "))
}

// sameAddress compares two of host:port, and takes loopback's spellings for one.
func sameAddress(a, b string) bool {
	plain := func(address string) string {
		host, port, err := net.SplitHostPort(strings.ToLower(address))
		if err != nil {
			return address
		}
		if ip := net.ParseIP(host); host == "" || strings.HasPrefix(host, "/") || ip != nil && ip.IsLoopback() {
			host = "localhost"
		}
		return host + ":" + port
	}
	return plain(a) == plain(b)
}
