package model

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Step is a fix with what it should give.
type Step struct {
	Fix
	// Of is the rung that it lifts, and Forecast nil if it cannot be sized.
	Of       Rung
	Forecast *Forecast
	// Then is set when it comes on top of the first step.
	Then bool
}

// Plan sizes the limit's fixes. Those that help keep their order, the smallest
// change first. After them comes the fix for the ceiling that the first one
// reaches, and last whatever needs more hardware.
func (j *Judgement) Plan() []Step {
	if j.Limit == nil {
		return nil
	}
	steps := j.Size(*j.Limit)
	if len(steps) == 0 || steps[0].Forecast == nil || steps[0].Hardware {
		return steps
	}
	first := steps[0]
	if next := first.Forecast.Next; next != nil && next.ID != j.Limit.ID && len(next.Fixes) > 0 {
		fix := next.Fixes[0]
		again := slices.ContainsFunc(steps, func(s Step) bool { return s.Remedy == fix.Remedy && s.Class == fix.Class })
		if fix.Change != nil && !fix.Hardware && !again && !fix.Guess {
			if both := j.Predict(*first.Change, *fix.Change); both.Value >= marks.Helps*first.Forecast.Value {
				steps = append(steps, Step{Fix: fix, Of: *next, Forecast: both, Then: true})
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(last(a.Hardware), last(b.Hardware)) })
	return steps
}

// Size predicts each fix of a rung.
func (j *Judgement) Size(r Rung) []Step {
	var steps []Step
	for _, fix := range r.Fixes {
		step := Step{Fix: fix, Of: r}
		if fix.Change != nil {
			step.Forecast = j.Predict(*fix.Change)
		}
		if fix.IfBetter && len(steps) > 0 && step.Forecast != nil && step.Forecast.Value < marks.Helps*steps[0].Forecast.Value {
			continue
		}
		steps = append(steps, step)
	}
	// A small change that gains little gives way to a larger one that gains much, unless that is a guess.
	tier := func(s Step) int {
		if s.Forecast == nil {
			return 2
		}
		gain := facts.Ratio(s.Forecast.Value, max(j.reached(), marks.Trace))
		return last(gain < marks.Helps) + last(gain < marks.Grown || s.Guess)
	}
	slices.SortStableFunc(steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(last(a.Hardware), last(b.Hardware)), cmp.Compare(tier(a), tier(b)))
	})
	return steps
}

func last(is bool) int {
	if is {
		return 1
	}
	return 0
}

// Gain is the factor by which changes raise the ceiling, at the likeliest and
// at worst, under a load that is no bound itself.
func (j *Judgement) Gain(changes ...Change) (likeliest, atWorst float64) {
	lowest := func(changes []Change, o outlook) float64 {
		ceiling := -1.0
		for _, r := range j.remaining(changes, o) {
			if r.Mix = j.Limit.Mix; r.MeanMS(r.Mix) > 0 && (ceiling < 0 || r.PerSecond() < ceiling) {
				ceiling = r.PerSecond()
			}
		}
		return ceiling
	}
	gain := func(o outlook) float64 {
		now, after := lowest(nil, likely), lowest(changes, o)
		switch {
		case after < 0:
			return marks.WidestRange // nothing that is known bounds it
		case now <= 0:
			return 1
		}
		return after / now
	}
	return gain(likely), gain(worst)
}

// Confidence grades the ranking alone. What is not seen, or has a lookalike, is never certain.
func (j *Judgement) Confidence() result.Confidence {
	lead := j.Score
	for _, other := range j.Others {
		if other.Limit != j.Limit.Limit || other.Object != j.Limit.Object {
			lead = min(lead, j.Score-other.Score)
		}
	}
	unexplained := marks.Stretched.At(j.Limit.Stretch) >= marks.Half
	switch {
	case j.Score < marks.Half || lead < marks.Minor:
		return result.Low
	case j.Score < marks.Confident || lead < marks.Lead || j.Limit.Is(Hidden|Doubtful) || len(j.Limit.Lookalikes) > 0 || unexplained || j.Short == None && j.Limit.Costs == Hold:
		return result.Medium
	}
	return result.High
}
