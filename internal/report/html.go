package report

import (
	"html"
	"io"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
)

// HTML writes a result as one page that needs no other file and no network.
func HTML(w io.Writer, r *result.Result) error {
	return preformatted(w, func(w io.Writer) error { return Text(w, r, Terminal{}) })
}

// ExperimentHTML is HTML for an experiment or a comparison.
func ExperimentHTML(w io.Writer, e *result.Experiment) error {
	return preformatted(w, func(w io.Writer) error { return ExperimentText(w, e, Terminal{}) })
}

func preformatted(w io.Writer, write func(io.Writer) error) error {
	var b strings.Builder
	if err := write(&b); err != nil {
		return err
	}
	_, err := io.WriteString(w, `<!doctype html><meta charset="utf-8"><title>chokepoint</title><pre>`+html.EscapeString(b.String())+"</pre>\n")
	return err
}
