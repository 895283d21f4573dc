package diagnose

import (
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func steps(all study.System) []result.Step {
	s, steps := all[0], []result.Step{}
	for _, l := range s.Levels {
		step := result.Step{
			Users: l.Users, Rate: l.Step.Rate, Random: l.Random, Seconds: l.Whole.Seconds(), Figures: figures(l.Total),
			Throughput:     l.Whole.Throughput(),
			BytesPerSecond: float64(l.Ended.Bytes) / l.Whole.Seconds(),
			Saturated:      !l.Unsteady && s.PressureAt(l) == study.Saturated,
			Time:           timeParts(s, l),
			CPU:            cpuFigures(l.CPU),
			ServerTiming:   timings(l.Total.Timings),
			Events:         events(all, l),
		}
		if s.Watching() {
			c := s.WatchedCounters(l.Step)
			step.Throughput = l.Rate
			step.Scheduled, step.OK, step.Failed = c.Transactions, c.Transactions-c.Rollbacks, c.Rollbacks
		}
		for _, stall := range s.Stalls {
			if stall.Level == l && !stall.Usual {
				step.Stalls = append(step.Stalls, explain.When(stall.Period))
			}
		}
		if step.Stalls != nil {
			if step.Events = append(step.Events, "stall"); !l.Unsteady {
				step.SteadyThroughput = l.Throughput()
			}
		}
		for _, r := range l.Requests {
			share := facts.Ratio(float64(r.OK.Count()), float64(step.OK))
			step.Requests = append(step.Requests, result.Request{Name: r.Name, Figures: figures(r), Throughput: share * step.Throughput})
		}
		for _, n := range l.Replicas {
			step.ReplicaShares = append(step.ReplicaShares, facts.Ratio(float64(n), float64(step.OK+step.Failed)))
		}
		for _, t := range l.Traces {
			step.Traces = append(step.Traces, result.Trace{
				Name: t.Name, StartMS: facts.MS(t.Start), QueuedMS: facts.MS(t.Queued), LatencyMS: facts.MS(t.Latency),
				Status: t.Status, Error: t.Error, Spans: timings(t.Timings),
			})
		}
		steps = append(steps, step)
	}
	return steps
}

func figures(r *record.Requests) result.Figures {
	f := result.Figures{
		OK: r.OK.Count(), Failed: r.Failed.Count(), Dropped: r.Dropped,
		LatencyMS: latency(r.OK), FailedLatencyMS: latency(r.Failed),
		Errors: map[string]int64{}, Statuses: r.Statuses,
	}
	f.Scheduled = f.OK + f.Failed + f.Dropped
	f.CutOff = max(r.Scheduled-f.Scheduled, 0) // a killed run could not count them
	maps.Copy(f.Errors, r.Errors)
	return f
}

func latency(h record.Histogram) result.Latency {
	at := func(q float64) float64 { return facts.MS(h.Quantile(q)) }
	return result.Latency{Mean: facts.MS(h.Mean()), P50: at(0.5), P75: at(0.75), P90: at(0.9), P95: at(0.95), P99: at(0.99), Max: at(1)}
}

func timings(sums []record.Timing) []result.TimePart {
	var parts []result.TimePart
	for _, t := range sums {
		parts = append(parts, result.TimePart{Name: t.Name, MS: facts.MS(t.Total) / float64(max(t.Count, 1))})
	}
	return parts
}

func cpuFigures(cpu *study.Books) *result.CPU {
	if cpu == nil {
		return nil
	}
	figures := &result.CPU{Cores: cpu.Cores, Busy: cpu.Busy, Generator: cpu.Generator(), Unaccounted: cpu.Unaccounted}
	for _, name := range cpu.Named.Ranked() {
		if cpu.Named[name] >= marks.CPUTick {
			figures.Others = append(figures.Others, result.ProgramCPU{Name: name, Cores: cpu.Named[name]})
		}
	}
	if cpu.Database != nil {
		figures.Database = &cpu.Database.Used
	}
	if cpu.Service != nil {
		figures.Service = &cpu.Service.Used
	}
	return figures
}

func events(all study.System, l *study.Level) []string {
	var events []string
	add := func(event string, happened func(*study.Level) bool) {
		if all.Any(func(s *study.Study) bool { return happened(s.Same(l)) }) {
			events = append(events, event)
		}
	}
	add("checkpoint", func(l *study.Level) bool { return l.Counters.Checkpoints > 0 })
	add("autovacuum", func(l *study.Level) bool { return l.Autovacuum })
	add("gap", func(l *study.Level) bool { return l.Gap || len(l.Lost) > 0 })
	return events
}

// timeParts splits a request's time into the bare work and the queues: lock
// waits in full, what load adds to the database's other parts, and the rest.
func timeParts(s *study.Study, l *study.Level) []result.TimePart {
	loaded := func(figure func(*study.Level) float64) float64 {
		return l.PerRequestMS(s.System.Sum(func(s *study.Study) float64 { return figure(s.Same(l)) }))
	}
	bare := func(figure func(*study.Class) float64) float64 {
		return s.System.Sum(func(s *study.Study) float64 { return s.Mean(figure) })
	}
	totalMS := l.PerRequestMS(l.Present)
	switch {
	case s.Watching():
		totalMS = loaded(func(l *study.Level) float64 { return l.DB.Busy })
	case l.Users <= 1 || l.FailedShare > marks.Broken:
		totalMS = l.MeanMS
	}
	if totalMS == 0 {
		return nil
	}
	parts := []result.TimePart{{Name: result.PartWorking}}
	leftMS := totalMS
	add := func(name string, partMS float64) {
		if partMS = min(partMS, leftMS); partMS >= marks.Negligible/2*totalMS {
			parts, leftMS = append(parts, result.TimePart{Name: name, MS: partMS}), leftMS-partMS
		}
	}
	workingMS := min(s.BareMS-bare(func(c *study.Class) float64 { return c.DB.LockWaits() }), totalMS)
	leftMS -= max(workingMS, 0)
	for _, part := range []string{
		result.PartRowLock, result.PartTableLock, result.PartOtherLock,
		result.PartCommit, result.PartIO, result.PartInternal, result.PartUnknown, result.PartCPU,
	} {
		partMS := loaded(func(l *study.Level) float64 { return l.DB.Parts[part] })
		if !facts.IsLockPart(part) {
			partMS -= bare(func(c *study.Class) float64 { return c.DB.Parts[part] })
		}
		add(part, partMS)
	}
	if s.BareMS > 0 && !slices.Contains(s.Bare, l) {
		add(result.PartPooler, l.PerRequestMS(s.System.Sum(func(s *study.Study) float64 { return s.PoolerQueue(s.Same(l)) })))
		if limit := float64(l.Step.Connections); limit > 0 && l.Present > limit {
			add(result.PartGenerator, totalMS*(1-limit/l.Present))
		}
		if s.SeesDatabase() {
			add(result.PartService, leftMS)
		} else {
			add(result.PartQueued, leftMS)
		}
	}
	parts[0].MS = max(workingMS, 0) + leftMS
	return parts
}
