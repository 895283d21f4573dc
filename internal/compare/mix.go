package compare

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	// sameShare is the relative difference within which planned shares, or pauses, are the same.
	sameShare = 0.01
	// Of another tool's load only the counts are known. A name that one run sent
	// minSent times is not missing from the other by chance, and a share that
	// moved by movedShare of all requests has changed.
	minSent    = 20
	movedShare = 0.1
	// maxListed is how many names a sentence gives.
	maxListed = 5
)

// mix is how the requests of two runs differ.
type mix struct {
	shared, onlyOld, onlyNew []string
	// changed says how the runs asked for different things; it is empty if they did not.
	changed string
	// warning is a difference that leaves the runs comparable.
	warning string
}

func (m mix) several() bool { return len(m.shared)+len(m.onlyOld)+len(m.onlyNew) > 1 }

// sent counts a run's requests by name.
func sent(run *result.Result) map[string]int64 {
	counts := map[string]int64{}
	for _, step := range run.Steps {
		for _, r := range step.Requests {
			counts[r.Name] += r.Scheduled
		}
	}
	return counts
}

// drawn is the mix as it was sent.
func drawn(run *result.Result) map[string]result.Planned {
	counts, total := sent(run), int64(0)
	for _, n := range counts {
		total += n
	}
	shares := map[string]result.Planned{}
	for name, n := range counts {
		shares[name] = result.Planned{Share: float64(n) / float64(max(total, 1))}
	}
	return shares
}

func compareMixes(before, after *result.Result) (m mix) {
	was, is := profileOf(before).Planned, profileOf(after).Planned
	planned := len(was) > 0 && len(is) > 0
	if !planned {
		was, is = drawn(before), drawn(after)
	}
	oldNames, newNames := slices.Sorted(maps.Keys(was)), slices.Sorted(maps.Keys(is))
	if len(was) == 1 && len(is) == 1 && oldNames[0] != newNames[0] {
		// Two addresses set side by side can only be meant to be compared.
		return mix{warning: fmt.Sprintf("The runs sent different requests: %q, then %q.", oldNames, newNames)}
	}
	var moved []string
	for _, name := range oldNames {
		a := was[name]
		b, shared := is[name]
		if !shared {
			m.onlyOld = append(m.onlyOld, name)
			continue
		}
		m.shared = append(m.shared, name)
		if planned && differ(a.Share, b.Share) || math.Abs(a.Share-b.Share) > movedShare {
			moved = append(moved, fmt.Sprintf("%s went from %s to %s of the requests", name, units.Percent(a.Share), units.Percent(b.Share)))
		} else if differ(a.ThinkMS, b.ThinkMS) {
			moved = append(moved, fmt.Sprintf("the pause after %s went from %s to %s", name, units.Millis(a.ThinkMS), units.Millis(b.ThinkMS)))
		}
	}
	m.onlyNew = slices.DeleteFunc(newNames, func(name string) bool { return slices.Contains(m.shared, name) })

	often := func(run *result.Result, names []string) bool {
		counts := sent(run)
		return slices.ContainsFunc(names, func(name string) bool { return planned || counts[name] >= minSent })
	}
	switch {
	case often(before, m.onlyOld) || often(after, m.onlyNew):
		m.changed = strings.Join(slices.Concat(onlyIn("old", m.onlyOld), onlyIn("new", m.onlyNew)), "; ")
	case moved != nil && planned:
		m.changed = listed(moved)
	case moved != nil:
		// Where each name has its own users, a slower one loses share.
		m.warning = "The mix moved, which a slower request can cause too: " + listed(moved) + "."
	}
	return m
}

func differ(a, b float64) bool { return math.Abs(a-b) > sameShare*max(a, b) }

func onlyIn(run string, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return []string{"only the " + run + " run has " + listed(names)}
}

func listed(items []string) string {
	text := strings.Join(items[:min(len(items), maxListed)], ", ")
	if len(items) > maxListed {
		text += fmt.Sprintf(" and %d more", len(items)-maxListed)
	}
	return text
}
