package resource

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Workers are the requests that the service works on at once, whatever caps them.
const (
	Workers     model.Kind   = "workers"
	MoreWorkers model.Remedy = "more-workers"
)

// workers is the remainder of the books: requests queue in the service, and
// nothing in sight is full. Their number is worked back from the throughput.
func workers(s *study.Study) []model.Resource {
	shedding := s.Top.ErrorShare("503") > marks.Half*s.Top.FailedShare
	if s.PressureAt(s.Top) != study.Saturated || !s.QueuesOutside() || s.Refusing() && !shedding || UnseenCPU(s) {
		return nil
	}
	r := hidden(s, Workers, result.Service)
	slots := s.Top.Rate * s.Weighted(r.DemandMS).Sum() / 1000
	if slots < marks.OneSlot.From {
		return nil // load slows the work itself
	}
	r.Capacity, r.Source, r.Sure = math.Round(slots), model.Derived, marks.ByElimination
	r.Fixes = []model.Fix{{Remedy: MoreWorkers, Change: removal(r.ID)}}
	// A pool may be held while idle, stand beside another process's few idle connections, or be one of several.
	c, full := s.Top.Connections, marks.PoolFull.To
	if capped(s) && c.Live >= marks.MostRequests*math.Round(c.InUse) || s.Top.DB.Busy >= full*c.InUse && c.Spare < c.InUse || c.Busiest >= full {
		r.Lookalikes = []result.Limit{result.Pool}
	}
	// Cores that cannot be seen may be full of background work, which slows one user as much as many.
	if s.Top.DatabaseUse() == nil && slices.ContainsFunc(s.Sources, func(source *study.Source) bool { return source.Parts[result.PartCPU] >= 1 }) {
		r.Lookalikes = append(r.Lookalikes, result.DBCPU)
	}
	if facts.Ratio(s.Reconnects().ResponseMS, s.BareMS) >= marks.Connecting.To {
		r.Limit, r.Lookalikes, r.Fixes = result.Connecting, []result.Limit{result.Service}, append(poolingFixes(s), r.Fixes...)
	}
	return []model.Resource{r}
}
