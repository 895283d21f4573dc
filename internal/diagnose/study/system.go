package study

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
)

// System is a study for each server. They share the load, the stalls and the
// hosts, and differ in whose backends they look at.
type System []*Study

// New studies the run so far.
func New(system *facts.System) System { return of(system, record.PurposeLoad) }

// Searched studies it with the rates of a search for its levels, in place of the load steps.
func Searched(system *facts.System) System { return of(system, record.PurposeSearch) }

func of(system *facts.System, levels record.Purpose) System {
	system.Main()
	all := make(System, len(system.Runs))
	for i, run := range system.Runs {
		all[i] = &Study{Run: run, System: all, levels: levels}
	}
	// A stage may read what any server's study found in the stage before.
	for _, stage := range []func(*Study){(*Study).findLevels, (*Study).findStalls, (*Study).narrowLevels, (*Study).measure} {
		for _, s := range all {
			stage(s)
		}
		if all[0].Top == nil {
			break
		}
	}
	return all
}

// Of returns the study of a server, or the lead's for any other name.
func (all System) Of(node string) *Study {
	if i := slices.IndexFunc(all, func(s *Study) bool { return s.Run.Node == node }); i >= 0 {
		return all[i]
	}
	return all.Lead()
}

// Lead is the study of the server in which requests spend most time. It speaks
// for what belongs to no server.
func (all System) Lead() *Study {
	return all.most(func(s *Study) float64 { return s.Top.DB.Busy + s.Top.Connections.Chores })
}

// Counted is the study of the server whose transactions a plain watch counts: the
// one with the most backends at work. Those of two servers are not alike enough to add.
func (all System) Counted() *Study {
	busy := func(s *Study) (n int) {
		for _, slice := range s.Run.Timeline.Slices {
			for _, backends := range slice.Backends {
				n += int(backends * 100 / max(slice.Samples, 1))
			}
		}
		return n
	}
	return slices.MaxFunc(all, func(a, b *Study) int { return cmp.Compare(busy(a), busy(b)) })
}

// Hungriest is the study of the server that takes most of this host's cores.
func (all System) Hungriest() *Study {
	return all.most(func(s *Study) float64 {
		if s.Top.CPU == nil {
			return 0
		}
		return s.Top.CPU.Database.InUse()
	})
}

func (all System) most(figure func(*Study) float64) *Study {
	if all[0].Top == nil {
		return all[0]
	}
	return slices.MaxFunc(all, func(a, b *Study) int { return cmp.Compare(figure(a), figure(b)) })
}

// Sum adds up a figure of each server.
func (all System) Sum(figure func(*Study) float64) (sum float64) {
	for _, s := range all {
		sum += figure(s)
	}
	return sum
}

// Any reports whether something holds of any server.
func (all System) Any(holds func(*Study) bool) bool { return slices.ContainsFunc(all, holds) }

// Others returns the studies of the other servers.
func (s *Study) Others() System {
	return slices.DeleteFunc(slices.Clone(s.System), func(other *Study) bool { return other == s })
}

// Same returns this study's level for a level of any server's.
func (s *Study) Same(l *Level) *Level { return s.all[l.index] }

// Several reports whether more than one server, or a pooler, was watched.
func (s *Study) Several() bool { return len(s.Run.Header.Nodes) > 0 }

// Poolers names those that were watched.
func (s *Study) Poolers() (names []string) {
	for _, node := range s.Run.Header.Nodes {
		if node.Kind == record.KindPooler {
			names = append(names, node.Name)
		}
	}
	return names
}
