package diagnose

import (
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/diagnose/model"
	"github.com/chokepoint/chokepoint/internal/diagnose/resource"
	"github.com/chokepoint/chokepoint/internal/result"
)

// predictor answers an experiment's questions with the model that sized the fixes.
type predictor struct {
	judgement *model.Judgement
	usual     resource.Usual
	labels    map[model.ID]string
	// perArrival is the requests of one arrival.
	perArrival float64
}

// Predict turns a variation into changes to the model.
func (p predictor) Predict(v result.Variation) *result.Forecast {
	changes, known := p.changes(v)
	f := p.judgement.Predict(changes...)
	if !known || f == nil {
		return nil
	}
	forecast := &result.Forecast{Throughput: f.Value, Low: f.Low, High: f.High}
	if f.Next != nil {
		forecast.Next = p.labels[f.Next.ID]
	}
	// What leaves the model as it is leaves the throughput as it was measured.
	if same := p.judgement.Predict(); math.Abs(f.Value-same.Value) <= marks.Negligible/2*same.Value {
		forecast.Unmoved = true
	}
	return forecast
}

func (p predictor) changes(v result.Variation) (changes []model.Change, known bool) {
	j := p.judgement
	if v.Replicas > 0 {
		changes = append(changes, model.Change{Grows: model.WithReplicas, Factor: v.Replicas})
	}
	if v.Pool > 0 {
		larger := model.Change{}
		if v.Pool > 1 {
			larger = p.usual.LargerPool
		}
		larger.Grows, larger.Factor = model.WithPool, v.Pool
		changes = append(changes, larger)
	}
	// Less of what is on no rung may be too little, and nothing says so.
	if shrinks := v.Replicas > 0 && v.Replicas < 1 || v.Pool > 0 && v.Pool < 1; shrinks &&
		!slices.ContainsFunc(j.Ladder, func(r model.Rung) bool { return r.Grows&(model.WithReplicas|model.WithPool) != 0 }) {
		return nil, false
	}
	if v.Pooler {
		changes = append(changes, p.usual.Pooler)
	}
	if v.NoFlush {
		changes = append(changes, p.usual.NoFlush)
	}
	// The model knows no setting but that one, so it speaks only where the server's work is not the limit.
	if v.Tuned && !v.NoFlush && !resource.IsLock(j.Limit.Limit) && j.Limit.Node != model.Service {
		return nil, false
	}
	if v.Spread {
		if j.Limit.Limit != result.RowLock && j.Limit.Limit != result.AdvisoryLock && j.Limit.Limit != result.Conflicts {
			return nil, false
		}
		spread := model.Change{}
		for _, r := range j.Ladder {
			if r.Limit == result.RowLock || r.ID == j.Limit.ID {
				spread.Removed = append(spread.Removed, model.Removal(r.ID).Removed...)
			}
		}
		changes = append(changes, spread)
	}
	if v.Fixed {
		plan := j.Plan()
		if len(plan) == 0 || plan[0].Change == nil || plan[0].Hardware {
			return nil, false
		}
		changes = append(changes, *plan[0].Change)
	}
	if v.Users > 0 || v.Rate > 0 {
		changes = append(changes, model.Change{Load: &model.Load{Users: float64(v.Users), Arrivals: v.Rate * p.perArrival, ThinkMS: j.Load.ThinkMS}})
	}
	return changes, true
}
