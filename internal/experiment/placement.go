package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/scenario"
)

// replayPatience is how long a standby gets to replay a change.
const replayPatience = time.Minute

// placement is a part of a variant, and the login that makes it. It has a journal of its own.
type placement struct {
	db      *database // nil when the scenario has none
	variant scenario.Variant
}

// place checks a variant's changes, and finds a login for each: the watcher's or
// else the service's. A server's settings are its own, but a standby's catalogue
// is changed on its primary.
func (r *runner) place(ctx context.Context, v scenario.Variant) (places []placement, err error) {
	on := func(db *database) *scenario.Variant {
		if n := len(places); n == 0 || places[n-1].db != db {
			places = append(places, placement{db, scenario.Variant{Name: v.Name}})
		}
		return &places[len(places)-1].variant
	}
	_, serviceDSN := r.Scenario.Login(v.OtherDatabase)
	serviceRole := roleOf(serviceDSN)
	if len(v.Postgres) > 0 {
		logins, err := r.loginsOn(ctx, v.OtherDatabase)
		if err != nil {
			return nil, err
		}
		db, err := firstAble(ctx, logins, func(_ *database, conn *pgx.Conn) error { return r.checkSettings(ctx, conn, v.Postgres, serviceRole) })
		if err != nil {
			return nil, err
		}
		on(db).Postgres = v.Postgres
	}
	if len(v.Storage)+len(v.Indexes)+len(loginDefaults(v)) > 0 {
		logins, err := r.catalogueLogins(ctx, v)
		if err != nil {
			return nil, err
		}
		db, err := firstAble(ctx, logins, func(db *database, conn *pgx.Conn) error { return r.checkCatalogue(ctx, db, conn, v, serviceRole) })
		if err != nil {
			return nil, err
		}
		part := on(db)
		part.Storage, part.Indexes, part.RoleSettings, part.DatabaseSettings = v.Storage, v.Indexes, v.RoleSettings, v.DatabaseSettings
	}
	if v.Apply != "" || v.Undo != "" {
		part := on(r.db)
		part.Apply, part.Undo, part.Env = v.Apply, v.Undo, v.Env
	}
	return places, nil
}

// login is a way into a server.
type login struct {
	*database
	standby bool
	current string // the database, whatever a pooler calls it
}

// loginsOn returns the watcher's login, and the service's if that leads to the same server.
func (r *runner) loginsOn(ctx context.Context, other int) ([]login, error) {
	watcherDSN, serviceDSN := r.Scenario.Login(other)
	watcher, err := r.logIn(ctx, watcherDSN)
	if err != nil {
		return nil, err
	}
	if serviceDSN != watcherDSN {
		service, err := r.logIn(ctx, serviceDSN)
		if err == nil && service.server.SystemID == watcher.server.SystemID && service.standby == watcher.standby {
			return []login{watcher, service}, nil
		}
	}
	return []login{watcher}, nil
}

func (r *runner) logIn(ctx context.Context, dsn string) (l login, err error) {
	if l.database = r.db; dsn != r.Scenario.Database {
		if l.database, err = parseDatabase(dsn); err != nil {
			return l, err
		}
	}
	conn, err := l.identify(ctx)
	if err != nil {
		return l, err
	}
	defer conn.Close(ctx)
	return l, conn.QueryRow(ctx, "SELECT pg_is_in_recovery(), current_database()").Scan(&l.standby, &l.current)
}

// catalogueLogins returns those that can write to the service's database on the variant's server.
func (r *runner) catalogueLogins(ctx context.Context, v scenario.Variant) ([]login, error) {
	logins, err := r.loginsOn(ctx, v.OtherDatabase)
	if err != nil {
		return nil, err
	}
	wanted := logins[len(logins)-1]
	if wanted.standby {
		logins = nil
		for other := range len(r.Scenario.OtherDatabases) + 1 {
			found, _ := r.loginsOn(ctx, other) // one that is down is not the primary that is needed
			logins = append(logins, slices.DeleteFunc(found, func(l login) bool { return l.standby || l.server.SystemID != wanted.server.SystemID })...)
		}
	}
	if len(v.Storage) == 0 { // options have always gone to the watched database first
		logins = slices.DeleteFunc(logins, func(l login) bool { return l.current != wanted.current })
	}
	if len(logins) == 0 {
		return nil, fmt.Errorf("the server at %s is a standby, so the change must be made in the database %q of its primary; watch that too, with --also-db",
			wanted.server.address(), wanted.current)
	}
	return logins, nil
}

