package study

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
)

// Drained reports whether a gauge is back near where it began.
func Drained(g *facts.Gauge) bool {
	return g.Last-g.First <= max(marks.Minor*(g.Peak-g.First), marks.EdgeRequests)
}

// Backlog returns a gauge's growth a second at the top level, and whether it
// climbs steadily, by more than the requests under way could explain.
func (s *Study) Backlog(g *facts.Gauge) (perSecond float64, climbs bool) {
	if s.Top == nil {
		return 0, false
	}
	slope, fit := g.Trends[s.Top.Whole].Line()
	seconds := s.Top.Whole.Seconds()
	return slope, fit >= marks.SteadyClimb && slope*seconds > max(2*marks.EdgeRequests, marks.Late*s.Top.Rate*seconds)
}
