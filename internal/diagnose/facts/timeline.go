package facts

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// maxSlices is where a timeline halves its resolution.
const maxSlices = 400

// Timeline cuts a run into slices that never span two phases.
type Timeline struct {
	Slices []Slice

	open  Slice
	width time.Duration // the least length of a slice; it grows with the run
	gap   bool
	lost  []string
}

// Slice is one interval of the timeline.
type Slice struct {
	From, To time.Duration
	// Step is set within a step's measure phase.
	Step       *Step
	OK, Failed int64
	Latency    record.Histogram
	// Outstanding is the requests in flight or in the backlog at its end.
	Outstanding int64
	// Backends counts busy backends by Part, over Samples samples.
	Backends map[string]int64
	Samples  int64
	Gauges   map[string]float64
	// Gap is set when the server was out of reach, and Lost names the poolers and endpoints that were.
	Gap  bool
	Lost []string
}

// cut ends the open slice. The next lies in step, if that is being measured.
func (t *Timeline) cut(at time.Duration, step *Step) {
	if step != nil && !step.Measuring() {
		step = nil
	}
	ended := t.open
	ended.To = at
	t.open = Slice{From: at, Step: step, Gap: t.gap, Lost: t.lost}
	last := len(t.Slices) - 1
	// A sliver at a phase's end would show a wild rate, so it joins the slice before.
	sliver := ended.To-ended.From < 100*time.Millisecond
	switch {
	case sliver && last >= 0 && t.Slices[last].Step == ended.Step:
		t.Slices[last].absorb(ended)
	case !sliver || ended.OK+ended.Failed > 0:
		t.Slices = append(t.Slices, ended)
	}
	if len(t.Slices) >= maxSlices {
		t.halve()
	}
}

func (t *Timeline) halve() {
	var halved []Slice
	for i := 0; i < len(t.Slices); i++ {
		slice := t.Slices[i]
		if i+1 < len(t.Slices) && t.Slices[i+1].Step == slice.Step {
			i++
			slice.absorb(t.Slices[i])
		}
		halved = append(halved, slice)
	}
	t.Slices, t.width = halved, max(2*t.width, 900*time.Millisecond)
}

func (s *Slice) absorb(next Slice) {
	if next.OK+next.Failed+next.Outstanding > 0 {
		s.Outstanding = next.Outstanding
	}
	s.To = next.To
	s.OK += next.OK
	s.Failed += next.Failed
	s.Latency.Merge(next.Latency)
	addCounts(&s.Backends, next.Backends)
	s.Samples += next.Samples
	s.Gap, s.Lost = s.Gap || next.Gap, union(s.Lost, next.Lost)
	for name, value := range next.Gauges {
		keep(&s.Gauges, name, value)
	}
}

func (t *Timeline) advance(at time.Duration) {
	if at-t.open.From >= t.width {
		t.cut(at, t.open.Step)
	}
}

func (t *Timeline) addLoad(at time.Duration, l *record.Load) {
	t.open.OK += l.EndedOK
	t.open.Failed += l.EndedFailed
	t.open.Outstanding = l.InFlight + l.Backlog
	for _, r := range l.Requests {
		t.open.Latency.Merge(r.OK)
	}
	t.advance(at)
}

// addTransactions stands in for addLoad when the requests are not known. The
// counters move once a second, so its slices are wider.
func (t *Timeline) addTransactions(at time.Duration, change Counters) {
	t.open.OK += change.Transactions - change.Rollbacks
	t.open.Failed += change.Rollbacks
	t.width = max(t.width, 1900*time.Millisecond)
	t.advance(at)
}

func (t *Timeline) addActivity(a *record.Activity, clients map[int]record.Client) {
	t.open.Samples++
	for _, b := range a.Backends {
		if Busy(b) && clients[b.Client].Type == "" {
			part := Part(b)
			keep(&t.open.Backends, part, t.open.Backends[part]+1)
		}
	}
}

func (t *Timeline) markGap(open bool) {
	t.gap = open
	t.open.Gap = true
}

func (t *Timeline) markLost(nodes []string) {
	t.lost, t.open.Lost = nodes, union(t.open.Lost, nodes)
}