// firstAble returns the first login that passes the check, or the first one's error.
func firstAble(ctx context.Context, logins []login, check func(*database, *pgx.Conn) error) (*database, error) {
	var failure error
	for _, l := range logins {
		conn, err := l.connectToChange(ctx)
		if err == nil {
			err = check(l.database, conn)
			conn.Close(ctx)
		}
		if err == nil {
			return l.database, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

func (r *runner) checkSettings(ctx context.Context, conn *pgx.Conn, settings map[string]string, serviceRole string) error {
	for _, name := range sortedKeys(settings) {
		s, err := lookUpSetting(ctx, conn, name)
		if err != nil {
			return err
		}
		if s.needsRestart() && r.Scenario.Restart == "" {
			return refusef("%s takes effect only when PostgreSQL restarts; give the scenario a `restart` command, or drop the setting", name)
		}
		if err := s.check(ctx, conn, settings[name], serviceRole); err != nil {
			return err
		}
	}
	return checkStartable(ctx, conn, settings)
}

func (r *runner) checkCatalogue(ctx context.Context, db *database, conn *pgx.Conn, v scenario.Variant, serviceRole string) error {
	resetMayCreateIt := func(err error) bool { return errors.Is(err, errNoTable) && r.Scenario.Reset != "" }
	for _, name := range sortedKeys(v.Storage) {
		if err := db.rehearseStorage(ctx, conn, name, v.Storage[name]); err != nil && !resetMayCreateIt(err) {
			return &Refusal{err.Error()}
		}
	}
	for _, statement := range v.Indexes {
		if _, err := db.planIndex(ctx, conn, statement); errors.Is(err, errNoTable) && !resetMayCreateIt(err) {
			return &Refusal{err.Error()}
		} else if err != nil && !resetMayCreateIt(err) {
			return err
		}
	}
	for _, wanted := range loginDefaults(v) {
		if err := db.checkDefault(ctx, conn, wanted, serviceRole); err != nil {
			return err
		}
	}
	return nil
}

// checkReachesService refuses settings that only new connections get, where the service's stay.
func (r *runner) checkReachesService(ctx context.Context, v scenario.Variant) error {
	if len(loginDefaults(v)) == 0 || v.Apply != "" {
		return nil
	}
	const problem = "only new connections get a role's or a database's settings, and "
	if r.Scenario.Service == nil {
		return refusef(problem + "the service can't be restarted, since it is not started here; give the scenario a `service`, or use the server's setting")
	}
	_, serviceDSN := r.Scenario.Login(v.OtherDatabase)
	if tap := r.Scenario.TapOf(v.OtherDatabase); tap != nil {
		serviceDSN = cmp.Or(tap.Upstream, serviceDSN)
	}
	if db, err := parseDatabase(serviceDSN); err == nil {
		if conn, pooled, err := db.dial(ctx); err == nil {
			conn.Close(ctx)
			if pooled {
				return refusef(problem + "the service's pooler keeps its own; use the server's setting")
			}
		}
	}
	return nil
}

// awaitStandbys waits until the watched standbys of a primary have replayed all that it has written.
func (r *runner) awaitStandbys(ctx context.Context, primary *database) error {
	if len(r.Scenario.OtherDatabases) == 0 {
		return nil
	}
	conn, err := primary.connect(ctx)
	if err != nil {
		return err
	}
	var written *string
	err = conn.QueryRow(ctx, "SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_lsn()::text END").Scan(&written)
	if conn.Close(ctx); err != nil || written == nil {
		return err
	}
	for other := range len(r.Scenario.OtherDatabases) + 1 {
		dsn, _ := r.Scenario.Login(other)
		l, err := r.logIn(ctx, dsn)
		if err != nil || !l.standby || l.server.SystemID != primary.server.SystemID {
			continue
		}
		if replayed, err := l.await(ctx, replayPatience, "SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn", *written); !replayed {
			return cmp.Or(err, fmt.Errorf("the standby at %s did not replay the change within %v", l.server.address(), replayPatience))
		}
	}
	return nil
}
