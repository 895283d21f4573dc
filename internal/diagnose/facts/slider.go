package facts

import (
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// slack allows for intervals that last a little under their half second.
const slack = 100 * time.Millisecond

// Slider moves a window along a step, and keeps only what lies within it.
type Slider struct {
	// Length is the window's, and Slide how far it moves at a time.
	Length, Slide time.Duration
	// Name limits it to one request name.
	Name string
	// Least is the fewest requests that it holds: it reaches back until it has them.
	Least int64

	panes []*pane
}

// pane is one slide's worth of a step.
type pane struct {
	Period
	requests Step // for its Requests, by name
	// count is the requests that ended or were dropped, and successes those that
	// ended well within the measure phase.
	count, successes int64
	// stirred is set unless requests waited all through it, and none ended.
	stirred bool
}

// Stretch is a window's view at one place.
type Stretch struct {
	// Period is all that it holds, and Last the window's own length at its end.
	Period
	Last Period
	// Throughput and Silent are of Last.
	Throughput float64
	Silent     bool
	Requests   []*record.Requests
	Total      *record.Requests
}

// Add takes an interval, and returns the stretch that ended before it, if one did.
// An interval of the drain joins the last pane, since its requests were due by then.
func (s *Slider) Add(at time.Duration, l *record.Load, measuring bool) (ended *Stretch) {
	timed := measuring && l.Span > 0
	if n := len(s.panes); timed && (n == 0 || s.panes[n-1].Length() >= s.Slide-slack) {
		ended = s.Latest()
		s.forget()
		s.panes = append(s.panes, &pane{Period: Period{at - l.Span, at}})
	}
	if len(s.panes) == 0 {
		return nil
	}
	p := s.panes[len(s.panes)-1]
	for _, r := range l.Requests {
		if s.Name == "" || r.Name == s.Name {
			r.Scheduled, r.Timings = r.OK.Count()+r.Failed.Count()+r.Dropped, nil
			p.count += r.Scheduled
			addRequests(p.requests.named(r.Name), &r)
		}
	}
	if measuring {
		p.To, p.successes = at, p.successes+s.successes(l)
		p.stirred = p.stirred || l.EndedOK+l.EndedFailed > 0 || timed && l.InFlight+l.Backlog == 0
	}
	return ended
}

func (s *Slider) successes(l *record.Load) int64 {
	if i := slices.IndexFunc(l.Names, func(e record.Ended) bool { return e.Name == s.Name }); i >= 0 {
		return l.Names[i].OK
	}
	alone := len(l.Names) == 0 && slices.ContainsFunc(l.Requests, func(r record.Requests) bool { return r.Name == s.Name })
	if s.Name == "" || alone {
		return l.EndedOK
	}
	return 0
}

// reach returns the first pane of the window's own length, and the first that it
// needs for its requests. Either is -1 if the step does not go back that far.
func (s *Slider) reach() (own, needed int) {
	own = len(s.panes) - 1
	for own >= 0 && s.panes[len(s.panes)-1].To-s.panes[own].From < s.Length-slack {
		own--
	}
	var count int64
	for needed = len(s.panes) - 1; needed >= 0; needed-- {
		if count += s.panes[needed].count; needed <= own && count >= s.Least {
			break
		}
	}
	return own, needed
}

// forget drops the panes that no later window needs.
func (s *Slider) forget() {
	if own, needed := s.reach(); own > 0 {
		older := slices.DeleteFunc(slices.Clone(s.panes[max(needed, 0):own]), func(p *pane) bool { return p.count == 0 })
		s.panes = append(older, s.panes[own:]...)
	}
}

// Latest returns the stretch that ends now; nil while there is too little for one.
func (s *Slider) Latest() *Stretch {
	own, needed := s.reach()
	if own < 0 {
		return nil
	}
	v := &Stretch{Last: Period{s.panes[own].From, s.panes[len(s.panes)-1].To}, Silent: true}
	var successes int64
	for _, p := range s.panes[own:] {
		successes, v.Silent = successes+p.successes, v.Silent && !p.stirred
	}
	v.Throughput = float64(successes) / v.Last.Length().Seconds()
	if needed < 0 && !v.Silent {
		return nil
	}
	var sum Step
	if v.Period = v.Last; needed >= 0 {
		v.From = s.panes[needed].From
		for _, p := range s.panes[needed:] {
			for _, r := range p.requests.Requests {
				addRequests(sum.named(r.Name), r)
			}
		}
	}
	v.Requests, v.Total = sum.Requests, sum.Total()
	return v
}
