package experiment

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// poolVariable matches the names that services give to the size of their pool.
var poolVariable = regexp.MustCompile(`(?i)(^|_)(POOL(_?(SIZE|MAX))?|CONNS|CONNECTIONS)$`)

// predict asks the model of the baseline's diagnosis what a variant gives. It
// never reads the variant's trials, so that the prediction can be wrong.
func (s scored) predict(baseline scored) {
	diagnosis := baseline.row.Result
	variation, assumption, known := variationOf(baseline, s.arm)
	if !known || diagnosis.Predictor == nil {
		return
	}
	f := diagnosis.Predictor.Predict(variation)
	if f == nil {
		return
	}
	ground := "the load of this test should then be the bound"
	if f.Next != "" {
		ground = f.Next + " should then be the limit"
	}
	if f.Unmoved {
		scale := baseline.row.Throughput / f.Throughput
		f.Throughput, f.Low, f.High = baseline.row.Throughput, f.Low*scale, f.High*scale
		ground = fmt.Sprintf("this should not move the %s limit", diagnosis.Verdict.Limit)
	}
	s.row.Predicted, s.row.PredictedLow, s.row.PredictedHigh, s.row.Prediction = &f.Throughput, &f.Low, &f.High, assumption+ground
}

// variationOf puts a variant in the model's terms. What it does not know, it
// takes for the first fix, and says so.
func variationOf(baseline scored, a *arm) (variation result.Variation, assumption string, known bool) {
	v, service := a.variant, baseline.scenario.Service
	variation = result.Variation{
		Pooler: v.PgBouncer != nil, NoFlush: skipsFlush(v), Spread: v.Data != nil,
		Tuned: len(v.Postgres)+len(v.Storage)+len(loginDefaults(v)) > 0, Fixed: v.Apply != "" || len(v.Indexes)+len(v.Rehearsals) > 0,
	}
	if v.Replicas > 0 {
		variation.Replicas = float64(v.Replicas) / float64(service.Replicas)
	}
	for name, value := range v.Env {
		size, err := strconv.ParseFloat(value, 64)
		switch {
		case service != nil && value == service.Env[name]:
		case err != nil || !poolVariable.MatchString(name):
			variation.Fixed = true
		default:
			const largest = 1e6 // also keeps out "Inf" and "NaN"
			earlier := poolSize(baseline, name)
			if sensible := earlier >= 1 && earlier < largest && size >= 1 && size < largest; !sensible {
				return variation, "", false
			}
			variation.Pool = max(variation.Pool, size/earlier)
		}
	}
	if load := a.scenario.Load; v.Load != nil && len(load.Rate) > 0 {
		variation.Rate = slices.Max(load.Rate)
	} else if v.Load != nil {
		variation.Users = slices.Max(load.Users)
	}
	switch {
	case variation.Fixed:
		assumption = "if this change is the first fix, "
	case variation.Spread:
		assumption = "if this data spreads the requests over many keys, "
	}
	return variation, assumption, v.TapDelay == nil
}

// poolSize is each replica's in the baseline, from its variable or its rung; 0 if unknown.
func poolSize(baseline scored, variable string) float64 {
	service := baseline.scenario.Service
	if service == nil {
		return 0
	}
	if size, err := strconv.ParseFloat(service.Env[variable], 64); err == nil {
		return size
	}
	for _, rung := range baseline.row.Result.Ceilings {
		if rung.Resource == result.Pool {
			return rung.Capacity / float64(service.Replicas)
		}
	}
	return 0
}

// skipsFlush reports whether a variant's settings let a commit return before it is on disk.
func skipsFlush(v scenario.Variant) bool {
	skips := func(name, value string) bool {
		return slices.Contains([]string{"synchronous_commit", "fsync"}, strings.ToLower(name)) &&
			slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(value))
	}
	for name, value := range v.Postgres {
		if skips(name, value) {
			return true
		}
	}
	return slices.ContainsFunc(loginDefaults(v), func(l loginDefault) bool { return skips(l.Name, *l.Value) })
}
