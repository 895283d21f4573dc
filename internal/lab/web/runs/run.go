package runs

import (
	"context"
	"errors"
	"sync"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// State says where a run stands.
type State string

// The states.
const (
	Running  State = "running"
	Done     State = "done"
	Stopped  State = "stopped"
	Failed   State = "failed"
	Recorded State = "recorded" // it ships with the program
)

// Run is a run as it stood at one moment. Nothing in it changes afterwards.
type Run struct {
	ID       string
	Settings setup.Settings
	State    State
	// Error says why it failed.
	Error string
	// Result is nil while it runs, and if it ended before any load.
	Result *result.Result
}

// Measure stands up the service that the settings describe, diagnoses it, and
// takes it down. The scenario of options is its to fill. It returns as
// investigate.Run does.
func Measure(ctx context.Context, s setup.Settings, site demo.Options, options investigate.Options) (r *result.Result, err error) {
	stage, err := demo.Prepare(ctx, site, s.Experiment.Name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	if err := s.Apply(stage); err != nil {
		return nil, err
	}
	options.Scenario = stage.Scenario
	return investigate.Run(ctx, options)
}

// Progress is what the run under way has measured so far.
type Progress struct {
	// Step is the one under way; it has no purpose until the service is up.
	Step     record.Step
	Timeline []result.Moment
}

// follower turns a run's records into Progress. The collectors only queue them,
// so that a browser that polls never holds up the measuring.
type follower struct {
	queueMu sync.Mutex // guards queue
	queue   []record.Record

	mu        sync.Mutex // guards the fields below; taken before queueMu
	diagnosis *diagnose.Diagnosis
	step      record.Step
}

func (f *follower) observe(r record.Record) {
	f.queueMu.Lock()
	defer f.queueMu.Unlock()
	f.queue = append(f.queue, r)
}

func (f *follower) progress() Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queueMu.Lock()
	records := f.queue
	f.queue = nil
	f.queueMu.Unlock()

	for _, r := range records {
		f.diagnosis.Add(r)
		if r.Step != nil {
			f.step = *r.Step
		}
	}
	if f.step.Purpose == "" {
		return Progress{}
	}
	return Progress{f.step, f.diagnosis.Result().Timeline}
}
