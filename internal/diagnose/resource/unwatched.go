package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Unwatched stands for a server or a pooler that was not looked into.
const Unwatched model.Kind = "unwatched"

// unwatched keeps the service from being blamed by elimination, where requests
// are seen to go somewhere that was not eliminated.
func unwatched(s *study.Study) []model.Resource {
	u := s.Unwatched()
	busy := func(is func(facts.Program) bool) bool { return slices.ContainsFunc(u.Programs, is) }
	waiter := s.Heaviest(s.ByClass(s.WaitMS))
	elsewhere := !s.System.Any(func(s *study.Study) bool {
		c := s.Class(waiter.Name)
		return s.UsesDatabase() && (!c.Apart || c.Runs.Sum() > 0)
	})
	r := hidden(s, Unwatched, result.DBCPU)
	switch {
	case !s.QueuesOutside():
		return nil
	case u.Server || u.Servers() && elsewhere || busy(func(p facts.Program) bool { return p.Server }):
	case busy(func(p facts.Program) bool { return p.Pooler && p.Used >= marks.Full.From*min(p.Cores, 1) }):
		r.Limit = result.Pooler
	default:
		return nil
	}
	r.Sure, r.Traits, r.Owes[model.ServiceCores] = 1, r.Traits|model.Nameless, 1
	return []model.Resource{r}
}
