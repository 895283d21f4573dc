package resource

import (
	"cmp"
	"maps"
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// A pooler's pool, its signs and its remedy.
const (
	Pooler model.Kind = "pooler"

	// ClientsWait: its console says so. WaitsAtTap: a tap before it does.
	// MoreClients: the service has more connections to it than it has to the server.
	ClientsWait model.Sign = "clients-wait"
	WaitsAtTap  model.Sign = "waits-at-tap"
	MoreClients model.Sign = "more-clients"

	RaisePooler model.Remedy = "raise-pooler"
)

// UnwatchedPooler is the node of a pooler that is only known to be there.
const UnwatchedPooler = "pooler"

// inPooler is where requests wait for any of the pools before a server.
const inPooler model.Place = "pooler"

// poolers describes each watched pool that requests pass.
func poolers(s *study.Study) []model.Resource {
	var all []model.Resource
	pools := s.Pools(s.Top)
	var active float64
	for _, p := range pools {
		active += p.Active
	}
	for i, p := range pools {
		if p.Size > 0 && (i == 0 || p.Active >= marks.Minor*active) {
			all = append(all, poolerPool(s, p, objectIf(i > 0, study.PoolName(p)), cmp.Or(facts.Ratio(p.Active, active), 1)))
		}
	}
	return all
}

// poolerPool describes one that carries a share of the requests' work in the server.
func poolerPool(s *study.Study, p facts.PoolUse, object string, share float64) model.Resource {
	r := asPooler(connections(s, model.ID{Object: object}, result.Pooler, p.Size), p.Node)
	r.DemandMS, r.Background = r.DemandMS.Times(share), r.Background.Times(share)
	spare := p.Active - share*(s.Top.DB.Busy+s.Top.Connections.Chores)
	for _, source := range s.Sources {
		if !source.InPool && source.Client.Role == p.User && p.Mode != "session" && source.Busy <= marks.AsFast*spare {
			r.Background[source.Name], spare = source.Busy, spare-source.Busy
		}
	}
	others := s.SharedWith(p)
	maps.Copy(r.Background, others)
	r.Full = min((p.Active+others.Sum())/p.Size, 1)
	// Clients also wait while a pool that has room opens another connection.
	r.Sure, r.Sign = marks.Contended.At(p.Contended)*marks.PoolFull.At(r.Full), ClientsWait
	switch {
	case !s.SeesInto(p):
		// A hold that load lengthens is waiting for something in a server out of sight.
		r.DemandMS, r.Source, r.Traits = evenly(s, s.Top.PerRequestMS(p.Active-r.Background.Sum())), model.Derived, r.Traits|model.Doubtful
		if stretch := s.PoolStretch(p); stretch == 0 || stretch >= marks.Slowed.Middle() {
			r.Limit, r.Traits = result.DBCPU, r.Traits|model.Nameless
		}
		r.Stretch = 0
	case p.Mode == "session" && p.Waiting == 0:
		r.Full = min(share*s.Top.DB.Busy/p.Size, 1)
	case p.Mode == "session" && s.Top.DB.Busy < marks.Half*p.Active:
		// A client keeps its connection for as long as it stays, so its time in the service counts too.
		r.DemandMS, r.Source, r.Costs, r.Stretch = responseMS(s), model.Timed, everywhere, 0
		r.Owes = wasted(facts.Tally[model.Place]{model.ServiceCores: onCores(s), model.DatabaseCores: onCores(s)})
		// Clients past its size wait for good, even while the others have nothing to do.
		r.Sure *= sureIf(p.Waiting >= marks.Much*s.Queueing() || slotsMatch(s, p.Size), 1)
	}
	if s.BareMS == 0 {
		r.Stretch, r.Traits = 0, r.Traits|model.Doubtful
	}
	r.Fixes = poolFixes(s, r)
	return r
}

func asPooler(r model.Resource, node string) model.Resource {
	r.Kind, r.Limit, r.Node, r.Grows, r.Lookalikes = Pooler, result.Pooler, node, model.WithPoolerSize, nil
	r.Claims, r.Owes[model.Quota] = []model.Place{model.Door, inPooler}, 1
	return r
}

// poolBeforePooler describes the service's own pool as a watched pooler sees it:
// the server's connections are the pooler's, and say nothing of its size.
func poolBeforePooler(s *study.Study, pools []facts.PoolUse) []model.Resource {
	clients := func(pools []facts.PoolUse) (n float64) {
		for _, p := range pools {
			n += p.Clients
		}
		return math.Round(n)
	}
	size, waiting := clients(pools), s.PoolerQueue(s.Top)
	served := s.Top.DB.Busy + s.Top.Connections.Chores
	if pools[0].Mode != "session" {
		served = max(served, pools[0].Active)
	}
	// Its clients include idle ones of others. As many as ever want a connection at
	// once are the service's, if they nearly always do; the sampler may be one more.
	if wanted := max(math.Round(served+waiting), pools[0].MostWanted-sureIf(s.Run.Server != nil && s.Run.Server.Pooler, 1)); pools[0].Mode != "session" && served+waiting >= marks.PoolFull.Middle()*wanted {
		size = min(size, wanted)
	}
	if size < 2 {
		return nil
	}
	r := ownPool(s, size)
	r.Full, r.Owes = min((served+waiting)/size, 1), r.Owes.Times(facts.Ratio(served, served+waiting))
	r.Owes[inPooler], r.Owes[model.Quota] = facts.Ratio(waiting, served+waiting), 1
	wasted(r.Owes)
	if s.Top.Present+s.Top.Connections.Chores > size+marks.MostRequests {
		r.Sure, r.Sign = marks.PoolFull.At(r.Full), AllBusy
		if r.Sure < marks.Inferred && slotsMatch(s, size) {
			holdIdle(s, &r)
		}
	}
	if r.Sure == 0 && (s.Rest == nil || clients(s.Pools(s.Rest)) < size) {
		return nil // it grows with the load
	}
	r.Lookalikes, r.Fixes = []result.Limit{result.Service}, poolFixes(s, r)
	return []model.Resource{r}
}

// orUnwatchedPooler decides whose a full set of connections is, when they are
// known to come through a pooler whose console was not read.
func orUnwatchedPooler(s *study.Study, r model.Resource) model.Resource {
	clients := max(float64(s.Unwatched().PoolerClients), sureIf(s.Run.Header.Tap != nil && s.Run.Header.Tap.Pooled, float64(s.Top.Tap.Open)))
	switch {
	case s.PoolerQueue(s.Top) > 0:
		r = asPooler(r, UnwatchedPooler)
		r.Sign = WaitsAtTap
	case clients > max(r.Capacity+marks.OneHolder, marks.AsFast*r.Capacity) && r.Sign == AllBusy:
		r = asPooler(r, UnwatchedPooler)
		r.Sign, r.Lookalikes = MoreClients, []result.Limit{result.Pool}
	default:
		r.Lookalikes = append([]result.Limit{result.Pooler}, r.Lookalikes...)
	}
	r.Traits |= model.Doubtful
	return r
}
