package investigate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/k6"
	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/run"
)

// WatchOptions describe the watching of someone else's load. The scenario has
// a database and no requests.
type WatchOptions struct {
	Options
	// Command makes the load, and Output gets what it prints. Without one the
	// load is whatever the database has.
	Command []string
	Output  io.Writer
	// Duration bounds the watch; 0 waits for the command, or for ctx.
	Duration time.Duration
	// K6 is the file that k6 writes with --out json. It needs OutDir.
	K6 string
	// Insisted, once closed, gives up the plans that are read after ctx has ended.
	Insisted <-chan struct{}
}

// partingTime bounds the reading of plans once a watch is told to end. It leaves
// time for the report within the 10 s that Docker allows.
const partingTime = 5 * time.Second

// Watch diagnoses someone else's load. It returns as Run does.
func Watch(ctx context.Context, options WatchOptions) (*result.Result, error) {
	r, err := conduct(ctx, options.Options, func(v *investigation) error {
		defer v.readPlansOnParting(ctx, options.Insisted)
		if len(options.Command) == 0 {
			return v.session.Watch(ctx, nil, options.Duration, nil)
		}
		if err := v.rest(ctx); err != nil {
			return err
		}
		err := v.session.Watch(ctx, options.Command, options.Duration, options.Output)
		return cmp.Or(err, v.settle(ctx))
	})
	if r == nil || options.K6 == "" {
		return r, err
	}
	joined, joinErr := joinK6(filepath.Join(options.OutDir, record.FileName), options.K6)
	if err == nil && errors.Is(joinErr, k6.ErrBadFile) { // a k6 that failed is the cause of its own bad file
		joinErr = &run.InputError{Err: joinErr}
	}
	return cmp.Or(joined, r), errors.Join(err, joinErr)
}

// readPlansOnParting reads the plans of a watch that ctx has ended, since for
// live traffic that is the usual end.
func (v *investigation) readPlansOnParting(ctx context.Context, insisted <-chan struct{}) {
	if ctx.Err() == nil {
		return
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	go func() {
		select {
		case <-insisted:
			cancel()
		case <-parting.Done():
		}
	}()
	if v.Notes != nil && len(consult(v, (*diagnose.Diagnosis).Costly)) > 0 {
		fmt.Fprintf(v.Notes, "Reading plans, for up to %v. Ctrl-C again skips them.\n", partingTime)
	}
	v.readPlans(parting)
}

// joinK6 rewrites a recording with k6's requests in it, so that the file alone
// gives the same result. After an error the recording is as it was.
func joinK6(recording, k6File string) (*result.Result, error) {
	draft := recording + ".joining"
	writer, err := record.Create(draft)
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft)
	diagnosis := diagnose.New()
	err = k6.Join(k6File,
		func(sink record.Sink) error { return record.ReadFiles([]string{recording}, sink) },
		func(r record.Record) {
			_ = writer.Write(r) // Close returns the first failure
			diagnosis.Add(r)
		})
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	return diagnosis.Result(), os.Rename(draft, recording)
}
