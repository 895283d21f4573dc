package resource

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// The load generator, its signs and its remedies.
const (
	Generator model.Kind = "generator"

	OutOfFiles     model.Sign = "out-of-files"
	OwnCap         model.Sign = "own-cap"
	BehindSchedule model.Sign = "behind-schedule"

	RaiseFiles  model.Remedy = "raise-files"
	RaiseOwnCap model.Remedy = "raise-own-cap"
	LowerRate   model.Remedy = "lower-rate"
)

// generator describes a load that could not be made as asked. Nothing measured
// under such a load says anything of the service.
func generator(s *study.Study) []model.Resource {
	l, r := s.Top, guard(Generator, result.LoadGenerator, model.Generator)
	limit, lagMS := float64(l.Step.Connections), facts.MS(l.Ended.Lag.Quantile(0.5))
	switch {
	case l.ErrorShare(record.ErrorOutOfFiles, record.ErrorOutOfPorts) >= marks.Negligible:
		r.Sign, r.Fixes = OutOfFiles, []model.Fix{{Remedy: RaiseFiles, Change: removal(r.ID)}}
	case limit > 0 && (l.Present > limit+marks.Half || l.Ended.Backlog > 0) && s.Slots() >= marks.Full.From*limit:
		r.Capacity, r.DemandMS, r.Source = limit, responseMS(s), model.Timed
		r.Sign, r.Fixes = OwnCap, []model.Fix{{Remedy: RaiseOwnCap, Change: removal(r.ID)}}
	case lagMS > marks.Late*1000*l.Seconds() && lagMS > marks.Half*facts.MS(l.Total.OK.Quantile(0.5)):
		r.Sign, r.Fixes = BehindSchedule, []model.Fix{{Remedy: LowerRate}}
	default:
		return nil
	}
	return []model.Resource{r}
}
