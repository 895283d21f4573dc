//go:build unix

package pglocal

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func show(t *testing.T, dsn, setting string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var value string
	if err := conn.QueryRow(t.Context(), "SELECT current_setting($1)", setting).Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestAServerFromStartToStop(t *testing.T) {
	hostile := map[string]string{"PGDATA": "/nowhere", "PGPORT": "1", "PGOPTIONS": "-c default_transaction_read_only=on"}
	for name, value := range hostile {
		t.Setenv(name, value)
	}
	s, err := Start(t.Context(), Options{TLS: true, Settings: map[string]string{"cluster_name": `it's a \ name`}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Stop() })
	dsn, err := s.CreateDatabase(t.Context(), `odd "name"`)
	if err != nil {
		t.Fatal(err)
	}
	for name := range hostile {
		os.Unsetenv(name)
	}

	for setting, want := range map[string]string{
		"cluster_name": `it's a \ name`, "fsync": "on", "ssl": "on", "listen_addresses": "127.0.0.1", "shared_preload_libraries": "",
	} {
		if got := show(t, dsn, setting); got != want {
			t.Errorf("%s = %q, want %q", setting, got, want)
		}
	}
	if _, err := pgx.Connect(t.Context(), strings.Replace(dsn, s.password, "wrong", 1)); err == nil {
		t.Error("a wrong password was accepted")
	}

	restartWith := func(statement string) ([]byte, error) {
		if err := s.exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
		return exec.Command("sh", "-c", s.RestartCommand()).CombinedOutput()
	}
	if output, err := restartWith("ALTER SYSTEM SET shared_buffers = '20MB'"); err != nil {
		t.Fatalf("restart: %v: %s", err, output)
	}
	if got := show(t, dsn, "shared_buffers"); got != "20MB" {
		t.Errorf("after a restart shared_buffers = %s", got)
	}
	output, err := restartWith("ALTER SYSTEM SET shared_preload_libraries = 'no_such_library'")
	if err == nil || !strings.Contains(string(output), "no_such_library") {
		t.Errorf("a restart that fails gave %v: %s", err, output)
	}

	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(s.dir.Path); !os.IsNotExist(err) {
		t.Errorf("the folder is still there: %v", err)
	}
}
