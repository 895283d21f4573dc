package resource

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
)

// partPlaces are the places that the samples' parts stand for.
var partPlaces = map[string]model.Place{
	result.PartCPU: model.DatabaseCores, result.PartCommit: model.Commit, result.PartIO: model.Disk,
	result.PartInternal: model.Internals, result.PartUnknown: model.UnknownWait, result.PartIdleTx: model.InService,
}

// queue places the requests that wait: in each server and before it, and the
// rest at the service's door.
func queue(all study.System) facts.Tally[model.Place] {
	waiting := facts.Tally[model.Place]{}
	for _, s := range all {
		for place, n := range serverQueue(s) {
			waiting[place] = n
		}
		// One that keeps a transaction open here while it waits in another server is counted there.
		waiting[model.InService] += max(s.Growth(result.PartIdleTx)-otherQueues(s).Sum(), 0)
	}
	waiting[model.Door] = max(all.Lead().Queueing()-waiting.Sum(), 0)
	return waiting
}

// serverQueue has those at one server's locks, in what load adds to its other parts, and in its pooler.
func serverQueue(s *study.Study) facts.Tally[model.Place] {
	waiting := facts.Tally[model.Place]{inPooler.On(s.Run.Node): s.PoolerQueue(s.Top)}
	for _, q := range s.Top.Queues {
		waiting[lockID(q.Limit, q.Object).Place().On(s.Run.Node)] += q.Waiters
	}
	for part, place := range partPlaces {
		if place != model.InService {
			waiting[place.On(s.Run.Node)] = s.Growth(part)
		}
	}
	return waiting
}

func otherQueues(s *study.Study) facts.Tally[model.Place] {
	waiting := facts.Tally[model.Place]{}
	for _, other := range s.Others() {
		for place, n := range serverQueue(other) {
			waiting[place] = n
		}
	}
	return waiting
}

// oweElsewhere passes on a share of a hold that is spent idle in this server to
// the places in the others at which that many requests wait.
func oweElsewhere(s *study.Study, owes facts.Tally[model.Place], share, holders float64) {
	others := otherQueues(s)
	for place, n := range others {
		owes[place] += share * facts.Ratio(n, max(others.Sum(), holders))
	}
}
