package diagnose

import (
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Draining reports whether a gauge is still well above where it began, so that
// it is worth watching for longer after the load.
func (d *Diagnosis) Draining() bool {
	return slices.ContainsFunc(d.run.Gauges, func(g *facts.Gauge) bool { return !drained(g) })
}

func drained(g *facts.Gauge) bool { return g.Last-g.First <= max(0.1*(g.Peak-g.First), 2) }

func (s *study) gauges() []result.Gauge {
	var gauges []result.Gauge
	for _, g := range s.run.Gauges {
		out := result.Gauge{Name: g.Name, First: g.First, Peak: g.Peak, Last: g.Last}
		if s.top != nil {
			// A backlog climbs steadily, by more than the requests under way could explain.
			slope, fit := g.Trends[s.top.Step].Line()
			out.GrowthPerSecond = slope
			out.Backlog = fit >= 0.7 && slope*s.top.Seconds() > max(4, 0.02*s.top.rate*s.top.Seconds())
		}
		gauges = append(gauges, out)
	}
	return gauges
}

func (s *study) backlogs(*answer) []result.Finding {
	var findings []result.Finding
	for i, g := range s.gauges() {
		if !g.Backlog {
			continue
		}
		after := fmt.Sprintf("It stood at %s when the run ended.", units.Number(g.Last))
		if drained(s.run.Gauges[i]) {
			after = "It drained once the load stopped."
		}
		findings = append(findings, finding(result.Backlog, g.Name, "Its consumers are slower than the service, so this throughput cannot last. Add consumers, or speed them up.",
			fmt.Sprintf("%s grew by %s a second at %s, to %s.", g.Name, units.Number(g.GrowthPerSecond), s.top.load(), units.Number(g.Peak)), after)...)
	}
	return findings
}
