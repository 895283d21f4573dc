package page

import (
	"slices"

	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// These bound the page's size. The JSON has everything.
const (
	maxRequests   = 50
	maxBackground = 10
	// maxColoured is how many names chart.Nth tells apart.
	maxColoured = 8
)

// palette colours the first names that it meets, and makes the rest grey.
type palette []string

// stack adds a named part to a row, and its name to the legend.
func (p *palette) stack(bars *chart.Bars, row *chart.Row, name string, length float64, tip string) {
	if !slices.Contains(*p, name) && len(*p) < maxColoured {
		*p = append(*p, name)
	}
	color := chart.Grey
	if i := slices.Index(*p, name); i >= 0 {
		color = chart.Nth(i)
	} else {
		name = "others"
	}
	row.Stack(length, color, tip)
	addKey(bars, name, color)
}

// sharesChart splits each rung's use among the classes.
func sharesChart(r *result.Result, rungs []result.Ceiling) chart.Bars {
	bars := chart.Bars{Max: 1, Format: units.Percent}
	var colors palette
	for _, c := range rungs {
		row := chart.Row{Label: view.Rung(r, c), Detail: view.Shares(c)}
		if c.Full > 0 {
			row.Value = units.Percent(c.Full) + " full"
		}
		for _, share := range view.First(c.Shares, maxRequests) {
			colors.stack(&bars, &row, view.Class(share), share.Share, tip(row.Label, view.Share(share)))
		}
		bars.Rows = append(bars.Rows, row)
	}
	return bars
}

// Requests shows what each request of a mix uses, and its figures at every step.
func Requests(r *result.Result) Section {
	s := Section{ID: "requests", Link: "Requests", Title: "By request"}
	if uses := view.Uses(r); len(uses.Rows) > 0 {
		uses.Rows = view.First(uses.Rows, maxRequests)
		s.add(heading("What one uses when nothing queues"), Table(uses))
		if key := view.UsesKey(r); key != "" {
			s.add(hint(key + "."))
		}
	}
	steps, more := view.Requests(r, maxRequests)
	if len(steps.Rows) > 0 {
		s.add(heading("Under load"), Table(steps))
	}
	if more > 0 {
		s.add(hint("`result.json` has " + units.Count(float64(more), "more request") + "."))
	}
	return s
}

// Background lists the work in the database that no request caused.
func Background(r *result.Result) Section {
	s := Section{ID: "background", Link: "Background", Title: "Background work", Lead: view.Join(" ", "Measured", view.AtTop(r)) + ". No request causes it."}
	var entries []entry
	for _, b := range view.First(r.Background, maxBackground) {
		e := entry{Tag: "another client", Text: view.Background(b), Code: shortSQL(b.Statement)}
		if f, found := view.BackgroundFinding(r, b); found {
			e.Text, e.Details = view.BackgroundLine(r, b), f.Evidence[min(1, len(f.Evidence)):]
			e.Code = shortSQL(view.Unquoted(b.Statement, f.Evidence...))
		}
		if b.InService {
			e.Tag = "in the service"
		}
		if b.Name == r.Verdict.Background {
			e.Tone, e.Advice = bad, "It uses up the limit: see the first fix."
		}
		entries = append(entries, e)
	}
	s.addEntries(entries)
	return s
}

// HostCPU splits the busy cores of each step, if much went to none of those measured.
func HostCPU(r *result.Result) Section {
	s := Section{ID: "cpu", Link: "CPU", Title: "Who uses this host's cores", Lead: "Unaccounted is busy time that no process explains."}
	if !slices.ContainsFunc(r.Steps, view.HasStrayCPU) {
		return s
	}
	bars := chart.Bars{Format: units.Number}
	var colors palette
	for i, step := range r.Steps {
		if step.CPU == nil {
			continue
		}
		row := chart.Row{Label: view.Load(r, i), Detail: view.CPUSplit(step.CPU), Value: view.BusyCores(step.CPU)}
		for _, user := range view.CPUUsers(step.CPU) {
			colors.stack(&bars, &row, user.Name, user.Cores, user.Name+": "+units.Count(user.Cores, "core"))
		}
		bars.Rows, bars.Max = append(bars.Rows, row), max(bars.Max, step.CPU.Cores, step.CPU.Busy)
	}
	s.add(bars)
	return s
}
