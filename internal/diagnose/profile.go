package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/explain"
	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/diagnose/study"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// maxFailedForWork is the share of failures past which a level's work is not
// that of its requests: a failure may do next to none.
const maxFailedForWork = 0.05

// profile gathers what a comparison needs of each request name.
func profile(all study.System) *result.Profile {
	s := all[0]
	if s.Top == nil {
		return nil
	}
	p := &result.Profile{Planned: planned(s.Run.Header), Alone: map[string]result.Work{}, Statements: sightings(all)}
	for _, l := range s.Levels {
		step := result.StepProfile{Requests: map[string]result.Course{}, Work: usedIn(all, l)}
		for _, r := range l.Requests {
			step.Requests[r.Name] = courseOf(r.OK, l.Whole.Batches.ByName[r.Name])
		}
		p.Steps = append(p.Steps, step)
	}
	for _, l := range s.Probes {
		if w := usedIn(all, l); w.Requests > 0 && l.Probe != "" {
			p.Alone[l.Probe] = w
		}
	}
	return p
}

func planned(h record.Header) map[string]result.Planned {
	if h.Mode != record.ModeRun || len(h.Requests) == 0 {
		return nil
	}
	weights, thinkMS := facts.Tally[string]{}, facts.Tally[string]{}
	for _, r := range h.Requests {
		if h.Flow {
			r.Weight = cmp.Or(r.Weight, 1)
		}
		if r.Weight > 0 {
			weights[r.Name] += r.Weight
			thinkMS[r.Name] += r.Weight * facts.MS(r.Think)
		}
	}
	plan, sum := map[string]result.Planned{}, weights.Sum()
	for name, weight := range weights {
		plan[name] = result.Planned{Share: weight / sum, ThinkMS: thinkMS[name] / weight}
	}
	return plan
}

func courseOf(ok record.Histogram, batches []facts.Batch) (c result.Course) {
	for _, b := range ok {
		c.Latencies = append(c.Latencies, result.Latencies{MS: facts.MS(record.Histogram{b}.Mean()), Count: b[1]})
	}
	for _, b := range batches {
		n := b.OK.Count()
		if n > 0 {
			c.P50MS, c.P95MS = append(c.P50MS, facts.MS(b.OK.Quantile(0.5))), append(c.P95MS, facts.MS(b.OK.Quantile(0.95)))
		}
		if n+b.Failed > 0 {
			c.FailedShare = append(c.FailedShare, float64(b.Failed)/float64(n+b.Failed))
		}
	}
	return c
}

func spreadOf(h record.Histogram) float64 {
	var squares float64
	mean := facts.MS(h.Mean())
	for _, b := range h {
		off := facts.MS(record.Histogram{b}.Mean()) - mean
		squares += float64(b[1]) * off * off
	}
	return facts.Ratio(math.Sqrt(facts.Ratio(squares, float64(h.Count()))), mean)
}

func usedIn(all study.System, l *study.Level) result.Work {
	if l.FailedShare > maxFailedForWork || l.Whole.Ended.EndedOK == 0 {
		return result.Work{}
	}
	w := result.Work{
		Requests: float64(l.Whole.Ended.EndedOK + l.Whole.Ended.EndedFailed), Spread: spreadOf(l.Total.OK),
		ServiceCPUMS: l.PerRequestMS(all.Lead().Same(l).RequestCores().Service),
	}
	for _, s := range all {
		there := s.Same(l)
		w.DatabaseCPUMS += l.PerRequestMS(there.RequestCores().Database)
		if slices.ContainsFunc(s.Levels, func(l *study.Level) bool { return l.Whole.Tap.Transactions > 0 }) {
			addCounts(&w.Tapped, s, there.Whole, w.Requests, tapCounts)
		}
		if !there.Gap && slices.ContainsFunc(s.Levels, func(l *study.Level) bool { return len(l.Whole.Statements) > 0 }) {
			addCounts(&w.Counted, s, there.Whole, float64(l.EndedEver), serverCounts)
		}
	}
	return w
}

// countSource reads a step's calls and round trips, and the time that they cover.
type countSource func(*facts.Step) (calls, trips facts.Tally[record.StatementID], seconds float64)

func tapCounts(step *facts.Step) (calls, trips facts.Tally[record.StatementID], seconds float64) {
	calls, trips = facts.Tally[record.StatementID]{}, facts.Tally[record.StatementID]{}
	for _, kind := range step.Tap.Kinds {
		for _, g := range kind.Steps {
			calls[g.Statement] += float64(g.Calls)
			trips[g.Statement] += float64(g.RoundTrips)
		}
	}
	return calls, trips, step.Seconds()
}

func serverCounts(step *facts.Step) (calls, trips facts.Tally[record.StatementID], seconds float64) {
	calls = facts.Tally[record.StatementID]{}
	for id, used := range step.Statements {
		calls[id] = float64(used.Calls)
	}
	return calls, nil, max(step.Counters.Span.Seconds(), step.Seconds())
}

// addCounts adds a server's counts for each request, less what goes on at rest too.
func addCounts(sum *result.Counts, s *study.Study, step *facts.Step, requests float64, read countSource) {
	if sum.Servers = append(sum.Servers, s.Run.Node); sum.Calls == nil {
		sum.Calls, sum.RoundTrips = map[string]float64{}, map[string]float64{}
	}
	rest := &facts.Step{}
	if s.Rest != nil {
		rest = s.Rest.Whole
	}
	calls, trips, seconds := read(step)
	restCalls, restTrips, restSeconds := read(rest)
	rests := facts.Ratio(seconds, restSeconds)
	for _, id := range facts.Keys(calls) {
		text := s.Statement(id).Text
		sum.Calls[text] += max(calls[id]-rests*restCalls[id], 0) / requests
		sum.RoundTrips[text] += max(trips[id]-rests*restTrips[id], 0) / requests
	}
}

func sightings(all study.System) map[string]result.Sighting {
	seen := map[string]result.Sighting{}
	for _, id := range facts.Keys(all[0].Run.Statements) {
		statement := all[0].Statement(id)
		seen[statement.Text] = result.Sighting{Code: explain.Code(all[0], id), Cut: statement.Partial}
	}
	for _, s := range all {
		for _, c := range s.Classes {
			for id, samples := range c.Runs {
				if text := s.Statement(id).Text; text != "" && samples > seen[text].Samples {
					sighting := seen[text]
					sighting.Request, sighting.Samples = c.Name, samples
					seen[text] = sighting
				}
			}
		}
	}
	return seen
}
