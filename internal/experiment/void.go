package experiment

import (
	"fmt"
	"math"
	"slices"

	"github.com/chokepoint/chokepoint/internal/compare"
	"github.com/chokepoint/chokepoint/internal/units"
)

// otherWork is how far the statements of a request may move under a rehearsal.
const otherWork = 0.1

// voidRehearsals fails those under which the service did not do the baseline's work.
func (r *runner) voidRehearsals() {
	baseline := r.arms[0]
	for _, a := range r.arms[1:] {
		v := a.variant
		sameTest := v.Load == nil && v.Data == nil && v.Apply == "" && len(v.Env) == 0
		if len(v.Rehearsals) == 0 || !sameTest || a.err != nil || len(a.results) == 0 || len(baseline.results) == 0 {
			continue
		}
		with, without := a.statementsPerRequest(), baseline.statementsPerRequest()
		above := func(a, b []float64) bool {
			return len(a) > 0 && len(b) > 0 && slices.Min(a) > (1+otherWork)*slices.Max(b)
		}
		failed, failedWithout := compare.FailedShare(a.topSteps()...), compare.FailedShare(baseline.topSteps()...)
		switch {
		case math.Abs(failed-failedWithout) > manyFailures:
			a.err = fmt.Errorf("its rehearsal is void: %s of the requests failed with it, against %s without", units.Percent(failed), units.Percent(failedWithout))
		case above(with, without) || above(without, with):
			a.err = fmt.Errorf("its rehearsal is void: a request made %s statements with it, against %s without, so the service did other work",
				units.Number(with[0]), units.Number(without[0]))
		}
	}
}

func (a *arm) statementsPerRequest() (counts []float64) {
	for _, measured := range a.results {
		if measured.Tap != nil {
			counts = append(counts, measured.Tap.StatementsPerRequest)
		}
	}
	return counts
}
