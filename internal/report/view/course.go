package view

import (
	"fmt"
	"math"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// WorstMoments has a line for each of the long steps' worst moments.
func WorstMoments(r *result.Result) (lines []string) {
	for i, step := range r.Steps {
		for _, m := range step.WorstMoments {
			at := time.Duration(math.Round(m.AtSeconds)) * time.Second
			when := "second " + Second(at.Seconds())
			if !r.Run.StartedAt.IsZero() {
				when += r.Run.StartedAt.Add(at).UTC().Format(" (15:04:05 UTC)")
			}
			line := fmt.Sprintf("%s: %s %s for %.0f s from %s, against %s over the step", Load(r, i),
				m.Statistic, courseFigure(r, m.Statistic, m.Value), m.Seconds, when, courseFigure(r, m.Statistic, m.Overall))
			if m.Request != "" {
				line += "; worst for " + m.Request
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// Drift has a line for each figure that changed for good within a long step.
func Drift(r *result.Result) (lines []string) {
	for i, step := range r.Steps {
		for _, d := range step.Drift {
			went := "fell"
			if d.To > d.From {
				went = "rose"
			}
			subject := d.Statistic
			if subject == result.OfFailed {
				subject = "failures"
			}
			lines = append(lines, fmt.Sprintf("%s: %s %s from %s in the step's first third to %s in its last",
				Load(r, i), subject, went, courseFigure(r, d.Statistic, d.From), courseFigure(r, d.Statistic, d.To)))
		}
	}
	return lines
}

func courseFigure(r *result.Result, statistic string, value float64) string {
	switch statistic {
	case result.OfThroughput:
		return Rate(r, value)
	case result.OfFailed:
		return units.Percent(value)
	default:
		return units.Millis(value)
	}
}
