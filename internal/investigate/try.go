package investigate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose"
	"github.com/chokepoint/chokepoint/internal/experiment"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/run"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/tried"
	"github.com/chokepoint/chokepoint/internal/units"
)

// The first diagnosis has up to firstTrials of its fixes compared. A later one
// has its fixes tried in turn until one helps, while tried.MaxTrials lasts.
const (
	firstTrials = 3
	maxSteps    = 3
	// usualTime is what a step after the second must fit into, with all before it.
	usualTime = 110 * time.Second
)

// Try says what may be done to try the fixes.
type Try struct {
	// AllowChanges permits real changes, and DisposableData rehearsals.
	AllowChanges, DisposableData bool
	// Withheld, if set, is a sentence that says why neither is permitted after all.
	Withheld string
	// StateDir and ScenarioPath are as in experiment.Options.
	StateDir, ScenarioPath string
	// Announce, if set, is told the title of what is being measured.
	Announce func(title string)
}

// trier tries fixes. The investigation's own session only records by then.
type trier struct {
	*investigation
	bench *experiment.Bench
	pace  pace
	// kept are the steps so far, which are in force. trials counts those begun.
	kept   []*candidate
	trials int

	// current makes the load, and is at first the investigation's session. It is
	// stale until it has been handed over, and when its service is not as kept has it.
	current        *run.Session
	stale, altered bool
	starts         int

	sinkMu sync.Mutex // guards sink, and is held while it runs
	sink   record.Sink
}

// try measures the fixes, keeps the best in force, and goes on from there.
func (v *investigation) try(ctx context.Context) error {
	v.readPlans(ctx)
	return v.newTrier().climb(ctx, consult(v, (*diagnose.Diagnosis).Result))
}

func (v *investigation) newTrier() *trier {
	return &trier{investigation: v, current: v.session, stale: true, bench: experiment.NewBench(experiment.Options{
		Scenario: v.Scenario, ScenarioPath: v.Try.ScenarioPath, StateDir: v.Try.StateDir, Progress: v.Notes,
	})}
}

func (t *trier) climb(ctx context.Context, diagnosis *result.Result) (err error) {
	defer func() {
		err = errorAfterClose(err, t.close(ctx))
	}()
	t.record(record.Trial{})
	for began := time.Now(); ; {
		t.pace = paceOf(t.Scenario.Load, diagnosis)
		t.pace.perArrival = consult(t.investigation, (*diagnose.Diagnosis).RequestsPerArrival)
		winner, err := t.compete(ctx, t.choose(ctx, diagnosis))
		if err != nil || winner == nil {
			return cmp.Or(err, ctx.Err())
		}
		t.record(record.Trial{Kept: &winner.asked})
		late := len(t.kept) > 0 && time.Since(began)+t.pace.timeToDiagnose()+t.pace.timeOf(alternating) > usualTime
		if late || t.trials == tried.MaxTrials || len(t.kept)+1 == maxSteps {
			return nil
		}
		if diagnosis, err = t.diagnoseWith(ctx, winner); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			t.say("Could not diagnose again: %v", err)
			t.session.Notice(record.SourceLoad, record.NoticeWarning, "With the best fix in force, no second diagnosis could be made: "+recordable(err)+".")
			return nil
		}
	}
}

// choose returns the fixes to try, in the diagnosis's order, and records why the others are not.
func (t *trier) choose(ctx context.Context, diagnosis *result.Result) (chosen []*candidate) {
	var seen []record.Change
	for _, fix := range diagnosis.Fixes {
		asked, ok := tried.ChangeOf(fix)
		if !ok || ctx.Err() != nil || slices.ContainsFunc(seen, func(c record.Change) bool { return reflect.DeepEqual(c, asked) }) {
			continue
		}
		seen = append(seen, asked)
		var c *candidate
		obstacle := fmt.Sprintf("Only the best %d fixes are tried.", len(chosen))
		if len(chosen) < min(firstTrials, tried.MaxTrials-t.trials) {
			c, obstacle = t.prepare(ctx, asked)
		}
		if c == nil {
			t.record(record.Trial{Attempt: &record.Attempt{Change: asked, Obstacle: obstacle}})
			continue
		}
		c.advice = fix.Advice
		chosen = append(chosen, c)
	}
	return chosen
}

// compete measures the candidates, and returns the one to keep, if any.
func (t *trier) compete(ctx context.Context, candidates []*candidate) (winner *candidate, err error) {
	t.describePlan(candidates)
	var best *result.Tried
	for _, c := range candidates {
		t.trials++
		title := fmt.Sprintf("trial %d", t.trials)
		t.announce(title)
		attempt, err := t.attempt(ctx, c)
		t.record(record.Trial{Attempt: attempt})
		if err != nil {
			return nil, err
		}
		measured, void := tried.Judge(attempt)
		if measured == nil {
			t.say("%s: %s", title, void)
			continue
		}
		t.say("%s: %s req/s with it, %s without", title, units.Number(measured.Throughput), units.Number(measured.Baseline))
		if beats(measured, best) {
			winner, best = c, measured
		}
		if winner != nil && len(t.kept) > 0 {
			break
		}
	}
	return winner, nil
}

