package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

func TestPastTheCeilingEvenASlowlyGrowingQueueCannotLast(t *testing.T) {
	creeping := atRandom(102, 400)
	creeping.backlogEach = 1
	c := searching(record.Search{}, nil, "p95 < 5s").play(atRandom(96, 200), creeping).end(t).Capacity
	if c.Rate != 96 || c.BrokenBy != result.BrokenByBacklog {
		t.Errorf("102 a second are past a ceiling of 100: %+v", c)
	}
}

func withGauge(c scene, perSecond float64, live bool) scene {
	c.pace = slices.Repeat([]float64{1}, 20)
	c.each = func(half int) record.Record {
		return record.Record{Gauge: &record.Gauge{Name: "jobs", Value: perSecond * float64(half) / 2, Live: live}}
	}
	return c
}

func TestASlowWorkerIsNotNoCapacity(t *testing.T) {
	// The worker does 2 jobs a second, so 2 req/s last.
	c := searching(record.Search{}, monitored(), "p95 < 50ms").play(withGauge(atRandom(70, 20), 68, true), withGauge(atRandom(5, 10), 3, true)).end(t).Capacity
	if c.Outcome == result.CapacityNone {
		t.Errorf("%+v", c)
	}
}

func TestAGaugeFedByARareRequestCannotClimbForEver(t *testing.T) {
	c := searching(record.Search{}, monitored(), "p95 < 50ms").play(withGauge(atRandom(70, 48), 1.2, true), withGauge(atRandom(76, 62), 1.4, true)).end(t).Capacity
	if c.Confirmed && c.Rate == 70 {
		t.Errorf("%+v", c)
	}
}

func TestAGaugeThatCouldNotBeJudgedConfirmsNothing(t *testing.T) {
	stale := func(c scene, value float64) scene {
		c = withGauge(c, 0, false)
		c.each = func(int) record.Record { return record.Record{Gauge: &record.Gauge{Name: "jobs", Value: value}} }
		return c
	}
	r := searching(record.Search{}, monitored(), "p95 < 50ms").play(stale(atRandom(70, 48), 500), stale(atRandom(76, 62), 1000)).end(t)
	if r.Capacity.Confirmed {
		t.Errorf("%+v", r.Capacity)
	}
}

func TestAGoalBetweenTheTwoRatesIsNotShownToFail(t *testing.T) {
	c := searching(record.Search{Goal: 65}, monitored(), "p95 < 50ms").play(atRandom(50, 20), atRandom(90, 62)).end(t).Capacity
	if c.GoalMet != nil && !*c.GoalMet {
		t.Errorf("%+v", c)
	}
}

func TestAGoalThatFailedIsNotMet(t *testing.T) {
	short := atRandom(80, 30)
	short.Long = false
	long := atRandom(70, 52)
	long.pace = slices.Repeat([]float64{1}, 20)
	r := searching(record.Search{Goal: 70}, monitored(), "p95 < 50ms").play(short, long, atRandom(90, 200)).end(t)
	if passed(r) {
		t.Errorf("%+v", r.Capacity)
	}
}

func TestAThresholdThatWasNeverJudgedIsNotMet(t *testing.T) {
	c := searching(record.Search{Goal: 60}, monitored(), "p95{refund} < 50ms").play(atRandom(70, 48)).end(t).Capacity
	if c.GoalMet != nil && *c.GoalMet {
		t.Errorf("%+v", c)
	}
}

func TestARowThatIsTooSlowAloneIsStillShared(t *testing.T) {
	c := searching(record.Search{Goal: 100}, monitored(), "p95 < 9.9ms").play(atRandom(20, 9), atRandom(22, 12)).end(t).Capacity
	if !strings.Contains(c.Outlook, "they all share one row") {
		t.Errorf("%+v", c)
	}
}
