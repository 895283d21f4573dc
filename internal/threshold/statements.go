package threshold

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
)

// strayCalls is how many background statements may be taken for each request's:
// their rate is known only from a second at rest.
const strayCalls = 0.25

// ofStatements judges the threshold's own request, or else the worst of all that were sent.
func (t Threshold) ofStatements(r *result.Result) Reading {
	names := sentNames(r)
	if r.Profile == nil || len(names) == 0 {
		return t.lacking("no request was sent")
	}
	var worst *Reading
	for _, name := range names {
		if t.Request != "" && name != t.Request {
			continue
		}
		work := r.Profile.Alone[name]
		if len(names) == 1 {
			work = firstWork(r.Profile)
		}
		reading := t.ofWork(work, watchedServers(r), name)
		if reading.Request = name; worst == nil || t.Worse(reading, *worst) {
			worst = &reading
		}
	}
	if worst == nil {
		return t.lacking(fmt.Sprintf("no request named %q was sent", t.Request))
	}
	return *worst
}

func (t Threshold) ofWork(w result.Work, servers int, name string) Reading {
	// pg_stat_statements is read between steps, so it cuts no request in two as the tap's intervals may.
	counts := w.Counted
	if len(w.Tapped.Servers) > len(counts.Servers) {
		counts = w.Tapped
	}
	switch {
	case w.Requests == 0:
		return t.lacking(fmt.Sprintf("%s was not sent alone, or failed then", name))
	case len(counts.Servers) < max(servers, 1):
		return t.lacking("neither the tap nor pg_stat_statements saw statements on every server")
	}
	var calls float64
	for _, text := range slices.Sorted(maps.Keys(counts.Calls)) {
		calls += counts.Calls[text]
	}
	// Five statements must not break "<= 5" for being counted as 5.1.
	if whole := math.Round(calls); math.Abs(calls-whole) <= strayCalls+calls/w.Requests {
		calls = whole
	}
	return t.reading(calls)
}

// sentNames has those of the steps, and those so rare that only a probe sent them.
func sentNames(r *result.Result) (names []string) {
	if r.Profile != nil {
		names = slices.Collect(maps.Keys(r.Profile.Planned))
	}
	for _, step := range r.Steps {
		for _, request := range step.Requests {
			names = append(names, request.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// firstWork is that of the first step to have any: later ones are heavier, and may hold retries.
func firstWork(p *result.Profile) result.Work {
	for _, step := range p.Steps {
		if step.Work.Requests > 0 {
			return step.Work
		}
	}
	return result.Work{}
}

func watchedServers(r *result.Result) (n int) {
	for _, node := range r.Nodes {
		if node.Watched && (node.Kind == result.NodePrimary || node.Kind == result.NodeStandby) {
			n++
		}
	}
	return n
}
