package run

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/chokepoint/chokepoint/internal/collect/gauge"
	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/collect/pgstat"
	"github.com/chokepoint/chokepoint/internal/collect/pooler"
	"github.com/chokepoint/chokepoint/internal/collect/remotecpu"
	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/service"
)

// InputError is a mistake in what was asked for, as opposed to a failure to
// carry it out.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// open connects to everything, in the order in which each needs the one before,
// so that whatever is wrong shows before any load.
func open(ctx context.Context, config Config) (*Session, error) {
	s := &Session{config: config}
	s.inherit()
	s.failed, s.fail = context.WithCancelCause(context.Background())
	var gauges atomic.Pointer[gauge.Poller]
	err := s.openServers(ctx, func() int64 {
		if p := gauges.Load(); p != nil {
			return p.Transactions()
		}
		return 0
	})
	for _, next := range []func(context.Context) error{
		s.openPoolers, s.nameCPUSources, s.openTaps, s.checkStatementSources, s.startService, s.openEngine, s.openGauges, s.openRemoteCPU,
	} {
		if err == nil {
			err = next(ctx)
		}
	}
	if err != nil {
		s.release()
		var badTap *tap.ConfigError
		if errors.Is(err, pgstat.ErrBadDSN) || errors.Is(err, gauge.ErrBadSource) || errors.Is(err, remotecpu.ErrBadSource) ||
			errors.Is(err, pooler.ErrNotPgBouncer) || errors.As(err, &badTap) {
			err = &InputError{err}
		}
		return nil, err
	}
	gauges.Store(s.gauges)
	return s, nil
}

// checkStatementSources refuses a threshold on statements that nothing would count.
func (s *Session) checkStatementSources(context.Context) error {
	for _, v := range s.servers {
		if s.config.Scenario.CountsStatements() && !v.sampler.Server().StatStatements && s.tapInfo(v.name) == nil {
			return &InputError{fmt.Errorf("a threshold bounds statements, but nothing counts those of %s: add a tap (--tap), "+
				"or preload pg_stat_statements there and run CREATE EXTENSION pg_stat_statements", v.sampler.Address())}
		}
	}
	return nil
}

func (s *Session) startService(ctx context.Context) (err error) {
	sc := s.config.Scenario
	if sc.Service == nil || s.replicas != nil {
		return nil
	}
	database := sc.ServiceDatabase()
	if s.tap != nil && database != "" {
		if database, err = s.taps[0].redirect(database); err != nil {
			return &InputError{err}
		}
	}
	s.warnOfLentLogins()
	env, err := s.serviceEnv()
	if err != nil {
		return &InputError{err}
	}
	s.replicas, err = service.Start(ctx, service.Config{
		Command: sc.Service.Command, Dir: sc.Dir, Env: env, DatabaseURL: database,
		Replicas: sc.Service.Replicas, Ready: sc.Service.Ready, LogDir: s.config.OutDir, Secrets: service.Secrets(sc),
	})
	return err
}

func (s *Session) openEngine(ctx context.Context) (err error) {
	sc := s.config.Scenario
	if len(sc.Requests) == 0 {
		return nil
	}
	config := load.Config{Scenario: sc}
	if shard := s.config.Shard; shard != nil {
		config.Shard, config.Shards = shard.Index, shard.Count
	}
	s.target = sc.Target
	if s.replicas != nil {
		config.Targets = s.replicas.URLs()
		s.target = config.Targets[0]
	}
	if u, err := url.Parse(s.target); err == nil {
		s.target = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	}
	if s.engine, err = load.New(config); err != nil {
		return &InputError{err}
	}
	if earlier := s.config.earlier; earlier != nil {
		s.engine.Continue(earlier.engine)
	}
	return s.engine.Reach(ctx)
}

func (s *Session) openGauges(ctx context.Context) (err error) {
	sc := s.config.Scenario
	var sources []gauge.Source
	for _, g := range sc.Gauges {
		// A path alone is the service's, whose port is not known in advance.
		if strings.HasPrefix(g.URL, "/") {
			g.URL = s.target + g.URL
		}
		sources = append(sources, gauge.Source{Name: g.Name, URL: g.URL, Path: g.Path, SQL: g.SQL, TLS: sc.OtherTLS()})
	}
	if sources != nil {
		s.gauges, err = gauge.Open(ctx, sources, sc.Database)
	}
	return err
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
