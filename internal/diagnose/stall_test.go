package diagnose

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// healthy is a service in which nothing queues, at the paces of its half seconds.
func healthy(n int, pace ...float64) scene {
	return scene{Step: users(n), perSecond: 100 * float64(n), latencyMS: 10, pace: pace, backends: append(active(n, sleeping), spare(4)...)}
}

func findingOf(t *testing.T, r *result.Result, kind result.FindingKind) result.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Kind == kind })
	if i < 0 {
		t.Fatalf("no %s among %+v", kind, r.Findings)
	}
	return r.Findings[i]
}

func TestAStallIsAFindingAndNeverACeiling(t *testing.T) {
	for name, c := range map[string]struct {
		pace         []float64
		limit        result.Limit
		at, seconds  float64
		steadyPerSec float64
	}{
		"with a steady part": {[]float64{1, 1, 1, 0, 0, 0, 0, 1}, result.None, 3.5, 2, 1600},
		"with too little":    {[]float64{1, 0, 0, 0, 0, 0, 0, 1}, result.Unknown, 2.5, 3, 0},
		"for good":           {[]float64{1, 1, 1, 1, 0, 0, 0, 0}, result.Unknown, 4, 2, 1600},
	} {
		t.Run(name, func(t *testing.T) {
			r := watched().play(healthy(1), healthy(16, c.pace...)).end(t)
			wantLimit(t, r, c.limit)
			when := findingOf(t, r, result.Stall).When
			if math.Abs(when.AtSeconds-c.at) > 0.01 || math.Abs(when.Seconds-c.seconds) > 0.01 || r.Steps[1].SteadyThroughput != c.steadyPerSec || r.Verdict.Confidence == result.High {
				t.Errorf("the stall is at %+v, the step %+v, and the confidence %s", when, r.Steps[1].SteadyThroughput, r.Verdict.Confidence)
			}
		})
	}
}

func TestALimitIsStillFoundBesideAStall(t *testing.T) {
	top := hotRow(16, 48)
	top.pace = []float64{1, 1, 1, 1, 0, 0, 0, 0, 1, 1}
	r := watched().play(hotRow(1, 48), top).end(t)
	if wantLimit(t, r, result.RowLock); math.Abs(*r.Verdict.Ceiling-48) > 0.1 || !found(r, result.Stall) {
		t.Errorf("the ceiling is %v, and the findings %+v", *r.Verdict.Ceiling, r.Findings)
	}
}

func TestAGapInTheToolsOwnClockIsItsOwnStall(t *testing.T) {
	s := watched()
	top := healthy(16, 1, 1, 1, 1, 1, 1)
	top.each = func(half int) record.Record {
		if half != 3 {
			return record.Record{}
		}
		s.at += 2 * time.Second
		return record.Record{Load: &record.Load{Span: 2 * time.Second, InFlight: 16}}
	}
	r := s.play(healthy(1), top).end(t)
	if wantLimit(t, r, result.None); findingOf(t, r, result.Stall).Object != "chokepoint" {
		t.Errorf("the findings are %+v", r.Findings)
	}
}

func TestSlowRequestsAndLowRatesAreNoStalls(t *testing.T) {
	slow := func(step record.Step, perSecond float64, pace ...float64) scene {
		return scene{Step: step, perSecond: perSecond, latencyMS: 1500, pace: pace, backends: active(max(step.Users, 1), sleeping)}
	}
	r := watched().play(slow(users(1), 2, 0, 0, 1, 0, 0, 1, 0, 0, 1), slow(users(4), 8, 0, 0, 1, 0, 0, 1, 0, 0, 1)).end(t)
	rare := scene{Step: record.Step{Rate: 0.5}, perSecond: 2, latencyMS: 10, pace: []float64{1, 0, 0, 0, 1, 0, 0, 0}}
	if other := watched().play(healthy(1), rare).end(t); found(r, result.Stall) || found(other, result.Stall) {
		t.Errorf("the findings are %+v and %+v", r.Findings, other.Findings)
	}
}

func TestARestartGetsNoVerdict(t *testing.T) {
	top := healthy(16, 1, 1, 0, 0, 1, 1, 1, 1)
	top.each = func(half int) record.Record {
		if half != 2 {
			return record.Record{}
		}
		refused := record.Requests{Name: "get", Scheduled: 900, Errors: map[string]int64{record.ErrorRefused: 900}, Failed: record.Histogram{{1, 900, 900}}}
		return record.Record{Load: &record.Load{EndedFailed: 900, Requests: []record.Requests{refused}}}
	}
	r := watched().play(healthy(1), top).end(t)
	wantLimit(t, r, result.Unknown)
	wantText(t, []string{r.Verdict.Summary}, "crashed or restarted")
}

func TestUsersWhoWaitWhileOthersAreServedAreStarved(t *testing.T) {
	top := healthy(9)
	top.Step = users(16)
	top.each = func(half int) record.Record {
		var ages record.Histogram
		for range 7 {
			ages.Add(time.Duration(half)*time.Second/2 + 2*time.Second)
		}
		return record.Record{Load: &record.Load{Ages: ages}}
	}
	r := watched().play(healthy(1), top).end(t)
	wantLimit(t, r, result.None)
	f := findingOf(t, r, result.StarvedUsers)
	if wantText(t, f.Evidence, "7 requests had waited for up to 3.50 s"); r.Verdict.Confidence == result.High {
		t.Errorf("the verdict is %+v", r.Verdict)
	}
}
