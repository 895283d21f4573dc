package web

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/chokepoint/chokepoint/internal/compare"
	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// compare sets two runs of one experiment side by side, as the command does.
func (s site) compare(w http.ResponseWriter, r *http.Request) {
	f := s.frame()
	var pair [2]runs.Run
	for i, side := range []string{"old", "new"} {
		id := r.URL.Query().Get(side)
		if id == "" {
			f.refuse(w, r, http.StatusBadRequest, fmt.Errorf("%s is missing; name two runs, as in /compare?old=1&new=2", side))
			return
		}
		var err error
		if pair[i], err = f.find(id); err != nil {
			f.refuse(w, r, http.StatusNotFound, err)
			return
		}
	}
	f.Settings = pair[1].Settings
	f.Compared = pair[:]
	var err error
	if f.Blocks, err = comparisonBlocks(pair[0], pair[1]); err != nil {
		f.refuse(w, r, http.StatusUnprocessableEntity, err)
		return
	}
	f.Asked = true
	f.send(w, http.StatusOK)
}

func comparisonBlocks(before, after runs.Run) ([]page.Block, error) {
	if was, is := before.Settings.Experiment, after.Settings.Experiment; was != is {
		return nil, fmt.Errorf("one run is of %s and the other of %s; compare two runs of one experiment", was.Name, is.Name)
	}
	for _, run := range []runs.Run{before, after} {
		if err := checkResult(run); err != nil {
			return nil, err
		}
	}
	w := wording{after.Settings.Experiment}
	e, err := compare.Runs(worded(before), worded(after), compare.DefaultTolerance)
	if err != nil {
		return nil, errors.New(w.Reword(err.Error()))
	}
	e.Variants[0].Name, e.Variants[1].Name = runName(before), runName(after)
	e.Warnings, e.NotCompared = w.all(e.Warnings), w.all(e.NotCompared)
	if (before.State == runs.Recorded) != (after.State == runs.Recorded) {
		e.Warnings = append(e.Warnings, "the recorded run may be from another machine; run both here to compare like with like")
	}
	if w.Experiment != setup.Pool {
		e.Summary = headline(e.Variants[1]) + "\n" + e.Summary
		return []page.Block{page.Conclusion(e), page.Changes(e), page.RequestChanges(e), page.Verdicts(e)}, nil
	}
	e.Summary, e.Regression = poolLesson(before, after), false
	// Without their results the variants raise no alert of the refusals, which the lesson tells.
	calm := *e
	calm.Variants = edited(e.Variants, func(v *result.Variant) { v.Result = nil })
	return []page.Block{page.Conclusion(&calm), page.Changes(e), page.Verdicts(e)}, nil
}

// headline leads with the change. The comparison's own summary leads with whether
// there is a regression, which is a build's question and not a learner's.
func headline(v result.Variant) string {
	switch {
	case !v.Significant:
		return "Throughput is the same, within noise."
	case v.Change > 0:
		return "Throughput rose: " + units.Change(v.Change) + "."
	default:
		return "Throughput fell: " + units.Change(v.Change) + "."
	}
}
