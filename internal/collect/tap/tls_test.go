package tap

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/testkit/testtools"
)

const (
	appPassword = "Zaphod, 1="
	isEncrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
)

// strictServer takes nothing but TLS and SCRAM, and from the role certified a client certificate too.
type strictServer struct {
	addr, certFile, keyFile string
	asAdmin, asApp          string // DSNs
}

func newStrictServer(t testing.TB) strictServer {
	server := pgtest.Server(t, pglocal.Options{TLS: true})
	u, err := url.Parse(server.DSN("postgres"))
	check(t, err)
	s := strictServer{addr: u.Host, certFile: server.CertificateFile(), asAdmin: u.String(), asApp: address("app", appPassword, u.Host, "sslmode=require")}
	s.keyFile = filepath.Join(filepath.Dir(s.certFile), "server.key")
	check(t, os.WriteFile(filepath.Join(server.DataDir(), "pg_hba.conf"),
		[]byte("hostssl all certified all scram-sha-256 clientcert=verify-ca\nhostssl all all all scram-sha-256\n"), 0o600))
	admin := connect(t, s.asAdmin)
	execute(t, admin, "CREATE ROLE app LOGIN PASSWORD '"+appPassword+"'; CREATE ROLE certified LOGIN PASSWORD 'Zaphod'")
	execute(t, admin, "ALTER SYSTEM SET ssl_ca_file = '"+s.certFile+"'")
	check(t, server.Restart(t.Context()))
	if _, err := pgx.Connect(t.Context(), address("app", appPassword, s.addr, "sslmode=disable")); sqlState(err) != "28000" {
		t.Fatalf("a plain connection to the server gave %v", err)
	}
	return s
}

func address(role, password, addr, query string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(role, password), Host: addr, Path: "/postgres", RawQuery: query}).String()
}

// notingTap is a fixture that keeps what its user was told.
type notingTap struct {
	*fixture
	notes func() string
}

func openNoting(t *testing.T, direct string, config Config) notingTap {
	var mu sync.Mutex
	var notes strings.Builder
	config.Note = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		notes.WriteString(text + "\n")
	}
	return notingTap{open(t, direct, config), func() string {
		mu.Lock()
		defer mu.Unlock()
		return notes.String()
	}}
}

func (f notingTap) asApp(query string) string { return address("app", appPassword, f.Addr(), query) }

// both checks that what psql and pgx each make of dsn holds want: "encrypted", or words of an error.
func (f notingTap) both(dsn, want string) {
	f.t.Helper()
	output, _ := exec.CommandContext(f.t.Context(), client(f.t, "psql"), "-XAtwc", "SELECT 'en' || 'crypted' FROM pg_stat_ssl WHERE ssl AND pid = pg_backend_pid()", dsn).CombinedOutput()
	got := "encrypted"
	if db, err := pgx.Connect(f.t.Context(), dsn); err != nil {
		got = err.Error()
	} else {
		execute(f.t, db, isEncrypted)
		check(f.t, db.Close(f.t.Context()))
	}
	if !strings.Contains(string(output), want) || !strings.Contains(got, want) {
		f.t.Errorf("%s: want %q\npsql: %s\npgx: %s", dsn, want, output, got)
	}
}

func (f notingTap) expectOneNote(want string) {
	f.t.Helper()
	eventually(f.t, "there is a note", func() bool { return f.notes() != "" })
	if notes := f.notes(); strings.Count(notes, "\n") != 1 || !strings.Contains(notes, want) || strings.Contains(notes, "Zaphod") {
		f.t.Errorf("want one note, with %q:\n%s", want, notes)
	}
}

