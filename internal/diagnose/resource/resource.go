// Package resource owns the estimators, one to a file. Each reads the study and
// describes the resources of one kind: their capacity and demand, the evidence
// that they are full, and what would lift them. None knows what another found,
// and none writes a sentence.
package resource

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
)

// Estimator describes the resources of one kind that a server's study shows.
type Estimator func(*study.Study) []model.Resource

// Estimators returns them all. Their order means nothing.
func Estimators() []Estimator {
	return []Estimator{
		conflicts,
		connectionLimit,
		databaseCores,
		databaseWaits,
		once(eventLoops),
		once(generator),
		hostCores,
		hotKeys,
		locks,
		polledLock,
		pool,
		once(poolerClients),
		once(poolerCores),
		poolers,
		once(rateLimit),
		once(serial),
		once(serviceCores),
		once(unwatched),
		once(workers),
	}
}

// once is for what belongs to no server.
func once(estimate Estimator) Estimator {
	return func(s *study.Study) []model.Resource {
		if s != s.System.Lead() {
			return nil
		}
		return estimate(s)
	}
}

// Model builds the model of a run whose data is intact.
func Model(all study.System, estimators []Estimator) *model.Model {
	s := all.Lead()
	m := &model.Model{
		Weights: s.ByClass(func(c *study.Class) float64 { return c.Weight }),
		BareMS:  s.ByClass(func(c *study.Class) float64 { return c.BareMS }),
		Load:    model.Load{Users: float64(s.Top.Users), ThinkMS: s.Top.ThinkMS, Arrivals: s.Top.Arrivals},
		Top:     measured(s, s.Top), Best: measured(s, s.Best),
		Short: shortfall(s), Queue: queue(all),
	}
	for _, server := range all {
		for _, estimate := range estimators {
			for _, r := range estimate(server) {
				r.Fixes = withCauses(server, r)
				m.Resources = append(m.Resources, r.On(server.Run.Node))
			}
		}
	}
	joinTwins(m.Resources)
	if s.FailingAnyway() { // nothing else was really used
		m.Resources = slices.DeleteFunc(m.Resources, func(r model.Resource) bool { return !r.Is(model.Guard) })
	}
	return m
}

func measured(s *study.Study, l *study.Level) model.Measured {
	m := model.Measured{Rate: l.Peak(), Seconds: l.Seconds(), Mix: l.Mix()}
	if s.Watching() || m.Mix.Sum() == 0 {
		m.Rate, m.Mix = l.Rate, s.ByClass(func(c *study.Class) float64 { return c.Share })
	}
	return m
}

func shortfall(s *study.Study) model.Shortfall {
	switch pressure := s.PressureAt(s.Top); {
	case pressure == study.Slack && (!s.Refusing() || len(s.Bare) == 0):
		return model.None
	case pressure == study.Saturated:
		return model.Certain
	case s.KeptUp():
		return model.Queueing
	}
	return model.Possible
}

// wasted adds to what a resource owes that work which is done again, or tried
// in vain, fills whatever it uses.
func wasted(owes facts.Tally[model.Place]) facts.Tally[model.Place] {
	owes[model.Retries], owes[model.Polling] = 1, 1
	return owes
}

// removal is the change that does away with resources.
func removal(ids ...model.ID) *model.Change { return &model.Change{Removed: ids} }

// evenly gives every class the same figure.
func evenly(s *study.Study, figure float64) model.ByClass {
	return s.ByClass(func(*study.Class) float64 { return figure })
}

// responseMS is each class's bare response time.
func responseMS(s *study.Study) model.ByClass {
	return s.ByClass(func(c *study.Class) float64 { return c.BareMS })
}

// partMS is each class's bare time in one part of the database.
func partMS(s *study.Study, part string) model.ByClass {
	return s.ByClass(func(c *study.Class) float64 { return c.DB.Parts[part] })
}

// sureIf is a strength of evidence that holds or does not.
func sureIf(holds bool, strength float64) float64 {
	if holds {
		return strength
	}
	return 0
}

// everywhere are the costs that time in a statement adds to.
const everywhere = model.Response | model.Connection

// unrefused discounts what a closed loop of instant refusals fills, since that caps nothing.
func unrefused(s *study.Study) float64 { return 1 - marks.Refusals.At(s.Top.FailedShare) }
