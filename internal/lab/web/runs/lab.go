// Package runs owns the runs of the lab's page: the database that they share,
// the one under way, those that have ended, and the recorded ones that ship with
// the program. It measures through investigate, and knows nothing of HTTP.
package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/pgstat"
	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/pglocal"
)

const (
	// maxKept bounds the memory of a page that stays up; the oldest run goes first.
	maxKept = 50
	// maxRunTime is well past the longest run that the switches allow.
	maxRunTime = 8 * time.Minute
	// reachTimeout is how long a user waits to hear that there is no database.
	reachTimeout = 5 * time.Second
)

// The reasons for which Start refuses.
var (
	ErrBusy       = errors.New("another run is under way; wait for it, or stop it")
	ErrNoDatabase = errors.New("a live run needs a database")
	ErrClosed     = errors.New("the lab is shutting down")
)

// Lab takes one run at a time. It is safe for concurrent use.
type Lab struct {
	site demo.Options
	// server is nil unless the lab started one; startErr says why it could not.
	server   *pglocal.Server
	startErr error
	recorded []Run

	mu      sync.Mutex // guards the fields below
	runs    []Run      // oldest first; only the last can be running
	started int
	active  *activeRun
	problem error // with the database, when it was last tried
	closed  bool
}

type activeRun struct {
	follower
	id    string
	stop  context.CancelFunc
	ended chan struct{}
}

// Open starts a throwaway database unless site names one. A database that can't
// be had is no error, since the recorded runs need none: Problem reports it. A
// malformed DSN is pgstat.ErrBadDSN.
func Open(ctx context.Context, site demo.Options) (*Lab, error) {
	recorded, err := recordedRuns()
	if err != nil {
		return nil, fmt.Errorf("read the recorded runs: %w", err)
	}
	l := &Lab{site: site, recorded: recorded}
	if site.Database == "" {
		if l.server, l.startErr = pglocal.Start(ctx, pglocal.Options{Log: site.Log}); l.startErr == nil {
			l.site.Database, l.startErr = l.server.CreateDatabase(ctx, "lab")
		}
	}
	if l.problem = l.reach(ctx); errors.Is(l.problem, pgstat.ErrBadDSN) {
		return nil, errors.Join(pgstat.ErrBadDSN, l.Close())
	}
	if ctx.Err() != nil {
		return nil, errors.Join(ctx.Err(), l.Close())
	}
	return l, nil
}

// reach tries the database as a run would.
func (l *Lab) reach(ctx context.Context) error {
	if l.startErr != nil {
		return fmt.Errorf("%w, and none could be started: %w; or start the lab with --db", ErrNoDatabase, l.startErr)
	}
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	sampler, err := pgstat.Open(ctx, pgstat.Config{DSN: l.site.Database})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoDatabase, err)
	}
	sampler.Close()
	return nil
}

// Problem says why the database could not be used when it was last tried, or is nil.
func (l *Lab) Problem() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.problem
}

// Start begins a run and returns its ID. ctx bounds only the start. It tries the
// database each time, so one that comes back needs no restart of the lab.
func (l *Lab) Start(ctx context.Context, s setup.Settings) (string, error) {
	problem := l.reach(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case l.closed:
		return "", ErrClosed
	case l.active != nil:
		return "", ErrBusy
	}
	if l.problem = problem; problem != nil {
		return "", problem
	}

	l.started++
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), maxRunTime)
	active := &activeRun{id: strconv.Itoa(l.started), stop: stop, ended: make(chan struct{})}
	run := Run{ID: active.id, Settings: s, State: Running}
	l.active, l.runs = active, append(l.runs[max(len(l.runs)+1-maxKept, 0):], run)
	go l.conduct(ctx, active, run)
	return run.ID, nil
}

func (l *Lab) conduct(ctx context.Context, active *activeRun, run Run) {
	defer close(active.ended)
	defer active.stop()
	r, err := Measure(ctx, run.Settings, l.site, investigate.Options{
		Observe: active.observe, Notes: active, Try: &investigate.Try{AllowChanges: l.server != nil, Announce: active.announce},
	})
	if r != nil && len(r.Steps) > 0 {
		run.Result = r
	}
	switch {
	case err == nil:
		run.State = Done
	case errors.Is(ctx.Err(), context.Canceled):
		run.State = Stopped
	case ctx.Err() != nil:
		run.State, run.Error = Failed, fmt.Sprintf("it was still going after %s; try a lighter load", maxRunTime)
	default:
		run.State, run.Error = Failed, err.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active, l.runs[len(l.runs)-1] = nil, run
}

// List returns the live runs, newest first, and then the recorded ones.
func (l *Lab) List() []Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := slices.Clone(l.runs)
	slices.Reverse(list)
	return append(list, l.recorded...)
}

// underWay returns the run of that ID if it is the one under way, else nil.
func (l *Lab) underWay(id string) *activeRun {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active == nil || l.active.id != id {
		return nil
	}
	return l.active
}

// Progress returns what a run has measured so far; it is empty once it has ended.
func (l *Lab) Progress(id string) Progress {
	if active := l.underWay(id); active != nil {
		return active.progress()
	}
	return Progress{}
}

// Stop ends a run, keeps what it measured, and returns once its service is gone.
// It does nothing to a run that has ended.
func (l *Lab) Stop(id string) {
	if active := l.underWay(id); active != nil {
		active.stop()
		<-active.ended
	}
}

// Close stops the run under way and the throwaway database. It may be called again.
func (l *Lab) Close() error {
	l.mu.Lock()
	l.closed = true
	last := strconv.Itoa(l.started)
	l.mu.Unlock()
	l.Stop(last)
	if l.server == nil {
		return nil
	}
	return l.server.Stop()
}
