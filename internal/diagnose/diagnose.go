// Package diagnose turns a recording into a result: it builds the ladder of
// ceilings and names the lowest. It is pure. It does no I/O and reads no clock,
// so a live run and its recording give the same result, and it knows nothing
// of any particular service.
//
// Times are float64 milliseconds and rates are per second throughout.
package diagnose

import (
	"fmt"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/threshold"
)

// Diagnosis takes the records of one run, in order. It is not safe for
// concurrent use.
type Diagnosis struct {
	run facts.Run
}

// New returns a diagnosis that has seen nothing.
func New() *Diagnosis { return &Diagnosis{} }

// Add takes the next record, and keeps parts of it.
func (d *Diagnosis) Add(rec record.Record) { d.run.Add(rec) }

// Steps returns the figures of the load steps so far.
func (d *Diagnosis) Steps() []result.Step { return newStudy(&d.run).steps() }

// Result judges the records so far.
func (d *Diagnosis) Result() *result.Result {
	s := newStudy(&d.run)
	a := s.answer()
	proof := s.prove(a)
	if proof != nil && proof.Outcome == refuted {
		a = withdrawn(a, proof)
	}
	ladder := s.ladder(a)
	r := &result.Result{
		Format:     result.Format,
		Run:        s.describeRun(),
		Steps:      s.steps(),
		Verdict:    s.verdict(a, ladder, proof),
		Ceilings:   ladder.ceilings(),
		Findings:   s.findings(a),
		Fixes:      s.fixes(a, ladder),
		WouldNot:   append([]string{}, a.wouldNot...),
		RuledOut:   s.ruledOut(a),
		NotChecked: s.notChecked(),
		Warnings:   s.warnings(a),
		Proof:      proof,
		Statements: s.topStatements(),
		Blocking:   s.blocking(),
		Tap:        s.anatomy(),
		Gauges:     s.gauges(),
		Timeline:   s.timeline(),
		Sampler:    s.samplerCost(),
	}
	for _, v := range d.run.Variables {
		r.Variables = append(r.Variables, result.Variable(v))
	}
	for _, text := range d.run.Header.Thresholds {
		if t, err := threshold.Parse(text); err != nil {
			r.Thresholds = append(r.Thresholds, result.Threshold{Text: text, Detail: err.Error()})
		} else {
			r.Thresholds = append(r.Thresholds, t.Evaluate(r.Steps))
		}
	}
	return r
}

func (s *study) describeRun() result.Run {
	h := s.run.Header
	run := result.Run{
		Mode: string(h.Mode), Target: h.Target, StartedAt: h.StartedAt, Seconds: s.run.Elapsed.Seconds(),
		Unit: s.unit(), Ended: "killed", BareMS: s.bareMS,
	}
	if s.run.End != nil {
		run.Ended = string(s.run.End.Reason)
	}
	if server := s.run.Server; server != nil {
		run.Database = fmt.Sprintf("%s on PostgreSQL %s", server.Database, server.Version)
	}
	return run
}

func (s *study) samplerCost() *result.Sampler {
	if s.run.Server == nil || s.run.Counters.Span <= 0 {
		return nil
	}
	cost := &result.Sampler{Samples: s.run.Samples, Measured: s.run.Counters.SamplerCPU > 0}
	share := func(c facts.Counters) float64 {
		if cost.Measured {
			return facts.Ratio(c.SamplerCPU.Seconds(), c.Span.Seconds())
		}
		return facts.Ratio(c.SamplerWall.Seconds(), c.Span.Seconds())
	}
	cost.WholeRunCoreShare, cost.CoreShare = share(s.run.Counters), share(s.run.Counters)
	if s.top != nil && s.top.Counters.Span > 0 {
		cost.CoreShare = share(s.top.Counters)
	}
	return cost
}
