package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// Bench makes and undoes variants' real changes for a caller that orders the
// trials itself, with an experiment's checks, journal and lock. Call one method at a time.
type Bench struct {
	runner
	opened bool
	// unfit is why nothing may be changed.
	unfit   error
	startUp startUp
}

// NewBench uses the Scenario, ScenarioPath, StateDir and Progress of its
// options. It connects to nothing until it is needed. Call Close.
func NewBench(opts Options) *Bench {
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	return &Bench{runner: runner{Options: opts}}
}

// Change is a variant that has been checked, and can be made any number of times.
type Change struct {
	bench   *Bench
	variant scenario.Variant
	places  []placement

	made    []inForce
	pooler  *bouncer
	refusal *refusalWatch
}

// Check says why a variant can't be made. It changes nothing.
func (b *Bench) Check(ctx context.Context, v scenario.Variant) (*Change, error) {
	if !b.opened && v.ChangesDatabase() {
		b.opened, b.unfit = true, b.open(ctx)
	}
	if b.unfit != nil && v.ChangesDatabase() {
		return nil, b.unfit
	}
	places, err := b.checkVariant(ctx, v)
	if err != nil {
		return nil, err
	}
	return &Change{bench: b, variant: v, places: places}, nil
}

func (b *Bench) open(ctx context.Context) error {
	if err := b.openDatabase(ctx); err != nil {
		return err
	}
	if err := b.claimServer(ctx); err != nil {
		return err
	}
	b.claim.measuring.Store(true) // nothing here restarts the server
	return nil
}

// Close lets go of the server, and passes on any warnings. Every change must have been undone.
func (b *Bench) Close() {
	for _, warning := range b.warnings {
		fmt.Fprintln(b.Progress, "warning:", warning)
	}
	if b.claim != nil {
		b.claim.letGo()
	}
}

// Describe lists a variant's changes in a phrase.
func Describe(v scenario.Variant) string { return describeVariant(v) }

// Make puts the change in force. Call Undo, also after an error.
func (c *Change) Make(ctx context.Context) (err error) {
	b := c.bench
	if len(c.places) > 0 {
		if err := b.claim.confirm(ctx); err != nil {
			return err
		}
	}
	if c.made, err = b.change(ctx, c.places); err != nil || c.variant.PgBouncer == nil {
		return err
	}
	c.refusal = &refusalWatch{found: func() {}}
	c.pooler, err = b.bouncer.start(ctx, b.Scenario.ServiceDatabase(), *c.variant.PgBouncer, &b.startUp, c.refusal)
	return err
}

// ServiceDatabase is the service's DSN by way of the change's pooler, or "".
func (c *Change) ServiceDatabase() string {
	if c.pooler == nil {
		return ""
	}
	return c.pooler.dsn
}

// Verify checks that the change is still in force.
func (c *Change) Verify(ctx context.Context) error {
	if c.pooler != nil && len(c.bench.startUp.settings) > 0 {
		return c.pooler.verify(ctx)
	}
	return verify(ctx, c.made)
}

// ErrStuck marks a change that could not be undone.
var ErrStuck = errors.New("a change is still in force")

// Undo reverses the change, whatever ctx says. It does nothing if the change is not in force.
func (c *Change) Undo(ctx context.Context) error {
	if c.pooler != nil {
		c.pooler.stop()
	}
	made := c.made
	c.made, c.pooler = nil, nil
	if err := c.bench.undo(ctx, made); err != nil {
		return fmt.Errorf("%w: %w", ErrStuck, err)
	}
	return nil
}

// Adapt is for after Undo. It reports whether the pooler had refused one of the
// service's start-up parameters, which the next Make provides for.
func (c *Change) Adapt() (again bool, err error) {
	refusal := c.refusal
	if c.refusal = nil; refusal == nil || refusal.name == "" {
		return false, nil
	}
	err = c.bench.startUp.learn(refusal.name, refusal.value)
	return err == nil, err
}
