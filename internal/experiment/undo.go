package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/service"
)

// undoTimeout bounds an undo, which Ctrl-C does not stop.
const undoTimeout = 10 * time.Minute

// UndoOptions says what to undo, and where the passwords for it come from.
type UndoOptions struct {
	StateDir string
	// ScenarioPath limits the undo to the changes made by that scenario, or to
	// its server. Empty means all.
	ScenarioPath string
	// ReadScenario reads a scenario file.
	ReadScenario func(path string) (*scenario.Scenario, error)
	// Databases are DSNs to try besides the scenario's.
	Databases []string
	// Progress receives a line for each change that is undone.
	Progress io.Writer
}

// Undo restores what killed experiments left changed, and returns how many
// journals it finished. One that fails stays on disk.
func Undo(ctx context.Context, opts UndoOptions) (undone int, err error) {
	journals, err := openJournals(opts.StateDir)
	defer closeJournals(journals)

	var named *database
	if opts.ScenarioPath != "" {
		s, readErr := opts.ReadScenario(opts.ScenarioPath)
		if readErr != nil && !slices.ContainsFunc(journals, func(j *journal) bool { return j.concerns(opts.ScenarioPath, nil) }) {
			return 0, &Refusal{readErr.Error()}
		}
		if readErr == nil && s.Database != "" {
			opts.Databases = append(slices.Clone(opts.Databases), s.Database)
			named, _ = identified(ctx, s.Database) // if it is down, the path alone decides
		}
	}
	for _, j := range journals {
		switch {
		case ctx.Err() != nil:
			return undone, ctx.Err()
		case opts.ScenarioPath != "" && !j.concerns(opts.ScenarioPath, named):
		case j.inUse:
			err = errors.Join(err, fmt.Errorf("the experiment on %s is still running, and will undo it itself", j.describe()))
		default:
			if failure := j.recover(ctx, opts); failure != nil {
				err = errors.Join(err, failure)
				continue
			}
			undone++
			fmt.Fprintf(opts.Progress, "Undid %s.\n", j.describe())
		}
	}
	return undone, err
}

func identified(ctx context.Context, dsn string) (*database, error) {
	db, err := parseDatabase(dsn)
	if err != nil {
		return nil, errors.New(err.Error()) // not a Refusal: it is only one of the candidates
	}
	conn, err := db.identify(ctx)
	if err != nil {
		return nil, err
	}
	return db, conn.Close(ctx)
}

// recover undoes a journal that another process left.
func (j *journal) recover(ctx context.Context, opts UndoOptions) error {
	s := &scenario.Scenario{}
	if j.Scenario != "" {
		// The journal alone may be enough, so a file that has gone is no error yet.
		if read, err := opts.ReadScenario(j.Scenario); err == nil {
			s = read
		}
	}
	if j.Server == nil {
		return j.undo(ctx, nil, s)
	}
	dsns := slices.Clone(opts.Databases)
	for other := range len(s.OtherDatabases) + 1 {
		watcher, service := s.Login(other)
		dsns = append(dsns, watcher, service)
	}
	var db *database
	find := func() (err error) {
		db, err = j.Server.find(ctx, dsns)
		return err
	}
	err := find()
	if j.mayRevive(err) && ctx.Err() == nil {
		if err := j.revive(ctx, func() error { return j.run(ctx, nil, s, "restart", j.Restart, s.Restart) }, find); err != nil {
			return j.stuck(err)
		}
	} else if err != nil && j.changesDatabase() {
		return j.stuck(fmt.Errorf("%w; pass its address and password with --db", err))
	}
	if db != nil {
		// One that began since took this change for the server's own state, and would put it back.
		claim, err := db.claim(ctx)
		if errors.Is(err, errClaimed) {
			return fmt.Errorf("could not undo %s yet: %w", j.describe(), err)
		} else if err == nil {
			defer claim.letGo()
		}
	}
	return j.undo(ctx, db, s)
}

