package study

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Class is one request name, and what one such request uses when nothing queues.
type Class struct {
	Name string
	// Weight is its share of the requests as asked for, and Share as drawn at
	// the top level.
	Weight, Share float64
	BareMS        float64
	// Apart is set when it was seen apart from the other names. Otherwise its
	// figures are the mix's, scaled by its response time.
	Apart bool

	// Samples were taken while it alone was under way. A mean over them, times
	// SpanMS, is time of one request.
	Samples []facts.Sample
	SpanMS  float64
	DB      Occupancy
	// LoneCPU is its CPU time with one user, in milliseconds.
	LoneCPU Programs
	// Trips is its round trips to the database: counted by the tap, or else a lower bound.
	Trips float64
	// Runs counts the samples in which each statement was its latest.
	Runs facts.Tally[record.StatementID]

	levels []*Level // those that ran nothing else
}

// Mean averages a figure of each class over the top level's mix.
func (s *Study) Mean(figure func(*Class) float64) float64 { return s.Weighted(s.ByClass(figure)).Sum() }

// ByClass collects a figure of each class.
func (s *Study) ByClass(figure func(*Class) float64) facts.Tally[string] {
	figures := facts.Tally[string]{}
	for _, c := range s.Classes {
		figures[c.Name] = figure(c)
	}
	return figures
}

// Weighted multiplies each class's figure by its share of the top level's mix.
func (s *Study) Weighted(figures facts.Tally[string]) facts.Tally[string] {
	return s.ByClass(func(c *Class) float64 { return c.Share * figures[c.Name] })
}

// Heaviest returns the class that has most of a figure over the mix.
func (s *Study) Heaviest(figures facts.Tally[string]) *Class {
	return s.Class(s.Weighted(figures).Top())
}

// Class returns the class of a name, or nil.
func (s *Study) Class(name string) *Class {
	if i := slices.IndexFunc(s.Classes, func(c *Class) bool { return c.Name == name }); i >= 0 {
		return s.Classes[i]
	}
	return nil
}

// Mixed reports whether the load has several request names.
func (s *Study) Mixed() bool { return len(s.Classes) > 1 }

// ClassOf returns the class that runs a statement most; nil if that is not known.
func (s *Study) ClassOf(id record.StatementID) *Class {
	if !s.Mixed() {
		return s.Classes[0]
	}
	runs := s.ByClass(func(c *Class) float64 {
		if !c.Apart {
			return 0
		}
		return max(c.Share, c.Weight) * c.SpanMS * facts.Ratio(c.Runs[id], float64(len(c.Samples)))
	})
	if runs.Sum() == 0 {
		return nil
	}
	return s.Class(runs.Top())
}

// slowestMS is the bare response time of the slowest class.
func (s *Study) slowestMS() float64 {
	times := s.ByClass(func(c *Class) float64 { return c.BareMS })
	return times[times.Top()]
}

func (s *Study) findClasses() {
	weights, mix := facts.Tally[string]{}, s.Top.Mix()
	for _, r := range s.Run.Header.Requests {
		if s.Run.Header.Flow {
			weights[r.Name]++
		} else if r.Weight > 0 {
			weights[r.Name] += r.Weight
		}
	}
	if slices.ContainsFunc(facts.Keys(mix), func(name string) bool { return weights[name] == 0 && mix[name] > 0 }) {
		weights = mix // someone else's load
	}
	if len(weights) == 0 {
		weights[mix.Top()] = 1
	}
	if weights = weights.Times(1 / weights.Sum()); mix.Sum() == 0 {
		mix = weights
	}
	for _, name := range weights.Ranked() {
		c := &Class{Name: name, Weight: weights[name], Share: mix[name]}
		c.BareMS = s.bareOf(name)
		s.Classes = append(s.Classes, c)
	}
	for _, c := range s.Classes {
		// One that no lone user drew is as fast as it ever was.
		for _, l := range s.Levels {
			if c.BareMS == 0 && len(s.Bare) > 0 {
				c.BareMS = facts.MS(l.latencyOf(c.Name).Quantile(0))
			}
		}
	}
	s.BareMS = s.Mean(func(c *Class) float64 { return c.BareMS })
}

// bareOf is a name's mean response time in the lone level in which it was
// fastest, of those that ran it often enough for a mean.
func (s *Study) bareOf(name string) float64 {
	var fastestMS float64
	var all record.Histogram
	for _, l := range slices.Concat(s.Bare, s.Probes) {
		latency := l.latencyOf(name)
		all.Merge(latency)
		if ms := facts.MS(latency.Mean()); latency.Count() >= marks.FewRequests && (fastestMS == 0 || ms < fastestMS) {
			fastestMS = ms
		}
	}
	if fastestMS == 0 {
		return facts.MS(all.Mean())
	}
	return fastestMS
}

