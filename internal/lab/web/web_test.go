package web_test

import (
	"context"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/cli"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web"
	"github.com/chokepoint/chokepoint/internal/lab/web/setup"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestOnlyLoopbackIsListenedOn(t *testing.T) {
	for listen, want := range map[string]string{
		"127.0.0.1": "127.0.0.1:7", ":80": "127.0.0.1:80", "localhost:0": "127.0.0.1:0", "::1": "[::1]:7", "[::1]:9": "[::1]:9",
		"0.0.0.0": "", "[::]:80": "", "192.0.2.1:80": "", "lab.example": "", "127.0.0.1:http": "", ":70000": "",
	} {
		if got, err := web.Address(listen, 7); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and %v, want %q", listen, got, err, want)
		}
	}
}

func TestOtherOriginsAndHostsAreRefused(t *testing.T) {
	r := serveWithoutDatabase(t)
	for _, headers := range [][]string{
		{"Host", "lab.example"},
		{"Host", "127.0.0.1.example:80"},
		{"Host", "lab.example", "Origin", "http://lab.example"},
		{"Origin", "http://lab.example"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe"},
	} {
		r.expect(403, "the lab answers only", "GET", "/runs", "", headers...)
		r.expect(403, "the lab answers only", "POST", "/runs", "experiment=pool", headers...)
	}
	link := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"}
	r.expect(403, "another origin", "POST", "/runs", "experiment=pool", link...)
	r.expect(200, "chokepoint", "GET", "/", "", link...)
	r.expect(200, "chokepoint", "GET", "/", "", "Host", "localhost:9000", "Origin", "http://localhost:9000")
}

func TestMistakesAreNamed(t *testing.T) {
	r := serveWithoutDatabase(t)
	for form, want := range map[string]string{
		"":                                    "no experiment is named",
		"experiment=tour":                     "pool, tours, files",
		"experiment=pool&rate=2001":           "from 1 to 2000",
		"experiment=pool&pool=0":              "from 1 to 50",
		"experiment=pool&hold=NaN":            "whole number",
		"experiment=pool&rate=1&rate=2":       "give it once",
		"experiment=pool&policy=none":         "unbounded, throttle",
		"experiment=files&target=" + r.url:    `no switch "target"`,
		"experiment=%zz":                      "can't be read",
		"a=" + strings.Repeat("long", 10_000): "too large",
	} {
		r.expect(400, want, "POST", "/runs", form)
	}
	r.expect(400, "&lt;script&gt;", "POST", "/runs", "experiment=<script>", "Accept", "text/html")
	r.expect(404, "there is no run", "GET", "/runs/9/report.html", "")
	r.expect(404, "there is no run", "POST", "/runs/9/stop", "")
	r.expect(400, "new is missing", "GET", "/compare?old=pool-throttle", "")
	r.expect(404, "there is no run", "GET", "/compare?old=pool-throttle&new=9", "")
	r.expect(422, "one experiment", "GET", "/compare?old=pool-throttle&new=tours-baseline", "")
}

func TestWithoutADatabaseTheRecordedRunsStillShow(t *testing.T) {
	r := serveWithoutDatabase(t)
	r.expect(503, "none could be started", "POST", "/runs", "experiment=pool")
	r.expect(200, "none could be started", "GET", "/", "")
	for _, e := range setup.Experiments {
		for _, preset := range e.Presets {
			id := e.Name + "-" + preset.Name
			r.expect(200, "recorded "+preset.Name, "GET", "/runs/"+id, "")
			if got := r.result(id); got.Run.Ended != "complete" || got.Run.Target == "" || got.Steps[0].OK == 0 {
				t.Errorf("%s is not a whole run: %+v", id, got.Run)
			}
		}
	}
}

func TestAnUnreachableDatabaseIsExplainedWithoutItsPassword(t *testing.T) {
	dsn, err := url.Parse(pgtest.Database(t))
	check(t, err)
	dsn.User = url.UserPassword(dsn.User.Username(), "hunter2")
	r := serve(t, demo.Options{Database: dsn.String()})
	said := r.expect(503, "cannot connect", "POST", "/runs", "experiment=tours") + r.expect(200, "cannot connect", "GET", "/tours", "")
	if strings.Contains(said, "hunter2") {
		t.Error("the password shows")
	}
}

func TestOneRunGoesAtATimeAndAStoppedOneKeepsItsFigures(t *testing.T) {
	r := serve(t, demo.Options{Database: pgtest.Database(t)})
	r.expect(200, "is under way", "POST", "/runs", "experiment=pool&policy=predictive&pool=1&hold=200&rate=20&seconds=20")
	r.expect(409, "another run is under way", "POST", "/runs", "experiment=files")
	r.expect(409, "no result yet", "GET", "/runs/1/report.html", "")
	r.await("/runs/1", "req/s failed") // a tip of the timeline, once the load is on
	r.expect(200, `data-state="stopped"`, "POST", "/runs/1/stop", "")
	if got := r.result("1"); got.Run.Ended != "interrupted" || got.Steps[0].Rate != 20 {
		t.Errorf("got %+v and %+v", got.Run, got.Steps)
	}
	r.expect(200, "Run 2", "POST", "/runs", "experiment=pool&rate=20")
	r.expect(200, `"state": "running"`, "GET", "/runs", "")
}

func TestARunThatFailsSaysWhyAndFreesTheLab(t *testing.T) {
	r := serve(t, demo.Options{Database: pgtest.Database(t), Executable: t.TempDir() + "/<missing>"})
	r.expect(200, "run 1", "POST", "/runs", "experiment=pool")
	r.await("/runs/1", "The run failed")
	r.expect(200, "&lt;missing&gt;", "GET", "/runs/1", "")
	r.expect(409, "ended before any load", "GET", "/runs/1/result.json", "")
	r.expect(200, "run 2", "POST", "/runs", "experiment=pool")
}

// transcript is a command's output, which can be read while it runs.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func lab(ctx context.Context, output io.Writer, args ...string) int {
	return cli.Execute(ctx, &cli.Env{Args: append([]string{"lab"}, args...), Stdout: output, Stderr: output, LookupEnv: os.LookupEnv})
}

