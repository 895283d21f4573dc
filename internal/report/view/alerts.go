package view

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/units"
)

// Alert is bad news that a reader must not have to scroll for, whatever the verdict.
type Alert struct{ Tag, Text string }

const (
	// alertsOfAKind keeps many of one kind from pushing the others off the screen.
	alertsOfAKind = 2
	// alarmingShare is the part of a step's requests that must fail to make news.
	alarmingShare = 0.01
)

// alarming are the findings that are news, each with what it means.
var alarming = []struct {
	kind    result.FindingKind
	tag     string
	meaning string
}{
	{result.Backlog, "backlog", "This throughput cannot last."},
	{result.PoolDeadlock, "deadlock", ""},
	{result.StarvedUsers, "starved", ""},
}

// Alerts lists the failed thresholds, the backlogs, the stalls, the failed requests and a drift for the worse.
func Alerts(r *result.Result) []Alert {
	var alerts []Alert
	if r.Capacity == nil { // else they are the search's, and not these steps'
		alerts = thresholdAlerts(r.Thresholds)
	}
	for _, kind := range alarming {
		var texts []string
		for _, f := range r.Findings {
			if f.Kind == kind.kind && !f.Suspected {
				texts = append(texts, Join(" ", Lead(f), kind.meaning))
			}
		}
		alerts = append(alerts, alertsOf(kind.tag, texts)...)
	}
	return slices.Concat(alerts, gaugeAlerts(r), stallAlert(r), failureAlert(r), driftAlert(r))
}

func thresholdAlerts(thresholds []result.Threshold) []Alert {
	var failed []string
	for _, t := range thresholds {
		if !t.Passed {
			failed = append(failed, Join(": ", t.Text, t.Detail))
		}
	}
	return alertsOf("threshold failed", failed)
}

// gaugeAlerts are the backlogs without a finding, as a run that allows no verdict has none.
func gaugeAlerts(r *result.Result) []Alert {
	var texts []string
	for _, g := range r.Gauges {
		if g.Backlog && !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Kind == result.Backlog }) {
			texts = append(texts, g.Name+" grew by "+units.Number(g.GrowthPerSecond)+" a second, to "+units.Number(g.Peak)+".")
		}
	}
	return alertsOf("backlog", texts)
}

// alertsOf keeps the first few, and counts the rest.
func alertsOf(tag string, texts []string) (alerts []Alert) {
	for _, text := range First(texts, alertsOfAKind) {
		alerts = append(alerts, Alert{tag, text})
	}
	if more := len(texts) - alertsOfAKind; more > 0 {
		alerts[alertsOfAKind-1].Text += fmt.Sprintf(" (and %d more)", more)
	}
	return alerts
}

// Stalls are those of the steps, and those found outside them.
func Stalls(r *result.Result) (stalls []result.Period) {
	for _, step := range r.Steps {
		stalls = append(stalls, step.Stalls...)
	}
	for _, f := range r.Findings {
		if f.Kind == result.Stall && f.When != nil && !slices.Contains(stalls, *f.When) {
			stalls = append(stalls, *f.When)
		}
	}
	return stalls
}

// stallAlert gives the longest stall in its finding's words, which say whose it was.
func stallAlert(r *result.Result) []Alert {
	stalls := Stalls(r)
	if len(stalls) == 0 {
		return nil
	}
	longest := slices.MaxFunc(stalls, func(a, b result.Period) int { return cmp.Compare(a.Seconds, b.Seconds) })
	text := "The replies stopped " + Period(longest) + "."
	for _, f := range r.Findings {
		if f.Kind == result.Stall && f.When != nil && *f.When == longest {
			text = Lead(f) + " It began at second " + Second(longest.AtSeconds) + "."
		}
	}
	if len(stalls) > 1 {
		return []Alert{{fmt.Sprintf("%d stalls", len(stalls)), text + " That was the longest."}}
	}
	return []Alert{{"stall", text}}
}

// failureAlert is about the step in which the largest part of the requests got no success.
func failureAlert(r *result.Result) []Alert {
	worst, most := -1, alarmingShare
	for i, s := range r.Steps {
		if share := float64(s.Failed+s.Dropped) / float64(max(s.OK+s.Failed+s.Dropped, 1)); share >= most {
			worst, most = i, share
		}
	}
	// Under a watch a failure is a rollback, with which some drivers end every read.
	if worst < 0 || CountsTransactions(r) {
		return nil
	}
	s, tag := r.Steps[worst], "failures"
	if s.Statuses[http.StatusServiceUnavailable]+s.Statuses[http.StatusTooManyRequests] == s.Failed+s.Dropped {
		tag = "refused"
	}
	kinds := Join(", ", Errors(s.Errors), when(s.Dropped > 0, "dropped unsent × "+units.Integer(s.Dropped)))
	return []Alert{{tag, Join(": ", Join(" ", units.Percent(most), "of the requests", At(r, worst)), kinds)}}
}

func driftAlert(r *result.Result) []Alert {
	worse := *r
	worse.Steps = slices.Clone(r.Steps)
	for i, step := range worse.Steps {
		worse.Steps[i].Drift = slices.DeleteFunc(slices.Clone(step.Drift), func(d result.Drift) bool {
			return d.To > d.From == (d.Statistic == result.OfThroughput)
		})
	}
	// Latency and throughput drift together, so one of them tells it.
	return alertsOf("drift", First(Drift(&worse), 1))
}

// ExperimentAlerts are those of each variant's median trial.
func ExperimentAlerts(e *result.Experiment) (alerts []Alert) {
	const most = 4
	for _, v := range e.Variants {
		if v.Error != "" {
			alerts = append(alerts, Alert{"not measured", v.Name + ": " + v.Error})
		}
		if v.Result == nil {
			continue
		}
		var own []Alert
		for _, a := range Alerts(v.Result) {
			own = append(own, Alert{a.Tag, v.Name + ": " + a.Text})
		}
		// What is wrong with the variant to adopt matters most.
		if v.Name == e.Recommended || e.Kind == "comparison" {
			alerts = append(own, alerts...)
		} else {
			alerts = append(alerts, own...)
		}
	}
	if more := len(alerts) - most; more > 0 {
		alerts[most-1].Text += fmt.Sprintf(" (and %d more)", more)
	}
	return First(alerts, most)
}

// Untold leaves out the lines that the alerts already give.
func Untold(lines []string, alerts []Alert) []string {
	return slices.DeleteFunc(lines, func(line string) bool {
		return slices.ContainsFunc(alerts, func(a Alert) bool { return strings.HasPrefix(a.Text, line) })
	})
}
