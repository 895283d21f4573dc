//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// serviceVariable turns the test binary into the service. It names the file
// that gets the process's id.
const serviceVariable = "CHOKEPOINT_TEST_SERVICE"

// hotKey is the key of the one row that /row updates.
const hotKey = "tenant-zebra"

// service has a path for each behaviour that the tests need. Only /row and
// /connect use its database.
type service struct {
	http.ServeMux
	dsn      string
	pool     *pgxpool.Pool
	url      string
	stop     func()
	received atomic.Int64 // by /ok
}

func newService(dsn string) (*service, error) {
	s := &service{dsn: dsn}
	if dsn != "" {
		var err error
		if s.pool, err = pgxpool.New(context.Background(), dsn+"&pool_max_conns=8"); err != nil {
			return nil, err
		}
	}
	s.HandleFunc("/ok", func(w http.ResponseWriter, _ *http.Request) {
		s.received.Add(1)
		time.Sleep(5 * time.Millisecond)
		fmt.Fprint(w, "all is well")
	})
	s.HandleFunc("/queue", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"orders": {"waiting": %d}}`, s.received.Load())
	})
	s.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(5 * time.Millisecond)
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.URL, r.Header, string(body))
	})
	s.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.HandleFunc("/garbage", sendGarbage)
	s.HandleFunc("/endless", sendForever)
	s.HandleFunc("/row", unavailableOnError(s.holdRow))
	s.HandleFunc("/connect", unavailableOnError(s.connect))
	return s, nil
}

func sendGarbage(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(5 * time.Millisecond)
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		fmt.Fprint(conn, "\x00\x1b[31m\xff this is no HTTP\r\n\r\n")
		conn.Close()
	}
}

func sendForever(w http.ResponseWriter, _ *http.Request) {
	for chunk := make([]byte, 64<<10); ; time.Sleep(time.Millisecond) {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

func unavailableOnError(work func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := work(r.Context()); err != nil {
			time.Sleep(5 * time.Millisecond)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

func (s *service) holdRow(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE tenants SET orders = orders + 1 WHERE name = $1", hotKey)
		time.Sleep(50 * time.Millisecond)
		return err
	})
}

func (s *service) connect(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "SELECT pg_sleep(0.2)")
	return err
}

// serve runs the service in this process until the test ends.
func serve(t *testing.T, dsn string) *service {
	t.Helper()
	s, err := newService(dsn)
	must(t, err)
	if s.pool != nil {
		t.Cleanup(s.pool.Close)
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url, s.stop = server.URL, server.Close
	return s
}

func serveAsChild(pidFile string) error {
	s, err := newService(os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	// A careless service: its log must not carry the password into the results.
	fmt.Println("connecting to", s.dsn)
	if err := os.WriteFile(pidFile, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), s)
}

// child is the service as a process that the binary starts with --service.
type child struct {
	t       *testing.T
	pidFile string
}

func newChild(t *testing.T) child { return child{t, filepath.Join(t.TempDir(), "pid")} }

// flag keeps a shell as the service's parent, so that the service is a
// grandchild: the kind that is easily left behind.
func (c child) flag() string {
	self, err := os.Executable()
	must(c.t, err)
	return fmt.Sprintf("--service=%s='%s' '%s'; exit $?", serviceVariable, c.pidFile, self)
}

func (c child) pid() int {
	c.t.Helper()
	text, err := os.ReadFile(c.pidFile)
	must(c.t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(c.t, err)
	return pid
}

func (c child) wantGone() {
	c.t.Helper()
	pid := c.pid()
	eventually(c.t, "the child to end", func() bool {
		// Where nothing reaps orphans, as in a container, an ended one stays a zombie.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func execSQL(t *testing.T, dsn, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	must(t, err)
}

// withTenants creates the table that /row needs, and returns dsn.
func withTenants(t *testing.T, dsn string) string {
	t.Helper()
	execSQL(t, dsn, "CREATE TABLE tenants (name text PRIMARY KEY, orders int); INSERT INTO tenants VALUES ('"+hotKey+"', 0)")
	return dsn
}
