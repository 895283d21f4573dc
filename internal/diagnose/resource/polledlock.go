package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Polled is the sign of a lock that requests try until they get it.
const Polled model.Sign = "polled"

// polledLock describes an advisory lock for which nobody waits in the database.
// It is known by its hold alone: one user always takes the same key, for just
// as long as the throughput allows.
func polledLock(s *study.Study) []model.Resource {
	key, polled := polledKey(s)
	if !polled {
		return nil
	}
	r := newLock(result.AdvisoryLock, key)
	r.Sign, r.Claims = Polled, []model.Place{model.Door, model.Polling}
	r.DemandMS = s.ByClass(func(c *study.Class) float64 { return s.SampledHold(c, r.Limit, key).MS })
	inUse := s.Top.Rate * s.Weighted(r.DemandMS).Sum() / 1000
	r.Full, r.Sure = min(inUse, 1), sureIf(inUse < marks.PassesOneRow, marks.PolledFull.At(inUse))
	// The tries' CPU goes with the lock.
	change := removal(r.ID)
	change.Saved = beyondLoneCPU(s)
	r.Fixes = []model.Fix{{Remedy: KeyAdvisoryLock, Class: s.Heaviest(r.DemandMS).Name, Change: change}}
	return []model.Resource{r}
}

// polledKey returns the advisory lock that lone users hold, if it is nearly the
// only one, and the service tries locks or rolls failed tries back.
func polledKey(s *study.Study) (key string, polled bool) {
	if s.Top.DB.LockWaits() >= marks.AtWork || !s.TriesLocks() && s.Retries() < marks.Retries.Middle() {
		return "", false
	}
	for _, c := range s.Classes {
		held := s.HeldBy(c)
		if i := slices.IndexFunc(held, func(h study.HeldLock) bool { return h.Limit == result.AdvisoryLock && h.Steady }); i >= 0 {
			return held[i].Object, true
		}
	}
	return "", false
}
