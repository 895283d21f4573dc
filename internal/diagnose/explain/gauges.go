package explain

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

func (c Case) backlogs(gauges []result.Gauge) (findings []result.Finding) {
	for i, g := range gauges {
		if !g.Backlog {
			continue
		}
		after := fmt.Sprintf("It stood at %s when the run ended.", units.Number(g.Last))
		if study.Drained(c.Run.Gauges[i]) {
			after = "It drained once the load stopped."
		}
		findings = append(findings, finding(result.Backlog, g.Name, "Its consumers are slower than the service, so this throughput cannot last. Add consumers, or speed them up.",
			fmt.Sprintf("%s grew by %s a second at %s, to %s.", g.Name, units.Number(g.GrowthPerSecond), load(c.Top), units.Number(g.Peak)), after)...)
	}
	return findings
}

// noBacklogs lists the gauges that were seen not to climb.
func (c Case) noBacklogs() (out []string) {
	for _, g := range c.Run.Gauges {
		if climb := c.Climb(g); !climb.Climbs && climb.Needs == 0 && study.Drained(g) {
			out = append(out, fmt.Sprintf("a backlog in %s (it peaked at %s, and drained)", g.Name, units.Number(g.Peak)))
		}
	}
	return out
}

// staleGauges lists those that changed too seldom to tell.
func (c Case) staleGauges() (out []string) {
	for _, g := range c.Run.Gauges {
		climb := c.Climb(g)
		why := "it changed too seldom to show that its figure is fresh"
		if climb.Refresh > 0 {
			why = fmt.Sprintf("it changed only every %s s or more", units.Number(climb.Refresh.Seconds()))
		}
		if climb.Needs > 0 {
			out = append(out, fmt.Sprintf("a backlog in %s (%s; a step must last %.0f s)", g.Name, why, climb.Needs.Seconds()))
		}
	}
	return out
}
