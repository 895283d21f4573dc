package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
)

// Resize sets the replicas, the pools and the pooler's size in a plan.
const Resize model.Remedy = "resize"

// numbers are the remedies that a plan reaches by Resize.
var numbers = []model.Remedy{RaisePool, RaisePooler, MoreWorkers, MoreProcesses}

// Aim describes what a plan may do with a judged system. The caller adds what it is to achieve.
func Aim(all, searched study.System, j *model.Judgement) *model.Aim {
	s := all.Lead()
	j = withCollisions(all, searched, j)
	a := &model.Aim{Judgement: j, Spread: map[string][]float64{}, Room: map[model.ID]float64{}}
	a.Replicas = float64(max(s.Run.Header.Replicas, s.Run.Search.Replicas, 1))
	for _, c := range s.Classes {
		a.Spread[c.Name] = s.Spread(c)
	}
	for _, r := range j.Ladder {
		// Before a watched pooler, the service's connections take none of the server's.
		if server := all.Of(r.Server); r.Kind == Pooler || r.Kind == Pool && len(server.Pools(server.Top)) == 0 {
			a.Room[r.ID] = float64(server.RoomForConnections())
		}
		for _, fix := range r.Fixes {
			if fix.Change != nil && !slices.Contains(numbers, fix.Remedy) {
				a.Offers = append(a.Offers, model.Step{Fix: outright(fix), Of: r})
			}
		}
	}
	a.Offers = append(a.Offers, laterFixes(all, j)...)
	return a
}

// outright settles a choice that a fix leaves to the engineer, since the steps
// after it depend on that: work that leaves a lock's hold leaves the transaction too.
func outright(fix model.Fix) model.Fix {
	if fix.Remedy == WorkBeforeLock {
		change := *fix.Change
		change.Saved, change.AtBest = slices.Concat(change.Saved, change.AtBest), nil
		fix.Remedy, fix.Change = WorkOutside, &change
	}
	return fix
}

// laterFixes are for every request. Cores offer them only for the one that uses
// most of them, but once that is mended the next one does.
func laterFixes(all study.System, j *model.Judgement) (steps []model.Step) {
	at := slices.IndexFunc(j.Ladder, func(r model.Rung) bool { return r.Is(model.Cores) })
	if at < 0 {
		return nil
	}
	cores := j.Ladder[at]
	for _, s := range all {
		cpu := requestCPU(s)
		for _, c := range s.Classes {
			fix, outlier := cheaperRequest(s, c, &cores.Resource, cpu)
			if c.Trips >= marks.ManyTrips {
				fix = batching(c, c.Trips, cpu)
			} else if !outlier || s != all.Lead() {
				continue
			}
			fix.Change = new(fix.Change.On(s.Run.Node))
			steps = append(steps, model.Step{Fix: fix, Of: cores})
		}
	}
	return steps
}
