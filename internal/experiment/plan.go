package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/units"
)

// The defaults of a scenario that does not say. A step is shorter than a single
// run's, since the repeats add up.
const (
	DefaultRepeats  = 5
	DefaultDuration = 5 * time.Second
)

// statementWidth is the most of a statement that a plan shows.
const statementWidth = 60

// trialOverhead is a guess at what a trial takes besides its steps.
const trialOverhead = 3 * time.Second

// defaultUsers replaces a ramp, which would end each trial at another load.
var defaultUsers = []int{1, 4, 16}

// plan makes the arms, and refuses what is wrong in the scenario alone.
func (r *runner) plan() error {
	if len(r.Scenario.Variants) == 0 {
		return refusef("the scenario has no variants; add some, as in `variants: [{name: two replicas, replicas: 2}]`")
	}
	if slices.ContainsFunc(r.Scenario.Variants, func(v scenario.Variant) bool { return len(v.Rehearsals) > 0 }) {
		r.Scenario = r.Scenario.WithTaps() // for the baseline too, since a tap has its cost
	}
	r.repeats = cmp.Or(r.Scenario.Repeats, DefaultRepeats)
	if r.repeats == 1 {
		r.warn("With one trial of each, noise is unknown and no change can be significant; use 3 repeats or more.")
	}
	for i, v := range slices.Concat([]scenario.Variant{{Name: r.BaselineName}}, r.Scenario.Variants) {
		if i > 0 && v.Name == r.BaselineName {
			return refusef("%q is the baseline's name; give the variant another", v.Name)
		}
		a := &arm{variant: v, scenario: r.Scenario.With(v)}
		fixLoad(&a.scenario.Load)
		if err := a.scenario.Validate(); err != nil {
			return refusef("%s: %v", v.Name, err)
		}
		if problem := r.problemWith(v); problem != "" {
			return refusef("the variant %q %s", v.Name, problem)
		}
		r.arms = append(r.arms, a)
	}
	return nil
}

func fixLoad(load *scenario.Load) {
	if len(load.Users) == 0 && len(load.Rate) == 0 {
		load.Users = slices.Clone(defaultUsers)
	}
	if load.Duration == 0 && load.Requests == 0 {
		load.Duration = DefaultDuration
	}
	if load.Warmup == nil && load.Duration > 0 {
		load.Warmup = new(min(load.Duration/5, 2*time.Second))
	}
}

// problemWith catches, above all, a variant that would silently change nothing
// or change every later trial.
func (r *runner) problemWith(v scenario.Variant) string {
	s := r.Scenario
	needsService := v.Replicas > 0 || v.PgBouncer != nil || v.Apply == "" && len(v.Env) > 0
	others := len(s.OtherDatabases)
	switch {
	case v.OtherDatabase > others || slices.ContainsFunc(v.Rehearsals, func(r scenario.Rehearsal) bool { return r.OtherDatabase > others }):
		return fmt.Sprintf("names an other_database that the scenario does not have: `other_databases` lists %d", others)
	case slices.ContainsFunc(v.Rehearsals, func(r scenario.Rehearsal) bool { return s.TapOf(r.OtherDatabase) == nil }):
		return "rehearses a change, which takes a tap before that server; give the scenario a `service` and a `database`, or a `tap` that the service connects to"
	case len(v.Rehearsals) > 0 && !r.DisposableData:
		return "rehearses a change, which can lose writes and give the service wrong rows; pass --disposable-data if the data may be spoilt"
	case needsService && s.Service == nil:
		return "changes how the service is started, but the scenario has no `service`; add one, or use `apply` and `undo`"
	case v.ChangesDatabase() && s.Database == "":
		return "changes the database, but the scenario has none; set `database`, or pass --db"
	case v.PgBouncer != nil && s.ServiceDatabase() == "":
		return "puts PgBouncer before the database, but the scenario has none; set `database`, or pass --db"
	case v.ChangesDatabase() && !r.AllowChanges:
		return fmt.Sprintf("changes the database (%s); pass --allow-changes to permit that. Each change is undone after its trial", describeVariant(v))
	case v.Apply != "" && v.Undo == "" && s.Reset == "":
		return "has `apply` but no `undo`, so its change would reach every later trial; add one (`undo: \"true\"` if there is nothing to undo)"
	}
	return ""
}