func TestClientsOnTLS(t *testing.T) {
	t.Setenv("NODE_PATH", testtools.NodePath(t, "pg"))
	s := newStrictServer(t)

	t.Run("each driver logs in where the tap has its password", func(t *testing.T) {
		f := openNoting(t, s.asApp, Config{Upstream: s.asApp})
		for _, query := range []string{"sslmode=prefer", "sslmode=require", "sslmode=require&channel_binding=require", "sslmode=require&channel_binding=disable", "sslmode=disable"} {
			f.both(f.asApp(query), "encrypted")
		}
		for _, query := range []string{"sslmode=require", "sslmode=require&channel_binding=disable"} {
			f.both(address("app", "wrong", f.Addr(), query), "password authentication failed")
		}
		node := run(t, testtools.Program(t, "node"), "testdata/client.js", f.asApp("sslmode=no-verify"))
		java := run(t, testtools.Program(t, "java"), "-XX:TieredStopAtLevel=1", "-cp", testtools.JDBC(t), "testdata/Client.java",
			fmt.Sprintf("jdbc:postgresql://%s/postgres?sslmode=require&user=app&password=%s", f.Addr(), url.QueryEscape(appPassword)))
		seen := f.expect("BEGIN, INSERT INTO t ×10, COMMIT", 2)
		if !strings.Contains(node, "né 9") || !strings.Contains(java, "name 9") || f.notes() != "" {
			t.Errorf("node: %s\njava: %s\nnotes: %s", node, java, f.notes())
		}
		if seen.Connects != 12 || seen.Errors["28P01"] != 4 || strings.Contains(seen.json, "Zaphod") || strings.Contains(seen.json, "SCRAM") {
			t.Errorf("want 12 connections, 4 wrong passwords and nothing of a login: %s", seen.json)
		}
	})

	t.Run("a query is cancelled, after either start of TLS", func(t *testing.T) {
		f := openNoting(t, s.asApp, Config{Upstream: s.asApp})
		f.cancelQuery(connect(t, f.asApp("sslmode=require&max_protocol_version=3.2")))
		f.cancelQuery(connect(t, f.asApp("sslmode=require&sslnegotiation=direct")))
		if version := connect(t, s.asApp).PgConn().ParameterStatus("server_version"); version >= "17" { // as psql then is
			f.both(f.asApp("sslmode=require&sslnegotiation=direct&channel_binding=require"), "encrypted")
		}
	})

	t.Run("a password is normalised as the server does it", func(t *testing.T) {
		for i, password := range []string{"no\u00a0break ﬁ", "not allowed \u0007ﬁ"} {
			role := fmt.Sprint("odd", i)
			execute(t, connect(t, s.asAdmin), "CREATE ROLE "+role+" LOGIN PASSWORD '"+password+"'")
			f := openNoting(t, s.asApp, Config{Upstream: address(role, password, s.addr, "sslmode=require")})
			run(t, client(t, "psql"), "-Xwc", "SELECT", address(role, password, f.Addr(), "channel_binding=require"))
		}
	})

	t.Run("another role is told what to set", func(t *testing.T) {
		f := openNoting(t, s.asApp, Config{Upstream: s.asAdmin})
		f.both(f.asApp("sslmode=require"), "channel_binding=disable")
		f.both(f.asApp("sslmode=require&channel_binding=disable"), "encrypted")
		f.both(f.asApp("sslmode=prefer"), "encrypted")
		f.expectOneNote("channelBinding=disable")
		if seen := f.seen(); len(seen.Errors) > 0 {
			t.Errorf("the tap's refusals were counted as the service's errors: %v", seen.Errors)
		}
		f.both(f.asApp("sslmode=require&channel_binding=require"), "channel binding")
		eventually(t, "the tap says why", func() bool { return strings.Contains(f.notes(), "channel_binding=require") })
	})

	t.Run("the tap's own wrong password lets nobody in, and keeps nobody out", func(t *testing.T) {
		stale := Config{Upstream: address("app", "stale", s.addr, "sslmode=require")}
		f := openNoting(t, s.asApp, stale)
		f.both(address("app", "stale", f.Addr(), "sslmode=require"), "channel_binding=disable")
		f = openNoting(t, s.asApp, stale)
		connect(t, f.asApp("sslmode=prefer"))
		f.expectOneNote("refused the password")
	})

	t.Run("with the server's certificate, verifying and binding pass", func(t *testing.T) {
		f := openNoting(t, s.asApp, Config{Upstream: s.asAdmin, TLSCert: s.certFile, TLSKey: s.keyFile})
		byName := strings.Replace(f.Addr(), "127.0.0.1", "localhost", 1) // libpq 14 does not match a certificate's IP addresses
		f.both(address("app", appPassword, byName, "sslmode=verify-full&channel_binding=require&sslrootcert="+s.certFile), "encrypted")
	})

	t.Run("a client that verifies the tap's own certificate is explained", func(t *testing.T) {
		f := openNoting(t, s.asApp, Config{Upstream: s.asApp})
		f.both(f.asApp("sslmode=verify-full&sslrootcert="+s.certFile), "certificate")
		f.expectOneNote("--tls-cert")
		f = openNoting(t, s.asApp, Config{Upstream: s.asApp})
		if exec.CommandContext(t.Context(), testtools.Program(t, "node"), "testdata/client.js", f.asApp("sslmode=verify-full")).Run() == nil {
			t.Error("node-postgres accepted it")
		}
		f.expectOneNote("sslmode=no-verify")
	})

	t.Run("a client certificate is the tap's to show", func(t *testing.T) {
		certified := func(addr, query string) string { return address("certified", "Zaphod", addr, "sslmode=require"+query) }
		f := openNoting(t, s.asApp, Config{Upstream: certified(s.addr, "")})
		f.both(certified(f.Addr(), ""), "sslcert and sslkey")
		f.expectOneNote("sslcert and sslkey")
		f = openNoting(t, s.asApp, Config{Upstream: certified(s.addr, "&sslcert="+s.certFile+"&sslkey="+s.keyFile)})
		f.both(certified(f.Addr(), ""), "encrypted")
	})

	t.Run("before a pooler that requires TLS and SCRAM", func(t *testing.T) {
		pooler := s.pooler(t, "pool_mode = transaction")
		f := openNoting(t, s.asApp, Config{Upstream: "postgres://" + pooler + "?sslmode=require"})
		f.both(f.asApp("sslmode=require"), "encrypted")
		f.both(f.asApp("sslmode=disable"), "encrypted")
		f.both(address("app", "wrong", f.Addr(), "sslmode=require"), "authentication failed")
		f.expect("SELECT FROM pg_stat_ssl", 4)
	})

	t.Run("a start-up packet that is not inside PostgreSQL's TLS is refused", func(t *testing.T) {
		f := openNoting(t, s.asApp, Config{Upstream: s.asApp})
		startUp, err := (&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "app"}}).Encode(nil)
		check(t, err)
		const gssRequest, tlsRequest = "\x00\x00\x00\x08\x04\xd2\x16\x30", "\x00\x00\x00\x08\x04\xd2\x16\x2f"
		answer := func(wrap func(net.Conn) net.Conn, text string) string {
			conn, err := net.Dial("tcp", f.Addr())
			check(t, err)
			defer conn.Close()
			check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
			conn = wrap(conn)
			_, _ = io.WriteString(conn, text)
			got, _ := io.ReadAll(io.LimitReader(conn, 3))
			return string(got)
		}
		if got := answer(func(c net.Conn) net.Conn { return c }, gssRequest+tlsRequest+string(startUp)); !strings.HasPrefix("NS", got) {
			t.Errorf("in the clear after a request for TLS, it got %q", got)
		}
		for protocols, want := range map[string]string{"": "", "h2": "", "postgresql": "R\x00\x00"} {
			config := &tls.Config{InsecureSkipVerify: true, NextProtos: strings.Fields(protocols)}
			if got := answer(func(c net.Conn) net.Conn { return tls.Client(c, config) }, string(startUp)); got != want {
				t.Errorf("asking for %q, it got %q", protocols, got)
			}
		}
		if f.notes() != "" {
			t.Errorf("the certificate was blamed: %s", f.notes())
		}
	})

	t.Run("certificate files", func(t *testing.T) {
		read := func(path string) string {
			content, err := os.ReadFile(path)
			check(t, err)
			return string(content)
		}
		cert, key := read(s.certFile), read(s.keyFile)
		for _, lineEnd := range []string{"\r\n", "\r", "\n    "} {
			open(t, s.asApp, Config{Upstream: s.asApp, TLSCert: writeFile(t, "\ufeff"+strings.ReplaceAll(key+cert, "\n", lineEnd))})
		}
		for want, files := range map[string][2]string{
			"add --tls-cert":       {"", s.keyFile},
			"holds no key":         {s.certFile, ""},
			"holds no certificate": {s.keyFile, s.certFile},
			"absent.pem":           {s.certFile, filepath.Join(t.TempDir(), "absent.pem")},
			"has a passphrase":     {s.certFile, writeFile(t, strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE"))},
			"give it a pair":       {writeFile(t, cert[:len(cert)/2]), s.keyFile},
			"the name of a file":   {s.certFile, key},
		} {
			_, err := Open(t.Context(), Config{Upstream: s.asApp, TLSCert: files[0], TLSKey: files[1]})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key[30:60]) {
				t.Errorf("want %q, got %v", want, err)
			}
		}
	})
}

