package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
)

func (s site) overview(w http.ResponseWriter, _ *http.Request) {
	s.frame().send(w, http.StatusOK)
}

// experiment shows an experiment with its newest run or, before one, a recorded run.
func (s site) experiment(e *setup.Experiment) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := s.frame()
		if list := f.RunsOf(e); len(list) > 0 {
			s.showRun(f, list[0])
		}
		if form := r.URL.Query(); form.Has(setup.ExperimentField) {
			f.showRefused(e, form)
		} else if f.Shown == nil || f.Shown.State == runs.Recorded {
			f.Settings = e.Defaults()
		}
		f.send(w, http.StatusOK)
	}
}

func (s site) show(w http.ResponseWriter, _ *http.Request, f *frame, run runs.Run) {
	s.showRun(f, run)
	f.Asked = true
	f.send(w, http.StatusOK)
}

func (s site) showRun(f *frame, run runs.Run) {
	f.Settings = run.Settings
	f.Shown, f.Blocks = &run, runBlocks(run, s.lab.Progress(run.ID))
}

// listedRun is an element of GET /runs.
type listedRun struct {
	ID         string            `json:"id"`
	Experiment string            `json:"experiment"`
	Switches   map[string]string `json:"switches"`
	State      runs.State        `json:"state"`
	Error      string            `json:"error,omitempty"`
}

func (s site) list(w http.ResponseWriter, _ *http.Request) {
	listed := []listedRun{}
	for _, run := range s.lab.List() {
		listed = append(listed, listedRun{run.ID, run.Settings.Experiment.Name, run.Settings.Values(), run.State, run.Error})
	}
	sendJSON(w, listed)
}

// withRun looks up the run that the path names.
func (s site) withRun(next func(http.ResponseWriter, *http.Request, *frame, runs.Run)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := s.frame()
		if run, err := f.find(r.PathValue("id")); err != nil {
			f.refuse(w, r, http.StatusNotFound, err)
		} else {
			next(w, r, f, run)
		}
	}
}

func (s site) withResult(send func(http.ResponseWriter, *result.Result)) http.HandlerFunc {
	return s.withRun(func(w http.ResponseWriter, r *http.Request, f *frame, run runs.Run) {
		if err := checkResult(run); err != nil {
			f.refuse(w, r, http.StatusConflict, err)
		} else {
			send(w, run.Result)
		}
	})
}

func (f *frame) find(id string) (runs.Run, error) {
	i := slices.IndexFunc(f.runs, func(run runs.Run) bool { return run.ID == id })
	if i < 0 {
		return runs.Run{}, fmt.Errorf("there is no run %.40q; live runs are kept only while the lab is up", id)
	}
	return f.runs[i], nil
}

func checkResult(run runs.Run) error {
	switch {
	case run.State == runs.Running:
		return fmt.Errorf("%s has no result yet; wait for it to end", runName(run))
	case run.Result == nil:
		return fmt.Errorf("%s has no result, because it ended before any load", runName(run))
	}
	return nil
}

func sendReport(w http.ResponseWriter, r *result.Result) {
	var body bytes.Buffer
	err := page.Write(&body, r)
	w.Header().Set("Content-Security-Policy", page.Policy()+noFraming)
	send(w, http.StatusOK, "text/html", body.String(), err)
}

func sendJSON[T any](w http.ResponseWriter, value T) {
	body, err := json.MarshalIndent(value, "", "  ")
	send(w, http.StatusOK, "application/json", string(body)+"\n", err)
}

func asset(kind, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { send(w, http.StatusOK, kind, content, nil) }
}

// send writes a whole body, or else the error that came of making it.
func send(w http.ResponseWriter, status int, kind, body string, err error) {
	if err != nil {
		http.Error(w, view.Clean(err.Error()), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, body) // a client that has left needs no answer
}
