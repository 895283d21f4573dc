package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// worthwhile is the least gain in throughput worth a change, however sure it is.
	worthwhile = 0.05
	// worthwhileP95 is the same for a fall in p95.
	worthwhileP95 = 0.1
	// widestTie is the most that a variant may trail another and still count
	// as its equal because the gap is within noise.
	widestTie = 0.15
)

// recommend picks the configuration to run, and says why.
func recommend(baseline scored, variants []scored, level float64) (name, summary string) {
	eligible := slices.DeleteFunc(slices.Clone(variants), func(s scored) bool { return !s.eligible(baseline) })
	where := func(keep func(*result.Variant) bool) []scored {
		return slices.DeleteFunc(slices.Clone(eligible), func(s scored) bool { return !keep(s.row) })
	}
	faster := where(func(v *result.Variant) bool { return v.Significant && v.Change >= worthwhile })
	if passing := slices.DeleteFunc(slices.Clone(faster), func(s scored) bool { return !passes(s.row) }); len(passing) > 0 {
		faster = passing
	}
	quicker := where(func(v *result.Variant) bool {
		return v.P95Significant && v.P95Change <= -worthwhileP95 && v.Change > -worthwhile
	})
	asGood := where(func(v *result.Variant) bool {
		return v.ChangeInterval != nil && v.ChangeInterval.Low > -widestTie && v.Change > -worthwhile && (!v.P95Significant || v.P95Change < 0)
	})
	asGood = slices.DeleteFunc(asGood, func(s scored) bool { return s.replicas() >= baseline.replicas() })

	chosen, per := baseline, unit(baseline.row.Result)
	var lines []string
	switch {
	case len(faster) > 0:
		best := slices.MaxFunc(faster, func(a, b scored) int { return cmp.Compare(a.row.Throughput, b.row.Throughput) })
		chosen = cheapest(slices.DeleteFunc(faster, func(s scored) bool { return !s.ties(best, level) }))
		lines = append(lines, fmt.Sprintf("Use %q: %s %s against the baseline's %s (%s).", chosen.row.Name,
			units.Number(chosen.row.Throughput), per, units.Number(baseline.row.Throughput), units.Change(chosen.row.Change)))
		if chosen != best {
			lines = append(lines, fmt.Sprintf("%q reached %s %s, which is no real gain on that, and it costs more.", best.row.Name, units.Number(best.row.Throughput), per))
		}
	case len(quicker) > 0:
		lowest := slices.MinFunc(quicker, func(a, b scored) int { return cmp.Compare(a.row.P95MS, b.row.P95MS) }).row.P95MS
		chosen = cheapest(slices.DeleteFunc(quicker, func(s scored) bool { return s.row.P95MS > lowest*(1+worthwhileP95) }))
		lines = append(lines, fmt.Sprintf("Use %q: no variant raises throughput, but it cuts p95 from %s to %s.", chosen.row.Name,
			units.Millis(baseline.row.P95MS), units.Millis(chosen.row.P95MS)))
	case len(asGood) > 0:
		chosen = cheapest(asGood)
		lines = append(lines, fmt.Sprintf("Use %q: no variant raises throughput, and it matches the baseline with fewer replicas.", chosen.row.Name))
	default:
		lines = append(lines, fmt.Sprintf("Keep the baseline, at %s %s: no variant is shown to be better by enough to matter.", units.Number(baseline.row.Throughput), per))
	}
	if skipsFlush(chosen.variant) {
		lines = append(lines, "It gives up durability: a crash can lose commits that were acknowledged.")
	}
	for _, s := range variants {
		if s.row.Significant && s.row.Change > max(worthwhile, chosen.row.Change) && !s.eligible(baseline) {
			lines = append(lines, fmt.Sprintf("%q gained %s, but %s.", s.row.Name, units.Percent(s.row.Change), s.objection(baseline)))
		}
	}
	return chosen.row.Name, strings.Join(lines, "\n")
}

func (s scored) eligible(baseline scored) bool { return s.objection(baseline) == "" }

// objection says why a variant can't be recommended, however fast it is.
func (s scored) objection(baseline scored) string {
	switch v := s.variant; {
	case s.row.Result == nil:
		return "it was not measured"
	case v.Load != nil || v.Data != nil || v.TapDelay != nil:
		return "it changes the test, not the system"
	case slices.ContainsFunc(v.Rehearsals, func(r scenario.Rehearsal) bool { return r.Kind == string(result.Cheap) }):
		return "that is only an upper bound, with a statement that costs nothing"
	case s.row.FailedShare > baseline.row.FailedShare+manyFailures:
		return "more of its requests failed"
	case passes(baseline.row) && !passes(s.row):
		return "it fails a threshold that the baseline meets"
	}
	return ""
}

func passes(v *result.Variant) bool {
	return !slices.ContainsFunc(v.Result.Thresholds, func(t result.Threshold) bool { return !t.Passed })
}

func (s scored) ties(best scored, level float64) bool {
	gap := throughputTrials(best.arm, s.arm, level).Change()
	return gap.Value > -worthwhile || !gap.Significant() && gap.Value > -widestTie
}

// cheapest orders by replicas, then by how much else must be run or changed,
// then by the size of numeric variables such as a pool's.
func cheapest(equals []scored) scored {
	return slices.MinFunc(equals, func(a, b scored) int {
		return cmp.Or(
			cmp.Compare(a.replicas(), b.replicas()),
			cmp.Compare(a.upkeep(), b.upkeep()),
			compareVariables(a.variant.Env, b.variant.Env),
			cmp.Compare(b.row.Throughput, a.row.Throughput),
		)
	})
}

func (a *arm) replicas() int {
	if a.scenario.Service == nil {
		return 0
	}
	return a.scenario.Service.Replicas
}

// upkeep weighs another program or lost durability above a changed value.
func (a *arm) upkeep() int {
	const heavy = 10
	v := a.variant
	cost := len(v.Env) + len(v.Postgres) + len(v.Storage) + len(v.Indexes) + len(loginDefaults(v))
	for _, costly := range []bool{v.PgBouncer != nil, v.Apply != "", len(v.Rehearsals) > 0, skipsFlush(v)} {
		if costly {
			cost += heavy
		}
	}
	return cost
}

func compareVariables(a, b map[string]string) int {
	for _, name := range sortedKeys(a) {
		x, errX := strconv.ParseFloat(a[name], 64)
		y, errY := strconv.ParseFloat(b[name], 64)
		if errX == nil && errY == nil && x != y {
			return cmp.Compare(x, y)
		}
	}
	return 0
}
