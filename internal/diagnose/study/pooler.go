package study

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Pools returns a level's use of the watched poolers' pools that take the
// requests to this server, the busiest first. Poolers side by side count as one.
func (s *Study) Pools(l *Level) (pools []facts.PoolUse) {
	ours := s.requestPools()
	for _, p := range l.Pools() {
		if !slices.ContainsFunc(ours, samePool(p)) {
			continue
		}
		i := slices.IndexFunc(pools, func(twin facts.PoolUse) bool { return twin.Database == p.Database && twin.User == p.User })
		if i < 0 {
			pools = append(pools, p)
			continue
		}
		sum := &pools[i]
		sum.Size, sum.Clients, sum.Active, sum.Waiting = sum.Size+p.Size, sum.Clients+p.Clients, sum.Active+p.Active, sum.Waiting+p.Waiting
		sum.MostWanted, sum.Contended, sum.Twins = sum.MostWanted+p.MostWanted, max(sum.Contended, p.Contended), append(sum.Twins, p.Node)
	}
	slices.SortStableFunc(pools, func(a, b facts.PoolUse) int { return cmp.Compare(b.Active+b.Waiting, a.Active+a.Waiting) })
	return pools
}

func samePool(p facts.PoolUse) func(facts.PoolUse) bool {
	return func(other facts.PoolUse) bool {
		return other.Node == p.Node && other.Database == p.Database && other.User == p.User
	}
}

// requestPools picks those that work harder under load, of the service's role if
// there are any: a pooler may log in as another. A pool by session, one that the
// background fills and one that is hardly used show no growth, and go by their names.
func (s *Study) requestPools() []facts.PoolUse {
	calm := s.Rest
	if calm == nil && len(s.Bare) > 0 && s.Bare[0] != s.Top {
		calm = s.Bare[0]
	}
	grows := func(p facts.PoolUse) bool {
		var before float64
		if calm != nil {
			if i := slices.IndexFunc(calm.Pools(), samePool(p)); i >= 0 {
				before = calm.Pools()[i].Active + calm.Pools()[i].Waiting
			}
		}
		return p.Active+p.Waiting > marks.Grown*before+marks.AtWork
	}
	carries := func(p facts.PoolUse) bool {
		return s.hasRole(p.User) && p.Active+marks.AtWork >= marks.Half*s.Top.DB.Busy
	}
	named := func(p facts.PoolUse) bool {
		return slices.ContainsFunc(s.Clients(), func(c record.Client) bool { return c.Database == p.Database })
	}
	all := slices.DeleteFunc(s.Top.Pools(), func(p facts.PoolUse) bool { return s.serverOf(p) != s })
	for _, fits := range []func(facts.PoolUse) bool{
		func(p facts.PoolUse) bool { return grows(p) && s.hasRole(p.User) },
		func(p facts.PoolUse) bool { return carries(p) && named(p) },
		grows, carries,
	} {
		if picked := slices.DeleteFunc(slices.Clone(all), func(p facts.PoolUse) bool { return !fits(p) }); len(picked) > 0 {
			return picked
		}
	}
	return nil
}

// serverOf is the watched server that a pool is known to lead to, or else the one that is as busy as it is.
func (s *Study) serverOf(p facts.PoolUse) *Study {
	if p.Server != "" {
		return s.System.Of(p.Server)
	}
	return s.System.most(func(s *Study) float64 { return -math.Abs(s.Top.DB.Busy - p.Active) })
}

// SeesInto reports whether the samples show what a pool's connections are doing.
func (s *Study) SeesInto(p facts.PoolUse) bool {
	busy := s.Top.DB.Busy
	for _, source := range s.Sources {
		busy += source.Busy
	}
	// A tied pool's connections also count as lent while a statement is on its way.
	return s.SeesDatabase() && (p.Server != "" || p.Mode == "session" || busy+marks.AtWork >= marks.Half*p.Active)
}

// PoolStretch is how many times as long a request keeps one of a pool's
// connections at the top level as with one user, by the console; 0 if unknown.
func (s *Study) PoolStretch(p facts.PoolUse) float64 {
	for _, l := range s.Bare {
		if i := slices.IndexFunc(l.Pools(), samePool(p)); i >= 0 {
			return facts.Ratio(s.Top.PerRequestMS(p.Active), l.PerRequestMS(l.Pools()[i].Active)*float64(1+len(p.Twins)))
		}
	}
	return 0
}

// SharedWith returns the connections that other pools take of a bound that a pool has in common with them.
func (s *Study) SharedWith(p facts.PoolUse) facts.Tally[string] {
	taken := facts.Tally[string]{}
	for _, other := range s.Top.Pools() {
		common := p.Setting == "max_db_connections" && other.Database == p.Database || p.Setting == "max_user_connections" && other.User == p.User
		if common && other.Node == p.Node && !samePool(p)(other) {
			taken[PoolName(other)] = other.Active
		}
	}
	return taken
}

// PoolName tells a pool from the others of its pooler.
func PoolName(p facts.PoolUse) string { return p.User + "@" + p.Database }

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
