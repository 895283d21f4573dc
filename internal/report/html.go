package report

import (
	"io"

	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/result"
)

// HTML writes a result as one page that needs no other file and no network.
func HTML(w io.Writer, r *result.Result) error {
	return page.Write(w, r)
}

// ExperimentHTML is HTML for an experiment or a comparison.
func ExperimentHTML(w io.Writer, e *result.Experiment) error {
	return page.WriteExperiment(w, e)
}
