package explain

import (
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// The words of a run that found no ceiling, and nothing else wrong.
const (
	keptUp       = "the service kept up with"
	raiseTheLoad = "To find the ceiling, raise the load, or leave out --users and --rate to ramp."
)

// withoutFalseComfort takes those words back above a backlog or a failed threshold.
func (c Case) withoutFalseComfort(r *result.Result) string {
	var instead string
	switch {
	case !strings.Contains(r.Verdict.Summary, raiseTheLoad):
	case slices.ContainsFunc(r.Gauges, func(g result.Gauge) bool { return g.Backlog }):
		instead = "A backlog grew behind it, so this load is already more than can last."
	case slices.ContainsFunc(c.Run.Header.Thresholds, func(text string) bool { return fails(text, r) }):
		instead = "A threshold failed all the same, with nothing full."
	}
	if instead == "" {
		return r.Verdict.Summary
	}
	return strings.NewReplacer(keptUp, "the service answered", raiseTheLoad, instead).Replace(r.Verdict.Summary)
}

func fails(text string, r *result.Result) bool {
	t, err := threshold.Parse(text)
	return err == nil && !t.Evaluate(r).Passed
}
