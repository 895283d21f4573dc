package experiment

import (
	"context"
	"errors"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// preflight finds, before any trial, what would otherwise fail an hour in.
func (r *runner) preflight(ctx context.Context) (err error) {
	if err := r.openDatabase(ctx); err != nil {
		return err
	}
	for _, a := range r.arms {
		if a.places, err = r.checkVariant(ctx, a.variant); err != nil {
			return fmt.Errorf("the variant %q: %w", a.variant.Name, err)
		}
	}
	return nil
}

func (r *runner) openDatabase(ctx context.Context) (err error) {
	if r.Scenario.Database != "" {
		if r.db, err = parseDatabase(r.Scenario.Database); err != nil {
			return err
		}
		conn, err := r.db.identify(ctx)
		if err != nil {
			// A killed experiment's change may be why it is down.
			return errors.Join(err, r.checkJournals())
		}
		conn.Close(ctx)
	}
	return r.checkJournals()
}

func (r *runner) checkVariant(ctx context.Context, v scenario.Variant) ([]placement, error) {
	if err := r.checkReachesService(ctx, v); err != nil {
		return nil, err
	}
	places, err := r.place(ctx, v)
	if err == nil && v.PgBouncer != nil {
		err = r.checkBouncer(ctx, v)
	}
	return places, err
}

func (r *runner) checkBouncer(ctx context.Context, v scenario.Variant) (err error) {
	if _, err := parseDatabase(r.Scenario.ServiceDatabase()); err != nil {
		return err
	}
	if r.bouncer == nil {
		if r.bouncer, err = findBouncer(ctx); err != nil {
			return err
		}
	}
	if v.PgBouncer.Mode == "transaction" && !r.bouncer.keepsPrepared {
		r.warn("PgBouncer %s does not carry named prepared statements in transaction mode (1.21 does): a service that uses them fails behind it.", r.bouncer.version)
	}
	return nil
}

// claimServer comes after preflight, which needs what may be the only connection to be had.
func (r *runner) claimServer(ctx context.Context) (err error) {
	if r.claim, err = r.db.claim(ctx); err != nil {
		return err
	}
	const instead = "give `database` the server's own address, and `service.database` the pooler's."
	switch {
	case r.claim.home == nil:
		r.warn("The database had no connection to spare for a lock, so nothing kept a second experiment off its server. Behind a pooler, %s", instead)
	case r.claim.pooled && r.claim.home == r.db:
		r.warn("The experiment's lock kept one of the pooler's connections from the service; %s", instead)
	}
	return nil
}

// checkJournals refuses to measure a system that is not in its own state.
func (r *runner) checkJournals() error {
	journals, unreadable := openJournals(r.StateDir)
	defer closeJournals(journals)
	if unreadable != nil {
		fmt.Fprintf(r.Progress, "Note: %v\n", unreadable)
	}
	for _, j := range journals {
		switch related := j.concerns(r.ScenarioPath, r.db); {
		case related && j.inUse:
			return fmt.Errorf("another experiment is changing the same system now (its variant %q); wait for it to end", j.Variant)
		case related:
			return fmt.Errorf("an earlier experiment ended without undoing %s; run `%s` first", j.describe(), j.undoCommand())
		case !j.inUse:
			fmt.Fprintf(r.Progress, "Note: an earlier experiment ended without undoing %s; `%s` does that.\n", j.describe(), j.undoCommand())
		}
	}
	return nil
}
