package web

import (
	"cmp"
	"slices"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/result"
)

// wording copies the parts of a result that the page shows, with advice that a
// visitor can follow: the page has fields, and no flags. The run's own result,
// which its full report shows, stays as it is.
type wording struct{ *setup.Experiment }

// worded returns the result of a run that has one.
func worded(run runs.Run) *result.Result {
	w, r := wording{run.Settings.Experiment}, *run.Result
	v := &r.Verdict
	v.Summary, v.Evidence = w.Reword(v.Summary), w.all(v.Evidence)
	v.Alternatives = slices.DeleteFunc(edited(v.Alternatives, func(a *result.Alternative) { a.Test = w.Reword(a.Test) }),
		func(a result.Alternative) bool { return a.Test == "" })
	r.Warnings, r.WouldNot, r.Fixes = w.all(r.Warnings), w.all(r.WouldNot), edited(r.Fixes, w.fix)
	r.Findings = edited(r.Findings, func(f *result.Finding) { f.Evidence, f.Advice = w.all(f.Evidence), w.Reword(f.Advice) })
	r.Nodes = edited(r.Nodes, func(n *result.Node) { n.Add = w.Reword(n.Add) })
	if r.Try != nil {
		try := *r.Try
		try.Steps, try.Rejected = edited(try.Steps, w.fix), edited(try.Rejected, w.fix)
		r.Try = &try
	}
	return &r
}

func (w wording) fix(f *result.Fix) {
	f.Advice, f.NotTried = cmp.Or(w.Reword(f.Advice), f.Advice), w.Reword(f.NotTried)
	f.Trial = nil // a report would add the flags that try it
}

// all leaves out the texts of which nothing remains.
func (w wording) all(texts []string) []string {
	return slices.DeleteFunc(edited(texts, func(text *string) { *text = w.Reword(*text) }), func(text string) bool { return text == "" })
}

// edited returns a copy of a list, with each item changed.
func edited[T any](list []T, change func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		change(&list[i])
	}
	return list
}
