// Package investigate is the one place that sequences run, diagnose, prove and try,
// for the command line and the lab's page alike. It decides which steps to run,
// and neither measures nor judges them itself.
package investigate

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/run"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/tried"
	"github.com/chokepoint/chokepoint/internal/version"
)

// The steps without load: one before it, to see what the database does anyway,
// and one after, which lasts for as long as a gauge is still draining.
const (
	restTime      = time.Second
	settleTime    = 300 * time.Millisecond
	maxSettleTime = 10 * time.Second
)

// Options describe an investigation.
type Options struct {
	// Scenario must be valid.
	Scenario *scenario.Scenario
	// OutDir gets the recording and the replicas' logs; "" keeps no files.
	OutDir string
	// Prove puts the verdict to the delay experiment.
	Prove bool
	// Search, if set, has the capacity looked for, after a ramp.
	Search *Search
	// Try, if set, has the fixes measured.
	Try *Try
	// Redact leaves a hot row's key out.
	Redact bool
	// Observe, if set, gets every record as it is made. It must be quick.
	Observe record.Sink
	// Notes, if set, gets what the user should know before the result.
	Notes io.Writer
	// Shard, if set, makes the run one of several that share a load.
	Shard *Shard
	// Log, if set, gets the recording as lines of text.
	Log io.Writer
}

// investigation is a run under way, and its diagnosis so far.
type investigation struct {
	Options
	session *run.Session
	planned bool // the plans have been read
	// began is set in a search, whose time counts from then.
	began time.Time

	mu        sync.Mutex // guards the fields below, which the collectors feed
	diagnosis *diagnose.Diagnosis
	attempts  tried.Trials
	logins    *logins // nil unless fixes are tried
}

// Run loads the service and diagnoses it. Once measuring has begun it returns a
// result, of what was measured, along with any error. An error that is the
// user's mistake is a *run.InputError.
func Run(ctx context.Context, options Options) (*result.Result, error) {
	if options.Shard != nil {
		return runShard(ctx, options)
	}
	if sc := options.Scenario; options.Prove && sc.Tap == nil && sc.Service != nil && sc.Database != "" {
		options.Scenario = sc.With(scenario.Variant{})
		options.Scenario.Tap = &scenario.Tap{} // a service that is started here can be pointed at one
	}
	if try := options.Try; try != nil && try.DisposableData && try.Withheld == "" {
		options.Scenario = options.Scenario.WithTaps()
	}
	return conduct(ctx, options, func(v *investigation) error {
		if v.Search != nil {
			v.beginSearch()
		}
		err := v.measureRehearsed(ctx)
		if err == nil && v.Search != nil {
			err = v.search(ctx)
		}
		if err == nil && v.Prove {
			err = v.prove(ctx)
		}
		if err == nil && v.Try != nil {
			err = v.try(ctx)
		}
		return err
	})
}

func conduct(ctx context.Context, options Options, steps func(*investigation) error) (*result.Result, error) {
	v := &investigation{Options: options, diagnosis: diagnose.New()}
	if options.Try != nil {
		v.logins = newLogins()
	}
	var err error
	v.session, err = run.Start(ctx, run.Config{
		Scenario: options.Scenario, OutDir: options.OutDir, Redact: options.Redact,
		Version: version.String(), Observe: v.observe, Notes: options.Notes,
		Shard: options.Shard.place(options.Scenario), Log: options.Log,
	})
	if err != nil {
		return nil, err
	}
	if options.Prove {
		v.session.Notice(record.SourceProof, record.NoticeRequested, "--prove")
	}
	err = steps(v)
	v.readPlans(ctx)
	err = v.session.Close(ctx, err)
	return v.attempts.Fold(consult(v, (*diagnose.Diagnosis).Result)), err
}

func (v *investigation) observe(r record.Record) {
	v.mu.Lock()
	if !v.attempts.Add(r) {
		v.diagnosis.Add(r)
	}
	if v.logins != nil {
		v.logins.add(r)
	}
	v.mu.Unlock()
	if v.Observe != nil {
		v.Observe(r)
	}
}

// consult asks the diagnosis a question while no record is being added.
func consult[T any](v *investigation, question func(*diagnose.Diagnosis) T) T {
	v.mu.Lock()
	defer v.mu.Unlock()
	return question(v.diagnosis)
}

func (v *investigation) rest(ctx context.Context) error {
	if v.Scenario.Database == "" {
		return nil
	}
	return v.session.Idle(ctx, record.PurposeRest, restTime, 0, nil)
}

func (v *investigation) settle(ctx context.Context) error {
	if v.Scenario.Database == "" && len(v.Scenario.Gauges) == 0 {
		return nil
	}
	v.session.CompleteTexts(ctx) // the probes and the proof go by whole statements
	return v.session.Idle(ctx, record.PurposeSettle, settleTime, maxSettleTime, func() bool {
		return consult(v, (*diagnose.Diagnosis).Draining)
	})
}

// Replay diagnoses a stored run again. Several paths are the shards of one run.
func Replay(paths ...string) (*result.Result, error) { return ReplayWith(nil, paths...) }

// ReplayWith is Replay in which the path "-" stands for stdin.
func ReplayWith(stdin io.Reader, paths ...string) (*result.Result, error) {
	diagnosis := diagnose.New()
	var trials tried.Trials
	if err := record.Read(stdin, paths, func(r record.Record) {
		if !trials.Add(r) {
			diagnosis.Add(r)
		}
	}); err != nil {
		return nil, err
	}
	return trials.Fold(diagnosis.Result()), nil
}
