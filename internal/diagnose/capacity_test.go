package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// searching ramps a hot row of 10 ms, whose ceiling is 100 a second.
func searching(search record.Search, server *record.Server, thresholds ...string) *script {
	s := newScript(record.Header{Requests: []record.RequestInfo{{Name: "get", Weight: 1}}, Thresholds: thresholds}, server)
	s.emit(record.Record{Search: &search})
	return s.play(hotRow(1, 100), hotRow(4, 100), hotRow(16, 100))
}

func atRandom(perSecond, latencyMS float64) scene {
	return scene{Step: record.Step{Purpose: record.PurposeSearch, Rate: perSecond, Random: true, Long: true}, perSecond: perSecond, latencyMS: latencyMS}
}

func passed(r *result.Result) bool {
	return !slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return !t.Passed })
}

func TestACapacityHasItsFailureItsVerdictAndAPlan(t *testing.T) {
	r := searching(record.Search{GoalTimes: 3}, monitored(), "p95 < 50ms").play(atRandom(70, 48), atRandom(76, 62)).end(t)
	c := r.Capacity
	if c.Outcome != result.CapacityFound || c.Rate != 70 || c.FailsAt != 76 || !c.Confirmed || c.BrokenBy != "p95 < 50ms" || c.Verdict.Limit != result.RowLock {
		t.Fatalf("want 70, failing at 76 on the row: %+v", c)
	}
	if len(r.Steps) != 3 || !r.Thresholds[0].Passed || passed(r) {
		t.Errorf("the ramp's steps stay apart, and only the goal fails: %+v", r.Thresholds)
	}
	if c.Goal != 210 || len(c.Plan) == 0 || c.Plan[0].Limit != result.RowLock || c.Plan[len(c.Plan)-1].Reaches < c.Goal || !*c.Reachable {
		t.Errorf("the plan should lift the row to 210: %+v", c.Plan)
	}
	wantText(t, strings.Split(c.Outlook, "\n"), "No number of replicas will do: they all share one row of stock")
	wantText(t, strings.Split(c.Outlook, "\n"), "The pool never filled")
	wantText(t, strings.Split(c.Outlook, "\n"), "The plan's figures stop at 3 times the goal")
}

func TestAGoalThatIsMetPassesWithoutAPlan(t *testing.T) {
	r := searching(record.Search{Goal: 60}, monitored(), "p95 < 50ms").play(atRandom(70, 48), atRandom(76, 62)).end(t)
	if c := r.Capacity; !*c.GoalMet || c.Plan != nil || !passed(r) {
		t.Errorf("want a pass: %+v", c)
	}
}

func TestWithoutADatabaseThereIsACapacityButNoPlan(t *testing.T) {
	c := searching(record.Search{Goal: 200}, nil, "p95 < 50ms").play(atRandom(70, 48), atRandom(76, 62)).end(t).Capacity
	if c.Rate != 70 || c.Plan != nil || c.Reachable != nil || c.Replicas != 0 || !strings.Contains(c.Outlook, "--db") {
		t.Errorf("want no guess at replicas: %+v", c)
	}
}

func TestOnlyTheLightestLoadShowsThatThereIsNoCapacity(t *testing.T) {
	for rate, want := range map[float64]result.CapacityOutcome{4: result.CapacityNone, 30: result.CapacityUnknown} {
		r := searching(record.Search{}, monitored(), "p95 < 5ms").play(atRandom(70, 48), atRandom(rate, 10)).end(t)
		if c := r.Capacity; c.Outcome != want || c.Rate != 0 || c.FailsAt != rate || passed(r) {
			t.Errorf("after failing at %v: %+v", rate, c)
		}
	}
}

func TestARateMustLastAndLoseNothingWhateverTheThresholdsSay(t *testing.T) {
	shedding, gauged := atRandom(76, 20), atRandom(76, 20)
	shedding.failing = map[string]int64{"503": 10}
	gauged.pace = slices.Repeat([]float64{1}, 16)
	gauged.each = func(half int) record.Record {
		return record.Record{Gauge: &record.Gauge{Name: "jobs", Value: float64(20 * half), Live: true}}
	}
	piling := atRandom(76, 20)
	piling.backlogEach = 20
	for name, c := range map[string]struct {
		scene
		by, says string
	}{
		"shed":  {shedding, result.BrokenByFailures, "503"},
		"gauge": {gauged, result.BrokenByBacklog, "the gauge jobs climbed by 40 a second"},
		"queue": {piling, result.BrokenByBacklog, "the requests under way grew by 40 a second"},
	} {
		found := searching(record.Search{Goal: 200}, monitored(), "p95 < 5s").play(atRandom(70, 20), c.scene).end(t).Capacity
		if found.Rate != 70 || found.BrokenBy != c.by || !strings.Contains(found.Summary, c.says) || name == "gauge" && found.Plan != nil {
			t.Errorf("%s: %+v", name, found)
		}
	}
}

func TestACapacityFarUnderTheLadderGetsNoVerdictAndNoPlan(t *testing.T) {
	c := searching(record.Search{Goal: 200}, monitored(), "p95 < 500ms").play(atRandom(20, 400), atRandom(22, 600)).end(t).Capacity
	if c.Verdict.Limit != result.Unknown || c.Plan != nil {
		t.Errorf("a row that is a fifth full explains no half second: %+v", c)
	}
}

func TestAStallMakesOneStepVoidAndThenCounts(t *testing.T) {
	stalled := func(rate float64) scene {
		c := atRandom(rate, 900)
		c.pace = []float64{1, 0, 0, 0, 0, 1}
		return c
	}
	r := searching(record.Search{}, monitored(), "p95 < 50ms").play(stalled(60), atRandom(70, 48), stalled(76)).end(t)
	if c := r.Capacity; c.Rate != 70 || c.FailsAt != 76 || len(c.Steps) != 2 {
		t.Errorf("want 70, failing at 76: %+v", c)
	}
	wantText(t, r.Warnings, "The search left out 1 step")
}

func TestAThresholdOnARequestThatWasNotSentConfirmsNothing(t *testing.T) {
	r := searching(record.Search{}, monitored(), "p95{refund} < 50ms").play(atRandom(70, 48)).end(t)
	if r.Capacity.Confirmed || passed(r) {
		t.Errorf("want no confirmation, and a failed threshold: %+v", r.Capacity)
	}
}

func TestARateOfFlowsCountsPassesAndNotRequests(t *testing.T) {
	header := record.Header{Flow: true, Requests: []record.RequestInfo{{Name: "get"}, {Name: "get"}, {Name: "get"}}}
	behind := hotRow(16, 100)
	behind.Step, behind.owed = record.Step{Rate: 60}, 40
	r := newScript(header, monitored()).play(hotRow(1, 100), behind).end(t)
	if wantLimit(t, r, result.RowLock); !r.Steps[1].Saturated || r.Steps[1].Rate != 60 || strings.Contains(r.Verdict.Summary, "kept up") {
		t.Errorf("100 req/s are far behind 60 passes of three: %s", r.Verdict.Summary)
	}
}
