package pgtest

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

// Pooler starts a PgBouncer in transaction mode that ends with the test, and
// returns the URL dsn by way of it. It offers that one database, over size
// server connections, and its console to anyone.
func Pooler(t testing.TB, dsn string, size int) string {
	t.Helper()
	u, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := u.User.Password()
	u.Host = StartBouncer(t, fmt.Sprintf("[databases]\n%s = host=%s port=%s user=%s password=%s\n"+
		"[pgbouncer]\nauth_type = any\npool_mode = transaction\ndefault_pool_size = %d\n",
		u.Path[1:], u.Hostname(), u.Port(), u.User.Username(), password, size)).Address
	return u.String()
}

// Bouncer is a PgBouncer that ends with its test.
type Bouncer struct {
	// Address is its host and port.
	Address string

	file    string
	process *proc.Process
}

// StartBouncer starts a PgBouncer on a free port. settings is the text of its
// file, which must end within the section [pgbouncer].
func StartBouncer(t testing.TB, settings string) *Bouncer {
	t.Helper()
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	settings += fmt.Sprintf("\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n", port)
	if os.Getuid() == 0 {
		settings += "user = nobody\n"
	}
	b := &Bouncer{Address: fmt.Sprintf("127.0.0.1:%d", port), file: filepath.Join(t.TempDir(), "pgbouncer.ini")}
	if err := os.WriteFile(b.file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	b.launch(t)
	return b
}

// Restart kills it, and starts it again on the same port.
func (b *Bouncer) Restart(t testing.TB) {
	t.Helper()
	b.process.Stop(0)
	b.launch(t)
}

func (b *Bouncer) launch(t testing.TB) {
	t.Helper()
	process, err := proc.Start(proc.Command{Args: []string{testtools.Program(t, "pgbouncer"), b.file}})
	if err != nil {
		t.Fatal(err)
	}
	b.process = process
	t.Cleanup(func() { process.Stop(0) })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", b.Address)
		if err == nil {
			conn.Close()
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}