// measureClasses reads what each class uses: from its probe; else from the
// samples of a lone user that fell within its requests; else from the mix.
func (s *Study) measureClasses() {
	if s.Top.Step != s.Top.Whole {
		s.Classes = nil
		s.findClasses() // in the steady part's mix
	}
	mixSamples, mixSpanMS, _ := s.pool(s.Bare)
	mixDB, during := s.occupy(mixSamples), s.samplesByRequest()
	for _, c := range s.Classes {
		if c.levels = s.Bare; s.Mixed() {
			c.levels = slices.DeleteFunc(slices.Clone(s.Probes), func(l *Level) bool {
				return l.Probe != c.Name || l.MeanMS == 0 || l.Gap || l.Unsteady
			})
		}
		switch {
		case len(c.levels) > 0:
			c.Apart = true
			c.Samples, c.SpanMS, c.LoneCPU = s.pool(c.levels)
			if s.Mixed() {
				c.SpanMS *= c.BareMS / c.levels[0].MeanMS // a disturbed probe stretches every part alike
			}
		case len(during[c.Name]) >= marks.FewSamples:
			c.Apart, c.Samples, c.SpanMS = true, during[c.Name], c.BareMS
		default:
			c.Apart, c.Samples, c.SpanMS = !s.Mixed(), mixSamples, mixSpanMS*facts.Ratio(c.BareMS, s.BareMS)
			c.DB = mixDB.Over(c.SpanMS)
			continue
		}
		c.DB, c.Runs = s.occupy(c.Samples).Over(c.SpanMS), s.statementsRun(c)
	}
	s.shareOutCPU()
}

// pool joins levels of one user: their samples, the time from one request to
// the next, and a request's CPU time.
func (s *Study) pool(levels []*Level) (samples []facts.Sample, spanMS float64, cpu Programs) {
	var seconds, requests, timed float64
	for _, l := range levels {
		samples = append(samples, l.Samples.List...)
		seconds += l.Seconds()
		requests += l.EndedRate * l.Seconds()
		if used := l.RequestCores(); l.CPU != nil || used.Sum() > 0 {
			cpu = cpu.plus(used.Times(1000 * l.Seconds()))
			timed += l.EndedRate * l.Seconds()
		}
	}
	return samples, 1000 * facts.Ratio(seconds, requests), cpu.Times(facts.Ratio(1, timed))
}

// samplesByRequest splits a lone user's samples by the request that was under way.
func (s *Study) samplesByRequest() map[string][]facts.Sample {
	samples := map[string][]facts.Sample{}
	for _, l := range s.Ones {
		for _, sample := range l.Samples.List {
			if sample.During != "" {
				samples[sample.During] = append(samples[sample.During], sample)
			}
		}
	}
	return samples
}

// statementsRun counts a class's statements. An idle backend shows its last
// one, which is the class's if it ended within one of its response times.
func (s *Study) statementsRun(c *Class) facts.Tally[record.StatementID] {
	runs := facts.Tally[record.StatementID]{}
	for _, sample := range c.Samples {
		for _, b := range sample.Backends {
			justNow := len(c.levels) > 0 && float64(b.StateUS) < min(1000*c.BareMS, float64((sample.At-c.levels[0].Measured.From).Microseconds()))
			if s.Ours(b) && (facts.Busy(b) || justNow) {
				runs[b.Statement]++
			}
		}
	}
	return runs
}

// shareOutCPU gives the classes that no level ran alone their part of the mix's
// CPU time: the database's by their time on its cores, the rest by their time outside it.
func (s *Study) shareOutCPU() {
	_, _, mix := s.pool(s.Bare)
	onCore := func(c *Class) float64 { return c.DB.OnCore.Sum() }
	outside := func(c *Class) float64 { return max(c.BareMS-c.DB.InStatement(), 0) }
	meanOnCore, meanOutside := s.Mean(onCore), s.Mean(outside)
	for _, c := range s.Classes {
		if len(c.levels) == 0 {
			c.LoneCPU = mix
			if meanOnCore > 0 {
				c.LoneCPU.Database *= onCore(c) / meanOnCore
			}
			if meanOutside > 0 {
				c.LoneCPU.Service *= outside(c) / meanOutside
			}
		}
		// A lone step may be too short for an endpoint to have seen it.
		unseen := func(far func(*Level) *Far) bool {
			return far(s.Top) != nil && (len(c.levels) == 0 || slices.ContainsFunc(c.levels, func(l *Level) bool { return far(l) == nil }))
		}
		if unseen(func(l *Level) *Far { return l.FarDatabase }) {
			c.LoneCPU.Database = s.Top.PerRequestMS(s.Top.FarDatabase.Requests) * facts.Ratio(onCore(c), meanOnCore)
		}
		if unseen(func(l *Level) *Far { return l.FarService }) {
			c.LoneCPU.Service = s.Top.PerRequestMS(s.Top.FarService.Requests) * facts.Ratio(outside(c), meanOutside)
		}
	}
}

// Probed reports whether a level ran the class and nothing else.
func (c *Class) Probed() bool { return len(c.levels) > 0 }

// WaitMS is how much longer than alone the class took at the top level.
func (s *Study) WaitMS(c *Class) float64 {
	return max(facts.MS(s.Top.latencyOf(c.Name).Mean())-c.BareMS, 0)
}

// FastestMS is about the least time that a request of the class ever took.
func (s *Study) FastestMS(c *Class) float64 {
	var all record.Histogram
	for _, l := range slices.Concat(s.Levels, s.Lone()) {
		all.Merge(l.latencyOf(c.Name))
	}
	return facts.MS(all.Quantile(marks.Negligible))
}

// Writes reports whether a class was seen to write, or to lock rows.
func (s *Study) Writes(c *Class) bool {
	return slices.ContainsFunc(c.Samples, func(sample facts.Sample) bool {
		return slices.ContainsFunc(sample.Backends, func(b record.Backend) bool { return b.Wrote && s.Ours(b) })
	})
}