// order returns rounds of every arm, each shuffled anew: so a drift in the
// machine falls on all alike, and an early end leaves them about even.
func (r *runner) order() []*arm {
	var order []*arm
	for range r.repeats {
		for _, i := range rand.Perm(len(r.arms)) {
			order = append(order, r.arms[i])
		}
	}
	return order
}

func (r *runner) describePlan() {
	var total time.Duration
	width := 0
	for _, a := range r.arms {
		load := a.scenario.Load
		step := load.Duration
		if load.Warmup != nil {
			step += *load.Warmup
		}
		total += time.Duration(r.repeats) * (time.Duration(len(load.Users)+len(load.Rate))*step + trialOverhead)
		width = max(width, len(a.variant.Name))
	}
	estimate := "about " + total.Round(time.Second).String()
	if r.Scenario.Load.Requests > 0 {
		estimate = "as long as their requests take"
	}
	fmt.Fprintf(r.Progress, "Plan: the baseline and %s, %s each, in shuffled order: %s, %s.\n",
		units.Count(float64(len(r.arms)-1), "variant"), units.Count(float64(r.repeats), "trial"),
		units.Count(float64(r.repeats*len(r.arms)), "trial"), estimate)
	fmt.Fprintf(r.Progress, "  %-*s  %s\n", width, r.BaselineName, describeLoad(r.arms[0].scenario.Load))
	for _, a := range r.arms[1:] {
		changes := describeVariant(a.variant)
		if a.variant.Load != nil {
			changes = strings.TrimPrefix(changes+", "+describeLoad(a.scenario.Load), ", ")
		}
		fmt.Fprintf(r.Progress, "  %-*s  %s\n", width, a.variant.Name, cmp.Or(changes, "no change"))
	}
	if load := r.Scenario.Load; len(load.Users) == 0 && len(load.Rate) == 0 {
		fmt.Fprintln(r.Progress, "The scenario sets no load, and trials can't ramp, so the above was chosen; --users or --rate sets another.")
	}
}

func describeLoad(load scenario.Load) string {
	steps := fmt.Sprint("users ", load.Users)
	if len(load.Rate) > 0 {
		steps = fmt.Sprint("rate ", load.Rate)
	}
	if load.Requests > 0 {
		return fmt.Sprintf("%s, %d requests a step", steps, load.Requests)
	}
	return fmt.Sprintf("%s, %s a step", steps, load.Duration)
}

// describeVariant lists all but a variant's load. It shows no variable's value
// and no command, since either may hold a secret.
func describeVariant(v scenario.Variant) string {
	var parts []string
	if v.Replicas > 0 {
		parts = append(parts, units.Count(float64(v.Replicas), "replica"))
	}
	if len(v.Env) > 0 {
		parts = append(parts, "sets "+strings.Join(sortedKeys(v.Env), " and "))
	}
	if v.Data != nil {
		parts = append(parts, "data from "+v.Data.File)
	}
	if v.TapDelay != nil {
		parts = append(parts, "tap delay "+v.TapDelay.String())
	}
	for _, name := range sortedKeys(v.Postgres) {
		parts = append(parts, name+" = "+masked(v.Postgres[name], nil))
	}
	for _, table := range sortedKeys(v.Storage) {
		for _, option := range sortedKeys(v.Storage[table]) {
			parts = append(parts, fmt.Sprintf("%s = %s on %s", option, v.Storage[table][option], table))
		}
	}
	for _, l := range loginDefaults(v) {
		parts = append(parts, fmt.Sprintf("%s = %s for %s", l.Name, masked(*l.Value, nil), l.owner()))
	}
	for _, statement := range v.Indexes {
		x, _ := parseIndex(statement) // a wrong one is refused by its check
		parts = append(parts, strings.TrimSpace("an index on "+x.table+" "+sqltext.Normalize(x.definition)))
	}
	for _, r := range v.Rehearsals {
		parts = append(parts, r.Kind+" for "+sqltext.Shorten(sqltext.Normalize(r.Statement), statementWidth))
	}
	if v.PgBouncer != nil {
		parts = append(parts, "PgBouncer in "+v.PgBouncer.Mode+" mode")
	}
	if v.Apply != "" {
		parts = append(parts, "runs its apply command")
	}
	return strings.Join(parts, ", ")
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
