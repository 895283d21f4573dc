package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// pair is the same load in both runs.
type pair struct{ before, after side }

// matchSteps pairs the steps by their load, and warns of whatever else makes
// the runs unlike.
func matchSteps(before, after *result.Result) (pairs []pair, warnings []string, err error) {
	if len(before.Steps) == 0 || len(after.Steps) == 0 {
		return nil, nil, errors.New("one of the runs ended before it measured a step; run it again")
	}
	if before.Run.Unit != after.Run.Unit {
		return nil, nil, fmt.Errorf("the old run counts %s and the new one %s; record both with the same command", before.Run.Unit, after.Run.Unit)
	}
	taken := make([]bool, len(after.Steps))
	for i, step := range before.Steps {
		for j, other := range after.Steps {
			if !taken[j] && step.Users == other.Users && step.Rate == other.Rate {
				taken[j] = true
				pairs = append(pairs, pair{side{before, i}, side{after, j}})
				break
			}
		}
	}
	if len(pairs) == 0 {
		return nil, nil, fmt.Errorf("the runs have no load in common: the old one ran %s, the new one %s; run both with the same --users or --rate",
			loads(before), loads(after))
	}
	if !slices.ContainsFunc(pairs, func(p pair) bool { return p.before.step().Throughput > 0 }) {
		return nil, nil, errors.New("nothing succeeded in the old run, so it is no baseline; record it again")
	}

	warnings = []string{}
	if len(pairs) < max(len(before.Steps), len(after.Steps)) {
		warnings = append(warnings, fmt.Sprintf("Only the loads in common are compared: the old run had %s, the new one %s.", loads(before), loads(after)))
	}
	if before.Run.Database != after.Run.Database && before.Run.Database != "" && after.Run.Database != "" {
		warnings = append(warnings, fmt.Sprintf("The runs watched different databases: %s, then %s.", before.Run.Database, after.Run.Database))
	}
	if (before.Tap == nil) != (after.Tap == nil) {
		warnings = append(warnings, "Only one of the runs went through the tap, which adds to every round trip.")
	}
	return pairs, slices.Concat(warnings, flaws("old", before), flaws("new", after)), nil
}

func flaws(name string, run *result.Result) (warnings []string) {
	if ended := run.Run.Ended; ended != "" && ended != "complete" {
		text := fmt.Sprintf("The %s run did not complete (%s), so its last step may be short.", name, ended)
		if n := run.Steps[len(run.Steps)-1].CutOff; n > 0 {
			text += " Its figures leave out " + units.Count(float64(n), "request") + " that the stop cut off."
		}
		warnings = append(warnings, text)
	}
	if run.Verdict.Limit == result.LoadGenerator {
		warnings = append(warnings, fmt.Sprintf("The %s run was limited by the load generator, not by the service.", name))
	}
	return warnings
}

func loads(run *result.Result) string {
	names := make([]string, len(run.Steps))
	for i, step := range run.Steps {
		names[i] = loadName(step)
	}
	return strings.Join(names, ", ")
}

func loadName(step result.Step) string {
	switch {
	case step.Users == 1:
		return "1 user"
	case step.Users > 1:
		return fmt.Sprintf("%d users", step.Users)
	case step.Rate > 0:
		return fmt.Sprintf("a rate of %g/s", step.Rate)
	}
	return "the watched load"
}