// beats prefers a real gain to an upper bound, and else the earlier fix unless
// the later one is clearly better.
func beats(later, earlier *result.Tried) bool {
	gain := func(t *result.Tried) float64 { return t.Throughput / t.Baseline }
	switch {
	case !later.Significant || gain(later) < 1+tried.Worthwhile:
		return false
	case earlier == nil:
		return true
	case later.UpperBound != earlier.UpperBound:
		return earlier.UpperBound
	}
	return later.Low/later.Baseline > gain(earlier) && gain(later) > max(earlier.High/earlier.Baseline, (1+tried.Worthwhile)*gain(earlier))
}

func (t *trier) describePlan(candidates []*candidate) {
	if len(candidates) == 0 {
		if len(t.kept) == 0 {
			t.say("There is no fix that can be tried; the report says why.")
		}
		return
	}
	var total time.Duration
	for _, c := range candidates {
		total += t.pace.timeOf(c.order())
	}
	if len(t.kept) == 0 {
		t.say("Trying, at %s, each in rounds with it and without: about %v.", t.pace.describe(), total.Round(time.Second))
	} else {
		t.say("Trying next, until one helps: at most about %v.", total.Round(time.Second))
	}
	for _, c := range candidates {
		t.say("  %s\n    (%s)", c.advice, c.how)
	}
	if slices.ContainsFunc(candidates, func(c *candidate) bool { return len(c.variant.Indexes) > 0 }) {
		t.say("The time to build an index comes on top.")
	}
	if left := tried.MaxTrials - t.trials - len(candidates); len(t.kept) == 0 && left > 0 {
		t.say("If one helps, it stays in force for a new diagnosis (about %v) and up to %s (about %v each).",
			t.pace.timeToDiagnose().Round(time.Second), units.Count(float64(left), "further trial"), t.pace.timeOf(alternating).Round(time.Second))
	}
}

// diagnoseWith keeps a change in force, and runs a short investigation of its own.
func (t *trier) diagnoseWith(ctx context.Context, winner *candidate) (*result.Result, error) {
	t.kept = append(t.kept, winner)
	t.announce(fmt.Sprintf("after step %d", len(t.kept)))
	if err := winner.change.Make(ctx); err != nil {
		return nil, err
	}
	again := &investigation{Options: Options{Scenario: t.scenarioWith(nil)}, diagnosis: diagnose.New()}
	again.Scenario.Load = t.pace.shortLoad(t.Scenario.Load)
	rehearsals := t.rehearsalsWith(nil)
	if restart := winner.restarts() || t.altered; restart || t.stale {
		if err := t.handOver(ctx, nil, restart); err != nil {
			return nil, err
		}
	}
	if err := t.rehearse(ctx, rehearsals); err != nil {
		return nil, err
	}
	var last time.Duration
	observe := func(r record.Record) {
		if len(rehearsals) > 0 && !withoutTap(&r) {
			return
		}
		last = r.At
		again.observe(r)
		t.record(record.Trial{Seen: &r})
	}
	// Fresh collectors name every client and statement again. The old ones' last records are not this run's.
	defer t.setSink(nil)
	t.setSink(func(r record.Record) {
		if r.Header != nil {
			t.sink = observe
			observe(r)
		}
	})
	if err := t.handOver(ctx, nil, false); err != nil {
		return nil, err
	}
	again.session = t.current
	if err := again.measure(ctx); err != nil {
		return nil, err
	}
	again.readPlans(ctx)
	t.setSink(nil)
	observe(record.Record{At: last, End: &record.End{Reason: record.EndComplete}})
	return again.diagnosis.Result(), nil
}

// withoutTap takes the tap's figures out of a record, and reports whether any of
// it is left. They tell what the service sent, and no longer what the server got.
func withoutTap(r *record.Record) bool {
	if r.Header != nil {
		header := *r.Header
		header.Tap, header.Nodes = nil, slices.Clone(header.Nodes)
		for i := range header.Nodes {
			header.Nodes[i].Tap = nil
		}
		r.Header = &header
	}
	return r.Tap == nil && (r.On == nil || r.On.Record.Tap == nil)
}

// rehearsalsWith lists those of the kept steps, and of c unless it is nil.
func (t *trier) rehearsalsWith(c *candidate) []scenario.Rehearsal {
	v, _ := t.variantWith(c)
	return v.Rehearsals
}

// close ends the rehearsals with the session, and undoes the steps, last first.
func (t *trier) close(ctx context.Context) (err error) {
	t.announce("")
	if t.current != t.session {
		err = t.current.Close(ctx, nil)
	}
	for _, c := range slices.Backward(t.kept) {
		err = errors.Join(err, c.change.Undo(ctx))
	}
	t.bench.Close()
	return err
}

func (t *trier) record(trial record.Trial) {
	trial.Stage = len(t.kept)
	t.session.Record(trial)
}

func (t *trier) say(format string, args ...any) {
	if t.Notes != nil {
		fmt.Fprintf(t.Notes, format+"\n", args...)
	}
}

func (t *trier) announce(title string) {
	if t.Try.Announce != nil {
		t.Try.Announce(title)
	}
}

// errorAfterClose returns a failure to close alone, so that it is not taken for a
// plain interruption, but never drops the news that a change is still in force.
func errorAfterClose(err, closeErr error) error {
	if errors.Is(err, experiment.ErrStuck) {
		return errors.Join(err, closeErr)
	}
	return cmp.Or(closeErr, err)
}
