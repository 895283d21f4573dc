package investigate

import (
	"cmp"
	"context"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// DefaultMaxUsers ends a ramp that has not saturated the service.
const DefaultMaxUsers = 256

// A step of the ramp lasts until it has both its time and its requests.
const (
	rampDuration    = 3 * time.Second
	rampWarmup      = 600 * time.Millisecond
	rampRequests    = 30
	rampMaxDuration = 15 * time.Second
)

// Ramps reports whether a plan leaves the levels of load to the tool.
func Ramps(plan scenario.Load) bool { return len(plan.Users) == 0 && len(plan.Rate) == 0 }

// ramp doubles the users until more of them add nothing.
func (v *investigation) ramp(ctx context.Context) error {
	plan := v.Scenario.Load
	step := baseStep(plan, rampDuration, rampWarmup)
	if plan.Duration == 0 && plan.Requests == 0 {
		step.MinRequests, step.MaxDuration = rampRequests, rampMaxDuration
	}
	if v.Search != nil {
		step = v.Search.shorten(step)
	}
	for step.Users = 1; step.Users > 0 && v.timeFor(rampShare, time.Hour) > 0; {
		if err := v.loadStep(ctx, step); err != nil {
			return err
		}
		step.Users = nextUsers(consult(v, (*diagnose.Diagnosis).Steps), cmp.Or(plan.MaxUsers, DefaultMaxUsers))
	}
	return nil
}

// nextUsers returns the users of the ramp's next step, or 0 when it is over.
// One flat doubling may be noise, and leaves too short a queue to follow.
func nextUsers(steps []result.Step, maxUsers int) int {
	n := len(steps)
	if n == 0 || steps[n-1].Users >= maxUsers {
		return 0
	}
	failing := func(s result.Step, share float64) bool {
		return float64(s.Failed+s.Dropped) > share*float64(s.Scheduled)
	}
	flat := func(i int) bool {
		var best float64
		for _, s := range steps[:i] {
			best = max(best, s.Throughput)
		}
		return steps[i].Throughput < 1.2*best
	}
	switch last := steps[n-1]; {
	case last.OK == 0:
		return 0
	case n >= 2 && failing(last, 0.5) && failing(steps[n-2], 0.05):
		return 0
	case n >= 3 && flat(n-1) && flat(n-2):
		return 0
	}
	return min(2*steps[n-1].Users, maxUsers)
}
