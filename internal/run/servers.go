package run

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/chokepoint/chokepoint/internal/collect/host"
	"github.com/chokepoint/chokepoint/internal/collect/pgstat"
	"github.com/chokepoint/chokepoint/internal/collect/plan"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// server is a PostgreSQL server that the run watches.
type server struct {
	name, dsn string
	sampler   *pgstat.Sampler
	// addresses has each host and port at which it was given.
	addresses []string
	// sink takes all the records that are of this server.
	sink record.Sink
	// What its plans need from the time of the load.
	tapped tappedTexts
	vacuum plan.Vacuum
}

// sinkOf returns the sink for a node's records.
func (s *Session) sinkOf(node string) record.Sink {
	if node == record.NodeDatabase {
		return s.emit
	}
	return func(r record.Record) { s.emit(record.Record{On: &record.On{Node: node, Record: r}}) }
}

func (s *Session) openServers(ctx context.Context, gaugeTransactions func() int64) error {
	sc := s.config.Scenario
	if sc.Database == "" {
		return nil
	}
	main, err := s.openServer(ctx, sc.Database, gaugeTransactions)
	if err != nil {
		return err
	}
	s.sampler = main.sampler
	s.addServer(main, record.NodeDatabase)

	standbys, databases := 0, 1
	for i, other := range sc.OtherDatabases {
		label := scenario.OtherDatabaseLabel(i, len(sc.OtherDatabases))
		next, err := s.openServer(ctx, other.DSN, nil)
		if err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		switch same := slices.IndexFunc(s.servers, func(v *server) bool { return v.sampler.SameServer(next.sampler) }); {
		case same >= 0:
			next = s.foldInto(s.servers[same], next, label)
		case next.sampler.Server().Standby:
			standbys++
			s.addServer(next, fmt.Sprintf("standby-%d", standbys))
		default:
			databases++
			s.addServer(next, fmt.Sprintf("database-%d", databases))
		}
		s.others = append(s.others, next)
	}
	var peers []pgstat.Peer
	for _, v := range s.servers {
		peers = append(peers, pgstat.Peer{Name: v.name, Sampler: v.sampler})
	}
	for _, v := range s.servers {
		v.sampler.Introduce(peers)
	}
	return nil
}

func (s *Session) openServer(ctx context.Context, dsn string, otherTransactions func() int64) (*server, error) {
	config := pgstat.Config{DSN: dsn, Redact: s.config.Redact, BackendCPU: host.ProcessCPU, OtherTransactions: otherTransactions}
	if len(s.config.Scenario.Requests) > 0 {
		// The engine is opened later, but before the first sample.
		config.During = func() func() string { return s.engine.During() }
	}
	sampler, err := pgstat.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &server{dsn: dsn, sampler: sampler, addresses: []string{sampler.Address()}}, nil
}

func (s *Session) addServer(v *server, name string) {
	v.name, v.sink = name, s.sinkOf(name)
	s.servers = append(s.servers, v)
	if grant := v.sampler.Grant(); grant != "" && name == record.NodeDatabase {
		s.note("The role cannot see other roles' activity. As a superuser, run: %s", grant)
	} else if grant != "" {
		s.note("The role cannot see other roles' activity on %s. As a superuser on its primary, run: %s", name, grant)
	}
}

// foldInto drops a second sampler of one server, and returns the first.
func (s *Session) foldInto(first, second *server, label string) *server {
	second.sampler.Close()
	first.addresses = append(first.addresses, second.addresses...)
	text := fmt.Sprintf("%s, at %s, is the same server as %s, at %s, so it is watched once.",
		label, second.sampler.Address(), first.name, first.sampler.Address())
	if a, b := first.sampler.Server().Database, second.sampler.Server().Database; a != b {
		text += fmt.Sprintf(" Activity is seen in all its databases, but counters and tables only in %q, not in %q.", a, b)
	}
	s.warn(record.SourceDatabase, text)
	return first
}

// warnOfLentLogins speaks up when a service with a role of its own is handed the
// watching role on another server, where that role can likely read no table.
func (s *Session) warnOfLentLogins() {
	sc := s.config.Scenario
	own, err := dsn.Config(sc.ServiceDatabase())
	if err != nil || s.sampler == nil || own.User == s.sampler.Server().Role {
		return
	}
	for i, other := range sc.OtherDatabases {
		if role := s.others[i].sampler.Server().Role; other.Env != "" && sc.Service.Env[other.Env] == "" && role == s.sampler.Server().Role {
			s.warn(record.SourceService, fmt.Sprintf("%s gives the service the watching role %q on %s, not its own role %q. "+
				"To give it its own, set %[1]s in service.env.", other.Env, role, s.others[i].name, own.User))
		}
	}
}

// timeHolds is Sampler.TimeHolds on every server.
func (s *Session) timeHolds(on bool) {
	for _, v := range s.servers {
		v.sampler.TimeHolds(on)
	}
}

// snapshot is Sampler.Snapshot on every server at once, so that a slow one does
// not move the others' readings.
func (s *Session) snapshot(ctx context.Context) {
	var reading sync.WaitGroup
	for _, v := range s.servers {
		reading.Go(func() { v.sampler.Snapshot(ctx) })
	}
	reading.Wait()
}
