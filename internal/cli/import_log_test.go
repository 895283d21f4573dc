package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// catalogue is a service that answers 404 for what it does not have, and counts the rest.
type catalogue struct {
	mu     sync.Mutex
	routes map[string]float64
	paths  map[string]float64
}

const catalogueItems = 5000

func (c *catalogue) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range []string{"GET /items", "GET /items/{id}", "GET /items/{id}/reviews", "GET /brands/{slug}", "GET /healthz", "GET /app.js"} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			id, _ := strconv.Atoi(cmp.Or(r.PathValue("id"), "1"))
			if id < 1 || id > catalogueItems || !strings.HasPrefix(cmp.Or(r.PathValue("slug"), "zq é"), "zq é") {
				http.NotFound(w, r)
				return
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.routes[route]++
			c.paths[r.URL.Path]++
		})
	}
	return mux
}

// take returns the counts since it was last called, and that of the hottest item.
func (c *catalogue) take() (routes map[string]float64, hottest float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for path, count := range c.paths {
		if strings.HasPrefix(path, "/items/") && !strings.HasSuffix(path, "/reviews") {
			hottest = max(hottest, count)
		}
	}
	routes, c.routes, c.paths = c.routes, map[string]float64{}, map[string]float64{}
	return routes, hottest
}

const loggingProxy = `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    log_format json escape=json '{"time":"$time_iso8601","request":"$request","status":"$status","http_user_agent":"$http_user_agent"}';
    access_log combined.log combined; access_log json.log.gz json gzip;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    upstream service { server %s; keepalive 4; }
    server { listen unix:%s; location / { proxy_pass http://service; proxy_http_version 1.1; proxy_set_header Connection ""; } }
}`

// logThroughNginx sends each path to the service, and leaves nginx's logs in dir.
func logThroughNginx(t *testing.T, dir, service string, paths []string) {
	socket, config := filepath.Join(dir, "s"), filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, loggingProxy, service, socket), 0o600); err != nil {
		t.Fatal(err)
	}
	var log proc.Tail
	nginx, err := proc.Start(proc.Command{Args: []string{testtools.Program(t, "nginx"), "-e", "stderr", "-p", dir, "-c", config}, Stderr: &log})
	if err != nil {
		t.Fatal(err)
	}
	defer nginx.Stop(time.Minute)
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		for {
			if conn, err := net.Dial("unix", socket); err == nil {
				return conn, nil
			}
			select {
			case <-nginx.Done():
				return nil, fmt.Errorf("nginx ended:%s", &log)
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(10 * time.Millisecond):
			}
		}
	}}}
	defer client.CloseIdleConnections()
	for _, path := range paths {
		reply, err := client.Get("http://localhost" + path)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	}
}

func TestNginxsLogOfAKnownMixRunsWithThatMix(t *testing.T) {
	var service catalogue
	service.take()
	server := httptest.NewServer(service.handler())
	defer server.Close()

	random := rand.New(rand.NewPCG(1, 2))
	skewed := rand.NewZipf(random, 1.2, 1, catalogueItems-1)
	var paths []string
	for range 150 { // 20 requests of the mix, and 3 that are no part of it
		for range 10 {
			paths = append(paths, fmt.Sprint("/items/", 1+(skewed.Uint64()+2)*1237%catalogueItems))
		}
		for range 5 {
			paths = append(paths, fmt.Sprintf("/items?page=%d&sort=price", 1+random.IntN(9)))
		}
		for range 3 {
			paths = append(paths, fmt.Sprintf("/items/%d/reviews", 1+random.IntN(catalogueItems)))
		}
		paths = append(paths, fmt.Sprint("/brands/zq%20%C3%A9", random.IntN(40)), "/brands/zq%20%C3%A9", "/healthz", "/app.js", "/wp-login.php")
	}
	mix := map[string]float64{"GET /items/{id}": 50, "GET /items": 25, "GET /items/{id}/reviews": 15, "GET /brands/{slug}": 10}
	dir, err := os.MkdirTemp("", "log") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	logThroughNginx(t, dir, server.Listener.Addr().String(), paths)
	logged, hottestLogged := service.take()

	in := func(name string) string { return filepath.Join(dir, name) }
	execute := func(wantCode int, args ...string) string {
		var stdout, stderr strings.Builder
		environment := map[string]string{"TARGET": server.URL, "KEYS": in("brands.csv")}
		if code := Execute(t.Context(), &Env{Args: args, Stdout: &stdout, Stderr: &stderr, LookupEnv: func(name string) (string, bool) {
			return environment[name], environment[name] != ""
		}}); code != wantCode {
			t.Fatalf("%s: exit %d\n%s\n%s", args, code, &stdout, &stderr)
		}
		return stdout.String()
	}
	execute(exitUsage, "import", "--keys", in("combined.log"), in("json.log.gz"))
	madeUp := execute(exitOK, "import", in("combined.log"))
	if !strings.Contains(madeUp, "150 for static files, 150 by probes, 150 refused") || strings.Contains(madeUp, "zq") {
		t.Error(madeUp)
	}
	if err := os.WriteFile(in("brands.csv"), []byte("brand_key\nzq é\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, scenario := range []string{madeUp, execute(exitOK, "import", in("json.log.gz"), "--keys", in("keys.csv"))} {
		if err := os.WriteFile(in("shop.yaml"), []byte(scenario), 0o600); err != nil {
			t.Fatal(err)
		}
		const requests = 4000
		execute(exitOK, "run", in("shop.yaml"), "--users=1", "--seed=1", fmt.Sprint("--requests=", requests), "--duration=5m", "--warmup=0s",
			"--no-probes", "--threshold=failed == 0", "--out", t.TempDir())
		sent, hottest := service.take()
		for route, want := range mix {
			got := 100 * sent[route] / requests
			if t.Logf("%s: %.1f%%, for %v%%", route, got, want); math.Abs(got-want) > 2 {
				t.Errorf("%s is more than two points off in\n%s", route, scenario)
			}
		}
		const item = "GET /items/{id}"
		if got, want := hottest/sent[item], hottestLogged/logged[item]; math.Abs(got/want-1) > 0.2 {
			t.Errorf("the hottest item has %.3f of its route, want %.3f", got, want)
		}
	}
}
