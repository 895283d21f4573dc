package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// verdictAtFailure names what requests wait for at the rate that fails. Under
// the ceiling nothing is full, so it takes the ladder to tell.
func (s *Search) verdictAtFailure(ceiling result.Verdict) *result.Verdict {
	failed, rate := s.Failed, s.Failed.Rate*s.perArrival()
	at := "At " + s.arrivals(failed.Rate)
	unknown := func(lines ...string) *result.Verdict {
		return &result.Verdict{Limit: result.Unknown, Confidence: result.Low, Summary: strings.Join(lines, "\n")}
	}
	switch {
	case s.byGauge():
		return unknown(at + " the replies are in order, but what works off the gauge does not keep up. chokepoint cannot see into that.")
	case s.Held == nil && s.outcome() == result.CapacityNone:
		return &result.Verdict{Limit: result.None, Confidence: ceiling.Confidence, Summary: at + " nothing queues: it is the requests' own time, or their own failures."}
	case s.Aim == nil && ceiling.Limit == result.None:
		return unknown(at + " the cause is not known, since the ramp reached no ceiling.")
	case s.Aim == nil:
		return &ceiling
	case s.unexplained():
		return unknown(fmt.Sprintf("%s nothing on the ladder is full enough to explain it: the lowest ceiling is %s.", at, s.rate(s.limit().PerSecond())),
			"Look for pauses and slow outliers in the service, or for other work on its host.")
	}
	r, full := s.Aim.Obstacle(rate)
	v, c := ceiling, s.on(r.Server)
	if r.ID != s.limit().ID {
		v = result.Verdict{Limit: r.Limit, Object: r.Object, Node: r.Node, Ceiling: new(r.Ceiling(s.Aim.Weights)), Confidence: ceiling.Confidence}
		if class := c.user(r); class != nil {
			v.Request = class.Name
		}
		if v.Confidence == result.High {
			v.Confidence = result.Medium // no step was run that fills it
		}
	}
	v.IfLifted, v.IfLiftedLow, v.IfLiftedHigh, v.Evidence = nil, nil, nil, nil
	w := c.words(r)
	v.Summary = fmt.Sprintf("%s the longest wait of %s is for %s, which is %s full.", at, cmp.Or(failed.Request, "the requests"), w.label, units.Percent(full))
	if class := c.user(r); w.uses != "" && class != nil {
		v.Summary += fmt.Sprintf("\n%s %s, for a ceiling of %s; random arrivals queue before that.",
			c.each(class), fmt.Sprintf(w.uses, units.Millis(r.DemandMS[class.Name])), s.rate(r.Ceiling(s.Aim.Weights)))
	}
	return &v
}

// byGauge reports whether a gauge broke the rate, and no request.
func (s *Search) byGauge() bool {
	return s.Failed != nil && (s.Failed.OfGauge || s.Failed.BrokenBy == result.BrokenByBacklog && s.Failed.Pileup.Gauge != "")
}

// unexplained reports whether the capacity is far under what the ladder's queues allow.
func (s *Search) unexplained() bool { return s.Failed != nil && s.Aim.Fit() < marks.Misfit }
