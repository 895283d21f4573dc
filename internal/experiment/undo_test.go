//go:build unix

package experiment

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func (f *fixture) undo(path string, databases ...string) (int, error) {
	return Undo(f.t.Context(), UndoOptions{StateDir: f.StateDir, ScenarioPath: path, ReadScenario: f.read, Databases: databases, Progress: io.Discard})
}

func TestAnUndoThatFailsStaysInTheJournalWithoutItsPassword(t *testing.T) {
	f := newFixture(t, "", `variants: [{name: hook, apply: 'true', undo: 'PGPASSWORD=hunter2; cat mended && echo $PGPASSWORD >undone'}]`)
	_, err := f.run(t.Context(), steady)
	wantError(t, err, "could not undo", "--undo", "PGPASSWORD=***")
	journal, _ := os.ReadFile(f.journals()[0])
	if strings.Contains(string(journal)+err.Error(), "hunter2") {
		t.Errorf("the password is in %s or in %v", journal, err)
	}
	_, err = f.run(t.Context(), f.noTrial)
	wantError(t, err, "earlier experiment", "--undo")

	other := newFixture(t, "", "repeats: 1\nvariants: [{name: same}]")
	other.StateDir = f.StateDir
	if _, err := other.run(t.Context(), steady); err != nil || !strings.Contains(other.progress.String(), "Note: an earlier experiment") {
		t.Errorf("an unrelated experiment gave %v and said %s", err, &other.progress)
	}
	if undone, err := f.undo(other.ScenarioPath); undone != 0 || err != nil {
		t.Errorf("undoing an unrelated scenario gave %d, %v", undone, err)
	}

	if err := os.WriteFile(filepath.Join(f.dir, "mended"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if undone, err := f.undo(""); undone != 1 || err != nil || f.file("undone") != "hunter2\n" || len(f.journals()) > 0 {
		t.Errorf("got %d, %v and %q", undone, err, f.file("undone"))
	}
}

func TestARunningExperimentIsLeftAlone(t *testing.T) {
	f := newFixture(t, "", "repeats: 1\nvariants: [{name: hook, replicas: 2, apply: 'true', undo: 'echo once >>log'}]")
	if _, err := f.run(t.Context(), func(s *scenario.Scenario) (*result.Result, error) {
		if s.Service.Replicas == 2 {
			_, err := f.undo("")
			wantError(t, err, "still running")
			_, err = Run(t.Context(), f.Options)
			wantError(t, err, "another experiment")
		}
		return steady(s)
	}); err != nil || f.file("log") != "once\n" {
		t.Errorf("got %v and %q", err, f.file("log"))
	}
}

func TestNothingChangesWithoutAJournal(t *testing.T) {
	f := newFixture(t, "", "variants: [{name: hook, apply: 'echo applied >log', undo: 'true'}]")
	f.StateDir = filepath.Join(f.ScenarioPath, "not a folder")
	_, err := f.run(t.Context(), steady)
	if wantError(t, err, "nothing was changed"); f.file("log") != "" {
		t.Error("the change was made")
	}
}

func TestAJournalOfFormat1IsUndoneOnItsOwnServerOnly(t *testing.T) {
	dsn := pgtest.Database(t)
	sql(t, dsn, "CREATE TABLE t () WITH (fillfactor = 50)")
	f := newFixture(t, "", "")
	write := func(systemID string) {
		text := sql(t, dsn, `SELECT format('{"format": 1, "dir": "/", "variant": "a",
			"server": {"host": "127.0.0.1", "port": %s, "database": "%s", "user": "postgres", "system_id": "%s"},
			"tables": [{"schema": "public", "table": "t", "options": ["fillfactor=80"], "changed": ["fillfactor"]}]}',
			inet_server_port(), current_database(), `+systemID+`) FROM pg_control_system()`)
		if err := os.WriteFile(filepath.Join(f.StateDir, "undo-1.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("1")
	_, err := f.undo("", dsn)
	wantError(t, err, "not the one that was changed")
	write("system_identifier")
	_, err = f.undo("")
	wantError(t, err, "--db", `ALTER TABLE "public"."t"`)
	if _, err := f.undo("", dsn); err != nil || sql(t, dsn, "SELECT reloptions FROM pg_class WHERE relname = 't'") != "{fillfactor=80}" {
		t.Errorf("the option was not restored: %v", err)
	}
}

func TestAJournalThatCannotBeReadIsNamedAndKept(t *testing.T) {
	for text, want := range map[string]string{`{"format": 99, "settings": 7}`: "newer chokepoint", `{"format": 1, "sett`: "damaged"} {
		f := newFixture(t, "", "")
		if err := os.WriteFile(filepath.Join(f.StateDir, "undo-1.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := f.undo("")
		if wantError(t, err, want, "undo-1.json"); len(f.journals()) != 1 {
			t.Error("the journal was deleted")
		}
	}
}
