//go:build unix

package experiment

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

const catalogueState = `SELECT concat((SELECT string_agg(indexrelid::regclass || ' ' || indisvalid, ',' ORDER BY indexrelid) FROM pg_index WHERE indrelid = 'items'::regclass),
	(SELECT string_agg(setconfig::text, ',' ORDER BY setrole) FROM pg_db_role_setting))`

func TestAnIndexStatementIsReadOrRefused(t *testing.T) {
	for statement, want := range map[string]string{
		`CREATE INDEX CONCURRENTLY ON public.items (a);`:                         `public.items|(a)`,
		`create unique index if not exists "on" on only "A b" using gin (c) --;`: `"A b"|using gin (c)`,
		`CREATE INDEX i ON t (a) WHERE b = ';'`:                                  `t|(a) WHERE b = ';'`,
		`CREATE INDEX ON t (a); DROP TABLE t`:                                    "", `DROP TABLE t`: "", `CREATE INDEX ON t`: "", `CREATE INDEX`: "", ``: "", `CREATE INDEX ON a.`: "",
	} {
		if x, err := parseIndex(statement); (err != nil) != (want == "") || err == nil && x.table+"|"+x.definition != want {
			t.Errorf("%s gave %+v, %v", statement, x, err)
		}
	}
}

// The watcher may change nothing, and the statement is a standby's.
func TestTheServicesRoleChangesThePrimaryForAStandby(t *testing.T) {
	t.Parallel()
	primary := pgtest.Server(t, pglocal.Options{})
	admin := primary.DSN("postgres")
	sql(t, admin, "CREATE ROLE app LOGIN PASSWORD 'pw'", "CREATE ROLE watcher LOGIN PASSWORD 'pw' IN ROLE pg_monitor", "GRANT CREATE ON SCHEMA public TO app",
		"CREATE TABLE items AS SELECT 1 AS a, 2 AS b FROM generate_series(1, 2)", "ALTER TABLE items OWNER TO app", "CREATE INDEX there ON items (b)",
		`ALTER ROLE app IN DATABASE postgres SET search_path = "a, b", public`)
	standby := pgtest.Standby(t, primary, pglocal.StandbyOptions{}).DSN("postgres")
	as := func(role, dsn string) string { return "postgres://" + role + ":pw" + dsn[strings.LastIndex(dsn, "@"):] }
	before := sql(t, admin, catalogueState)

	f := newFixture(t, as("watcher", admin), `
repeats: 1
variants:
  - {name: fix, other_database: 1, indexes: "CREATE INDEX there ON items (a)", role_settings: {app: {jit: off, search_path: public}}}
  - {name: broken, indexes: "CREATE UNIQUE INDEX ON items (a)"}`)
	f.Scenario.OtherDatabases = []scenario.OtherDatabase{{DSN: as("watcher", standby)}}
	_, err := f.run(t.Context(), steady)
	wantError(t, err, `only the owner of public.items, "app"`)

	f.Scenario.Service.Database = as("app", admin)
	var changed []string
	_, err = f.run(t.Context(), func(*scenario.Scenario) (*result.Result, error) {
		if state := sql(t, standby, catalogueState); state != before {
			journal, _ := os.ReadFile(f.journals()[0])
			changed = append(changed, state+string(journal))
		}
		return measuredAt(100), nil
	})
	wantError(t, err, `"broken" could not be measured`, "could not create unique index")
	if len(changed) != 1 {
		t.Fatalf("the standby was changed in these trials: %q", changed)
	}
	for _, want := range []string{"there true,chokepoint_", " true{search_path=public,jit=off}", `"format": 2`} {
		if !strings.Contains(changed[0], want) {
			t.Errorf("no %q in %s", want, changed[0])
		}
	}
	if after := sql(t, admin, catalogueState); after != before || len(f.journals()) > 0 {
		t.Errorf("left %s and %v, want %s", after, f.journals(), before)
	}

	f.Scenario.Service = nil
	f.Scenario.Target = "http://localhost"
	_, err = f.run(t.Context(), steady)
	wantError(t, err, "only new connections")
}

