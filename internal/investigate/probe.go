package investigate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// A probe lasts probeTime, which gives about a hundred samples, or less when
// there are many names. It goes on until it has minProbeRequests, within
// maxProbeTime. No probe starts once probingTime has passed.
const (
	probeTime        = 700 * time.Millisecond
	minProbeTime     = 250 * time.Millisecond
	maxProbeTime     = 4 * time.Second
	probingTime      = 30 * time.Second
	minProbeRequests = 3
	maxProbeRequests = 2000
)

// probe runs each request name alone, to see what it uses.
func (v *investigation) probe(ctx context.Context) error {
	names := namesToProbe(v.Scenario, v.session.Requests())
	deadline := time.Now().Add(v.timeFor(probeShare, probingTime))
	for i, name := range names {
		step, fits := probeStep(name, len(names)-i, time.Until(deadline), v.Scenario.Load.Timeout)
		if !fits {
			v.leaveOut(names[i:], fmt.Sprintf("probing stops after %v, or sooner under --max-time", probingTime))
			return nil
		}
		answered, err := v.session.Probe(ctx, step)
		if err != nil {
			return err
		}
		if !answered {
			// The service may still be at work on it, which the next name would be charged for.
			v.leaveOut(names[i+1:], fmt.Sprintf("probing stopped when %s got no answer", name))
			return nil
		}
	}
	return nil
}

// namesToProbe returns the names that are sent, heaviest first, or none if the
// run is not to be probed.
func namesToProbe(sc *scenario.Scenario, requests []record.RequestInfo) []string {
	if sc.Database == "" || sc.Unprobed() != "" {
		return nil
	}
	var names []string
	weights := map[string]float64{}
	for _, r := range requests {
		if r.Weight > 0 && weights[r.Name] == 0 {
			names = append(names, r.Name)
		}
		weights[r.Name] += r.Weight
	}
	if len(names) < 2 {
		return nil
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	return names
}

// probeStep plans the first of the probes that must share the time that is left.
func probeStep(name string, probes int, left, timeout time.Duration) (step load.Step, fits bool) {
	return load.Step{
		Users: 1, Only: name, Requests: maxProbeRequests, MinRequests: minProbeRequests,
		Duration:    min(max(left/time.Duration(probes+1), minProbeTime), probeTime),
		MaxDuration: min(left, maxProbeTime),
		Timeout:     min(cmp.Or(timeout, probingTime), max(left, maxProbeTime)),
	}, left >= minProbeTime
}

func (v *investigation) leaveOut(names []string, why string) {
	const listed = 5
	if len(names) == 0 {
		return
	}
	list := strings.Join(names[:min(len(names), listed)], ", ")
	if len(names) > listed {
		list += fmt.Sprintf(" and %d more", len(names)-listed)
	}
	v.session.Notice(record.SourceLoad, record.NoticeUnavailable, fmt.Sprintf("The use of the database by %s alone: %s.", list, why))
}
