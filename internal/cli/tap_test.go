package cli

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap"
)

func TestTapRefusesBadUsage(t *testing.T) {
	for args, want := range map[string]string{
		"tap":                              "give --db",
		"tap :1 --listen :2":               "two addresses",
		"tap --db nonsense":                "is not valid",
		"tap --db port=1 --tap-delay -1ms": "must be from 0",
		"tap --tap :1 --db postgres://127.0.0.1:1": "also the database's",
	} {
		var stderr strings.Builder
		env := &Env{Args: strings.Fields(args), Stdout: io.Discard, Stderr: &stderr, LookupEnv: func(string) (string, bool) { return "", false }}
		if code := Execute(t.Context(), env); code != exitUsage || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, %s", args, code, &stderr)
		}
	}
}

func TestTapStaysUpForRunsUntilItIsStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	output, stderr := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer stderr.Close()
		exited <- Execute(ctx, &Env{
			Args: []string{"tap", ":0", "--tap-delay", "2ms"}, Stdout: io.Discard, Stderr: stderr,
			LookupEnv: func(name string) (string, bool) {
				value, ok := map[string]string{"DATABASE_URL": "postgres://u:hunter2@127.0.0.1:1/db"}[name]
				return value, ok
			},
		})
	}()
	lines := bufio.NewReader(output)
	first, _ := lines.ReadString('\n')
	rest := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(lines)
		rest <- string(text)
	}()
	handle, err := tap.Open(ctx, tap.Config{Listen: regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first)})
	if err != nil {
		t.Fatalf("%v, after %q", err, first)
	}
	if !handle.Standing() || handle.Delay() != 2*time.Millisecond || handle.Close() != nil {
		t.Errorf("standing %v, with a delay of %v", handle.Standing(), handle.Delay())
	}
	stop()
	if code, printed := <-exited, first+<-rest; code != exitOK || strings.Contains(printed, "hunter2") {
		t.Errorf("exit %d, after %s", code, printed)
	}
}