func TestBadFlagsExitWithUsage(t *testing.T) {
	for line, want := range map[string]string{
		"--listen 0.0.0.0":     "not a loopback address",
		"--listen :1 --port 2": "leave out --port",
		"--port 0 --db postgres://me:hunter2@127.0.0.1:port/x": "--db",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // ends a page that wrongly starts
		var output transcript
		code := lab(ctx, &output, strings.Fields(line)...)
		cancel()
		if said := output.String(); code != 2 || !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("%s: got %d and %q, want 2 and %q", line, code, said, want)
		}
	}
}

func TestCtrlCDuringARunLeavesNothing(t *testing.T) {
	dsn, temp := pgtest.Database(t), t.TempDir()
	t.Setenv("TMPDIR", temp)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var output transcript
	exited := make(chan int, 1)
	go func() { exited <- lab(ctx, &output, "--port", "0", "--db", dsn) }()
	r, address := rig{t: t}, regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for ; r.url == ""; r.url = address.FindString(output.String()) {
		select {
		case code := <-exited:
			t.Fatalf("it exited with %d: %s", code, &output)
		case <-time.After(20 * time.Millisecond):
		}
	}
	r.expect(200, "is under way", "POST", "/runs", "experiment=tours&seconds=15")
	r.await("/runs/1", "Measuring 1 user")
	interrupt()
	if code := <-exited; code != 0 {
		t.Errorf("it exited with %d: %s", code, &output)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, err)
	}

	// The service's connections go when it does. The context ends the wait.
	waiting, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(waiting, dsn)
	check(t, err)
	defer conn.Close(waiting)
	for clients := 0; clients != 1; time.Sleep(20 * time.Millisecond) {
		check(t, conn.QueryRow(waiting, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()").Scan(&clients))
	}
}