// pooler starts a PgBouncer with TLS on both sides, and returns its address.
func (s strictServer) pooler(t testing.TB, pooling string) string {
	port, err := proc.FreePort()
	check(t, err)
	user := proc.Unprivileged()
	dir, err := proc.NewTempDir("tap", user)
	check(t, err)
	t.Cleanup(func() { check(t, dir.Remove()) })
	_, serverPort, _ := net.SplitHostPort(s.addr)
	check(t, user.WriteFile(filepath.Join(dir.Path, "users"), []byte(`"app" "`+appPassword+`"`+"\n")))
	check(t, user.WriteFile(filepath.Join(dir.Path, "ini"), fmt.Appendf(nil, `[databases]
postgres = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
%s
auth_type = scram-sha-256
auth_file = users
server_tls_sslmode = require
client_tls_sslmode = require
client_tls_cert_file = %s
client_tls_key_file = %s
`, serverPort, port, pooling, s.certFile, s.keyFile)))
	pooler, err := proc.Start(proc.Command{Args: []string{testtools.Program(t, "pgbouncer"), "ini"}, Dir: dir.Path, User: user})
	check(t, err)
	t.Cleanup(func() { pooler.Stop(0) })
	addr := fmt.Sprintf("127.0.0.1:%d", port)
	eventually(t, "PgBouncer listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}
