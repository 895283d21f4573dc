package web

import (
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/report/chart"
	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/report/view"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

const (
	perSecond = "req/s"
	// recentSeconds steadies the live figures of a service that is slow.
	recentSeconds = 1.0
)

// runName is how the page refers to a run: "run 3", "recorded no-lock".
func runName(run runs.Run) string {
	if run.State == runs.Recorded {
		return "recorded " + strings.TrimPrefix(run.ID, run.Settings.Experiment.Name+"-")
	}
	return "run " + run.ID
}

// row is a run's figures at its top step, for the list of runs.
type row struct{ Throughput, P95, Failed, Limit string }

func newRow(run runs.Run) row {
	if run.Result == nil {
		return row{view.Absent, view.Absent, view.Absent, ""}
	}
	top := run.Result.TopStep()
	return row{units.Number(top.Throughput), view.Time(top.LatencyMS.P95), units.Integer(top.Failed + top.Dropped), string(run.Result.Verdict.Limit)}
}

// runBlocks shows a run: its traffic while it goes on, and then its outcome.
func runBlocks(run runs.Run, progress runs.Progress) []page.Block {
	r := run.Result
	switch {
	case run.State == runs.Running:
		return []page.Block{liveSection(run.Settings, progress)}
	case r == nil:
		return nil
	case run.Settings.Experiment == setup.Pool:
		return []page.Block{poolSection(run.Settings, r), page.Waterfall(r), page.Verdict(r)}
	default:
		return []page.Block{page.Verdict(r), page.Ladder(r), page.TimeSplit(r)}
	}
}

func liveSection(s setup.Settings, progress runs.Progress) page.Section {
	now := recent(progress.Timeline)
	figures := tiles{{Label: "Served", Value: units.Number(now.Throughput), Unit: perSecond}}
	failed := tile{Label: "Failed", Value: units.Number(now.FailedPerSecond), Unit: perSecond}
	waiting := tile{Label: "Under way or waiting", Value: units.Number(now.Waiting), Unit: "requests"}
	plot := page.Traffic(progress.Timeline, perSecond, chart.Rule{})
	if s.Experiment == setup.Pool {
		figures, failed.Label = slices.Insert(figures, 0, ceilingTile(s)), "Refused"
		plot = poolTraffic(s, progress.Timeline)
	}
	section := page.Section{ID: "traffic", Title: activity(progress.Step), Blocks: []page.Block{append(figures, failed, waiting)}}
	if len(progress.Timeline) > 0 {
		section.Blocks = append(section.Blocks, plot)
	}
	return section
}

// recent averages the rates of a timeline's last moments.
func recent(timeline []result.Moment) result.Moment {
	var mean result.Moment
	for i, m := range slices.Backward(timeline) {
		if i == len(timeline)-1 {
			mean.Waiting = m.Waiting
		}
		if mean.Seconds += m.Seconds; mean.Seconds > 0 {
			mean.Throughput += (m.Throughput - mean.Throughput) * m.Seconds / mean.Seconds
			mean.FailedPerSecond += (m.FailedPerSecond - mean.FailedPerSecond) * m.Seconds / mean.Seconds
		}
		if mean.Seconds >= recentSeconds {
			break
		}
	}
	return mean
}

func activity(step record.Step) string {
	switch {
	case step.Purpose == record.PurposeRest:
		return "Watching the database at rest"
	case step.Purpose == record.PurposeSettle:
		return "Letting the service settle"
	case step.Purpose == record.PurposeProbe:
		return "Probing " + step.Probe
	case step.Purpose == record.PurposeBaseline:
		return "Timing one user alone"
	case step.Rate > 0:
		return "Offering " + units.Number(step.Rate) + " " + perSecond
	case step.Users > 0:
		return "Measuring " + units.Count(float64(step.Users), "user")
	default:
		return "Starting the service"
	}
}

// poolSection sets what a policy did against Little's ceiling.
func poolSection(s setup.Settings, r *result.Result) page.Section {
	step := r.TopStep()
	refused := step.Statuses[http.StatusServiceUnavailable]
	refusals := tile{Label: "Refused", Value: units.Integer(refused), Unit: "of " + units.Integer(step.Scheduled)}
	if lost := step.Failed + step.Dropped - refused; lost > 0 {
		refusals.Note = units.Integer(lost) + " more got no answer"
	} else if refused > 0 {
		refusals.Note = "after " + view.Time(step.FailedLatencyMS.P50) + ", at the median"
	}
	p95, timeUnit, _ := strings.Cut(view.Time(step.LatencyMS.P95), " ")
	return page.Section{
		ID: "traffic", Title: "Served, refused and waiting",
		Lead: "The quiet stretches before and after the load are one user alone, whose time the diagnosis needs.",
		Blocks: []page.Block{tiles{
			ceilingTile(s),
			{"Served", units.Number(step.Throughput), perSecond, "of " + units.Number(step.Rate) + " " + perSecond + " offered"},
			refusals,
			{"p95 of those served", p95, timeUnit, "median " + view.Time(step.LatencyMS.P50)},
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
	moments := slices.Clone(timeline)
	for i := range moments {
		moments[i].Backends, moments[i].P95MS = nil, 0
	}
	ceiling := s.Pool().Ceiling()
	plot := page.Traffic(moments, perSecond, chart.Rule{At: ceiling, Label: "Little's ceiling, " + units.Number(ceiling) + " " + perSecond})
	if rates := plot.Panels[0].Series; len(rates) > 1 {
		rates[1].Name = "refused"
	}
	return plot
}

// tile is one large figure.
type tile struct{ Label, Value, Unit, Note string }

type tiles []tile

func (t tiles) HTML() (template.HTML, error) { return render("tiles", t) }
