package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/search"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// SearchSpace returns the rates among which the ramp puts the capacity. Its
// Ceiling is 0 if nothing succeeded. The times are the caller's to fill in.
func (d *Diagnosis) SearchSpace() search.Space {
	c, asked := d.judge(), d.system.Main().Search
	s := c.Study
	if s.Best == nil {
		return search.Space{}
	}
	// Users who think may never have kept it as busy as one who does not.
	ceiling, guess, each := cmp.Or(s.Saturation(), max(s.Best.Peak(), facts.Ratio(1000, s.BareMS))), 0.0, s.Run.Header.RequestsPerArrival()
	if aim := d.aim(c); aim != nil {
		ceiling, guess = min(ceiling, cmp.Or(aim.Limit.Ceiling(aim.Weights), ceiling)), aim.Modelled()
	}
	space := search.Space{Ceiling: ceiling / each, Unsaturated: s.Saturation() == 0, Guess: guess / each, Goal: asked.Goal, Rarest: each}
	space.Highest = cmp.Or(asked.MaxRate, max(marks.FarthestRate*space.Ceiling, marks.GoalMargin*asked.Goal))
	space.Lightest = marks.LightestLoad * min(space.Ceiling, space.Highest)
	for _, t := range d.follower.thresholds {
		if c := s.Class(t.Request); c != nil && searchesBy(t) {
			space.Rarest = min(space.Rarest, c.Weight*each)
		}
	}
	return space
}

// aim sets the ladder against the thresholds on latency; it is nil when no limit was named.
func (d *Diagnosis) aim(c explain.Case) *model.Aim {
	if c.Judgement == nil || c.Judgement.Limit == nil {
		return nil
	}
	aim := resource.Aim(c.System, study.Searched(&d.system), c.Judgement)
	for _, t := range d.follower.thresholds {
		if q, _ := t.Quantile(); t.Kind() == threshold.Latency {
			aim.Objectives = append(aim.Objectives, model.Objective{Class: t.Request, Quantile: q, BoundMS: t.Bound()})
		}
	}
	return aim
}

// SearchPoints returns what came of each step of the search so far, and the latest step's figures.
func (d *Diagnosis) SearchPoints() (points []search.Point, latest result.CapacityStep) {
	for _, at := range d.searched() {
		points, latest = append(points, at.Point), at.CapacityStep
	}
	return points, latest
}

// searchesBy reports whether a threshold gets harder to meet with the load. The others are judged at the answer.
func searchesBy(t threshold.Threshold) bool {
	return t.Kind() != threshold.Throughput && t.Kind() != threshold.Statements
}

func (d *Diagnosis) searched() (steps []explain.Searched) {
	all, saturation := study.Searched(&d.system), study.New(&d.system)[0].Saturation()
	for i, step := range d.follower.steps(all) {
		steps = append(steps, d.judgeRate(all[0], all[0].Levels[i], step, saturation))
	}
	return steps
}

// judgeRate finds what is furthest past its bound in a step.
func (d *Diagnosis) judgeRate(s *study.Study, l *study.Level, step result.Step, saturation float64) explain.Searched {
	at := explain.Searched{
		CapacityStep: result.CapacityStep{Step: step, Held: true},
		Point:        search.Point{Rate: step.Rate, Seconds: step.Seconds, Long: l.Long, Void: s.Accident(l)},
	}
	note := func(strain float64, holds bool, by, request, detail string) {
		if !holds && (at.Held || strain > at.Point.Strain) {
			at.Held, at.BrokenBy, at.Request, at.Detail = false, by, request, detail
		}
		at.Point.Strain = max(at.Point.Strain, strain)
	}
	alone, failures := &result.Result{Steps: []result.Step{step}}, false
	for _, t := range d.follower.thresholds {
		failures = failures || t.Statistic() == "failed" && t.Request == ""
		reading := t.At(alone, step)
		sent := slices.ContainsFunc(step.Requests, func(r result.Request) bool { return r.Name == t.Request && r.Scheduled > 0 })
		switch {
		case !searchesBy(t):
		case reading.Missing != "" && (t.Kind() == threshold.Gauge || t.Request != "" && !sent):
			at.Unjudged = append(at.Unjudged, t.Text) // that is the step's fault, and not the rate's
		default:
			note(strain(reading), reading.Holds, t.Text, reading.Request, t.Figure(step))
			if at.BrokenBy == t.Text {
				at.OfGauge = t.Kind() == threshold.Gauge
			}
		}
	}
	if allowed := marks.MayFail + marks.Grown*s.UsualFailures(); !failures && step.Failed+step.Dropped > 1 {
		note(l.FailedShare/allowed, l.FailedShare < allowed, result.BrokenByFailures, "", explain.Failures(l))
	}
	// A threshold that broke says more, and how far off the rate is.
	at.Pileup = s.Pileup(l, saturation)
	for _, g := range step.Gauges {
		switch {
		case slices.ContainsFunc(d.follower.thresholds, func(t threshold.Threshold) bool { return t.Gauge == g.Name && t.Statistic() == "growth" }):
		case g.GrowthPerSecond == nil:
			at.Unjudged = append(at.Unjudged, "the growth of "+g.Name)
		case at.Pileup == nil && *g.GrowthPerSecond*step.Seconds > marks.FewJobs:
			at.Pileup = &study.Pileup{Gauge: g.Name, PerSecond: *g.GrowthPerSecond}
		}
	}
	if at.Pileup != nil && at.Held {
		note(marks.Grown, false, result.BrokenByBacklog, at.Pileup.Request, explain.Pileup(*at.Pileup))
	}
	at.Point.Held = at.Held
	return at
}

// strain is a figure against its bound, whichever way that is meant.
func strain(r threshold.Reading) float64 {
	ratio := facts.Ratio(r.Value, r.Bound)
	switch {
	case ratio <= 0 && r.Holds:
		return 0
	case ratio <= 0:
		return math.Inf(1)
	case ratio < 1 != r.Holds:
		return 1 / ratio
	}
	return ratio
}

// addCapacity concludes the search. The thresholds are judged at its answer, since the ramp breaks them on purpose.
func (d *Diagnosis) addCapacity(c explain.Case, r *result.Result) {
	asked := d.system.Main().Search
	found := explain.Search{Case: c, Asked: *asked, Steps: d.searched(), Space: d.SearchSpace(), Aim: d.aim(c)}
	found.Conclude()
	for _, t := range d.follower.thresholds {
		if t.Kind() == threshold.Latency {
			found.Objectives = append(found.Objectives, result.Objective{Text: t.Text, Request: t.Request, Statistic: t.Statistic(), BoundMS: t.Bound()})
		}
	}
	found.Write(r)

	at := *r
	if at.Steps = nil; cmp.Or(found.Held, found.Failed) != nil {
		at.Steps = []result.Step{cmp.Or(found.Held, found.Failed).Step}
	} else if r.Capacity.Outcome == result.CapacityNone {
		at.Steps = r.Steps[:1]
	}
	for _, t := range d.follower.thresholds {
		outcome := t.Evaluate(&at)
		outcome.BrokeAt, outcome.HeldAt = nil, nil // those index the ramp's steps
		r.Thresholds = append(r.Thresholds, outcome)
	}
	if goal := found.Demand(r.Capacity); goal != nil {
		r.Thresholds = append(r.Thresholds, *goal)
	}
}
