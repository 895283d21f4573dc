package investigate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/run"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const (
	// A step that starts later than noticeableLateness gets a warning, and one
	// later than maxLateness would no longer be the same step as the others'.
	noticeableLateness = 100 * time.Millisecond
	maxLateness        = time.Second
	// maxWait catches a mistyped date, or milliseconds given for seconds.
	maxWait = 24 * time.Hour

	// The first shard's steps before the load begin preludeTime ahead of it, and
	// are left out when less than minPreludeTime remains.
	preludeTime    = 8 * time.Second
	minPreludeTime = 3 * time.Second
	// changeover is kept free before each step, for closing the one before.
	changeover = 250 * time.Millisecond
)

// Shard makes a run one of several that share a load. They never talk to each
// other: each works out the same timetable from these fields and the scenario.
type Shard struct {
	// Index counts from 0. Shard 0 alone watches the database, gauges and tap.
	Index, Count int
	// StartAt is when the first step of load starts.
	StartAt time.Time
	// Drain is the time between two steps; 0 picks one from the plan.
	Drain time.Duration
}

// Check reports why the shard cannot run the scenario, if it cannot.
func (s Shard) Check(sc *scenario.Scenario) error {
	switch wait := time.Until(s.StartAt); {
	case Ramps(sc.Load):
		return errors.New("a ramp picks each step from the last one's result, which no shard knows; set the steps with --users or --rate")
	case sc.Service != nil:
		return errors.New("each shard would start a `service` of its own; start it once yourself, and give its address as the target")
	case sc.CountsStatements() && sc.Mixed():
		return errors.New("a threshold on statements needs each request sent alone, which shards do not do; check it in a run of its own")
	case s.Drain != 0 && s.Drain < minDrain:
		return fmt.Errorf("--drain must be at least %v, not %v", minDrain, s.Drain)
	case len(sc.Load.Users) > 1 && sc.Load.Requests > 0 && sc.Load.Duration == 0:
		return errors.New("no shard can tell when the others have sent a step's --requests; add --duration, or run one step")
	case wait < -maxLateness:
		return fmt.Errorf("too late: the start time %s passed %v ago, so nothing was sent; give all shards a later --start-at",
			s.StartAt.UTC().Format(time.RFC3339), -wait.Round(100*time.Millisecond))
	case wait > maxWait:
		return fmt.Errorf("the start time %s is over %v away; give a nearer --start-at", s.StartAt.UTC().Format(time.RFC3339), maxWait)
	}
	return nil
}

// shardRun is an investigation that keeps to a timetable.
type shardRun struct {
	*investigation
	slots []slot
}

func runShard(ctx context.Context, options Options) (*result.Result, error) {
	shard := *options.Shard
	if options.Prove {
		return nil, &run.InputError{Err: errors.New("--prove picks its steps from the verdict, which no shard knows; prove it in a run of one process")}
	}
	if err := shard.Check(options.Scenario); err != nil {
		return nil, &run.InputError{Err: err}
	}
	options.Scenario = shard.part(options.Scenario)
	r, err := conduct(ctx, options, func(v *investigation) error {
		return shardRun{v, shard.timetable(v.Scenario.Load)}.measure(ctx)
	})
	if r != nil && shard.Count > 1 {
		r = shard.ownFigures(r)
	}
	return r, err
}

// part leaves out of a scenario what another shard sees to.
func (s Shard) part(sc *scenario.Scenario) *scenario.Scenario {
	if s.Index > 0 {
		return sc.WithoutWatching()
	}
	return sc
}

// ownFigures keeps what a shard counted, and nothing that was concluded from
// setting its part of the requests against the whole load.
func (s Shard) ownFigures(r *result.Result) *result.Result {
	for i := range r.Steps {
		r.Steps[i].Saturated, r.Steps[i].Time = false, nil
	}
	summary := fmt.Sprintf("No verdict: these figures are the part that shard %d/%d sent of each step.\n"+
		"For the verdict and the thresholds, give the recordings of all %[2]d shards to `chokepoint report`.", s.Index, s.Count)
	return &result.Result{
		Format: r.Format, Run: r.Run, Steps: r.Steps, Verdict: result.Verdict{Limit: result.Unknown, Summary: summary},
		Ceilings: []result.Ceiling{}, Findings: []result.Finding{}, Fixes: []result.Fix{},
		WouldNot: []string{}, RuledOut: []string{}, NotChecked: []string{}, Warnings: []string{},
	}
}

