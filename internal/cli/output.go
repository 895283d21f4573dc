package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/report"
	"github.com/chokepoint/chokepoint/internal/result"
)

const (
	// runsFolder holds a folder for each run that is given no --out.
	runsFolder = "chokepoint-runs"
	folderTime = "2006-01-02-150405"
	resultFile = "result.json"
	pageFile   = "report.html"
)

// outputFlags say where a result goes, and in what form.
type outputFlags struct {
	json   bool
	format format
	junit  string
	out    string
	// earlier is the folder to which the files that --out held were moved, if any.
	earlier string
}

// format is the value of --format, which is checked as it is parsed: a mistake
// must not wait for the end of a long run.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	switch value {
	case "text", "json", "markdown", "html":
		*f = format(value)
	case "md":
		*f = "markdown"
	default:
		return errors.New("want text, json, markdown or html")
	}
	return nil
}

func (o *outputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.json, "json", false, "print the result alone, as JSON")
	flags.Var(&o.format, "format", "print as text (the default), json, markdown or html")
	flags.StringVar(&o.junit, "junit", "", "write the thresholds to `FILE` as JUnit XML")
	flags.StringVar(&o.out, "out", "", "`folder` for the recording, result.json and report.html (default a new one in "+runsFolder+")")
}

// folder makes the folder for a run's files, and checks that --junit has one.
// Files in it that match the patterns are kept out of the new ones' way.
func (o *outputFlags) folder(env *Env, patterns []string) (string, error) {
	dir := o.out
	var err error
	if dir != "" {
		err = os.MkdirAll(dir, 0o755)
	} else if err = os.MkdirAll(runsFolder, 0o755); err == nil {
		dir, err = newFolder(filepath.Join(runsFolder, time.Now().Format(folderTime)))
	}
	if err != nil {
		return "", usagef("cannot make the folder for the results: %w; give another with --out", err)
	}
	if o.junit != "" {
		if err := os.MkdirAll(filepath.Dir(o.junit), 0o755); err != nil {
			return "", usagef("cannot write --junit %s: %w", o.junit, err)
		}
	}
	if o.earlier, err = setAside(dir, patterns); err != nil {
		return "", usagef("cannot keep the earlier results in %s: %w; give another folder with --out", dir, err)
	}
	if o.earlier != "" {
		fmt.Fprintf(env.Stderr, "%s already held results; they are kept in %s.\n", dir, o.earlier)
	}
	return dir, nil
}

// newFolder makes a folder of that name or, if it is taken, with a number after it.
func newFolder(name string) (string, error) {
	for dir, n := name, 2; ; dir, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, os.ErrExist) {
			return dir, err
		}
	}
}

// discard undoes folder for a run that saved nothing.
func (o *outputFlags) discard(env *Env, dir string) {
	if o.earlier != "" && putBack(o.earlier, dir) {
		fmt.Fprintf(env.Stderr, "Nothing new was saved, so the earlier results are back in %s.\n", dir)
	}
	if o.out == "" && os.Remove(dir) == nil {
		_ = os.Remove(runsFolder) // it stays if it holds other runs
	}
}

// forms are the ways to write one kind of result.
type forms[T any] struct {
	text                  func(io.Writer, T, report.Terminal) error
	markdown, html, junit func(io.Writer, T) error
}

// deliverResult saves a result in dir, unless that is "", and prints it.
func (o *outputFlags) deliverResult(env *Env, r *result.Result, dir string) error {
	return deliver(o, env, r, dir, forms[*result.Result]{report.Text, report.Markdown, report.HTML, report.JUnit})
}

// deliverExperiment is deliverResult for an experiment or a comparison.
func (o *outputFlags) deliverExperiment(env *Env, e *result.Experiment, dir string) error {
	return deliver(o, env, e, dir,
		forms[*result.Experiment]{report.ExperimentText, report.ExperimentMarkdown, report.ExperimentHTML, report.ExperimentJUnit})
}

// deliver goes on after a failure, so that a full disk still leaves the answer
// on the screen, and a closed pipe leaves it on the disk.
func deliver[T any](o *outputFlags, env *Env, value T, dir string, as forms[T]) error {
	var errs []error
	if dir != "" {
		errs = append(errs, save(filepath.Join(dir, resultFile), value, writeJSON[T]), save(filepath.Join(dir, pageFile), value, as.html))
	}
	if o.junit != "" {
		errs = append(errs, save(o.junit, value, as.junit))
	}
	saved := dir != "" && errors.Join(errs...) == nil
	switch {
	case o.json || o.format == "json":
		errs = append(errs, writeJSON(env.Stdout, value))
	case o.format == "markdown":
		errs = append(errs, as.markdown(env.Stdout, value))
	case o.format == "html":
		errs = append(errs, as.html(env.Stdout, value))
	default:
		errs = append(errs, as.text(env.Stdout, value, report.Detect(env.Stdout, env.LookupEnv)))
	}
	if saved {
		fmt.Fprintf(env.Stderr, "\nSaved in %s; open report.html there for the charts.\n", dir)
	}
	return errors.Join(errs...)
}

func save[T any](path string, value T, write func(io.Writer, T) error) error {
	var content bytes.Buffer
	if err := write(&content, value); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// thresholdError is the error for a result whose thresholds did not all pass, or nil.
func thresholdError(r *result.Result) error {
	var errs []error
	for _, t := range r.Thresholds {
		if !t.Passed {
			errs = append(errs, fmt.Errorf("the threshold %q failed: %s", t.Text, t.Detail))
		}
	}
	if errs == nil {
		return nil
	}
	return &exitError{exitCheck, errors.Join(errs...)}
}
