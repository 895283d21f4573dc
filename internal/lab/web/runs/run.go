package runs

import (
	"cmp"
	"context"
	"errors"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/proc"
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
// takes it down. The scenario of options is its to fill. Their Try counts only
// if the settings ask for that; the service's data is always disposable. It
// returns as investigate.Run does.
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
	try := *cmp.Or(options.Try, &investigate.Try{})
	if options.Try = nil; s.Tries() {
		// Changes are made only to a server that ends with the lab, as must their journal.
		journals, err := proc.NewTempDir("chokepoint-journal-", nil)
		if err != nil {
			return nil, err
		}
		stage.OnClose(journals.Remove)
		try.DisposableData, try.StateDir = true, journals.Path
		options.Try = &try
	}
	if r, err = investigate.Run(ctx, options); r != nil {
		s.Excuse(r)
	}
	return r, err
}
