package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// fate is what became of the requests of a run of the pool.
type fate struct {
	result.Step
	// refused were shed by the policy, and lost got no answer.
	refused, lost int64
}

func fateOf(r *result.Result) fate {
	step := r.TopStep()
	refused := step.Statuses[http.StatusServiceUnavailable]
	return fate{step, refused, step.Failed + step.Dropped - refused}
}

func (f fate) ended() int64 { return f.OK + f.refused + f.lost }

// poolSection sets what a policy did against Little's ceiling.
func poolSection(s setup.Settings, r *result.Result) page.Section {
	f := fateOf(r)
	var notes []string
	if f.lost > 0 {
		notes = append(notes, units.Integer(f.lost)+" more got no answer")
	} else if f.refused > 0 {
		notes = append(notes, "after "+view.Time(f.FailedLatencyMS.P50)+", at the median")
	}
	if f.CutOff > 0 {
		notes = append(notes, "the stop cut off another "+units.Integer(f.CutOff))
	}
	p95, timeUnit, _ := strings.Cut(view.Time(f.LatencyMS.P95), " ")
	return page.Section{
		ID: "traffic", Title: "Served, refused and waiting",
		Lead: "The quiet stretches around the load are one user alone, whose time the diagnosis needs.",
		Blocks: []page.Block{tiles{
			ceilingTile(s),
			{"Served", units.Number(f.Throughput), perSecond, "of " + units.Number(f.Rate) + " " + perSecond + " offered"},
			{"Refused", units.Integer(f.refused), "of " + units.Integer(f.ended()), strings.Join(notes, "; ")},
			{"p95 of those served", p95, timeUnit, "median " + view.Time(f.LatencyMS.P50)},
		}, poolTraffic(s, r.Timeline)},
	}
}

func ceilingTile(s setup.Settings) tile {
	c := s.Pool()
	return tile{"Little's ceiling", units.Number(c.Ceiling()), perSecond,
		units.Count(float64(c.Size), "connection") + " / " + units.Millis(c.Hold.Seconds()*1000)}
}

// poolTraffic leaves out the backends, which only ever sleep, and the latency,
// which the waterfall shows.
func poolTraffic(s setup.Settings, timeline []result.Moment) chart.Plot {
	moments := edited(timeline, func(m *result.Moment) { m.Backends, m.P95MS = nil, 0 })
	ceiling := s.Pool().Ceiling()
	plot := page.Traffic(moments, perSecond, chart.Rule{At: ceiling, Label: "Little's ceiling, " + units.Number(ceiling) + " " + perSecond})
	if rates := plot.Panels[0].Series; len(rates) > 1 {
		rates[1].Name = "refused"
	}
	return plot
}

// poolLesson takes the place of a comparison's summary, to which more refusals
// or longer waits are a regression. Here they are the choice that a policy makes.
func poolLesson(before, after runs.Run) string {
	was, is := before.Settings.Pool().Ceiling(), after.Settings.Pool().Ceiling()
	lesson := fmt.Sprintf("No policy can pass %s %s: it only decides who pays, all by waiting or some by being refused.", units.Number(is), perSecond)
	if rate := after.Result.TopStep().Rate; was != is {
		lesson = fmt.Sprintf("The ceiling went from %s to %s %s: the pool's size and hold move it, and no policy does.", units.Number(was), units.Number(is), perSecond)
	} else if rate <= is {
		lesson = fmt.Sprintf("%s %s is within the ceiling of %s, so a policy has little to decide: offer more.", units.Number(rate), perSecond, units.Number(is))
	}
	return view.Join("\n", lesson, whoPaid(before), whoPaid(after))
}

func whoPaid(run runs.Run) string {
	f := fateOf(run.Result)
	name := "Recorded " + run.Settings.Value("policy")
	if run.State != runs.Recorded {
		name = fmt.Sprintf("Run %s (%s)", run.ID, run.Settings.Value("policy"))
	}
	text := fmt.Sprintf("%s served %s %s with a p95 of %s, and refused ", name, units.Number(f.Throughput), perSecond, view.Time(f.LatencyMS.P95))
	if f.refused == 0 {
		text += "nobody."
	} else if text += units.Percent(float64(f.refused) / float64(f.ended())); f.lost > 0 {
		text += "." // the failures' median is not the refusals' alone
	} else {
		text += " after a median of " + view.Time(f.FailedLatencyMS.P50) + "."
	}
	if f.lost > 0 {
		text += " " + units.Count(float64(f.lost), "request") + " got no answer."
	}
	if f.CutOff > 0 {
		text += " The stop cut off " + units.Count(float64(f.CutOff), "request") + ", whose waits are in no figure."
	}
	return text
}
