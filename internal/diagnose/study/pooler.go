package study

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Pools returns a level's use of the watched poolers' pools that take the
// requests to this server, the busiest first.
func (s *Study) Pools(l *Level) []facts.PoolUse {
	pools := slices.DeleteFunc(l.Pools(), func(p facts.PoolUse) bool { return !s.servesRequests(p) })
	slices.SortStableFunc(pools, func(a, b facts.PoolUse) int { return cmp.Compare(b.Active+b.Waiting, a.Active+a.Waiting) })
	return pools
}

// servesRequests goes by the role, which is the pool's user unless the pooler
// logs in as another; then by whether the pool works harder under load.
func (s *Study) servesRequests(p facts.PoolUse) bool {
	if s.System.Of(p.Server) != s || p.Server == "" && s.Unwatched().Server && !s.hasRole(p.User) {
		return false
	}
	demand := func(l *Level) float64 {
		for _, other := range l.Pools() {
			if other.Node == p.Node && other.Database == p.Database && other.User == p.User {
				return other.Active + other.Waiting
			}
		}
		return 0
	}
	grows := s.Rest == nil || demand(s.Top) > marks.Grown*demand(s.Rest)
	if s.hasRole(p.User) {
		return grows || p.Mode == "session" || s.Top.Connections.Chores > 0 || demand(s.Top) < marks.AtWork
	}
	return grows && demand(s.Top) >= marks.AtWork && !slices.ContainsFunc(s.Top.Pools(), func(other facts.PoolUse) bool { return s.hasRole(other.User) })
}

func (s *Study) hasRole(role string) bool {
	for _, c := range s.Clients() {
		if c.Role == role {
			return true
		}
	}
	return false
}

// PoolerQueue is the mean number of a level's requests that wait in a pooler for
// a connection to this server. Its console counts them. Without that, a tap
// before it has them: waiting for an answer, while no backend works on one.
func (s *Study) PoolerQueue(l *Level) (waiting float64) {
	if pools := s.Pools(l); len(pools) > 0 {
		for _, p := range pools {
			waiting += p.Waiting
		}
		return waiting
	}
	if tap := s.Run.Header.Tap; tap == nil || !tap.Pooled || !s.SeesDatabase() {
		return 0
	}
	var answeringMS, bareMS float64
	for _, t := range s.Transactions {
		if kind := l.Tap.Kind(t.Kind); kind != nil {
			for _, step := range kind.Steps {
				answeringMS += facts.MS(step.Server)
			}
			for _, g := range t.Bare.Stages {
				bareMS += g.ServerMS * float64(kind.Count)
			}
		}
	}
	// The way there and back takes time with one user too.
	grownInServer := l.DB.InStatement() - s.Mean(func(c *Class) float64 { return c.DB.InStatement() })*l.EndedRate/1000
	waiting = facts.Ratio(answeringMS-bareMS, 1000*l.Whole.Seconds()) - max(grownInServer, 0)
	if waiting < max(marks.Half, marks.Minor*l.DB.Busy) {
		return 0
	}
	return waiting
}

// Pooled reports whether the service is known to reach this server through a pooler.
func (s *Study) Pooled() bool { return len(s.Pools(s.Top)) > 0 || s.Unwatched().Pooler }

// PoolerWaitMS is the part of a stage's time at the top level that a tap before a
// pooler took for the server's. Each transaction waits once, with its first
// statement, and all in one pool wait alike.
func (s *Study) PoolerWaitMS(t Transaction, g Stage) float64 {
	if tap := s.Run.Header.Tap; tap == nil || !tap.Pooled || g.ID != t.Loaded.Stages[0].ID {
		return 0
	}
	eachMS := 1000 * facts.Ratio(s.PoolerQueue(s.Top)*s.Top.Whole.Seconds(), float64(s.Top.Tap.Transactions))
	return min(eachMS, max(g.ServerMS-t.Bare.Stages[0].ServerMS, 0))
}
