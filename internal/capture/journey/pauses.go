package journey

import (
	"slices"
	"time"
)

const (
	// minThink is more than a page takes between a reply and the request that it leads to.
	minThink = 500 * time.Millisecond
	// maxThink keeps a coffee break out of every pass.
	maxThink  = 10 * time.Second
	thinkStep = 100 * time.Millisecond
)

// Span runs from a request's start to the end of its reply. It is zero if that is unknown.
type Span struct{ Start, End time.Time }

// setThinkTimes finds the times in which the browser was waiting for its user.
// A request that is still open, such as a long poll, does not hide one.
func setThinkTimes(exchanges []*Exchange, assets []Span) {
	var ends []time.Time
	for _, e := range exchanges {
		if e.End.After(e.Start) { // or its own end would seem to come before its start
			ends = append(ends, e.End)
		}
	}
	slices.SortFunc(ends, time.Time.Compare)
	slices.SortFunc(assets, func(a, b Span) int { return a.Start.Compare(b.Start) })
	for i, next := range exchanges[1:] {
		e := exchanges[i]
		if e.Start.IsZero() || next.Start.IsZero() || e.Reply.redirects() {
			continue
		}
		quiet := e.Start
		for ; len(ends) > 0 && !ends[0].After(next.Start); ends = ends[1:] {
			quiet = latest(quiet, ends[0])
		}
		// The page is still loading while one asset follows hard on another.
		for ; len(assets) > 0 && assets[0].Start.Before(next.Start); assets = assets[1:] {
			if a := assets[0]; a.Start.Sub(quiet) < minThink && !a.End.After(next.Start) {
				quiet = latest(quiet, a.End)
			}
		}
		if pause := next.Start.Sub(quiet); pause >= minThink {
			e.Think = min(pause.Round(thinkStep), maxThink)
		}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
