package runs

import (
	"sync"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Progress is what the run under way has measured so far.
type Progress struct {
	// Step is the one under way; it has no purpose until the service is up.
	Step     record.Step
	Timeline []result.Moment
	// Trial is set while fixes are tried, and says how far that is. Notes has the
	// investigation's lines: which fixes they are, and what each has measured.
	Trial, Notes string
}

// follower turns a run's records into Progress. The collectors only queue them,
// so that a browser that polls never holds up the measuring.
type follower struct {
	queueMu      sync.Mutex // guards the three fields below
	queue        []record.Record
	trial, notes string

	mu        sync.Mutex // guards the fields below; taken before queueMu
	diagnosis *diagnose.Diagnosis
	step      record.Step
}

func (f *follower) observe(r record.Record) {
	f.queueMu.Lock()
	defer f.queueMu.Unlock()
	f.queue = append(f.queue, r)
}

func (f *follower) announce(trial string) {
	f.queueMu.Lock()
	defer f.queueMu.Unlock()
	f.trial = trial
}

// Write takes the investigation's notes.
func (f *follower) Write(p []byte) (int, error) {
	f.queueMu.Lock()
	defer f.queueMu.Unlock()
	f.notes += string(p)
	return len(p), nil
}

func (f *follower) progress() Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queueMu.Lock()
	records, p := f.queue, Progress{Trial: f.trial, Notes: f.notes}
	f.queue = nil
	f.queueMu.Unlock()

	for _, r := range records {
		// Trying a fix starts new collectors, whose clock starts afresh.
		if r.Header != nil || f.diagnosis == nil {
			f.diagnosis = diagnose.New()
		}
		if r.Trial == nil {
			f.diagnosis.Add(r)
		}
		if r.Step != nil {
			f.step = *r.Step
		}
	}
	if p.Step = f.step; p.Step.Purpose != "" {
		p.Timeline = f.diagnosis.Result().Timeline
	}
	return p
}
