package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/collect/pooler"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// watchedPooler is a PgBouncer whose console the run reads.
type watchedPooler struct {
	name, dsn string
	console   *pooler.Collector
	// addresses has each host and port at which it was given.
	addresses []string
}

func (s *Session) openPoolers(ctx context.Context) error {
	given := s.config.Scenario.Poolers
	for i, dsn := range given {
		label := scenario.PoolerLabel(i, len(given))
		console, err := pooler.Open(ctx, pooler.Config{DSN: dsn, Locate: s.serverOfLinks})
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		same := slices.IndexFunc(s.poolers, func(p *watchedPooler) bool { return p.console.SamePooler(ctx, console) })
		if same < 0 {
			name := fmt.Sprintf("pooler-%d", len(s.poolers)+1)
			s.poolers = append(s.poolers, &watchedPooler{name, dsn, console, []string{console.Address()}})
			continue
		}
		console.Close()
		first := s.poolers[same]
		first.addresses = append(first.addresses, console.Address())
		s.warn(record.SourcePooler, fmt.Sprintf("%s, at %s, is the same pooler as %s, at %s, so it is watched once.",
			label, console.Address(), first.name, first.console.Address()))
	}
	return nil
}

// serverOfLinks names the server to which a pool's connections lead, by the best
// evidence that singles one out. A process ID alone is the weakest: servers in
// containers have much the same ones.
func (s *Session) serverOfLinks(ctx context.Context, user string, links []pooler.Link) string {
	var pids []int64
	for _, link := range links {
		pids = append(pids, link.PID)
	}
	var byPort, byAddress, byPID []string
	for _, v := range s.servers {
		ports := v.sampler.ClientPorts(ctx, user, pids)
		if slices.ContainsFunc(links, func(l pooler.Link) bool { return l.Port != 0 && ports[l.PID] == l.Port }) {
			byPort = append(byPort, v.name)
		}
		if slices.ContainsFunc(links, func(l pooler.Link) bool { return v.sampler.ListensAt(l.Server) }) {
			byAddress = append(byAddress, v.name)
		}
		if len(ports) == len(links) {
			byPID = append(byPID, v.name)
		}
	}
	for _, names := range [][]string{byPort, byAddress, byPID} {
		if len(names) == 1 {
			return names[0]
		}
	}
	return ""
}

// throughPooler reports whether a pooler answers at a DSN.
func (s *Session) throughPooler(ctx context.Context, dsn string) bool {
	for _, v := range s.servers {
		if v.dsn == dsn {
			return v.sampler.Server().Pooler
		}
	}
	return pooler.InFront(ctx, dsn)
}
