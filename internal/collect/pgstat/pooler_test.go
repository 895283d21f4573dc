//go:build unix

package pgstat

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// startPgBouncer returns the DSN of a transaction pool with one server connection.
func startPgBouncer(t *testing.T, dsn string) string {
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprintf("127.0.0.1:%d", port)
	var settings string
	pooled := editDSN(t, dsn, func(u *url.URL) {
		password, _ := u.User.Password()
		settings = fmt.Sprintf("[databases]\n* = host=%s port=%s user=%s password=%s\n[pgbouncer]\n"+
			"listen_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n",
			u.Hostname(), u.Port(), u.User.Username(), password, port)
		u.Host = address
	})
	if os.Getuid() == 0 {
		settings += "user = nobody\n"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	pooler, err := proc.Start(proc.Command{Args: []string{testtools.Program(t, "pgbouncer"), file}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pooler.Stop(0) })
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			return pooled
		}
		if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}

func TestThroughPgBouncerNothingIsLeftOnTheSharedBackend(t *testing.T) {
	t.Parallel()
	dsn := pgtest.Database(t)
	pooled := startPgBouncer(t, dsn)
	holder := connect(t, dsn, createTenants, "BEGIN", updateTenant)
	w := watch(t, Config{DSN: pooled})
	w.awaitWait(connect(t, dsn).block(updateTenant), rowWait(holder, "public.tenants", 1))
	w.Snapshot(t.Context())
	w.await("usage", func(r record.Record) bool { return r.Usage != nil })
	if !w.Server().Pooler || len(w.notices()) > 0 {
		t.Errorf("Pooler = %t, notices = %v", w.Server().Pooler, w.notices())
	}

	var left string
	err := connect(t, pooled+"&default_query_exec_mode=exec").conn.QueryRow(t.Context(), `SELECT concat_ws(' ', current_setting('transaction_read_only'),
		current_setting('statement_timeout'), current_setting('lock_timeout'), (SELECT count(*) FROM pg_prepared_statements))`).Scan(&left)
	if err != nil || left != "off 0 0 0" {
		t.Errorf("the service would find %q (%v)", left, err)
	}
}
