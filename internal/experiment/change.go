package experiment

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/chokepoint/chokepoint/internal/service"
)

// inForce is a placement that has been written to its journal, and perhaps made.
type inForce struct {
	placement
	journal *journal
}

// change makes the changes. What it returns must be undone, also after an error.
func (r *runner) change(ctx context.Context, places []placement) (made []inForce, err error) {
	for _, p := range places {
		j, err := r.writeJournal(ctx, p)
		if err != nil {
			return made, err
		}
		made = append(made, inForce{p, j})
		if err := r.apply(ctx, p, j); err != nil {
			return made, err
		}
	}
	return made, nil
}

// undo reverses changes, last first, and tries them all even if one fails.
func (r *runner) undo(ctx context.Context, made []inForce) (err error) {
	for _, m := range slices.Backward(made) {
		err = errors.Join(err, m.journal.undo(ctx, m.db, r.Scenario))
		if err == nil && ctx.Err() == nil && m.journal.changesCatalogue() {
			if err := r.awaitStandbys(ctx, m.db); err != nil && ctx.Err() == nil {
				r.warn("After a change was undone: %v.", err)
			}
		}
	}
	return err
}

// verify checks that the changes are still there.
func verify(ctx context.Context, made []inForce) (err error) {
	for _, m := range made {
		err = errors.Join(err, m.db.verifyStorage(ctx, m.variant.Storage))
		for _, x := range m.journal.Indexes {
			err = errors.Join(err, m.db.verifyIndex(ctx, x))
		}
	}
	return err
}

// writeJournal reads the state that a variant will change, and puts it on disk.
func (r *runner) writeJournal(ctx context.Context, p placement) (*journal, error) {
	db, v := p.db, p.variant
	entry := entry{WrittenAt: time.Now().UTC(), Scenario: absolute(r.ScenarioPath), Variant: v.Name}
	entry.Dir, _ = filepath.Abs(r.Scenario.Dir)
	secrets := service.Secrets(r.Scenario)
	entry.Undo = journalCommand(v.Undo, secrets)
	if db != nil {
		entry.Server = &db.server
	}
	if v.ChangesDatabase() {
		conn, err := db.connectToChange(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close(ctx)
		for _, name := range sortedKeys(v.Postgres) {
			s, err := lookUpSetting(ctx, conn, name)
			if err != nil {
				return nil, err
			}
			earlier, err := s.earlier(ctx, conn)
			if err != nil {
				return nil, err
			}
			entry.Settings = append(entry.Settings, earlier)
			if s.needsRestart() {
				entry.Restart, entry.DataDir = journalCommand(r.Scenario.Restart, secrets), reachableDataDir(ctx, conn)
			}
		}
		for _, name := range sortedKeys(v.Storage) {
			earlier, err := db.readTable(ctx, conn, name, v.Storage[name])
			if err != nil {
				return nil, err
			}
			entry.Tables = append(entry.Tables, earlier)
		}
		for _, wanted := range loginDefaults(v) {
			earlier, err := wanted.earlier(ctx, conn)
			if err != nil {
				return nil, err
			}
			entry.Defaults = append(entry.Defaults, earlier)
		}
		for _, statement := range v.Indexes {
			x, err := db.planIndex(ctx, conn, statement)
			if err != nil {
				return nil, err
			}
			entry.Indexes = append(entry.Indexes, x)
		}
	}
	entry.Format = entry.oldestFormat()
	return createJournal(r.StateDir, entry)
}

// apply makes a variant's changes. The journal lists its settings and tables
// in the order of their names.
func (r *runner) apply(ctx context.Context, p placement, j *journal) error {
	db, v := p.db, p.variant
	sh := r.shell(v.Name)
	if len(v.Postgres) > 0 {
		var wanted []settingValue
		for i, name := range sortedKeys(v.Postgres) {
			wanted = append(wanted, settingValue{j.Settings[i].Name, new(v.Postgres[name])})
		}
		var restart func() error
		if j.Restart != nil {
			restart = func() error { return sh.run(ctx, "restart", r.Scenario.Restart) }
		}
		if err := db.applySettings(ctx, wanted, restart); err != nil {
			return err
		}
	}
	for i, name := range sortedKeys(v.Storage) {
		if err := db.alterTable(ctx, j.Tables[i], j.Tables[i].setClause(v.Storage[name])); err != nil {
			return err
		}
		if err := db.flushPendingList(ctx, j.Tables[i]); err != nil {
			return err
		}
	}
	for i, wanted := range loginDefaults(v) {
		wanted.Database, wanted.Name = j.Defaults[i].Database, j.Defaults[i].Name
		if err := db.setDefault(ctx, wanted); err != nil {
			return err
		}
	}
	for i, statement := range v.Indexes {
		if err := db.buildIndex(ctx, j.Indexes[i], statement); err != nil {
			return err
		}
	}
	if j.changesCatalogue() {
		if err := r.awaitStandbys(ctx, db); err != nil {
			return err
		}
	}
	sh.env = v.Env
	return sh.run(ctx, "apply", v.Apply)
}
