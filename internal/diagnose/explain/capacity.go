package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/search"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Searched is one step of a search, judged.
type Searched struct {
	result.CapacityStep
	Point search.Point
	// Request is the one that broke it, if one stands out.
	Request string
	// OfGauge is set when that was a threshold on a gauge.
	OfGauge bool
	Pileup  *study.Pileup
	// Unjudged are the thresholds of which it had no figure.
	Unjudged []string
}

// Search is a search for the capacity, after the case of its ramp.
type Search struct {
	Case
	Asked      record.Search
	Space      search.Space
	Steps      []Searched
	Objectives []result.Objective
	// Aim is nil when no limit was named.
	Aim *model.Aim

	// Held and Failed are the answer's two steps; either may be nil.
	Held, Failed *Searched
	answer       search.Answer
}

// Conclude picks the answer's steps.
func (s *Search) Conclude() {
	var points []search.Point
	for _, step := range s.Steps {
		points = append(points, step.Point)
	}
	s.answer = search.Conclude(points)
	for i := range points {
		switch &points[i] {
		case s.answer.Held:
			s.Held = &s.Steps[i]
		case s.answer.Failed:
			s.Failed = &s.Steps[i]
		}
	}
}

// Write fills in a result's capacity. It needs the result's verdict.
func (s *Search) Write(r *result.Result) {
	c := &result.Capacity{Outcome: s.outcome(), Unit: s.arrivalUnit(), Objectives: s.Objectives, Steps: []result.CapacityStep{}}
	var void int
	for _, step := range s.Steps {
		if step.Traces = nil; step.Point.Void {
			void++
		} else {
			c.Steps = append(c.Steps, step.CapacityStep)
		}
	}
	slices.SortStableFunc(c.Steps, func(a, b result.CapacityStep) int { return cmp.Compare(a.Rate, b.Rate) })
	if void > 0 && r.Run.Ended == string(record.EndComplete) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The search left out %s, in which the service or chokepoint itself stood still for a moment. "+
			"If the service does that often, its capacity is lower.", whole(float64(void), "step")))
	}
	if s.Held != nil {
		c.Rate, c.Confirmed = s.Held.Rate, s.answer.Confirmed() && s.Held.Unjudged == nil && (s.Failed != nil || s.Held.Rate >= s.Space.Highest)
	}
	if s.Aim != nil {
		s.Aim.Held = c.Rate * s.perArrival()
	}
	if s.Failed != nil {
		c.FailsAt, c.BrokenBy, c.Request = s.Failed.Rate, s.Failed.BrokenBy, s.Failed.Request
		c.Verdict = s.verdictAtFailure(r.Verdict)
	} else if c.Outcome == result.CapacityNone {
		c.BrokenBy = result.BrokenByFailures
	}
	c.Summary = strings.Join(slices.Concat(s.summary(c), s.writeGoal(c)), "\n")
	r.Capacity = c
}

func (s *Search) outcome() result.CapacityOutcome {
	switch {
	case s.Held != nil && s.Failed != nil:
		return result.CapacityFound
	case s.Held != nil:
		return result.CapacityAtLeast
	case s.atLightest() && !s.byGauge(), s.Damage() == study.Intact && s.Space.Ceiling == 0:
		return result.CapacityNone
	}
	return result.CapacityUnknown
}

func (s *Search) atLightest() bool {
	return s.Failed != nil && s.Failed.Rate <= marks.AsFast*s.Space.Lightest
}

func (s *Search) perArrival() float64 { return s.Run.Header.RequestsPerArrival() }

func (s *Search) arrivalUnit() string {
	if s.perArrival() > 1 {
		return "passes/s"
	}
	return "req/s"
}

func (s *Search) arrivals(perSecond float64) string {
	return units.Number(perSecond) + " " + s.arrivalUnit()
}

