package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/facts"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// doubts each give a reason to distrust the test, or "". The gravest come first.
var doubts = []func(*study, *answer) string{
	(*study).mostlyErrors,
	(*study).droppedRequests,
	(*study).unusedDatabase,
	(*study).silentTap,
	(*study).oneKey,
	(*study).secondLock,
	(*study).drift,
	(*study).coldStart,
	(*study).noisyHost,
	(*study).workAfterLoad,
	(*study).fewHOTUpdates,
	(*study).fewRequests,
}

func (s *study) warnings(a *answer) []string {
	warnings := []string{}
	switch end := s.run.End; {
	case end == nil:
		warnings = append(warnings, "the run was killed, or its recording is cut short; this is what had been saved")
	case end.Reason == record.EndInterrupted:
		warnings = append(warnings, "the run was interrupted; this is what had been measured")
	case end.Reason == record.EndFailed:
		warnings = append(warnings, "the run stopped early: "+end.Detail)
	}
	if s.run.Server != nil && !s.run.Server.Monitor {
		warnings = append(warnings, "the role sees only its own role's activity. "+s.grantAdvice())
	}
	for _, n := range s.run.Notices {
		if n.Kind == record.NoticeWarning || n.Kind == record.NoticeLost {
			warnings = append(warnings, n.Text)
		}
	}
	if s.top == nil {
		return warnings
	}
	for _, doubt := range doubts {
		if text := doubt(s, a); text != "" {
			warnings = append(warnings, text)
		}
	}
	return warnings
}

func (s *study) mostlyErrors(*answer) string {
	for _, l := range s.levels {
		statuses := tally[int]{}
		for status, n := range l.total.Statuses {
			if status/100 == 3 && status != 304 {
				statuses[status] = float64(n)
			}
		}
		if l.failedShare-l.errorShare(record.ErrorInterrupted) > 0.5 {
			return fmt.Sprintf("MOST REQUESTS FAILED at %s (%s): the figures describe errors, not the service's work", l.load(), commonestError(l))
		}
		if statuses.sum() > 0.5*float64(l.total.Scheduled) {
			return fmt.Sprintf("MOST REPLIES WERE REDIRECTS (%d), not 2xx, at %s. They are not followed; a missing login does this", statuses.top(), l.load())
		}
	}
	return ""
}

func (s *study) droppedRequests(*answer) string {
	if n := s.top.total.Dropped; n > 0 && s.run.End != nil && s.run.End.Reason == record.EndComplete {
		return fmt.Sprintf("%s were dropped unsent at %s, as the backlog was full; the latencies leave them out", units.Count(float64(n), "request"), s.top.load())
	}
	return ""
}

func (s *study) unusedDatabase(*answer) string {
	if !s.seesDatabase() || s.watching() || s.top.Ended.EndedOK == 0 {
		return ""
	}
	if !s.usesDatabase() {
		return fmt.Sprintf("the service does not seem to use the database %s: the load caused no work there", s.run.Server.Database)
	}
	for _, id := range sortedKeys(s.cast.clients) {
		if client := s.run.Clients[id]; s.cast.clients[id] && !s.inWatchedDatabase(client) {
			return fmt.Sprintf("the service does not seem to use the database %s but %s; point --db there for its tables and counters", s.run.Server.Database, client.Database)
		}
	}
	return ""
}

func (s *study) silentTap(*answer) string {
	tap := s.run.Header.Tap
	if tap == nil || slices.ContainsFunc(s.run.Steps, func(step *facts.Step) bool { return step.Tap.RoundTrips+step.Tap.Connects > 0 }) {
		if dropped := s.top.Tap.Dropped; dropped > 0 {
			return fmt.Sprintf("the tap dropped %s, so its counts are low", units.Count(float64(dropped), "observation"))
		}
		return ""
	}
	return fmt.Sprintf("the tap saw no traffic. Point the service's database host and port at %s, with sslmode=disable, and restart it; `chokepoint tap` stays up between runs", tap.Listen)
}

func (s *study) oneKey(a *answer) string {
	if how := s.sameData(a); how != "" {
		return how + "; real traffic may spread over many keys"
	}
	return ""
}