func (v shardRun) measure(ctx context.Context) error {
	if v.Notes != nil {
		fmt.Fprintf(v.Notes, "Shard %d/%d starts at %s.\n", v.Shard.Index, v.Shard.Count, v.Shard.StartAt.UTC().Format(time.RFC3339Nano))
	}
	if err := v.prelude(ctx); err != nil {
		return err
	}
	exhausted := false
	for i := range v.slots {
		err := v.keepSlot(ctx, i)
		if !errors.Is(err, load.ErrDataExhausted) {
			if err != nil {
				return err
			}
			continue
		}
		if !exhausted {
			v.warn("ended its load early: %v", err)
		}
		// The first shard goes on watching: the others may have rows left.
		if exhausted = true; v.Shard.Index > 0 || v.Shard.Count == 1 {
			return nil
		}
	}
	return v.postlude(ctx, exhausted)
}

// prelude runs the steps that come before the load, as far as there is time.
func (v shardRun) prelude(ctx context.Context) error {
	if v.Scenario.Database == "" || time.Until(v.Shard.StartAt) < minPreludeTime {
		return nil
	}
	if err := v.session.WaitUntil(ctx, v.Shard.StartAt.Add(-preludeTime)); err != nil {
		return err
	}
	_, err := within(ctx, v.Shard.StartAt.Add(-maxLateness), func(ctx context.Context) error {
		if err := v.rest(ctx); err != nil || v.slots[0].step.Users == 1 {
			return err
		}
		return v.baseline(ctx, 300*time.Millisecond)
	})
	return err
}

// keepSlot runs a step at its time. Only the last may take its time to drain.
func (v shardRun) keepSlot(ctx context.Context, i int) error {
	s := v.slots[i]
	if err := v.session.WaitUntil(ctx, s.start); err != nil {
		return err
	}
	switch late := time.Since(s.start).Round(time.Millisecond); {
	case late > maxLateness:
		return fmt.Errorf("too late: this shard came to step %d %v after the others, and stopped; give all shards a later --start-at, or more CPU", i+1, late)
	case late > noticeableLateness:
		v.warn("started step %d %v late", i+1, late)
	}
	if i == len(v.slots)-1 {
		return v.loadStep(ctx, s.step)
	}
	cut, err := within(ctx, s.end.Add(-changeover), func(ctx context.Context) error { return v.loadStep(ctx, s.step) })
	if cut {
		v.warn("gave up on the requests of step %d that were unanswered when the next was due, and counts them as interrupted or dropped; raise --drain", i+1)
	}
	return err
}

// postlude runs the steps that come after the load. The shards share a service,
// so if this one drained in time, it takes it that the others did too.
func (v shardRun) postlude(ctx context.Context, exhausted bool) error {
	if v.Scenario.Database == "" && len(v.Scenario.Gauges) == 0 {
		return nil
	}
	last := v.slots[len(v.slots)-1]
	if last.step.Duration == 0 && last.step.Users > 0 {
		last.end = time.Now().Add(minDrain) // it ended by its count, at no set time
	}
	if time.Now().After(last.end.Add(-changeover)) {
		return nil
	}
	if err := v.session.WaitUntil(ctx, last.end); err != nil {
		return err
	}
	if err := v.settle(ctx); err != nil || exhausted || v.Scenario.Database == "" {
		return err
	}
	if last.step.Users != 1 && v.lastStep().OK > 0 {
		return v.baseline(ctx, 0)
	}
	return nil
}

func (v shardRun) warn(format string, args ...any) {
	text := fmt.Sprintf("shard %d/%d ", v.Shard.Index, v.Shard.Count) + fmt.Sprintf(format, args...)
	v.session.Notice(record.SourceLoad, record.NoticeWarning, text)
	if v.Notes != nil {
		fmt.Fprintln(v.Notes, text)
	}
}

// within stops work at the deadline, which is no error.
func within(ctx context.Context, deadline time.Time, work func(context.Context) error) (cut bool, err error) {
	// Not a context's own deadline, which a dialer would report as a timeout of the service.
	bounded, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(time.Until(deadline), func() { cancel(load.ErrGaveUp) }).Stop()
	if err = work(bounded); errors.Is(err, context.Canceled) {
		return ctx.Err() == nil, ctx.Err()
	}
	return false, err
}