// buildAsChild is the work of the process that the next test kills.
func buildAsChild(ctx context.Context, database, stateDir string) error {
	change, err := NewBench(Options{Scenario: &scenario.Scenario{Database: database, Service: &scenario.Service{}}, StateDir: stateDir}).Check(ctx, scenario.Variant{
		Name: "slow", Indexes: []string{"CREATE INDEX ON items (slow(a))"}, DatabaseSettings: map[string]map[string]string{"postgres": {"jit": "off"}},
	})
	if err != nil {
		return err
	}
	return change.Make(ctx)
}

func TestAKillDuringABuildLeavesNothingThatUndoDoesNotRemove(t *testing.T) {
	if database := os.Getenv("BUILD_ON"); database != "" {
		t.Fatal(buildAsChild(t.Context(), database, os.Getenv("BUILD_STATE")))
	}
	t.Parallel()
	database := pgtest.Server(t, pglocal.Options{}).DSN("postgres")
	sql(t, database, "CREATE TABLE items AS SELECT 1 AS a", "CREATE INDEX there ON items (a)",
		"CREATE FUNCTION slow(a int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN a; END'")
	before := sql(t, database, catalogueState)
	const building = "SELECT count(*)::text FROM pg_stat_activity WHERE query LIKE 'CREATE INDEX CONCURRENTLY%' AND state = 'active'"

	// The first holds it up before the index exists, and the second in the middle.
	for obstacle, wait := range map[string]string{"BEGIN; LOCK items IN SHARE MODE": "relation", "SELECT pg_advisory_lock(7)": "advisory"} {
		holder, err := pgx.Connect(t.Context(), database)
		if err == nil {
			_, err = holder.Exec(t.Context(), obstacle)
		}
		if err != nil {
			t.Fatal(err)
		}
		stateDir := t.TempDir()
		var output strings.Builder
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.Stdout = append(os.Environ(), "BUILD_ON="+database, "BUILD_STATE="+stateDir), &output
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		began, _ := poll(t.Context(), time.Minute, func() (bool, error) { return sql(t, database, building+" AND wait_event = '"+wait+"'") == "1", nil })
		_ = child.Process.Kill()
		if _ = child.Wait(); !began || sql(t, database, building) != "1" || sql(t, database, catalogueState) == before {
			t.Fatalf("no build outlived its client: %s", &output)
		}
		// The server takes a moment to see that the lock's connection has gone.
		if _, err = poll(t.Context(), time.Minute, func() (bool, error) {
			undone, err := Undo(t.Context(), UndoOptions{StateDir: stateDir, Databases: []string{database}, Progress: io.Discard})
			return undone == 1, err
		}); err != nil || sql(t, database, building) != "0" {
			t.Errorf("the undo gave %v, or left the build running", err)
		}
		if err := holder.Ping(t.Context()); err != nil {
			t.Errorf("another's connection was ended: %v", err)
		}
		holder.Close(t.Context())
		if after := sql(t, database, catalogueState); after != before {
			t.Errorf("left %s, want %s", after, before)
		}
	}
}

func TestARehearsalNeedsItsFlagAndIsVoidIfTheWorkChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pgtest.Server(t, pglocal.Options{}).DSN("postgres"), "repeats: 1\nvariants: [{name: last, rehearse: {kind: lock-last, statement: UPDATE t SET a = 1}}]")
	_, err := f.run(t.Context(), steady)
	wantError(t, err, "--disposable-data")
	f.DisposableData = true
	_, err = f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		if s.Tap == nil {
			t.Error("a trial had no tap")
		}
		measured := measuredAt(100)
		measured.Tap = &result.Tap{StatementsPerRequest: float64(5 - 2*len(s.Rehearsals))}
		return measured, nil
	})
	wantError(t, err, "void: a request made 3 statements with it, against 5")
}