// secondLock warns of a lock that may be stacked behind the first.
func (s *study) secondLock(a *answer) string {
	if a.queue == nil || a.queue.foreign >= 0.5 || s.tapped() {
		return ""
	}
	var tables []string
	var longestMS float64
	for _, table := range a.queue.holderWrote.ranked() {
		if t, counted := s.run.Tables[table]; !counted || t.Updates+t.Deletes > 0 {
			tables = append(tables, shortName(table))
			longestMS = max(longestMS, s.sampledHoldMS(&lockQueue{limit: result.RowLock, object: table}))
		}
	}
	if tables == nil {
		return ""
	}
	effect := "the gain"
	if longestMS > 0 {
		effect = "a fix at as little as " + s.rate(max(1000/longestMS, s.peak))
	}
	return fmt.Sprintf("the holder also writes %s; a second hot row there would show no waiter, and would cap %s. --tap can tell",
		strings.Join(tables[:min(len(tables), 3)], ", "), effect)
}

// drift compares the two halves of each step.
func (s *study) drift(*answer) string {
	for _, l := range s.levels {
		var slicesOf []facts.Slice
		for _, slice := range s.run.Timeline.Slices {
			if slice.Step == l.Step {
				slicesOf = append(slicesOf, slice)
			}
		}
		if len(slicesOf) < 4 || s.watching() {
			continue
		}
		var ended, seconds [2]float64
		for i, slice := range slicesOf {
			half := 2 * i / len(slicesOf)
			ended[half] += float64(slice.OK)
			seconds[half] += (slice.To - slice.From).Seconds()
		}
		first, second := facts.Ratio(ended[0], seconds[0]), facts.Ratio(ended[1], seconds[1])
		// Requests that end in bursts move a whole burst from one half to the other.
		lump := 2 * max(l.rate*s.bareMS/1000, 2) / seconds[0]
		if math.Abs(second-first) > 0.25*max(first, second)+lump {
			return fmt.Sprintf("throughput drifted from %s to %s within the step at %s; give it a longer --warmup or --duration", s.rate(first), s.rate(second), l.load())
		}
	}
	return ""
}

func (s *study) coldStart(*answer) string {
	if len(s.ones) < 2 {
		return ""
	}
	first, last := s.ones[0].meanForMixMS(s.top), s.ones[len(s.ones)-1].meanForMixMS(s.top)
	if min(first, last) == 0 || max(first, last) < 1.3*min(first, last)+1 || s.foreignQueue() != nil {
		return ""
	}
	cause := "the service was cold, or the host disturbed"
	if last > first {
		cause = "the load left the service slower, or the host was disturbed"
	}
	return fmt.Sprintf("one user took %s at the start and %s at the end: %s. The faster figure was used", units.Millis(first), units.Millis(last), cause)
}

func (s *study) noisyHost(*answer) string {
	cpu := s.top.cpu
	if cpu == nil || cpu.Service == nil || cpu.Busy < fullShare*cpu.Cores || cpu.Busy-cpu.Ours() < 0.25*cpu.Cores {
		return ""
	}
	return fmt.Sprintf("other programs took %s of this host's %s during the top step", units.Number(cpu.Busy-cpu.Ours()), count(cpu.Cores, "core"))
}

func (s *study) workAfterLoad(*answer) string {
	if s.settle == nil || s.settle.db.busy < 0.3 || s.poolStuck() || s.rest != nil && s.rest.db.busy > s.settle.db.busy/2 {
		return ""
	}
	return fmt.Sprintf("work went on after the load stopped (%s busy): the replies' throughput may be more than the service can keep up", count(s.settle.db.busy, "backend"))
}

func (s *study) fewHOTUpdates(a *answer) string {
	if text, matters := s.hotUpdates(a); matters {
		return text
	}
	return ""
}

func (s *study) fewRequests(a *answer) string {
	for _, l := range s.levels {
		if n := l.total.OK.Count(); n > 0 && n < 20 || n > 0 && n < 100 && l == s.top && a.resource != result.Unknown {
			percentile := "p99"
			if n < 20 {
				percentile = "p95"
			}
			return fmt.Sprintf("the step at %s has only %s, too few for a %s; give it a longer --duration", l.load(), units.Count(float64(n), "request"), percentile)
		}
	}
	return ""
}
