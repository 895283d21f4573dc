package diagnose

import (
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// follower watches how each load step goes over time, which its sums do not
// show. Nothing that it finds bears on the verdict.
type follower struct {
	thresholds []threshold.Threshold
	courses    map[*facts.Step]*course
}

// course is what is kept of one step, in memory that does not grow with its length.
type course struct {
	windows []*worstWindow
	moments *worstMoments
	work    facts.Series[work]
	gauges  map[string]*gaugeCourse
}

// add takes a record that run has just taken.
func (f *follower) add(rec record.Record, run *facts.Run) {
	if rec.Header != nil {
		f.thresholds, f.courses = nil, map[*facts.Step]*course{}
		for _, text := range rec.Header.Thresholds {
			if t, err := threshold.Parse(text); err == nil {
				f.thresholds = append(f.thresholds, t)
			}
		}
	}
	if len(run.Steps) == 0 || f.courses == nil {
		return
	}
	step := run.Steps[len(run.Steps)-1]
	c := f.courses[step]
	switch {
	case rec.Step != nil && (step.Purpose == record.PurposeLoad || step.Purpose == record.PurposeSearch):
		f.courses[step] = f.newCourse()
	case c == nil:
	case rec.Load != nil:
		for _, w := range c.windows {
			w.add(w.slider.Add(rec.At, rec.Load, step.Measuring()))
		}
		// What a stop cuts off in the drain is no moment of the service's.
		if step.Measuring() {
			c.moments.add(c.moments.slider.Add(rec.At, rec.Load, true))
			c.work.Add(workOf(step.Step, rec.Load))
		}
	case rec.Gauge != nil && step.Measuring():
		if c.gauges[rec.Gauge.Name] == nil && len(c.gauges) < len(run.Gauges) {
			c.gauges[rec.Gauge.Name] = &gaugeCourse{last: step.Measured.From}
		}
		if g := c.gauges[rec.Gauge.Name]; g != nil {
			g.add(rec.At, rec.Gauge.Value)
		}
	}
}

func (f *follower) newCourse() *course {
	c := &course{moments: newWorstMoments(), gauges: map[string]*gaugeCourse{}}
	for _, t := range f.thresholds {
		if t.Window > 0 {
			c.windows = append(c.windows, newWorstWindow(t))
		}
	}
	return c
}

// steps returns the figures of the load steps, with their courses.
func (f *follower) steps(all study.System) []result.Step {
	steps, run := steps(all), all[0].Run
	for i, l := range all[0].Levels {
		step, c := &steps[i], f.courses[l.Whole]
		step.PercentilesMS = percentiles(l.Total.OK, f.thresholds...)
		for j, r := range l.Requests {
			step.Requests[j].PercentilesMS = percentiles(r.OK, f.thresholds...)
		}
		if c == nil {
			continue
		}
		for _, g := range run.Gauges {
			if read := c.gauges[g.Name]; read != nil {
				step.Gauges = append(step.Gauges, read.figures(g, l.Whole.Measured))
			}
		}
		if l.Whole.Ended.Span == 0 {
			continue // a plain watch sees no requests
		}
		for _, w := range c.windows {
			step.Windows = append(step.Windows, w.result(*step))
		}
		if step.Seconds >= longStep.Seconds() {
			step.WorstMoments, step.Drift = c.moments.result(*step), drift(&c.work, run.Header.Mode)
		}
	}
	return steps
}

// percentiles returns those that thresholds name, and that result.Latency lacks.
func percentiles(h record.Histogram, thresholds ...threshold.Threshold) (ms map[string]float64) {
	for _, t := range thresholds {
		q, ok := t.Quantile()
		if _, usual := (result.Latency{}).Of(t.Statistic()); !ok || usual || len(h) == 0 {
			continue
		}
		if ms == nil {
			ms = map[string]float64{}
		}
		ms[t.Statistic()] = facts.MS(h.Quantile(q))
	}
	return ms
}
