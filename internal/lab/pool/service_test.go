package pool

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func open(t *testing.T, c Config) *Service {
	t.Helper()
	c.Log = slog.New(slog.DiscardHandler)
	s, err := Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

var figures = regexp.MustCompile(`;dur=[0-9.]+`)

// get returns the status, and the names of the Server-Timing metrics.
func get(s *Service, path string) string {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return strings.TrimSpace(fmt.Sprint(w.Code, " ", figures.ReplaceAllString(w.Header().Get("Server-Timing"), "")))
}

func TestThePoolIsFullBeforeTheFirstRequest(t *testing.T) {
	c := Defaults()
	c.Database = pgtest.Database(t)
	s := open(t, c)
	if idle := s.pool.Stat().IdleConns(); int(idle) != c.Size || get(s, "/health") != "200" {
		t.Errorf("%d connections are open, want %d and good health", idle, c.Size)
	}
}

func TestThePolicyDecidesWhereASecondRequestIsStopped(t *testing.T) {
	const served = "200 gate-wait, pool-wait, hold"
	for policy, want := range map[Policy]string{
		Unbounded: "503 gate-wait, pool-wait, hold", Throttle: served, FailFast: "503 gate-wait", Predictive: "503 gate-wait",
	} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			s := open(t, Config{Database: pgtest.Database(t), Policy: policy, Size: 1, Hold: time.Second, Budget: time.Millisecond, Timeout: time.Millisecond})
			replies := make(chan string, 2)
			for range 2 {
				go func() { replies <- get(s, "/work") }()
			}
			if first, second := <-replies, <-replies; first != want || second != served {
				t.Errorf("got %q and then %q, want %q and %q", first, second, want, served)
			}
		})
	}
}

func TestWithoutItsDatabaseItAnswers503(t *testing.T) {
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	c := Defaults()
	c.Database = fmt.Sprintf("postgres://lab@127.0.0.1:%d/lab", port)
	s := open(t, c)
	for _, path := range []string{"/work", "/health"} {
		if got := get(s, path); !strings.HasPrefix(got, "503") {
			t.Errorf("%s answers %s", path, got)
		}
	}
}

func TestOpenSaysWhatIsWrongAndQuotesNoPassword(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"--policy":  func(c *Config) { c.Policy = "lenient" },
		"--pool is": func(c *Config) { c.Size = 0 },
		"--hold":    func(c *Config) { c.Hold = 0 },
		"--budget":  func(c *Config) { c.Budget = 0 },
		"--timeout": func(c *Config) { c.Timeout = -1 },
		"DSN":       func(c *Config) { c.Database = "postgres://lab:hunter2@[" },
		"--db":      func(c *Config) { c.Database = pgtest.Shared(t).DSN("absent") },
	} {
		c := Defaults()
		spoil(&c)
		if _, err := Open(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
