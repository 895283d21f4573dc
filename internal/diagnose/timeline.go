package diagnose

import (
	"slices"
	"sort"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

func timeline(all study.System) []result.Moment {
	s := all[0]
	if s.Watching() {
		s = all.Counted()
	}
	var moments []result.Moment
	var draining *facts.Step
	for _, slice := range s.Run.Timeline.Slices {
		seconds := (slice.To - slice.From).Seconds()
		m := result.Moment{
			AtSeconds: slice.From.Seconds(), Seconds: seconds,
			Step:            slices.IndexFunc(s.Levels, func(l *study.Level) bool { return l.Whole == slice.Step }),
			Throughput:      facts.Ratio(float64(max(slice.OK, 0)), seconds),
			FailedPerSecond: facts.Ratio(float64(slice.Failed), seconds),
			P95MS:           facts.MS(slice.Latency.Quantile(0.95)),
			Waiting:         float64(slice.Outstanding),
			Gauges:          slice.Gauges, Gap: slice.Gap || len(slice.Lost) > 0, Lost: slices.Clone(slice.Lost),
		}
		switch next := warmingUp(s.Run.Steps, slice); {
		case slice.Step != nil:
			label(&m, slice.Step, result.PhaseMeasure)
			draining = slice.Step
		case next != nil:
			label(&m, next, result.PhaseWarmup)
			draining = nil
		case draining != nil && !s.Watching() && slice.OK+slice.Failed+slice.Outstanding > 0:
			label(&m, draining, result.PhaseDrain)
		default:
			draining = nil
		}
		addBackends(&m, slice)
		for _, other := range s.Others() {
			addServer(&m, other)
		}
		moments = append(moments, m)
	}
	return moments
}

// warmingUp returns the step whose warm-up holds the middle of a slice, or nil.
func warmingUp(steps []*facts.Step, slice facts.Slice) *facts.Step {
	middle := (slice.From + slice.To) / 2
	for _, step := range steps {
		if step.Measured.From-step.Warmup <= middle && middle < step.Measured.From {
			return step
		}
	}
	return nil
}

func label(m *result.Moment, step *facts.Step, phase string) {
	m.Purpose, m.Phase = string(step.Purpose), phase
	switch {
	case step.Proof != nil:
		m.Detail = string(step.Proof.Arm)
	case step.Probe != "":
		m.Detail = step.Probe
	case step.Rate > 0:
		m.Detail = units.Number(step.Rate) + " a second"
	case step.Users > 1:
		m.Detail = units.Count(float64(step.Users), "user")
	}
}

// addServer adds what a further server did in the middle of a moment.
func addServer(m *result.Moment, s *study.Study) {
	all := s.Run.Timeline.Slices
	i := sort.Search(len(all), func(i int) bool { return all[i].To.Seconds() > m.AtSeconds+m.Seconds/2 })
	if i == len(all) {
		return
	}
	addBackends(m, all[i])
	if all[i].Gap {
		m.Gap, m.Lost = true, append(m.Lost, s.Run.Node)
	}
}

func addBackends(m *result.Moment, slice facts.Slice) {
	if slice.Samples > 0 && m.Backends == nil {
		m.Backends = map[string]float64{}
	}
	for part, n := range slice.Backends {
		m.Backends[part] += float64(n) / float64(slice.Samples)
	}
}
