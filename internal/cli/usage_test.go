package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/record"
)

func TestAWrongArgumentIsAnsweredWithTheRightOne(t *testing.T) {
	t.Chdir(t.TempDir())
	run, trial := filepath.Join("runs", "first"), filepath.Join("study", "trials", "00-baseline", "1")
	for _, dir := range []string{run, trial} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, record.FileName), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"run /orders?token=hunter2": "start the target with --service",
		"compare runs":              "the old run and the new one",
		"report runs":               "such as " + run,
		"compare study study":       "such as " + trial,
	} {
		var stderr strings.Builder
		env := &Env{Args: strings.Fields(args), Stdout: io.Discard, Stderr: &stderr, LookupEnv: func(string) (string, bool) { return "", false }}
		code := Execute(t.Context(), env)
		if printed := stderr.String(); code != exitUsage || !strings.Contains(printed, want) || strings.Contains(printed, "hunter2") {
			t.Errorf("%s: exit %d, want %q in: %s", args, code, want, printed)
		}
	}
}
