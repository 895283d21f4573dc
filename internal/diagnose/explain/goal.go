package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// writeGoal fills in all that is about the goal, and returns the summary's lines on it.
func (s *Search) writeGoal(c *result.Capacity) []string {
	if c.Goal = cmp.Or(s.Asked.Goal, s.Asked.GoalTimes*c.Rate); c.Goal == 0 {
		return nil
	}
	goal := "The goal of " + s.arrivals(c.Goal)
	switch {
	case c.Rate >= c.Goal && (s.answer.Lucky || s.Held.Unjudged != nil || !s.Held.Point.Long && c.Rate < marks.Grown*c.Goal):
		return []string{goal + " is not shown to be met, since that rate is not confirmed."}
	case c.Rate >= c.Goal:
		c.GoalMet = new(true)
		return []string{fmt.Sprintf("%s is met, with %s to spare.", goal, units.Percent(c.Rate/c.Goal-1))}
	case s.Failed == nil && c.Outcome != result.CapacityNone, c.FailsAt > c.Goal && !c.Confirmed && c.Outcome != result.CapacityNone:
		return []string{goal + " was not tried, so it is not shown to be met."}
	}
	c.GoalMet = new(false)
	line := goal + " is not met"
	if c.Rate > 0 {
		line += fmt.Sprintf(": it is %s times the capacity", units.Number(c.Goal/c.Rate))
	}
	if c.Outlook = s.whyNoPlan(c); c.Outlook == "" {
		s.Aim.Most = marks.BeyondGoal * c.Goal * s.perArrival()
		s.writeRoute(c, s.Aim.Route(c.Goal*s.perArrival()))
	}
	return []string{line + "."}
}

func (s *Search) whyNoPlan(c *result.Capacity) string {
	switch {
	case s.Run.Server == nil:
		return "There is no plan without a database to watch: a lock that all replicas share would look like a limit of each. Give --db."
	case s.Aim == nil:
		return "There is no plan, since the ramp named no limit; its verdict says what to do."
	case s.is(result.LoadGenerator):
		return "There is no plan, since the load generator limited the ramp, and the service's own ceiling is not known."
	case c.Outcome == result.CapacityUnknown:
		return "There is no plan, since the search did not end."
	case s.byGauge():
		return "There is no plan: first make what works off the gauge faster, which is on no rung of the ladder."
	case s.unexplained(), c.Outcome == result.CapacityNone && !s.Aim.TooSlowAlone():
		return "There is no plan, since nothing on the ladder explains this capacity."
	}
	return ""
}

func (s *Search) writeRoute(c *result.Capacity, route model.Route) {
	c.Reachable = &route.Arrives
	sizes := s.writeSizes(c, route)
	for _, leg := range route.Legs {
		c.Plan = append(c.Plan, s.planStep(leg, route))
	}
	var lines []string
	toArrivals := 1 / s.perArrival()
	switch r := route.Shared; {
	case r != nil && r.Crowded():
		lines = append(lines, "No number of replicas or connections will do: the service's own background work takes whatever its pool has.")
	case r != nil && r.Connections():
		lines = append(lines, fmt.Sprintf("No number of replicas will do: the server has room for only %s, which allow about %s.",
			whole(r.Capacity, "connection"), s.arrivals(route.ByNumbers*toArrivals)))
	case r != nil && r.Kind == resource.HostCores:
		lines = append(lines, fmt.Sprintf("No number of replicas on this host will do: they all share %s, which allow about %s.", s.words(*r).label, s.arrivals(route.ByNumbers*toArrivals)))
	case r != nil && !r.Elastic():
		lines = append(lines, fmt.Sprintf("No number of replicas will do: they all share %s, which allows about %s within the thresholds.",
			s.words(*r).label, s.arrivals(route.ByNumbers*toArrivals)))
	case route.ByNumbers == 0:
		lines = append(lines, "No number of replicas will do: the requests are too slow even one at a time.")
	case route.ByNumbers*toArrivals < c.Goal:
		lines = append(lines, fmt.Sprintf("Even %d replicas would reach only about %s.", marks.MostReplicas, s.arrivals(route.ByNumbers*toArrivals)))
	}
	switch end := slices.Concat([]result.PlanStep{{Reaches: c.Rate}}, c.Plan)[len(c.Plan)]; {
	case !route.Arrives && route.Stuck != nil:
		lines = append(lines, fmt.Sprintf("No known fix gets past about %s: %s is then in the way.", s.arrivals(end.Reaches), s.words(*route.Stuck).label))
	case !route.Arrives:
		lines = append(lines, "No known fix makes them fast enough. See where their time goes, or loosen the threshold.")
	case end.Low < (1+marks.Trace)*c.Goal: // a range that was narrowed may end just there
		lines = append(lines, "The plan should get there, but its range reaches down to the goal, or under it.")
	case end.Reaches*(1+marks.Trace) >= marks.BeyondGoal*c.Goal:
		lines = append(lines, fmt.Sprintf("The plan's figures stop at %d times the goal, so its last step may reach more.", marks.BeyondGoal))
	}
	c.Outlook = strings.Join(slices.Concat(lines, sizes, s.unseen(route)), "\n")
}