func (s *Search) summary(c *result.Capacity) []string {
	switch {
	case c.Outcome == result.CapacityNone && s.Failed == nil:
		return []string{"No capacity: even with one user, no request succeeded.", "Run with --check to see the reply, and mend the request first."}
	case c.Outcome == result.CapacityNone:
		return []string{fmt.Sprintf("No capacity: even the lightest load, %s, %s.", s.arrivals(c.FailsAt), s.breaks()), "At that rate hardly a request waits for another, so less load will not do."}
	case c.Outcome == result.CapacityUnknown && s.atLightest():
		return []string{fmt.Sprintf("The capacity is under %s, which %s.", s.arrivals(c.FailsAt), s.breaks()), "Give that as --max-rate to search under it."}
	case c.Outcome == result.CapacityUnknown && s.Failed != nil:
		return []string{fmt.Sprintf("The capacity is under %s, which %s.", s.arrivals(c.FailsAt), s.breaks()), s.whyUnsettled()}
	case c.Outcome == result.CapacityUnknown:
		return []string{"The capacity is not known: no rate was measured.", s.whyUnsettled()}
	}
	held := fmt.Sprintf("%s of random arrivals, which held for %s.", s.arrivals(c.Rate), units.Millis(1000*s.Held.Seconds))
	lines := []string{"Capacity: at least " + held}
	switch {
	case s.Failed != nil:
		lines = []string{"Capacity: " + held, fmt.Sprintf("%s %s.", s.arrivals(c.FailsAt), s.breaks())}
	case c.Rate >= s.Space.Highest:
		lines = append(lines, "The search goes no higher; --max-rate sets that bound.")
	}
	if s.perArrival() > 1 {
		lines = append(lines, fmt.Sprintf("A pass through a flow is %s, so that is %s.", count(s.perArrival(), "request"), s.rate(c.Rate*s.perArrival())))
	}
	if s.Held.Unjudged != nil {
		lines = append(lines, fmt.Sprintf("It is not confirmed: that step had no figure for %s. Give a longer --duration.", strings.Join(s.Held.Unjudged, " or ")))
	} else if !c.Confirmed {
		lines = append(lines, "It is not confirmed. "+s.whyUnsettled())
	}
	if slices.ContainsFunc(c.Steps, func(step result.CapacityStep) bool {
		return step.Held != (step.Rate <= c.Rate) && step.Seconds >= marks.Half*s.Held.Seconds
	}) {
		lines = append(lines, "Near it the steps went both ways, as random arrivals make them; it is the rate that all of them together support.")
	}
	if s.is(result.LoadGenerator) {
		lines = append(lines, "The load generator limited the ramp, so the service may take more.")
	}
	return lines
}

// breaks completes a sentence whose subject is the rate that fails.
func (s *Search) breaks() string {
	switch f := s.Failed; f.BrokenBy {
	case result.BrokenByBacklog:
		return "cannot last: " + f.Detail
	case result.BrokenByFailures:
		return "loses requests: " + f.Detail
	default:
		return fmt.Sprintf("breaks %s: %s", f.BrokenBy, f.Detail)
	}
}

func (s *Search) whyUnsettled() string {
	if end := s.Run.End; end == nil || end.Reason != record.EndComplete {
		return "The run ended before the search did."
	}
	return "The search ran out of time or data; give a longer --max-time."
}

// Failures gives the figure of a level that lost requests.
func Failures(l *study.Level) string {
	return fmt.Sprintf("%s failed (%s), and no threshold on failures allows that", units.Percent(l.FailedShare), commonestError(l))
}

// Pileup says what grows in a level that cannot last.
func Pileup(p study.Pileup) string {
	switch perSecond := units.Number(p.PerSecond); {
	case p.Gauge != "":
		return fmt.Sprintf("the gauge %s climbed by %s a second", p.Gauge, perSecond)
	case p.Request != "":
		return fmt.Sprintf("the queue of %s grew by %s a second", p.Request, perSecond)
	default:
		return fmt.Sprintf("the requests under way grew by %s a second", perSecond)
	}
}

// Demand is the threshold that the command itself sets: a capacity, as high as the goal. It is nil when that is no news.
func (s *Search) Demand(c *result.Capacity) *result.Threshold {
	first, _, _ := strings.Cut(c.Summary, "\n")
	switch {
	case c.Goal > 0:
		t := &result.Threshold{Text: "capacity >= " + s.arrivals(c.Goal), Passed: c.GoalMet != nil && *c.GoalMet, Detail: first}
		if c.Rate > 0 {
			t.Detail = "the highest rate that held was " + s.arrivals(c.Rate)
		}
		if c.GoalMet == nil {
			t.Detail = "it is not shown either way; " + t.Detail
		}
		return t
	case c.Rate == 0:
		return &result.Threshold{Text: "capacity > 0", Detail: first}
	}
	return nil
}
