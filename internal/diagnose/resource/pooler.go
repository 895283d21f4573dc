package resource

import (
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
		if p.Size == 0 || i > 0 && p.Active < marks.Minor*active {
			continue
		}
		id := model.ID{Kind: Pooler}
		if i > 0 {
			id.Object = PoolName(p)
		}
		r := asPooler(connections(s, id, result.Pooler, p.Size), p.Node)
		if len(pools) > 1 {
			share := facts.Ratio(p.Active, active)
			r.DemandMS, r.Background, r.Full = r.DemandMS.Times(share), r.Background.Times(share), min(p.Active/p.Size, 1)
		}
		switch {
		case p.Mode != "session":
			r.Full = max(r.Full, min(p.Active/p.Size, 1))
		case p.Waiting > 0 && s.Top.DB.Busy < marks.Half*p.Active:
			// A client keeps its connection for as long as it stays, so its time in the service counts too.
			r.DemandMS, r.Source, r.Costs, r.Full, r.Stretch = responseMS(s), model.Timed, everywhere, min(p.Active/p.Size, 1), 0
			r.Owes = wasted(facts.Tally[model.Place]{model.ServiceCores: onCores(s), model.DatabaseCores: onCores(s)})
		}
		// Clients also wait while a pool that has room opens another connection.
		r.Sure, r.Sign = marks.Contended.At(p.Contended)*marks.PoolFull.At(p.Active/p.Size), ClientsWait
		r.Fixes = poolFixes(s, r)
		all = append(all, r)
	}
	return all
}

// PoolName tells a pool from the others before its server.
func PoolName(p facts.PoolUse) string { return p.User + "@" + p.Database }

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
	if size < 2 {
		return nil
	}
	r := ownPool(s, size)
	served := s.Top.DB.Busy + s.Top.Connections.Chores
	if pools[0].Mode != "session" {
		served = max(served, pools[0].Active)
	}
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
