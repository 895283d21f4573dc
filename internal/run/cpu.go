package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/collect/remotecpu"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
)

// nameCPUSources refuses an endpoint of no known node, before the service is started.
func (s *Session) nameCPUSources(context.Context) error {
	_, err := s.cpuSources()
	return err
}

func (s *Session) openRemoteCPU(ctx context.Context) error {
	sources, err := s.cpuSources()
	if err != nil || sources == nil {
		return err
	}
	if s.remoteCPU, err = remotecpu.Open(ctx, sources); err != nil {
		return fmt.Errorf("--cpu (`cpu`): %w", err)
	}
	return nil
}

// cpuSources returns the scenario's endpoints under their nodes' names, each once.
func (s *Session) cpuSources() (sources []remotecpu.Source, err error) {
	nodes, trusted := s.namedNodes(), s.config.Scenario.OtherTLS()
	for _, given := range s.config.Scenario.CPU {
		source := remotecpu.Source{URL: given.URL, TLS: trusted}
		if source.Node, err = nodeCalled(given.Node, nodes); err != nil {
			return nil, &InputError{fmt.Errorf("--cpu (`cpu`): %w", err)}
		}
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// hostConfig says how to find each node's processes, if they are on this host.
func (s *Session) hostConfig() host.Config {
	sc := s.config.Scenario
	config := host.Config{Target: s.target, Taps: map[string]string{}}
	if s.replicas != nil {
		config.ServicePIDs = s.replicas.PIDs()
	}
	reachedBy := map[string][]string{record.NodeDatabase: socketAddresses(sc.Database, sc.ServiceDatabase())}
	for i, other := range sc.OtherDatabases {
		name := s.others[i].name
		reachedBy[name] = append(reachedBy[name], socketAddresses(other.DSN, sc.ServiceDatabaseOn(other))...)
	}
	for _, t := range s.taps {
		upstream := socketAddresses(t.upstream)
		reachedBy[t.node] = slices.Concat(reachedBy[t.node], upstream, []string{t.Addr()})
		if len(upstream) > 0 {
			config.Taps[t.Addr()] = upstream[0]
		}
	}
	addressesOf := func(node string) []string { return slices.Compact(slices.Sorted(slices.Values(reachedBy[node]))) }
	config.DatabaseAddresses = addressesOf(record.NodeDatabase)
	for _, v := range s.servers {
		pid, started := v.sampler.Backend()
		if v.name == record.NodeDatabase {
			config.BackendPID, config.BackendStarted = pid, started
			continue
		}
		config.Nodes = append(config.Nodes, host.Node{
			Name: v.name, Kind: record.KindServer, BackendPID: pid, BackendStarted: started, Addresses: addressesOf(v.name),
		})
	}
	for _, p := range s.poolers {
		config.Nodes = append(config.Nodes, host.Node{Name: p.name, Kind: record.KindPooler, Addresses: slices.Compact(socketAddresses(p.dsn))})
	}
	return config
}

// socketAddresses lists each host:port, or path of a socket, in some DSNs.
func socketAddresses(dsns ...string) (addresses []string) {
	for _, text := range dsns {
		config, err := dsn.Config(text)
		if text == "" || err != nil {
			continue // the service's own may be of a form that only it reads
		}
		for _, server := range append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}, config.Fallbacks...) {
			_, address := pgconn.NetworkAddress(server.Host, server.Port)
			addresses = append(addresses, address)
		}
	}
	return addresses
}