// find connects to this very database, by one of dsns or by its own address
// with the password from libpq's variables or files.
func (s server) find(ctx context.Context, dsns []string) (*database, error) {
	var firstFailure error // the later candidates are the less likely
	own := url.URL{Scheme: "postgres", Path: "/" + s.Database, RawQuery: url.Values{
		"host": {s.Host}, "port": {strconv.Itoa(int(s.Port))}, "user": {s.User},
	}.Encode()}
	// Another role than the one that made the change may not be allowed to undo it.
	var same, others []string
	for _, dsn := range append(dsns, own.String()) {
		if roleOf(dsn) == s.User {
			same = append(same, dsn)
		} else {
			others = append(others, dsn)
		}
	}
	for _, dsn := range append(same, others...) {
		if given, err := parseDatabase(dsn); dsn == "" || err != nil || given.server.Port != s.Port || given.server.Database != s.Database {
			continue
		}
		db, err := identified(ctx, dsn)
		if err == nil && s.sameCluster(db.server) {
			return db, nil
		} else if err == nil {
			err = fmt.Errorf("the PostgreSQL at %s is not the one that was changed", db.server.address())
		}
		firstFailure = cmp.Or(firstFailure, err)
	}
	return nil, cmp.Or(firstFailure, fmt.Errorf("can't work out how to connect to %s", s.address()))
}

// undo reverses the entry's changes, last first, and deletes the journal. It
// tries every step even if one fails. s supplies the commands that were masked.
func (j *journal) undo(ctx context.Context, db *database, s *scenario.Scenario) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	var restart func() error
	if j.Restart != nil {
		restart = func() error { return j.run(ctx, db, s, "restart", j.Restart, s.Restart) }
	}

	var err error
	if j.DataDir != "" {
		reach := func() error {
			conn, err := db.connectToChange(ctx)
			if err == nil {
				conn.Close(ctx)
			}
			return err
		}
		if j.mayRevive(reach()) {
			err = j.revive(ctx, restart, reach)
		}
	}
	if j.Undo != nil {
		inScenario := ""
		if i := slices.IndexFunc(s.Variants, func(v scenario.Variant) bool { return v.Name == j.Variant }); i >= 0 {
			inScenario = s.Variants[i].Undo
		}
		err = errors.Join(err, j.run(ctx, db, s, "undo", j.Undo, inScenario))
	}
	for _, x := range j.Indexes {
		err = errors.Join(err, db.dropIndex(ctx, x))
	}
	for _, l := range j.Defaults {
		err = errors.Join(err, db.setDefault(ctx, l))
	}
	for _, t := range j.Tables {
		err = errors.Join(err, db.alterTable(ctx, t, t.restoreClause()))
	}
	if len(j.Settings) > 0 {
		err = errors.Join(err, db.restoreSettings(ctx, j.Settings, restart))
	}
	if err != nil {
		j.file.Close()
		return j.stuck(err)
	}
	return j.remove()
}

// run runs one of the entry's commands, or inScenario if that was masked. db may be nil.
func (e *entry) run(ctx context.Context, db *database, s *scenario.Scenario, kind string, c *command, inScenario string) error {
	sh := shell{dir: e.Dir, variant: e.Variant, secrets: service.Secrets(s)}
	if db != nil {
		sh.database = db.dsn
	}
	switch {
	case !c.Masked:
		return sh.run(ctx, kind, c.Text)
	case inScenario == "":
		return fmt.Errorf("the %s command holds a secret, so it must be read from %s, which no longer has it or can't be read", kind, e.Scenario)
	}
	return sh.run(ctx, kind, inScenario)
}

// stuck says what is still changed, and both ways out.
func (j *journal) stuck(cause error) error {
	var steps []string
	if j.Undo != nil {
		steps = append(steps, j.Undo.Text)
	}
	for _, x := range j.Indexes {
		steps = append(steps, x.dropStatement()+";")
	}
	for _, l := range j.Defaults {
		steps = append(steps, l.statement()+";")
	}
	for _, t := range j.Tables {
		steps = append(steps, "ALTER TABLE "+t.quotedName()+" "+t.restoreClause()+";")
	}
	for _, line := range j.Settings {
		steps = append(steps, line.statement()+";")
	}
	if j.Restart != nil {
		steps = append(steps, "restart PostgreSQL; if it won't start, make the same change in its postgresql.auto.conf")
	} else if len(j.Settings) > 0 {
		steps = append(steps, "SELECT pg_reload_conf();")
	}
	return fmt.Errorf("could not undo %s: %w\nMend that and run `%s`, or do this by hand and delete %s:\n  %s",
		j.describe(), cause, j.undoCommand(), j.file.Name(), strings.Join(steps, "\n  "))
}
