//go:build unix

package experiment

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestSettingsThatStopTheServerAreRefused(t *testing.T) {
	dsn := pgtest.Database(t)
	refusals := map[string]string{
		"shared_preload_libraries: 'plpgsql, absent'": "absent is not installed",
		"max_connections: 3":                          "3 reserved connections",
		"wal_level: minimal":                          "max_wal_senders = 0",
	}
	if runtime.GOOS == "linux" {
		refusals["Shared_Buffers: 7TB"], refusals["shared_buffers: 1000000000"] = "of memory", "of memory"
	}
	for change, want := range refusals {
		newFixture(t, dsn, "restart: 'false'\nvariants: [{name: a, postgres: {"+change+"}}]").wantRefusal(want)
	}
	// The test's server has its port on the command line, which is refused sooner.
	db, _ := parseDatabase(dsn)
	conn, err := db.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	wantError(t, checkStartable(t.Context(), conn, map[string]string{"port": "1"}), "another port")

	f := newFixture(t, dsn, `
restart: 'false'
variants: [{name: a, postgres: {shared_buffers: 64MB, wal_buffers: -1, max_connections: 4, huge_pages: try,
  wal_level: minimal, max_wal_senders: 0, shared_preload_libraries: 'plpgsql, $libdir/plpgsql'}}]`)
	r := &runner{Options: f.Options}
	if err := r.plan(); err != nil {
		t.Fatal(err)
	}
	if err := r.preflight(t.Context()); err != nil {
		t.Errorf("sound settings gave %v", err)
	}
}

func TestAServerThatWillNotStartIsRepairedInItsFolder(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, pglocal.Options{})
	dsn := server.DSN("postgres")
	sql(t, dsn, "CREATE TABLE t ()", "ALTER SYSTEM SET work_mem = '7MB'", `ALTER SYSTEM SET cluster_name = 'it''s \ ours'`)
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	before := autoConf(t, server)
	// Once the file "fail" is there, every restart after the first fails.
	restart := "[ ! -e spent ] && { [ ! -e fail ] || touch spent; } && " + server.RestartCommand()
	f := newFixture(t, dsn, fmt.Sprintf(`
repeats: 1
restart: %q
variants: [{name: a, postgres: {hba_file: /absent, cluster_name: other}, storage: {t: {fillfactor: 50}}}]`, restart))
	wantRepaired := func() {
		t.Helper()
		if sql(t, dsn, "SHOW cluster_name") != `it's \ ours` || autoConf(t, server) != before || len(f.journals()) > 0 {
			t.Fatalf("the file is\n%swant\n%sand the journals %v", autoConf(t, server), before, f.journals())
		}
	}
	got, err := f.run(t.Context(), steady)
	if wantError(t, err, "restart command failed"); got == nil || len(got.Variants[0].Trials) != 1 || strings.Contains(err.Error(), "could not undo") {
		t.Fatalf("got %+v, %v", got, err)
	}
	wantRepaired()

	// As after a kill: the server is down, with the setting in its file.
	conf := filepath.Join(server.DataDir(), autoConfName)
	if err := os.WriteFile(filepath.Join(f.dir, "fail"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = f.run(t.Context(), steady)
	wantError(t, err, "could not undo")
	if err := rewriteAutoConf(conf, []settingValue{{"hba_file", new("/absent")}}); err != nil {
		t.Fatal(err)
	}
	os.Remove(filepath.Join(f.dir, "fail"))
	os.Remove(filepath.Join(f.dir, "spent"))
	if undone, err := f.undo(""); undone != 1 || err != nil {
		t.Fatalf("--undo gave %d, %v", undone, err)
	}
	wantRepaired()
}

func TestAnotherClustersFolderIsLeftAlone(t *testing.T) {
	other := pgtest.Shared(t)
	before := autoConf(t, other)
	e := entry{DataDir: other.DataDir(), Server: &server{SystemID: "1"}, Settings: []settingValue{{"work_mem", new("1MB")}}}
	err := e.revive(t.Context(), func() error { return nil }, func() error { return nil })
	if wantError(t, err, "no longer its data folder"); autoConf(t, other) != before {
		t.Error("its settings were changed")
	}
}
