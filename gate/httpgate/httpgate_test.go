package httpgate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/httpgate"
	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

func newGate(t *testing.T, config gate.Config) *gate.Gate {
	t.Helper()
	g, err := gate.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func get(ctx context.Context, h http.Handler, path string) *http.Response {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
	return w.Result()
}

var takesASecond = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })

func TestABusyGate(t *testing.T) {
	for name, c := range map[string]struct {
		path           string
		deadline       time.Duration
		status         int
		retry, metrics string
	}{
		"admits another key": {"/b", time.Hour, 200, "", "gate-wait;dur=0.000, hold;dur=1000.000"},
		"refuses":            {"/a", time.Hour, 503, "1", "gate-wait;dur=100.000"},
		"answers a deadline": {"/a", time.Millisecond, 503, "1", "gate-wait;dur=1.000"},
		"skips":              {"/a?health", time.Hour, 200, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGate(t, gate.Config{Limit: 2, MaxPerKey: 1, MaxWait: 100 * time.Millisecond})
				h := httpgate.Middleware(g, httpgate.Config{
					ServerTiming: true,
					Key:          func(r *http.Request) string { return r.URL.Path },
					Skip:         func(r *http.Request) bool { return r.URL.Query().Has("health") },
				})(takesASecond)
				go get(t.Context(), h, "/a")
				synctest.Wait()
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				got := get(ctx, h, c.path)
				if got.StatusCode != c.status || got.Header.Get("Retry-After") != c.retry || got.Header.Get("Server-Timing") != c.metrics {
					t.Errorf("got %d %v, want %+v", got.StatusCode, got.Header, c)
				}
				time.Sleep(time.Second)
			})
		})
	}
}

func TestServerTimingIsOptIn(t *testing.T) {
	h := httpgate.Middleware(nil, httpgate.Config{})(http.NotFoundHandler())
	if got := get(t.Context(), h, "/").Header.Get("Server-Timing"); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestServerTimingCountsAConnectionThatIsStillOutHoweverTheReplyStarts(t *testing.T) {
	for name, start := range map[string]func(http.ResponseWriter){
		"nothing": func(http.ResponseWriter) {},
		"header":  func(w http.ResponseWriter) { w.WriteHeader(http.StatusCreated) },
		"write":   func(w http.ResponseWriter) { fmt.Fprint(w, "x") },
		"flush":   func(w http.ResponseWriter) { w.(http.Flusher).Flush() },
		"copy":    func(w http.ResponseWriter) { _, _ = io.CopyN(w, strings.NewReader("x"), 1) },
	} {
		synctest.Test(t, func(t *testing.T) {
			h := httpgate.Middleware(nil, httpgate.Config{ServerTiming: true})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Server-Timing", "own;dur=1")
				account := ledger.From(r.Context())
				account.Waited(3 * time.Millisecond)
				account.Borrow(&ledger.Loan{Since: time.Now()})
				time.Sleep(5 * time.Millisecond)
				start(w)
			}))
			got := strings.Join(get(t.Context(), h, "/").Header.Values("Server-Timing"), ", ")
			if want := "own;dur=1, gate-wait;dur=0.000, pool-wait;dur=3.000, hold;dur=5.000"; got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		})
	}
}

func TestAPanicReleasesThePermit(t *testing.T) {
	g := newGate(t, gate.Config{Limit: 1})
	defer func() {
		if recover() == nil || g.Stats().InUse != 0 {
			t.Errorf("want the panic passed on and no permit in use: %+v", g.Stats())
		}
	}()
	get(t.Context(), httpgate.Middleware(g, httpgate.Config{})(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("bug") })), "/")
}

func TestRefuseRoundsUpAndIgnoresOtherErrors(t *testing.T) {
	w := httptest.NewRecorder()
	if httpgate.Refuse(w, errors.New("other")) || httpgate.Refuse(w, nil) || w.Body.Len() > 0 {
		t.Error("answered what is no refusal")
	}
	if !httpgate.Refuse(w, fmt.Errorf("query: %w", &gate.Refusal{RetryAfter: 2001 * time.Millisecond})) || w.Header().Get("Retry-After") != "3" {
		t.Errorf("got %v", w.Header())
	}
}

func ExampleMiddleware() {
	g, err := gate.New(gate.Config{Limit: 1, MaxWait: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	handler := httpgate.Middleware(g, httpgate.Config{})(http.NotFoundHandler())

	busy, _ := g.Acquire(context.Background())
	defer busy.Release()
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
	fmt.Println(reply.Code, "Retry-After:", reply.Header().Get("Retry-After"))
	// Output: 503 Retry-After: 1
}
