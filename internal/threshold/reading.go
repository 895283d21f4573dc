package threshold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chokepoint/chokepoint/internal/result"
)

// Reading is a threshold's statistic at one step.
type Reading struct {
	// Value and Bound are in Unit: "ms", "%", "/s", "/min", "/h", or "" for a
	// count or a gauge's value.
	Value, Bound float64
	Unit         string
	Holds        bool
	// Missing says why there is no figure. Holds is then false.
	Missing string
	// Request is the threshold's own, or else the name that stands out where it breaks.
	Request string
}

// At judges one step. It reads from r only what does not vary with the load,
// the statements of each request.
func (t Threshold) At(r *result.Result, step result.Step) Reading {
	switch t.kind {
	case Gauge:
		return t.ofGauge(step)
	case Statements:
		return t.ofStatements(r)
	}
	w, missing := t.stretch(step)
	if missing != "" {
		return t.lacking(missing)
	}
	return t.In(w)
}

// stretch is the part of a step that decides: its worst window, or all of it.
func (t Threshold) stretch(step result.Step) (w result.Window, missing string) {
	if i := slices.IndexFunc(step.Windows, func(w result.Window) bool { return w.Threshold == t.Text }); i >= 0 {
		return step.Windows[i], ""
	}
	// A step runs over its plan by a moment, which makes no second window.
	if t.Window > 0 && step.Seconds > t.Window.Seconds()+1 {
		missing = "its windows were not measured"
	}
	return result.Window{Figures: step.Figures, Throughput: step.Throughput, Requests: step.Requests}, missing
}

// In judges the requests of one window, for a latency, failures or throughput.
func (t Threshold) In(w result.Window) Reading {
	if w.Silent {
		return t.lacking("requests waited, and none was answered")
	}
	if t.Request != "" {
		own := named(w.Requests, t.Request)
		return t.ofRequests(own.Figures, own.Throughput, w.Seconds > 0)
	}
	reading := t.ofRequests(w.Figures, w.Throughput, w.Seconds > 0)
	if !reading.Holds && reading.Missing == "" {
		reading.Request = t.standingOut(w)
	}
	return reading
}

func named(requests []result.Request, name string) result.Request {
	if i := slices.IndexFunc(requests, func(r result.Request) bool { return r.Name == name }); i >= 0 {
		return requests[i]
	}
	return result.Request{}
}

// ofRequests takes no requests for a throughput of 0 only in a part of a step: in
// a whole one they mean that nothing was measured.
func (t Threshold) ofRequests(f result.Figures, perSecond float64, part bool) Reading {
	switch {
	case t.kind == Throughput && (perSecond > 0 || part):
		return t.reading(perSecond)
	case f.Scheduled == 0 && f.CutOff > 0:
		return t.lacking("the run was stopped before a request ended")
	case f.Scheduled == 0 && t.Request != "":
		return t.lacking(fmt.Sprintf("no request named %q was sent", t.Request))
	case f.Scheduled == 0:
		return t.lacking("no request was sent")
	case t.kind == Throughput:
		return t.reading(0)
	case t.unit == "%":
		return t.reading(100 * float64(t.lost(f)) / float64(f.Scheduled))
	case t.kind == Failures:
		return t.reading(float64(t.lost(f)))
	case f.OK == 0:
		return t.lacking("no request succeeded")
	}
	if ms, measured := t.latency(f); measured {
		return t.reading(ms)
	}
	return t.lacking("latencies were not measured")
}

func (t Threshold) lost(f result.Figures) int64 {
	if t.statistic == dropped {
		return f.Dropped
	}
	// To its sender, a request that was dropped has failed as well.
	return f.Failed + f.Dropped
}

func (t Threshold) latency(f result.Figures) (ms float64, measured bool) {
	if ms, usual := f.LatencyMS.Of(t.statistic); usual {
		return ms, f.LatencyMS != result.Latency{}
	}
	ms, measured = f.PercentilesMS[t.statistic]
	return ms, measured
}

// standingOut names the one request that breaks the bound at twice the figure of
// any other and, for failures, has most of them.
func (t Threshold) standingOut(w result.Window) string {
	if len(w.Requests) < 2 || t.kind == Throughput || t.operator[0] == '>' {
		return ""
	}
	of := func(r result.Request) float64 { return t.ofRequests(r.Figures, 0, false).Value }
	ranked := slices.SortedStableFunc(slices.Values(w.Requests), func(a, b result.Request) int { return cmp.Compare(of(b), of(a)) })
	top := ranked[0]
	switch {
	case t.holds(of(top)), of(top) < 2*of(ranked[1]):
		return ""
	case t.kind == Failures && 2*t.lost(top.Figures) <= t.lost(w.Figures):
		return ""
	// The tail of the mix cannot be the doing of a request that is too rare to fill half of it.
	case t.quantile > 0 && float64(top.OK) < (1-t.quantile)/2*float64(w.OK):
		return ""
	}
	return top.Name
}

// A gauge may go unread for a quarter of a step, within these bounds in seconds.
const shortestGap, longestGap = 2, 60

func (t Threshold) ofGauge(step result.Step) Reading {
	g, read := step.Gauge(t.Gauge)
	switch {
	case !read:
		return t.lacking(fmt.Sprintf("the gauge %q was not read", t.Gauge))
	case g.UnreadSeconds > min(max(step.Seconds/4, shortestGap), longestGap):
		return t.lacking(fmt.Sprintf("the gauge %q could not be read for %s", t.Gauge, clock(g.UnreadSeconds)))
	case t.statistic == growth && g.GrowthPerSecond == nil:
		return t.lacking("it had too few fresh values; a step must last " + clock(g.NeedsSeconds))
	case t.statistic == growth:
		return t.reading(*g.GrowthPerSecond * t.seconds)
	}
	low, high := t.reading(g.Lowest), t.reading(g.Highest)
	if t.Worse(low, high) {
		return low
	}
	return high
}

func (t Threshold) reading(value float64) Reading {
	return Reading{Value: value, Bound: t.bound, Unit: t.unit, Holds: t.holds(value), Request: t.Request}
}

func (t Threshold) lacking(why string) Reading {
	return Reading{Bound: t.bound, Unit: t.unit, Missing: why, Request: t.Request}
}
