package resource

import (
	"math"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// RateLimit is the service's own, and its remedy.
const (
	RateLimit      model.Kind   = "rate-limit"
	RaiseRateLimit model.Remedy = "raise-rate-limit"
)

// rateLimit describes a service that turns the excess away with 429, unless it
// does so because its connections are all busy.
func rateLimit(s *study.Study) []model.Resource {
	if s.Top.ErrorShare("429") < marks.Negligible || capped(s) && s.Top.DB.Busy >= (1-marks.Negligible)*math.Round(s.Top.Connections.InUse) {
		return nil
	}
	if s.BareMS > 0 && s.Top.ErrorShare("429") < marks.Half && s.Top.MeanMS > marks.Stretched.To*s.BareMS {
		return nil // those that it admits queue for something else
	}
	r := guard(RateLimit, result.Service, model.Service)
	refused := model.ByClass{}
	for _, requests := range s.Top.Requests {
		refused[requests.Name] = sureIf(requests.Errors["429"] > 0, 1)
	}
	r.DemandMS = refused.Times(facts.Ratio(1000, s.Top.Rate*s.Weighted(refused).Sum()))
	// A pool that grows on demand has only the connections that the admitted requests need.
	r.Fixes = []model.Fix{{Remedy: RaiseRateLimit, Change: removal(r.ID, model.ID{Kind: Pool})}}
	return []model.Resource{r}
}

// guard describes what is no ceiling of the system, but hides any that there is.
func guard(kind model.Kind, limit result.Limit, node string) model.Resource {
	return model.Resource{
		ID: model.ID{Kind: kind}, Limit: limit, Node: node, Capacity: 1, Source: model.Derived, Full: 1, Sure: 1, Traits: model.Guard,
	}
}
