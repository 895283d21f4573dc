package web

import (
	_ "embed" // for the template, stylesheet and script
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/report/view"
)

var (
	//go:embed assets/lab.html
	source string
	//go:embed assets/lab.css
	labCSS string
	//go:embed assets/lab.js
	labJS string

	stylesheet = page.Stylesheet() + labCSS
	script     = page.Script() + labJS
	templates  = template.Must(template.New("").Funcs(template.FuncMap{
		"name": runName, "row": newRow, "headline": view.Headline, "sentence": sentence,
		"experiments": func() []*setup.Experiment { return setup.Experiments },
	}).Parse(source))
)

// frame is one view of the page. All of it comes from one list of the runs, so
// that its parts agree even if a run ends while it is being made.
type frame struct {
	runs     []runs.Run
	Instance string

	// Problem is the database's, and Refusal this request's.
	Problem, Refusal error
	// Settings fill the form. Without an experiment the view is the overview.
	Settings setup.Settings
	// Blocks show the run Shown, or the two that are Compared.
	Shown    *runs.Run
	Compared []runs.Run
	Blocks   []page.Block
	// Asked is set when the visitor came for the blocks, and not for the form.
	Asked bool
}

func (s site) frame() *frame {
	return &frame{runs: s.lab.List(), Instance: s.instance, Problem: s.lab.Problem()}
}

// Latest returns the newest live run, or nil.
func (f *frame) Latest() *runs.Run {
	if len(f.runs) > 0 && f.runs[0].State != runs.Recorded {
		return &f.runs[0]
	}
	return nil
}

// Active returns the run under way, or nil.
func (f *frame) Active() *runs.Run {
	if run := f.Latest(); run != nil && run.State == runs.Running {
		return run
	}
	return nil
}

// RunsOf returns an experiment's runs, the newest first and the recorded last.
func (f *frame) RunsOf(e *setup.Experiment) []runs.Run {
	return slices.DeleteFunc(slices.Clone(f.runs), func(run runs.Run) bool { return run.Settings.Experiment != e })
}

// IsShown says whether the blocks are about a run.
func (f *frame) IsShown(id string) bool {
	return f.Shown != nil && f.Shown.ID == id || slices.ContainsFunc(f.Compared, func(run runs.Run) bool { return run.ID == id })
}

// picker is the form that chooses two runs to compare.
type picker struct {
	Runs     []runs.Run
	Old, New string
}

// Picker offers the two newest runs, or nil if there are not two with results.
func (f *frame) Picker() *picker {
	list := slices.DeleteFunc(f.RunsOf(f.Settings.Experiment), func(run runs.Run) bool { return run.Result == nil })
	switch {
	case len(list) < 2:
		return nil
	case f.Compared != nil:
		return &picker{list, f.Compared[0].ID, f.Compared[1].ID}
	case list[0].State == runs.Recorded:
		return &picker{list, list[0].ID, list[len(list)-1].ID}
	default:
		return &picker{list, list[1].ID, list[0].ID}
	}
}

func (f *frame) send(w http.ResponseWriter, status int) {
	body, err := render("page", f)
	send(w, status, "text/html", string(body), err)
}

// refuse answers a browser with the page and the reason, and others with the
// reason alone.
func (f *frame) refuse(w http.ResponseWriter, r *http.Request, status int, reason error) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Error(w, view.Clean(reason.Error()), status)
		return
	}
	if f.Refusal = reason; errors.Is(reason, runs.ErrNoDatabase) {
		f.Problem = nil // it would say the same again
	}
	f.send(w, status)
}

func render[T any](name string, data T) (template.HTML, error) {
	var b strings.Builder
	err := templates.ExecuteTemplate(&b, name, data)
	return template.HTML(view.CleanDocument(b.String())), err
}

// sentence makes an error read as one.
func sentence(err error) string {
	text := []rune(strings.TrimSuffix(err.Error(), ".") + ".")
	text[0] = unicode.ToUpper(text[0])
	return string(text)
}
