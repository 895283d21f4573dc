package investigate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/chokepoint/chokepoint/internal/experiment"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/run"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/tried"
	"github.com/chokepoint/chokepoint/internal/version"
)

// A rehearsal learns its statement's reply in steps of lessonTime: from one user
// at first, who leaves no queue behind, and then from the whole load.
const (
	lessonTime  = 250 * time.Millisecond
	loneLessons = 2 * time.Second
	maxLessons  = 10 * time.Second
)

// restStatTime is for counting the statements that pass the taps without load.
const restStatTime = 700 * time.Millisecond

// attempt measures one candidate. Whatever goes wrong with that is its obstacle;
// the error is for what ends all trying: Ctrl-C, or a change that is stuck.
func (t *trier) attempt(ctx context.Context, c *candidate) (*record.Attempt, error) {
	a := &record.Attempt{Change: c.asked, How: c.how, Rate: t.pace.step.Rate * t.pace.perArrival}
	if v, whole := t.variantWith(c); whole {
		a.Variant = v.YAML()
	}
	err := t.measureBlocks(ctx, c, a)
	switch {
	case err == nil:
		return a, nil
	case errors.Is(err, experiment.ErrStuck):
		a.Obstacle = "Its trial ended when the change could not be undone."
		return a, err
	case ctx.Err() != nil:
		a.Obstacle = "Its trial was interrupted."
		return a, ctx.Err()
	}
	t.say("The trial failed: %v", err)
	a.Obstacle = "Its trial failed: " + recordable(err) + "."
	t.stale, t.altered = true, t.Scenario.Service != nil
	return a, nil
}

func (t *trier) measureBlocks(ctx context.Context, c *candidate, a *record.Attempt) error {
	for i, rounds := range c.order().rounds {
		measure := t.blockWithout
		if i%2 == 1 {
			measure = t.blockWith
		}
		block, err := measure(ctx, c, rounds)
		if err != nil {
			return err
		}
		if a.Blocks = append(a.Blocks, block); block.Rehearsed != nil && i == 1 && tried.Unrehearsed(*block.Rehearsed) != "" {
			return nil // it is void, and more rounds would not mend that
		}
	}
	if len(t.Scenario.Taps()) == 0 {
		return nil
	}
	rest, err := t.tally(1, func() error { return t.current.Idle(ctx, record.PurposeTrial, restStatTime, 0, nil) })
	a.RestStatements = float64(rest.Statements) / max(rest.Span, restStatTime).Seconds()
	return err
}

// blockWithout restarts the service if the change does, so that both sides are as cold.
func (t *trier) blockWithout(ctx context.Context, c *candidate, rounds int) (record.Block, error) {
	if restart := t.altered || c.restarts(); restart || t.stale {
		if err := t.handOver(ctx, nil, restart); err != nil {
			return record.Block{}, err
		}
	}
	return t.block(ctx, c, nil, rounds)
}

// blockWith makes the change, measures, and undoes it whatever happens.
func (t *trier) blockWith(ctx context.Context, c *candidate, rounds int) (record.Block, error) {
	for {
		block, err := t.changedBlock(ctx, c, rounds)
		if undoErr := c.change.Undo(ctx); undoErr != nil {
			return block, undoErr
		}
		if again, adaptErr := c.change.Adapt(); !again || ctx.Err() != nil {
			return block, cmp.Or(adaptErr, err)
		}
		t.say("PgBouncer refused a parameter that the service sends as it connects, so that is set for it; move it to ALTER ROLE … SET.")
	}
}

func (t *trier) changedBlock(ctx context.Context, c *candidate, rounds int) (block record.Block, err error) {
	if err := c.change.Make(ctx); err != nil {
		return block, err
	}
	if c.restarts() {
		if err := t.handOver(ctx, c, true); err != nil {
			return block, err
		}
	}
	if len(c.variant.Rehearsals) > 0 {
		defer func() { err = cmp.Or(err, t.current.Rehearse(t.rehearsalsWith(nil))) }()
	}
	if block, err = t.block(ctx, c, c, rounds); err != nil {
		return block, err
	}
	block.Changed = true
	if len(c.variant.Rehearsals) > 0 {
		account, err := t.current.Rehearsed(c.variant.Rehearsals[0])
		block.Rehearsed = &account
		return block, err
	}
	return block, c.change.Verify(ctx)
}

// block runs rounds of c's trial, with the rehearsals of the kept steps and of with.
func (t *trier) block(ctx context.Context, c, with *candidate, rounds int) (record.Block, error) {
	if err := t.rehearse(ctx, t.rehearsalsWith(with)); err != nil {
		return record.Block{}, err
	}
	return t.tally(rounds, func() error { return t.current.Load(ctx, record.PurposeTrial, t.pace.block(c.order(), rounds), nil) })
}

func (t *trier) tally(rounds int, step func() error) (record.Block, error) {
	sum := newBlockTally(t.pace.round, rounds)
	t.setSink(sum.add)
	err := step()
	t.setSink(nil)
	return sum.block(), err
}

// rehearse puts rehearsals in force, and sends load until each has learned its
// statement's reply. One that never does is found void.
func (t *trier) rehearse(ctx context.Context, list []scenario.Rehearsal) error {
	if err := t.current.Rehearse(list); err != nil {
		return err
	}
	began := time.Now()
	for _, r := range list {
		for time.Since(began) < maxLessons {
			account, err := t.current.Rehearsed(r)
			if err != nil {
				return err
			}
			if account.Applied+account.Declined > 0 {
				break
			}
			step := t.pace.step
			if step.Duration = lessonTime; time.Since(began) < loneLessons {
				step.Users, step.Rate = 1, 0
			}
			if err := t.current.Load(ctx, record.PurposeTrial, step, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// handOver starts a session for the kept steps, and for c unless it is nil.
func (t *trier) handOver(ctx context.Context, c *candidate, restart bool) error {
	config := run.Config{Scenario: t.scenarioWith(c), Redact: t.Redact, Version: version.String(), Observe: t.route}
	if restart && t.OutDir != "" {
		t.starts++
		config.OutDir = filepath.Join(t.OutDir, RestartsFolder, fmt.Sprint(t.starts))
		if err := os.MkdirAll(config.OutDir, 0o755); err != nil {
			return err
		}
	}
	next, err := t.current.HandOver(ctx, config, restart)
	if err == nil {
		t.current, t.stale, t.altered = next, false, c != nil
	}
	return err
}

// RestartsFolder has a folder of replicas' logs for each time that trying restarted the service.
const RestartsFolder = "restarts"

func (t *trier) route(r record.Record) {
	if t.Observe != nil {
		t.Observe(r)
	}
	t.sinkMu.Lock()
	defer t.sinkMu.Unlock()
	if t.sink != nil {
		t.sink(r)
	}
}

func (t *trier) setSink(sink record.Sink) {
	t.sinkMu.Lock()
	defer t.sinkMu.Unlock()
	t.sink = sink
}
