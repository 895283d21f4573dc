//go:build unix

package experiment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

const harmless = "repeats: 1\nvariants: [{name: same}]"

// wantKeptOut starts an experiment that shares no file with any other, as on another machine.
func wantKeptOut(t *testing.T, dsn string) {
	t.Helper()
	f := newFixture(t, dsn, "reset: touch reset\n"+harmless)
	_, err := f.run(t.Context(), f.noTrial)
	_, refused := errors.AsType[*Refusal](err) // which would exit 2
	if _, missing := os.Stat(filepath.Join(f.dir, "reset")); !errors.Is(err, errClaimed) || refused || missing == nil {
		t.Errorf("a second experiment gave %v", err)
	}
}

func TestASecondExperimentIsKeptOffTheServerAcrossRestarts(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, pglocal.Options{})
	dsn, err := server.CreateDatabase(t.Context(), "first")
	if err != nil {
		t.Fatal(err)
	}
	sql(t, dsn, "CREATE DATABASE second")
	// A smart shutdown waits for every client, so for the lock's connection too.
	restart := fmt.Sprintf(`kill -TERM $(head -1 '%[1]s'); while [ -e '%[1]s' ]; do sleep 0.05; done; %s`,
		filepath.Join(server.DataDir(), "postmaster.pid"), server.RestartCommand())
	f := newFixture(t, dsn, fmt.Sprintf("repeats: 1\nrestart: %q\nvariants: [{name: a, postgres: {wal_buffers: 1MB}}]", restart))
	if _, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		_, _ = poll(t.Context(), restartPatience, func() (bool, error) { return sql(t, dsn, countClaims) == "1", nil })
		wantKeptOut(t, server.DSN("second"))
		t.Run("by way of a pooler, which ends before the next restart", func(t *testing.T) { wantKeptOut(t, pgtest.Pooler(t, dsn, 1)) })
		return steady(s)
	}); err != nil {
		t.Fatal(err)
	}
	if left := sql(t, dsn, countClaims); left != "0" {
		t.Errorf("%s locks were left", left)
	}
}

const countClaims = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"

func TestOfExperimentsThatStartAtOnceNoTwoGetTheServer(t *testing.T) {
	var claims [4]*claim
	var all sync.WaitGroup
	for i := range claims {
		db, err := parseDatabase(pgtest.Database(t))
		if err != nil {
			t.Fatal(err)
		}
		all.Go(func() {
			if claims[i], err = db.claim(t.Context()); err != nil && !errors.Is(err, errClaimed) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	holders := 0
	for _, c := range claims {
		if c != nil {
			holders++
			c.letGo()
		}
	}
	if holders > 1 {
		t.Errorf("%d got it", holders)
	}
}

func TestResetMayDropTheDatabaseUnderTheLock(t *testing.T) {
	dsn := pgtest.Database(t)
	admin, name := pgtest.Shared(t).DSN("postgres"), sql(t, dsn, "SELECT current_database()")
	db, err := parseDatabase(dsn)
	if err != nil {
		t.Fatal(err)
	}
	c, err := db.claim(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { c.letGo() }()
	for _, home := range []*database{c.home, db} { // the second is for a role that may not enter postgres
		c.letGo()
		c.home = home
		c.keep(nil)
		if err := errors.Join(c.confirm(t.Context()), c.makeWayFor(func() error {
			sql(t, admin, "DROP DATABASE "+name, "CREATE DATABASE "+name)
			return nil
		}), c.confirm(t.Context())); err != nil {
			t.Fatal(err)
		}
		wantKeptOut(t, dsn)
	}
}

func TestAnUndoWaitsForARunningExperiment(t *testing.T) {
	dsn := pgtest.Database(t)
	killed := newFixture(t, dsn, "repeats: 1\nvariants: [{name: hook, apply: 'true', undo: 'cat mended'}]")
	_, err := killed.run(t.Context(), steady)
	wantError(t, err, "could not undo")
	if err := os.WriteFile(filepath.Join(killed.dir, "mended"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := newFixture(t, dsn, harmless).run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		if _, err := killed.undo(""); !errors.Is(err, errClaimed) {
			t.Errorf("the undo gave %v", err)
		}
		return steady(s)
	}); err != nil {
		t.Fatal(err)
	}
	if undone, err := killed.undo(""); undone != 1 || err != nil {
		t.Errorf("afterwards it gave %d, %v", undone, err)
	}
}

func TestThroughAPoolerNothingStaysOnItsConnections(t *testing.T) {
	t.Parallel()
	for size, warning := range map[int]string{1: "no connection to spare", 2: "kept one of the pooler's connections"} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			server := pgtest.Server(t, pglocal.Options{Settings: map[string]string{"statement_timeout": "77s", "idle_in_transaction_session_timeout": "88s"}})
			direct := server.DSN("postgres")
			sql(t, direct, "CREATE SCHEMA shop", "CREATE TABLE shop.t ()")
			pooled := pgtest.Pooler(t, direct, size)
			const state = `SELECT concat_ws(' ', current_setting('statement_timeout'), current_setting('application_name'),
				(SELECT string_agg(name, ' ') FROM pg_settings WHERE source = 'session' AND name <> 'application_name'),
				(SELECT count(*) FROM pg_prepared_statements))`
			f := newFixture(t, pooled+"&schema=shop&pool_max_conns=4",
				"repeats: 1\nvariants: [{name: a, postgres: {default_transaction_read_only: 'on'}, storage: {t: {fillfactor: 50}}}]")
			got, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
				if found := sql(t, pooled, state); found != "77s  0" {
					t.Errorf("the service finds %q", found)
				}
				if size > 1 {
					wantKeptOut(t, direct)
					if held := sql(t, direct, "SELECT count(backend_xmin) FROM pg_stat_activity WHERE state = 'idle in transaction'"); held != "0" {
						t.Error("the lock holds back vacuum")
					}
				}
				return steady(s)
			})
			if err != nil || !strings.Contains(strings.Join(got.Warnings, " "), warning) {
				t.Fatalf("got %+v, %v", got, err)
			}
			if found, locks := sql(t, pooled, state), sql(t, direct, countClaims); found != "77s  0" || locks != "0" {
				t.Errorf("afterwards the service finds %q, and %s locks are held", found, locks)
			}
		})
	}
}
