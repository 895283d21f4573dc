package diagnose

import (
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

func TestWhatAStopCutOffHasNotFailed(t *testing.T) {
	var refused, refusedAndCut record.Histogram
	for i := range 42 {
		if refusedAndCut.Add(time.Duration(i+1) * time.Millisecond); i < 2 {
			refused.Add(time.Duration(i+1) * time.Millisecond)
		}
	}
	released := record.Load{EndedFailed: 42, Requests: []record.Requests{{
		Name: "get", Scheduled: 102, Dropped: 60, Failed: refusedAndCut, Errors: map[string]int64{"503": 2, record.ErrorInterrupted: 40},
	}}}
	stopped := record.Load{EndedFailed: 2, Requests: []record.Requests{{
		Name: "get", Scheduled: 102, CutOff: 100, Failed: refused, Errors: map[string]int64{"503": 2},
	}}}
	killed := record.Load{EndedFailed: 2, Requests: []record.Requests{{Name: "get", Scheduled: 102, Failed: refused, Errors: map[string]int64{"503": 2}}}}
	for name, c := range map[string]struct {
		last                    record.Load
		shard                   *record.Shard
		failed, dropped, cutOff int64
	}{
		"stopped": {stopped, nil, 2, 0, 100}, "killed": {killed, nil, 2, 0, 100}, "by the first release": {released, nil, 2, 0, 100},
		"a shard that gave up": {released, &record.Shard{Count: 1}, 42, 60, 0},
	} {
		r := newScript(record.Header{Shard: c.shard, Thresholds: []string{"failed < 1%"}}, nil).play(scene{
			Step: record.Step{Rate: 200}, perSecond: 200, latencyMS: 5,
			each: func(half int) record.Record {
				if half < 3 {
					return record.Record{Load: &record.Load{}}
				}
				return record.Record{Load: &c.last}
			},
		}).Result()
		var failedInTime float64
		for _, m := range r.Timeline {
			failedInTime += m.FailedPerSecond * m.Seconds
		}
		f := r.Steps[0].Figures
		if f.Failed != c.failed || f.Dropped != c.dropped || f.CutOff != c.cutOff || f.Scheduled != f.OK+f.Failed+f.Dropped {
			t.Errorf("%s: the figures are %+v", name, f)
		}
		if int64(failedInTime+0.5) != c.failed || r.Thresholds[0].Passed != (c.cutOff > 0) {
			t.Errorf("%s: %v failed in the timeline, and the threshold is %+v", name, failedInTime, r.Thresholds[0])
		}
	}
}
