package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
)

// maxFormBytes is many times what the longest form takes.
const maxFormBytes = 4096

// navigates says whether a browser will show the reply as its page. Such a POST
// is redirected even when it is refused, or a reload would send it again.
func navigates(r *http.Request) bool { return r.Header.Get("Sec-Fetch-Mode") == "navigate" }

func (s site) start(w http.ResponseWriter, r *http.Request) {
	e, err := readForm(w, r)
	if err != nil {
		s.frame().refuse(w, r, http.StatusBadRequest, err)
		return
	}
	var id string
	status := http.StatusBadRequest
	settings, err := e.Parse(r.Form)
	if err == nil {
		status = http.StatusServiceUnavailable
		if id, err = s.lab.Start(r.Context(), settings); errors.Is(err, runs.ErrBusy) {
			status = http.StatusConflict
		}
	}
	switch f := s.frame(); {
	case err == nil:
		http.Redirect(w, r, "/runs/"+id, http.StatusSeeOther)
	case !navigates(r):
		f.Settings = settings
		f.refuse(w, r, status, err)
	case status == http.StatusConflict && f.Active() != nil && f.Active().Settings.Equal(settings):
		// The first half of a double click has started it.
		http.Redirect(w, r, "/runs/"+f.Active().ID, http.StatusSeeOther)
	default:
		http.Redirect(w, r, "/"+e.Name+"?"+r.Form.Encode(), http.StatusSeeOther)
	}
}

// readForm fills r.Form, and returns the experiment that it names.
func readForm(w http.ResponseWriter, r *http.Request) (*setup.Experiment, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		return nil, fmt.Errorf("the form can't be read: %w", err)
	}
	if !r.Form.Has(setup.ExperimentField) {
		return nil, fmt.Errorf("no experiment is named; send a form like %s=%s", setup.ExperimentField, setup.Pool.Name)
	}
	return setup.Find(r.Form.Get(setup.ExperimentField))
}

// showRefused fills in a form that start has sent back, and says what still
// stands in its way: nothing, once the other run has ended.
func (f *frame) showRefused(e *setup.Experiment, form url.Values) {
	settings, err := e.Parse(form)
	switch f.Settings = settings; {
	case err != nil:
		f.Refusal = err
	case f.Active() != nil:
		f.Refusal = runs.ErrBusy
	default:
		f.Refusal, f.Problem = f.Problem, nil
	}
}

func (s site) stop(w http.ResponseWriter, r *http.Request) {
	f, id := s.frame(), r.PathValue("id")
	if _, err := f.find(id); err != nil && !navigates(r) {
		f.refuse(w, r, http.StatusNotFound, err)
		return
	}
	s.lab.Stop(id)
	http.Redirect(w, r, "/runs/"+url.PathEscape(id), http.StatusSeeOther)
}
