//go:build unix

package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const databaseURL = "postgres://app:s3cr%2Ft@127.0.0.1/shop"

// TestMain lets the test binary play the service.
func TestMain(m *testing.M) {
	if os.Getenv("SERVICE_TEST_GREETING") == "" {
		os.Exit(m.Run())
	}
	fmt.Println("connecting to", os.Getenv("DATABASE_URL"), "with s3cr/t and hunter2")
	var asked atomic.Int32
	http.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/greet", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, os.Getenv("SERVICE_TEST_GREETING"), " ", os.Getenv("CHOKEPOINT_REPLICA"), " ", asked.Load())
	})
	http.HandleFunc("/crash", func(http.ResponseWriter, *http.Request) {
		fmt.Fprint(os.Stderr, "out of cheese")
		os.Exit(9)
	})
	panic(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

func playedService() Config {
	return Config{
		// The second command keeps the shell from becoming the service, which is then a grandchild.
		Command: `"$PROGRAM"; exit`, Env: map[string]string{"PROGRAM": os.Args[0], "SERVICE_TEST_GREETING": "hello"},
		DatabaseURL: databaseURL, Secrets: []string{"hunter2"}, Ready: "/health",
	}
}

func TestReplicasStartServeDieAndStop(t *testing.T) {
	config := playedService()
	config.Replicas, config.LogDir = 3, filepath.Join(t.TempDir(), "logs")
	set, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer set.Stop()
	for i, url := range set.URLs() {
		reply, err := http.Get(url + "/greet")
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		if want := fmt.Sprintf("hello %d 3", i+1); string(body) != want {
			t.Errorf("got %q, want %q", body, want)
		}
	}

	_, _ = http.Get(set.URLs()[1] + "/crash")
	death := (<-set.Died()).Error()
	for _, want := range []string{"replica 2", "exit status 9", "out of cheese", "replica-2.log"} {
		if !strings.Contains(death, want) {
			t.Errorf("%q is missing from %q", want, death)
		}
	}

	set.Stop()
	for _, url := range set.URLs() {
		if conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://")); err == nil {
			conn.Close()
			t.Errorf("%s still listens", url)
		}
	}
	if len(set.Died()) > 0 {
		t.Errorf("Stop was reported as a death: %v", <-set.Died())
	}
	log, _ := os.ReadFile(filepath.Join(config.LogDir, "replica-1.log"))
	const want = "connecting to postgres://app:***@127.0.0.1/shop with *** and ***\n"
	if string(log) != want || !strings.Contains(death, want) {
		t.Errorf("the log is %q, and the death %q", log, death)
	}
}

func TestAServiceThatNeverGetsReady(t *testing.T) {
	for command, want := range map[string]string{
		"echo no such table; exit 3": "died before it was ready (exit status 3); its log ends:\n  no such table",
		"true":                       "must stay in the foreground",
	} {
		if _, err := Start(t.Context(), Config{Command: command}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", command, err)
		}
	}
	if _, err := Start(t.Context(), Config{Command: "sleep 300", ReadyTimeout: time.Millisecond}); err == nil || !strings.Contains(err.Error(), "$PORT") {
		t.Errorf("a silent service gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, Config{Command: "sleep 300"}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted start gave %v", err)
	}
}

func TestAReplicaThatLosesItsPortGetsAnother(t *testing.T) {
	config := playedService()
	config.Dir = t.TempDir()
	config.Command = `[ -e tried ] || { : >tried; echo "listen EADDRINUSE"; exit 1; }; ` + config.Command
	set, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	set.Stop()
}
