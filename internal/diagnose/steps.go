package diagnose

import (
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func (s *study) steps() []result.Step {
	steps := []result.Step{}
	for _, l := range s.levels {
		step := result.Step{
			Users: l.Users, Rate: l.Rate, Seconds: l.Seconds(), Figures: figures(l.total),
			Throughput:     l.Throughput(),
			BytesPerSecond: float64(l.Ended.Bytes) / l.Seconds(),
			Saturated:      s.pressureAt(l) == saturated,
			Time:           s.timeParts(l),
			CPU:            cpuFigures(l.cpu),
			ServerTiming:   timings(l.total.Timings),
			Events:         events(l),
		}
		if s.watching() {
			c := watchedCounters(l.Step, s.run)
			step.Throughput = l.rate
			step.Scheduled, step.OK, step.Failed = c.Transactions, c.Transactions-c.Rollbacks, c.Rollbacks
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
				Name: t.Name, StartMS: ms(t.Start), QueuedMS: ms(t.Queued), LatencyMS: ms(t.Latency),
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
	// A killed run has scheduled requests whose end it never saw.
	f.Dropped += max(r.Scheduled-f.OK-f.Failed-f.Dropped, 0)
	f.Scheduled = f.OK + f.Failed + f.Dropped
	maps.Copy(f.Errors, r.Errors)
	return f
}

func latency(h record.Histogram) result.Latency {
	at := func(q float64) float64 { return ms(h.Quantile(q)) }
	return result.Latency{Mean: ms(h.Mean()), P50: at(0.5), P75: at(0.75), P90: at(0.9), P95: at(0.95), P99: at(0.99), Max: at(1)}
}

func timings(sums []record.Timing) []result.TimePart {
	var parts []result.TimePart
	for _, t := range sums {
		parts = append(parts, result.TimePart{Name: t.Name, MS: ms(t.Total) / float64(max(t.Count, 1))})
	}
	return parts
}

func cpuFigures(cpu *facts.CPU) *result.CPU {
	if cpu == nil {
		return nil
	}
	figures := &result.CPU{Cores: cpu.Cores, Busy: cpu.Busy, Generator: cpu.Generator()}
	if cpu.Database != nil {
		figures.Database = &cpu.Database.Used
	}
	if cpu.Service != nil {
		figures.Service = &cpu.Service.Used
	}
	return figures
}

func events(l *level) []string {
	var events []string
	if l.Counters.Checkpoints > 0 {
		events = append(events, "checkpoint")
	}
	if l.Autovacuum {
		events = append(events, "autovacuum")
	}
	if l.Gap {
		events = append(events, "gap")
	}
	return events
}

// timeParts splits a request's time into the bare work and the queues: lock
// waits in full, what load adds to the database's other parts, and the rest.
func (s *study) timeParts(l *level) []result.TimePart {
	totalMS := l.perRequestMS(l.present)
	switch {
	case s.watching():
		totalMS = l.perRequestMS(l.db.busy)
	case l.Users <= 1 || l.failedShare > 0.2:
		totalMS = l.meanMS
	}
	if totalMS == 0 {
		return nil
	}
	parts := []result.TimePart{{Name: result.PartWorking}}
	leftMS := totalMS
	add := func(name string, partMS float64) {
		if partMS = min(partMS, leftMS); partMS >= 0.02*totalMS {
			parts, leftMS = append(parts, result.TimePart{Name: name, MS: partMS}), leftMS-partMS
		}
	}
	workingMS := min(s.bareMS-s.barePerRequestMS(func(l *level) float64 { return l.db.lockWaits() }), totalMS)
	leftMS -= max(workingMS, 0)
	for _, part := range []string{
		result.PartRowLock, result.PartTableLock, result.PartOtherLock,
		result.PartCommit, result.PartIO, result.PartInternal, result.PartCPU,
	} {
		partMS := l.perRequestMS(l.db.parts[part])
		if !isLockPart(part) {
			partMS -= s.barePartMS(part)
		}
		add(part, partMS)
	}
	if s.bareMS > 0 && !slices.Contains(s.bare, l) {
		if limit := float64(l.Connections); limit > 0 && l.present > limit {
			add(result.PartGenerator, totalMS*(1-limit/l.present))
		}
		if s.seesDatabase() {
			add(result.PartService, leftMS)
		} else {
			add(result.PartQueued, leftMS)
		}
	}
	parts[0].MS = max(workingMS, 0) + leftMS
	return parts
}

func (s *study) timeline() []result.Moment {
	var moments []result.Moment
	for _, slice := range s.run.Timeline.Slices {
		seconds := (slice.To - slice.From).Seconds()
		m := result.Moment{
			AtSeconds: slice.From.Seconds(), Seconds: seconds,
			Step:            slices.IndexFunc(s.levels, func(l *level) bool { return l.Step == slice.Step }),
			Throughput:      facts.Ratio(float64(max(slice.OK, 0)), seconds),
			FailedPerSecond: facts.Ratio(float64(slice.Failed), seconds),
			P95MS:           ms(slice.Latency.Quantile(0.95)),
			Waiting:         float64(slice.Outstanding),
			Gauges:          slice.Gauges, Gap: slice.Gap,
		}
		if slice.Samples > 0 {
			m.Backends = map[string]float64{}
			for part, n := range slice.Backends {
				m.Backends[part] = float64(n) / float64(slice.Samples)
			}
		}
		moments = append(moments, m)
	}
	return moments
}
