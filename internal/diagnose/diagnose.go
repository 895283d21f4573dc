// Package diagnose turns a recording into a result:
//
//	facts → study → resource (an estimator each) → model (ranking, ladder, predictor) → explain
//
// It is pure. It does no I/O and reads no clock, so a live run and its recording
// give the same result, and it knows nothing of any particular service.
package diagnose

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/proof"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// Diagnosis takes the records of one run, in order. It is not safe for
// concurrent use.
type Diagnosis struct {
	system     facts.System
	follower   follower
	estimators []resource.Estimator
}

// New returns a diagnosis that has seen nothing.
func New() *Diagnosis { return &Diagnosis{estimators: resource.Estimators()} }

// Add takes the next record, and keeps parts of it.
func (d *Diagnosis) Add(rec record.Record) {
	d.system.Add(rec)
	d.follower.add(rec, d.system.Main())
}

// Steps returns the figures of the load steps so far.
func (d *Diagnosis) Steps() []result.Step { return d.follower.steps(study.New(&d.system)) }

// RequestsPerArrival is above 1 when a rate counts passes through flows.
func (d *Diagnosis) RequestsPerArrival() float64 { return d.system.Main().Header.RequestsPerArrival() }

// Draining reports whether a gauge is still well above where it began, so that
// it is worth watching for longer after the load.
func (d *Diagnosis) Draining() bool {
	return slices.ContainsFunc(d.system.Main().Gauges, func(g *facts.Gauge) bool { return !study.Drained(g) })
}

// ProofPlan returns the experiment for the verdict so far, or nil if none applies.
func (d *Diagnosis) ProofPlan() *proof.Plan {
	c := d.judge()
	if c.Judgement == nil {
		return nil
	}
	plan, _ := proof.For(c.Study, c.Judgement.Limit)
	return plan
}

func (d *Diagnosis) judge() explain.Case {
	c := explain.Case{Study: study.New(&d.system).Lead()}
	if c.Damage() != study.Intact {
		c.Proof = proof.Judge(c.Study, nil)
		return c
	}
	m := resource.Model(c.System, d.estimators)
	c.Judgement = m.Judge()
	limit := c.Judgement.Limit
	if limit != nil {
		c.Study = c.System.Of(limit.Server)
	}
	switch c.Proof = proof.Judge(c.Study, limit); {
	case c.Proof == nil || len(c.Proof.Arms) == 0:
	case c.Proof.Outcome == proof.Refuted:
		c.Withdrawn, c.Judgement = limit, m.Judge(limit.ID)
	case c.Proof.Arms[0].Measured > limit.PerSecond():
		// The control is a measurement of the ceiling too.
		m.Best = model.Measured{Rate: c.Proof.Arms[0].Measured, Seconds: m.Best.Seconds, Mix: limit.Mix}
		c.Judgement = m.Judge()
	}
	if limit = c.Judgement.Limit; limit != nil {
		c.Study = c.System.Of(limit.Server)
	}
	return c
}

// Result judges the records so far.
func (d *Diagnosis) Result() *result.Result {
	c := d.judge()
	s, all, h := c.Study, c.System, d.system.Main().Header
	r := &result.Result{
		Format: result.Format,
		Run: result.Run{
			Mode: string(h.Mode), Target: h.Target, StartedAt: h.StartedAt, Seconds: d.system.Main().Elapsed.Seconds(), Ended: "killed", BareMS: s.BareMS,
		},
		Steps: d.follower.steps(all), Requests: classes(all), Background: background(all), Statements: statements(all),
		Tap: anatomy(all), Gauges: gauges(s), Timeline: timeline(all), Sampler: samplerCost(all[0]),
	}
	if d.system.Main().End != nil {
		r.Run.Ended = string(d.system.Main().End.Reason)
	}
	r.Profile = profile(all)
	c.Write(r)
	if c.Judgement != nil && c.Judgement.Limit != nil {
		r.Predictor = predictor{c.Judgement, resource.UsualChanges(s), explain.Labels(c), h.RequestsPerArrival()}
	}
	for _, v := range d.system.Main().Variables {
		r.Variables = append(r.Variables, result.Variable(v))
	}
	if d.system.Main().Search != nil {
		d.addCapacity(c, r)
		return r
	}
	for _, text := range h.Thresholds {
		if t, err := threshold.Parse(text); err != nil {
			r.Thresholds = append(r.Thresholds, result.Threshold{Text: text, Detail: err.Error()})
		} else {
			r.Thresholds = append(r.Thresholds, t.Evaluate(r))
		}
	}
	return r
}
