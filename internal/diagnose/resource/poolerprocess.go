package resource

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The one core that PgBouncer can use, its bound on clients, and their remedies.
const (
	PoolerCore    model.Kind = "pooler-core"
	PoolerClients model.Kind = "pooler-clients"

	MorePoolers        model.Remedy = "more-poolers"
	RaisePoolerClients model.Remedy = "raise-pooler-clients"
)

// poolerCores describes each pooler's one thread, which is full when it is always
// running or ready to run. Its work goes by round trips.
func poolerCores(s *study.Study) []model.Resource {
	var all []model.Resource
	for _, node := range s.Poolers() {
		use := s.PoolerUse(s.Top, node)
		if use.InUse() < marks.CPUTick {
			continue
		}
		ready, capacity, remote := use.Used, 1.0, s.Top.Remote(node)
		for _, t := range use.Threads {
			ready = max(ready, t.Used+t.Waited)
		}
		if remote != nil && len(use.Threads) == 0 {
			capacity = float64(len(remote.Instances))
		}
		if use.Cores > 0 {
			capacity = min(use.Cores, capacity)
		}
		if use.Used > marks.OneCore*capacity {
			continue // several processes, or other work on its machine
		}
		r := cores(s, PoolerCore, capacity, max(ready, use.Used))
		r.Object, r.Limit, r.Node, r.Traits = objectIf(len(all) > 0, node), result.Pooler, node, r.Traits|model.Gate
		r.Claims = []model.Place{model.Door, model.InService, inPooler}
		if throttle(&r, use); remote != nil && remote.Scope == record.ScopeHost && len(use.Threads) == 0 {
			r.Traits = r.Traits&^model.Gate | model.Hidden // the busy core may be another program's
		}
		// One that mostly waits for a core is held up by whoever has them.
		r.Owes[model.ServiceCores] = sureIf(!use.Quota, facts.Ratio(ready-use.Used, ready))
		r.Owes[model.DatabaseCores] = r.Owes[model.ServiceCores] / 2
		if s.Rest != nil {
			r.Background[Idle] = min(s.PoolerUse(s.Rest, node).InUse(), marks.Half*use.Used)
		}
		trips := s.ByClass(func(c *study.Class) float64 {
			return max(s.System.Sum(func(s *study.Study) float64 { return s.Class(c.Name).Trips }), 1)
		})
		r.DemandMS = trips.Times(facts.Ratio(s.Top.PerRequestMS(use.Used-r.Background[Idle]), s.Weighted(trips).Sum()))
		if c := s.Heaviest(trips); trips[c.Name] >= marks.ManyTrips {
			fewer := batching(c, trips[c.Name], requestCPU(s))
			fewer.Change.Shortened = map[model.ID]model.ByClass{r.ID: {c.Name: 1 - marks.FewRequests/trips[c.Name]}}
			r.Fixes = append(r.Fixes, fewer)
		}
		r.Fixes = append(r.Fixes, model.Fix{Remedy: MorePoolers, Hardware: capacity < 1, Change: removal(r.ID)})
		all = append(all, r)
	}
	return all
}

func objectIf(needed bool, object string) string {
	if needed {
		return object
	}
	return ""
}

// poolerClients describes a pooler that turns clients away.
func poolerClients(s *study.Study) []model.Resource {
	for _, node := range s.Poolers() {
		p := s.Run.Poolers[node]
		if p.MaxClients == 0 || p.MostClients < p.MaxClients-1 || !s.Refusing() && !s.FailingAnyway() {
			continue
		}
		r := guard(PoolerClients, result.Pooler, node)
		r.Capacity = float64(p.MaxClients)
		r.Fixes = []model.Fix{{Remedy: RaisePoolerClients, Count: r.Capacity, Change: removal(r.ID, model.ID{Kind: Pool})}}
		return []model.Resource{r}
	}
	return nil
}
