package compare

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// A step that was stopped is judged if it had run for enoughSeconds, or for half as long as the other.
	enoughSeconds = 5
	// maxCutOff is the share of a fixed rate's requests that a stop may cut off.
	// They are the slowest, and more would take the p95 with them.
	maxCutOff = 0.05
)

// unlike says why a difference between the steps need not be the service's; it is empty if it is.
func (p pair) unlike(m mix) string {
	switch {
	case m.changed != "":
		return "the mix changed"
	case p.before.step().Random != p.after.step().Random:
		return "only one run had random arrivals"
	}
	return p.stopped()
}

// unlikeForRequests is unlike for one request's replies, which depend on what else was under way.
func (p pair) unlikeForRequests(m mix, b bar) string {
	was, is := p.before.step(), p.after.step()
	switch {
	case was.Users == 1:
		return p.stopped()
	case p.unlike(m) == "" && was.Users > 1 && is.Throughput > was.Throughput*(1+max(b.tolerance, DefaultTolerance)):
		return "the same users sent " + units.Percent(is.Throughput/max(was.Throughput, 1)-1) + " more requests"
	}
	return p.unlike(m)
}

// stopped says how a stop spoiled one of the steps; it is empty if none did.
func (p pair) stopped() string {
	for i, s := range []side{p.before, p.after} {
		step, other, name := s.step(), []side{p.after, p.before}[i].step(), runNames[i]
		if ended := s.run.Run.Ended; ended != "interrupted" && ended != "killed" || s.index < len(s.run.Steps)-1 {
			continue
		}
		if step.Seconds < min(other.Seconds/2, enoughSeconds) || step.Scheduled == 0 && step.CutOff > 0 {
			return fmt.Sprintf("the %s run was stopped after %s s of that step", name, units.Number(step.Seconds))
		}
		// Missing the slowest flatters a run, which only in the old one makes a false regression.
		if i == 0 && float64(step.CutOff) > maxCutOff*float64(step.Scheduled+step.CutOff) && step.Rate > 0 {
			return "the old run was stopped with " + units.Count(float64(step.CutOff), "request") + " waiting"
		}
	}
	return ""
}
