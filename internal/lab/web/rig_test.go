package web_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/cli"
	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/web"
	"github.com/chokepoint/chokepoint/internal/lab/web/runs"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// A run starts its service as `PROGRAM lab serve NAME`, and the program is this one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "lab" {
		os.Exit(cli.Main())
	}
	pgtest.Main(m)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a client of one lab's page.
type rig struct {
	t   *testing.T
	url string
	// page answers at url; nil drops every request, as a lab that has ended does.
	page *atomic.Pointer[http.Handler]
}

func serve(t *testing.T, site demo.Options) rig {
	t.Helper()
	r := rig{t: t, page: new(atomic.Pointer[http.Handler])}
	r.open(site)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		page := r.page.Load()
		if page == nil {
			panic(http.ErrAbortHandler)
		}
		(*page).ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// open puts a new lab at the rig's address.
func (r rig) open(site demo.Options) {
	r.t.Helper()
	lab, err := runs.Open(r.t.Context(), site)
	check(r.t, err)
	r.t.Cleanup(func() { check(r.t, lab.Close()) })
	r.page.Store(new(web.Handler(lab)))
}

// serveWithoutDatabase points the lab at a folder that holds no PostgreSQL.
func serveWithoutDatabase(t *testing.T) rig {
	t.Helper()
	t.Setenv("CHOKEPOINT_PG_BIN", t.TempDir())
	return serve(t, demo.Options{})
}

// send returns the status and body of the reply, after any redirect. headers are
// names and values in turn.
func (r rig) send(method, path, form string, headers ...string) (int, string) {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(form))
	check(r.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	reply, err := http.DefaultClient.Do(request)
	check(r.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	check(r.t, err)
	return reply.StatusCode, string(body)
}

// expect fails the test unless the reply has that status and text, and returns its body.
func (r rig) expect(status int, text, method, path, form string, headers ...string) string {
	r.t.Helper()
	got, body := r.send(method, path, form, headers...)
	if got != status || !strings.Contains(body, text) {
		r.t.Errorf("%s %s %.80s %q: got %d and %.300q, want %d and %q", method, path, form, headers, got, body, status, text)
	}
	return body
}

// await polls a path until its body holds text.
func (r rig) await(path, text string) {
	r.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, body := r.send("GET", path, "")
		if strings.Contains(body, text) {
			return
		} else if time.Now().After(deadline) {
			r.t.Fatalf("%s never said %q; it says %s", path, text, body)
		}
	}
}

func (r rig) result(id string) (decoded result.Result) {
	r.t.Helper()
	check(r.t, json.Unmarshal([]byte(r.expect(200, "verdict", "GET", "/runs/"+id+"/result.json", "")), &decoded))
	return decoded
}
