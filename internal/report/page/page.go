// Package page owns the HTML report: which sections it has, and how a result
// becomes their charts and tables. Other pages can embed any section, given
// Stylesheet and Script. It only formats.
package page

import (
	"crypto/sha256"
	_ "embed" // for the template, stylesheet and script
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

var (
	//go:embed page.css
	pageCSS string
	//go:embed folds.js
	foldsJS string
	//go:embed copy.js
	copyJS string
	//go:embed page.html
	source    string
	templates = template.Must(template.New("").Funcs(template.FuncMap{"splitCode": splitCode, "splitNames": splitNames, "odd": odd, "state": stateWords}).Parse(source))
)

// stateWords spells out the one state of a backend that a recording shortens.
func stateWords(state string) string {
	return strings.Replace(state, "idle-tx", result.PartIdleTx, 1)
}

// Stylesheet styles a whole page and every block, in light and dark.
func Stylesheet() string { return unixLines(pageCSS + chart.Stylesheet) }

// Script adds tips on hover, opens folded parts and copies SQL. It must run after
// the body's start. Everything reads without it.
func Script() string { return unixLines(chart.Script + foldsJS + copyJS) }

// A browser hashes inline text after it has normalised the line ends, which a
// checkout on Windows may have changed.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// Policy is the report's Content-Security-Policy: its own stylesheet and
// script, and nothing else. A server that sends a policy of its own with a
// report must allow as much.
func Policy() string {
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'",
		hashSource(Stylesheet()), hashSource(Script()))
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

type document struct {
	Title string
	// Kind and Facts say what was measured.
	Kind     string
	Facts    []string
	Head     Block
	Sections []Section
	Footer   string

	Policy     string
	Stylesheet template.CSS
	Script     template.JS
}

func (d document) writeTo(w io.Writer) error {
	d.Sections = gatherMissing(d.Sections)
	d.Policy, d.Stylesheet, d.Script = Policy(), template.CSS(Stylesheet()), template.JS(Script())
	html, err := render("document", d)
	if err != nil {
		return fmt.Errorf("rendering the HTML report: %w", err)
	}
	_, err = io.WriteString(w, string(html))
	return err
}

// Write writes the report of a run or a watch.
func Write(w io.Writer, r *result.Result) error {
	d := document{
		Title: view.Headline(r),
		Kind:  r.Run.Mode,
		Facts: facts(r),
		Head:  Verdict(r),
		Sections: []Section{
			Tried(r), System(r), Ladder(r), Findings(r), Background(r), Thresholds(r), Course(r), Load(r), Requests(r), TimeSplit(r), HostCPU(r), Timeline(r), Blocking(r),
			Anatomy(r), Waterfall(r), Proof(r), Statements(r), WholeStatements(r), Coverage(r),
		},
		Footer: view.SamplerCost(r),
	}
	if r.Capacity != nil {
		ceiling := verdictAnswer(r)
		ceiling.Notice = "" // the head has it
		d.Kind, d.Head = "capacity", capacityAnswer(r)
		thresholds := Thresholds(r)
		thresholds.Lead = view.ThresholdsSource(r.Capacity)
		d.Sections = append([]Section{
			Plan(r), Rates(r), thresholds, {ID: "ceiling", Link: "The ceiling", Title: "The ceiling", Lead: view.RampLead, Blocks: []Block{ceiling}},
		}, slices.DeleteFunc(d.Sections, func(s Section) bool { return s.ID == thresholds.ID })...)
	}
	if r.Run.Seconds > 0 {
		d.Facts = append(d.Facts, units.Number(r.Run.Seconds)+" s")
	}
	return d.writeTo(w)
}

func facts(r *result.Result) []string {
	facts := []string{r.Run.Target, r.Run.Database}
	if !r.Run.StartedAt.IsZero() {
		facts = append(facts, r.Run.StartedAt.UTC().Format("2 Jan 2006, 15:04 MST"))
	}
	return facts
}