func (s *Search) planStep(leg model.Leg, route model.Route) result.PlanStep {
	toArrivals, r := 1/s.perArrival(), leg.Of
	step := result.PlanStep{
		Reaches: leg.Reaches.Value * toArrivals, Low: leg.Reaches.Low * toArrivals, High: leg.Reaches.High * toArrivals,
		Limit: r.Limit, Object: r.Object, Node: r.Node, Remedy: string(leg.Remedy), Hardware: leg.Hardware,
	}
	if leg.Sizes != nil {
		s.resize(&step, route)
		return step
	}
	c, asTried := s.on(cmp.Or(leg.Change.Server, r.Server)), leg.Step
	if i := slices.IndexFunc(r.Fixes, func(f model.Fix) bool { return f.Remedy == resource.WorkBeforeLock }); i >= 0 && leg.Remedy == resource.WorkOutside {
		asTried.Fix = r.Fixes[i] // the tap can only move the statement
	}
	step.Advice, step.Trial = c.advice(leg.Step), c.trial(asTried)
	step.Request, step.Statement = c.nameOf(c.Class(leg.Class)), c.Statement(leg.Statement).Text
	if found := c.mended(leg.Step); found != nil {
		step.SQL = strings.Join(found.SQL, "\n")
	}
	if leg.Hardware && leg.Change.Factor > 2 {
		step.Advice = fmt.Sprintf("provide %s times %s", units.Number(leg.Change.Factor), c.words(r).label)
	}
	return step
}

// unseen says what the plan could not take into account.
func (s *Search) unseen(route model.Route) (lines []string) {
	has := func(is func(model.Rung) bool) bool { return slices.ContainsFunc(s.Aim.Ladder, is) }
	if !has(func(r model.Rung) bool { return r.Is(model.Cores) && r.Costs&model.ServiceCPU != 0 }) {
		lines = append(lines, "The service's CPU was not seen, and may take more replicas than this; give --cpu service=URL.")
	}
	if !has(func(r model.Rung) bool { return r.Is(model.Cores) && r.Costs&model.DatabaseCPU != 0 }) {
		lines = append(lines, "The database's cores are not known, and may not be enough; give --db-cores.")
	}
	if route.Sizes.Replicas > s.Aim.Replicas && s.Run.Header.Replicas+s.Asked.Replicas == 0 {
		lines = append(lines, "It takes the target for one replica; if there are more, give their number with --replicas.")
	}
	if s.limit().Is(model.Guard) || s.confidence(s.limit().Limit) == result.Low {
		lines = append(lines, "The ramp's verdict is uncertain or hides what lies behind it, and so does this plan.")
	}
	if route.Arrives {
		lines = append(lines, "Its figures are predictions, and a limit that this load never reached may come first: run capacity again after each step.")
	}
	return lines
}
