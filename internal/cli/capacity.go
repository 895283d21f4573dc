package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// capacityFlags bound a search, and give its goal.
type capacityFlags struct {
	investigate.Search
	goal    string
	maxRate float64
}

func newCapacity(env *Env) *cobra.Command {
	var (
		shared loadCommand
		own    capacityFlags
	)
	cmd := &cobra.Command{
		Use:   "capacity URL|SCENARIO --threshold CONDITION",
		Short: "Find the highest rate that meets the thresholds, and plan for a goal",
		Long: `capacity ramps the service until it is saturated, as run does, and then searches
for the highest rate of random arrivals that meets the thresholds and can last.

With --goal it plans the way there: the fixes in order, what each reaches, and the
replicas and connections to run. That takes --db; the search itself does not.
It exits 3 if the capacity is under the goal, or if no rate meets the thresholds.`,
		Example: `  chokepoint capacity http://localhost:8080/orders --threshold 'p95 < 300ms'
  chokepoint capacity shop.yaml --db "$DATABASE_URL" --threshold 'p95{checkout} < 500ms' --goal 120
  chokepoint capacity shop.yaml --goal 3x --try --allow-changes`,
		Args: shared.args,
		RunE: func(cmd *cobra.Command, args []string) error {
			sc, err := shared.read(cmd, env, args, func(sc *scenario.Scenario) error { return own.apply(cmd, &shared, sc) })
			if err != nil {
				return err
			}
			shared.search = &own.Search
			return shared.execute(cmd, env, args, sc)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&own.goal, "goal", "", "plan for this `rate` of arrivals a second, or for a multiple of the capacity such as 3x")
	flags.DurationVar(&own.Time, "max-time", investigate.DefaultSearchTime, "for the ramp and the search together; --prove and --try come on top")
	flags.Float64Var(&own.maxRate, "max-rate", 0, "never send more than this `rate`, in the ramp either (default 4 times what the ramp reaches, or the goal)")
	shared.register(cmd)
	for _, name := range []string{"users", "rate", "arrivals", "requests"} {
		flags.Lookup(name).Hidden = true // they get an error that says why
	}
	flags.Lookup("duration").Usage = "for which a rate must hold to be confirmed (default what --max-time allows)"
	flags.Lookup("warmup").Usage = "before each step (default 1s, or the length of a flow)"
	flags.Lookup("replicas").Usage = "copies of the service to start or, without --service, that serve the target (default 1)"
	flags.Lookup("threshold").Usage = "a `condition` that a rate must meet, such as 'p95 < 300ms'; may be repeated"
	shared.outputFlags.register(cmd)
	return cmd
}

// apply runs before the flags that capacity shares with run, and takes from them those that it reads in its own way.
func (f *capacityFlags) apply(cmd *cobra.Command, shared *loadCommand, sc *scenario.Scenario) (err error) {
	given := cmd.Flags().Changed
	for _, name := range []string{"users", "rate", "arrivals", "requests"} {
		if given(name) {
			return fmt.Errorf("capacity chooses the load itself, so --%s has no place; bound it with --max-rate, --max-users and --max-time", name)
		}
	}
	if given("goal") {
		if sc.Goal, err = scenario.ParseGoal(f.goal); err != nil {
			return fmt.Errorf("--goal: %w", err)
		}
	}
	if given("replicas") && sc.Service == nil && shared.request.service == "" {
		f.Replicas, shared.request.counted = shared.request.replicas, true
	}
	const leastHolds = 4 // the ramp, the short steps, one that holds and one that fails
	if f.Hold, shared.plan.ownDuration = shared.plan.Duration, true; !given("max-time") {
		f.Time = max(f.Time, (leastHolds+1)*f.Hold)
	}
	switch {
	case f.Time < investigate.LeastSearchTime:
		return fmt.Errorf("--max-time must be at least %v, not %v", investigate.LeastSearchTime, f.Time)
	case f.Time < leastHolds*f.Hold:
		return fmt.Errorf("--max-time %v has no room for steps of --duration %v; give at least %v", f.Time, f.Hold, leastHolds*f.Hold)
	case given("max-rate") && (!(f.maxRate > 0) || math.IsInf(f.maxRate, 1)):
		return fmt.Errorf("--max-rate must be above zero, not %v", f.maxRate)
	case f.maxRate > 0 && sc.Goal.Rate > f.maxRate:
		return fmt.Errorf("the goal of %v is above --max-rate %v, so it could never be shown to be met", sc.Goal.Rate, f.maxRate)
	}
	// The scenario's own steps are run's.
	sc.Load.Users, sc.Load.Rate, sc.Load.Duration, sc.Load.Requests, sc.Load.MaxRate = nil, nil, 0, 0, f.maxRate
	bounds := func(text string) bool {
		t, err := threshold.Parse(text)
		return err != nil || t.Kind() != threshold.Throughput && t.Kind() != threshold.Statements // a mistake gets its own error
	}
	if given := shared.watched.thresholds; !slices.ContainsFunc(given, bounds) && (given != nil || !slices.ContainsFunc(sc.Thresholds, bounds)) {
		return errors.New("capacity needs an objective on latency, failures or a gauge, as in --threshold 'p95 < 300ms'")
	}
	return nil
}
