package report

import (
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// recentWindow is how far back the live throughput and waits look.
const recentWindow = 2 * time.Second

// progress is the running tally behind the live view.
type progress struct {
	title string
	tally
}

// tally is the part of progress that starts afresh with each step.
type tally struct {
	begun     bool // a step is open
	step      record.Step
	number    int // of the step, among the run's load steps
	phase     record.PhaseName
	phaseFrom time.Time

	// These cover the measure phase.
	measured time.Duration
	endedOK  int64
	latency  record.Histogram
	errors   map[string]int64
	dropped  int64

	loaded      bool // the load is our own, or k6's
	ended       recent[record.Load]
	commits     recent[int64]
	firstCommit *stamped[int64]
	waits       map[string]recent[map[string]float64] // by node; "" is the database
}

type stamped[T any] struct {
	at    time.Duration
	value T
}

// recent holds the values of the last recentWindow.
type recent[T any] []stamped[T]

func (r *recent[T]) add(at time.Duration, value T) {
	*r = append(*r, stamped[T]{at, value})
	for at-(*r)[0].at > recentWindow {
		*r = (*r)[1:]
	}
}

// observe counts r, and returns the lines that it finishes.
func (p *progress) observe(r record.Record, now time.Time) []string {
	switch {
	case r.Header != nil:
		p.tally = tally{phaseFrom: now}
	case r.Step != nil:
		p.tally = tally{begun: true, step: *r.Step, number: p.number, phaseFrom: now}
		switch r.Step.Purpose {
		case record.PurposeLoad:
			p.number++
		case record.PurposeProbe:
			return []string{p.titled(p.stepName())}
		}
	case r.Phase != nil:
		p.phase, p.phaseFrom = r.Phase.Name, now
		if p.phase == record.PhaseDone && p.step.Purpose == record.PurposeLoad {
			return []string{p.stepLine()}
		}
	case r.Load != nil:
		p.addLoad(r.At, r.Load)
	case r.Counters != nil:
		commits := r.Counters.Commits - r.Counters.OwnTransactions
		if p.firstCommit == nil || commits < p.firstCommit.value {
			p.firstCommit, p.commits = &stamped[int64]{r.At, commits}, nil
		}
		p.commits.add(r.At, commits)
	case r.On != nil:
		return p.observeNode(r.On.Node, r.At, r.On.Record)
	default:
		return p.observeNode("", r.At, r)
	}
	return nil
}

// observeNode counts what every server has. The commits are the database's alone.
func (p *progress) observeNode(node string, at time.Duration, r record.Record) []string {
	switch {
	case r.Activity != nil:
		if p.waits == nil {
			p.waits = map[string]recent[map[string]float64]{}
		}
		samples := p.waits[node]
		samples.add(at, countWaits(r.Activity))
		p.waits[node] = samples
	case r.Notice != nil && (r.Notice.Kind == record.NoticeLost || r.Notice.Kind == record.NoticeBack):
		if node != "" {
			delete(p.waits, node) // its last samples would else stay for good
		}
		if strings.Contains(r.Notice.Text, node) {
			return []string{p.titled(r.Notice.Text)}
		}
		return []string{p.titled(node + ": " + r.Notice.Text)}
	}
	return nil
}

func (t *tally) addLoad(at time.Duration, load *record.Load) {
	t.loaded = true
	t.ended.add(at, record.Load{Span: load.Span, EndedOK: load.EndedOK})
	if t.phase == record.PhaseMeasure {
		t.measured += load.Span
		t.endedOK += load.EndedOK
	}
	for _, requests := range load.Requests {
		t.latency.Merge(requests.OK)
		t.dropped += requests.Dropped
		for kind, n := range requests.Errors {
			if t.errors == nil {
				t.errors = map[string]int64{}
			}
			t.errors[kind] += n
		}
	}
}

// commitRate is the transactions a second from a reading to the latest one.
func (t *tally) commitRate(from stamped[int64]) float64 {
	last := t.commits[len(t.commits)-1]
	return perSecond(max(last.value-from.value, 0), last.at-from.at)
}

func perSecond(n int64, span time.Duration) float64 {
	if span <= 0 {
		return 0
	}
	return float64(n) / span.Seconds()
}

// countWaits counts the backends that are busy, by what they are busy with.
func countWaits(a *record.Activity) map[string]float64 {
	counts := map[string]float64{}
	for _, b := range a.Backends {
		switch {
		case b.State == record.StateIdleTx || b.State == record.StateAborted:
			counts["idle in transaction"]++
		case b.State != record.StateActive || strings.HasPrefix(b.Wait, "Activity:"):
		case b.Wait == "":
			counts["running"]++
		default:
			counts[b.Wait]++
		}
	}
	return counts
}
