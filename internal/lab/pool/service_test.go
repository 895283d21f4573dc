package pool

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/gate/pgxgate"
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
func get(ctx context.Context, s *Service, path string) string {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
	return strings.TrimSpace(fmt.Sprint(w.Code, " ", figures.ReplaceAllString(w.Header().Get("Server-Timing"), "")))
}

func TestThePoolIsFullBeforeTheFirstRequest(t *testing.T) {
	c := Defaults()
	c.Database = pgtest.Database(t)
	s := open(t, c)
	if idle := s.pool.Stat().IdleConns(); int(idle) != c.Size || get(t.Context(), s, "/health") != "200" {
		t.Errorf("%d connections are open, want %d and good health", idle, c.Size)
	}
}

// queueing is a context that tells when its request first waits for something.
type queueing struct {
	context.Context
	waits func()
}

func (q queueing) Done() <-chan struct{} {
	q.waits()
	return q.Context.Done()
}

// The first request holds its connection for as long as the test holds a lock.
func TestThePolicyDecidesWhereASecondRequestIsStopped(t *testing.T) {
	const served = "200 gate-wait, pool-wait, hold"
	for policy, want := range map[Policy]string{
		Unbounded: "503 gate-wait, pool-wait, hold", Throttle: served, FailFast: "503 gate-wait", Predictive: "503 gate-wait",
	} {
		t.Run(string(policy), func(t *testing.T) {
			dsn := pgtest.Database(t)
			conn, err := pgx.Connect(t.Context(), dsn)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close(t.Context())
			execute := func(sql string) (rows int64) {
				tag, err := conn.Exec(t.Context(), sql)
				if err != nil {
					t.Fatal(err)
				}
				return tag.RowsAffected()
			}
			execute(`CREATE FUNCTION public.pg_sleep(float8) RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1)'`)
			c := Config{Database: dsn + "&search_path=public,pg_catalog", Policy: policy, Size: 1, Hold: 10 * time.Second, Budget: time.Millisecond, Timeout: time.Minute}
			if policy == Unbounded {
				c.Timeout = time.Millisecond
			}
			s := open(t, c)
			waitsInPool := s.pool.Stat().EmptyAcquireCount()
			execute("SELECT pg_advisory_lock(1)")

			first, second := make(chan string, 1), make(chan string, 1)
			go func() { first <- get(pgxgate.Bypass(t.Context()), s, "/work") }()
			for execute("SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") == 0 {
				if len(first) > 0 {
					t.Fatalf("the first request got %q at once", <-first)
				}
				time.Sleep(5 * time.Millisecond)
			}
			waiting := make(chan struct{})
			go func() {
				second <- get(queueing{t.Context(), sync.OnceFunc(func() { close(waiting) })}, s, "/work")
			}()
			if want == served {
				<-waiting
			} else {
				second <- <-second // it is refused while the first still holds on
			}
			execute("SELECT pg_advisory_unlock(1)")
			if first, second := <-first, <-second; first != served || second != want {
				t.Errorf("got %q and %q, want %q and %q", first, second, served, want)
			}
			if s.pool.Stat().EmptyAcquireCount() != waitsInPool {
				t.Error("a request was served after a wait in the pool, not at the gate")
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
		if got := get(t.Context(), s, path); !strings.HasPrefix(got, "503") {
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
