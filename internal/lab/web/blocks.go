package web

import (
	"html/template"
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
	if run.State == runs.Running {
		return []page.Block{liveSection(run.Settings, progress)}
	} else if run.Result == nil {
		return nil
	}
	r := worded(run)
	if run.Settings.Experiment == setup.Pool {
		return []page.Block{poolSection(run.Settings, r), ifAny(page.Waterfall(r)), page.Verdict(r)}
	}
	return []page.Block{triedSection(r), page.Verdict(r), ifAny(page.Ladder(r)), ifAny(page.TimeSplit(r))}
}

// ifAny hides a report's section that has no data, and would name the flags that get it.
func ifAny(s page.Section) page.Section {
	s.Missing = ""
	return s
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
	if progress.Trial != "" {
		section.Title, section.Lead, plot.Axis = "Trying the fixes: "+progress.Trial, activity(progress.Step)+".", "seconds"
		section.Blocks = append(section.Blocks, notes(s.Experiment.Reword(progress.Notes)))
	}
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
	case step.Purpose == record.PurposeTrial:
		return "Rounds with the fix and without it take turns"
	case step.Rate > 0:
		return "Offering " + units.Number(step.Rate) + " " + perSecond
	case step.Users > 0:
		return "Measuring " + units.Count(float64(step.Users), "user")
	default:
		return "Starting the service"
	}
}

// notes are lines that the investigation has written.
type notes string

func (n notes) HTML() (template.HTML, error) { return render("notes", n) }

// tile is one large figure.
type tile struct{ Label, Value, Unit, Note string }

type tiles []tile

func (t tiles) HTML() (template.HTML, error) { return render("tiles", t) }
