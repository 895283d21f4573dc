package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/chokepoint/chokepoint/internal/collect/tap"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// placedTap is a tap, and what it stands before.
type placedTap struct {
	tap.Handle
	// node is the server whose records its own are. It is "" for a second tap
	// before one server, which only passes the traffic on.
	node string
	// upstream is the DSN to which it leads, and pooled is set if that is a pooler.
	upstream string
	pooled   bool
	// env is the service's variable that leads to it, for another database's tap.
	env string
}

// redirect points the service's DSN at the tap. It keeps TLS only if the tap is known to have its password.
func (t *placedTap) redirect(database string) (string, error) {
	if t.Standing() || t.upstream != database {
		return dsn.Redirect(database, t.Addr())
	}
	return dsn.RedirectToTap(database, t.Addr())
}

func (s *Session) openTaps(ctx context.Context) error {
	sc := s.config.Scenario
	if s.taps != nil {
		return nil // inherited
	}
	if sc.Tap != nil {
		main, err := s.openTap(ctx, sc.Tap, sc.ServiceDatabase(), record.NodeDatabase)
		if err != nil {
			return err
		}
		if s.tap = main.Handle; len(s.poolers) > 0 && !main.pooled && !main.Standing() && sc.Service == nil {
			s.note("The tap passes connections straight to the database. If the service should go through the pooler, give its address as --tap-upstream.")
		}
	}
	for i, other := range sc.OtherDatabases {
		if other.Tap == nil {
			continue
		}
		placed, err := s.openTap(ctx, other.Tap, sc.ServiceDatabaseOn(other), s.others[i].name)
		if err != nil {
			return fmt.Errorf("%s: %w", scenario.OtherDatabaseLabel(i, len(sc.OtherDatabases)), err)
		}
		placed.env = other.Env
	}
	return nil
}

func (s *Session) openTap(ctx context.Context, asked *scenario.Tap, database, node string) (*placedTap, error) {
	upstream := cmp.Or(asked.Upstream, database)
	handle, err := tap.Open(ctx, tap.Config{
		Listen: asked.Listen, Upstream: upstream, Delay: asked.Delay, TLSCert: asked.TLSCert, TLSKey: asked.TLSKey,
		Note: func(text string) { s.warn(record.SourceTap, text) },
	})
	if err != nil {
		return nil, err
	}
	placed := &placedTap{Handle: handle, node: node, upstream: upstream, pooled: upstream != "" && s.throughPooler(ctx, upstream)}
	if s.tapInfo(node) != nil {
		placed.node = ""
		s.warn(record.SourceTap, fmt.Sprintf("%s has a tap already, so what passes the one on %s is not recorded.", node, handle.Addr()))
	}
	s.taps = append(s.taps, placed)
	if s.config.Scenario.Service == nil && !handle.Standing() {
		name, use := "The tap", "database"
		if node != record.NodeDatabase {
			name, use = "The tap before "+node, "connections to that server"
		}
		s.note("%s listens on %s for this run. Point the service's %s there.", name, handle.Addr(), use)
	}
	return placed, nil
}

// tapInfo describes the tap before a server, or returns nil.
func (s *Session) tapInfo(node string) *record.TapInfo {
	for _, t := range s.taps {
		if t.node == node {
			return &record.TapInfo{Listen: t.Addr(), Delay: t.Delay(), Pooled: t.pooled}
		}
	}
	return nil
}

// serviceEnv returns the service's environment, with the other databases' DSNs.
func (s *Session) serviceEnv() (env map[string]string, err error) {
	sc := s.config.Scenario
	env = map[string]string{}
	maps.Copy(env, sc.Service.Env)
	for _, other := range sc.OtherDatabases {
		if other.Env != "" {
			env[other.Env] = sc.ServiceDatabaseOn(other)
		}
	}
	for _, t := range s.taps {
		if t.env == "" {
			continue
		}
		if env[t.env], err = t.redirect(env[t.env]); err != nil {
			return nil, fmt.Errorf("%s: %w", t.env, err)
		}
	}
	return env, nil
}
