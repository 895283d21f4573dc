package pooler

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// startBouncer has three databases, each sized by another setting. The role
// "stats" may read its console, and "app" may not.
func startBouncer(t *testing.T) *pgtest.Bouncer {
	server, _ := url.Parse(pgtest.Shared(t).DSN("postgres"))
	password, _ := server.User.Password()
	users := filepath.Join(t.TempDir(), "users.txt")
	if err := os.WriteFile(users, []byte("\"stats\" \"hunter2\"\n\"app\" \"hunter2\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return pgtest.StartBouncer(t, fmt.Sprintf(`[databases]
plain = %[1]s
own = %[1]s pool_size=1
capped = %[1]s pool_size=9 reserve_pool=2 max_db_connections=4
unused = %[1]s
[pgbouncer]
auth_type = scram-sha-256
auth_file = %[2]s
stats_users = stats
pool_mode = transaction
default_pool_size = 7
max_client_conn = 55`, fmt.Sprintf("host=127.0.0.1 port=%s dbname=postgres user=postgres password=%s", server.Port(), password), users))
}

func as(role, address, database string) string {
	return fmt.Sprintf("postgres://%s:hunter2@%s/%s?sslmode=disable", role, address, database)
}

func TestPoolsAreReadThroughARestart(t *testing.T) {
	t.Parallel()
	bouncer := startBouncer(t)
	send := func(database, sql string) *pgconn.MultiResultReader {
		conn, err := pgconn.Connect(t.Context(), as("app", bouncer.Address, database))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Conn().Close() })
		return conn.Exec(context.Background(), sql)
	}
	for _, first := range [][2]string{{"plain", "SELECT 1"}, {"capped", "SELECT 1"}, {"own", "BEGIN"}} {
		if err := send(first[0], first[1]).Close(); err != nil {
			t.Fatal(err)
		}
	}
	send("own", "SELECT 1") // waits for the pool's one connection

	c, err := Open(t.Context(), Config{
		DSN: as("stats", bouncer.Address, "plain") + "&options=-c%20search_path%3Dshop&target_session_attrs=read-write",
		Locate: func(_ context.Context, user string, links []Link) string {
			return fmt.Sprint(user, " ", links[0].PID > 0 && links[0].Port > 0, " ", links[0].Server)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	records := make(chan record.Record, 1<<16)
	c.Start(func(r record.Record) { records <- r })
	defer c.Close()
	await := func(what string, wanted func(record.Record) bool) record.Record {
		t.Helper()
		for patience := time.After(time.Minute); ; {
			select {
			case r := <-records:
				if wanted(r) {
					return r
				}
			case <-patience:
				t.Fatalf("never saw %s", what)
			}
		}
	}
	if first := (<-records).Pooler; !strings.HasPrefix(first.Version, "1.") {
		t.Errorf("the first reading is %+v", first)
	}
	got := await("a client that waits", func(r record.Record) bool {
		return slices.ContainsFunc(r.Pooler.Pools, func(p record.Pool) bool { return p.Waiting > 0 })
	}).Pooler
	server, _ := url.Parse(pgtest.Shared(t).DSN("postgres"))
	want := []record.Pool{
		{Database: "capped", Size: 4, Setting: "max_db_connections", Clients: 1, Open: 1},
		{Database: "own", Size: 1, Setting: "pool_size", Clients: 2, Waiting: 1, Active: 1, Open: 1},
		{Database: "plain", Size: 7, Setting: "default_pool_size", Clients: 1, Open: 1},
	}
	for i := range want {
		want[i].User, want[i].Mode, want[i].Server = "postgres", "transaction", "postgres true "+server.Host
	}
	if !slices.Equal(got.Pools, want) || got.MaxClients != 55 || got.Clients != 4 || got.Version != "" {
		t.Errorf("got %+v\nwant pools %+v", got, want)
	}
	if len(got.Totals) != 3 || got.Totals[2].Database != "plain" || got.Totals[2].Transactions != 1 || got.Totals[2].TransactionTime <= 0 {
		t.Errorf("the totals are %+v", got.Totals)
	}

	bouncer.Restart(t)
	for _, kind := range []record.NoticeKind{record.NoticeLost, record.NoticeBack} {
		await(string(kind), func(r record.Record) bool { return r.Notice != nil && r.Notice.Kind == kind })
	}
	await("a reading after the restart", func(r record.Record) bool { return r.Pooler != nil && r.Pooler.Pools == nil })
}

// The columns are those that PgBouncer's manual gives for its later versions.
func TestAUsersOwnLimitsCountWhereTheConsoleShowsThem(t *testing.T) {
	for _, c := range []struct {
		database, user row
		want           record.Pool
	}{
		{row{"pool_size": "20", "reserve_pool_size": "5"}, row{"pool_size": ""}, record.Pool{Size: 20, Reserve: 5, Setting: "default_pool_size"}},
		{row{"pool_size": "30"}, row{"pool_size": "   20", "reserve_pool_size": "2"}, record.Pool{Size: 20, Reserve: 2, Setting: "pool_size"}},
		{row{"pool_size": "20", "max_connections": "10"}, row{"max_user_connections": "8"}, record.Pool{Size: 8, Setting: "max_user_connections"}},
		{row{"pool_size": "20", "reserve_pool_size": "5", "max_connections": "22"}, nil, record.Pool{Size: 20, Reserve: 2, Setting: "default_pool_size"}},
		{row{"pool_size": "0", "max_connections": "50"}, nil, record.Pool{Size: 50, Setting: "max_db_connections"}},
	} {
		var got record.Pool
		limits{defaultSize: 20, databases: map[string]row{"": c.database}, users: map[string]row{"": c.user}}.size(&got)
		if got != c.want {
			t.Errorf("%v and %v gave %+v, want %+v", c.database, c.user, got, c.want)
		}
	}
}

// otherPooler answers one client as the console of a pooler that is not PgBouncer.
func otherPooler(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		backend, ready := pgproto3.NewBackend(conn, conn), &pgproto3.ReadyForQuery{TxStatus: 'I'}
		_, err = backend.ReceiveStartupMessage()
		for _, answer := range [][]pgproto3.BackendMessage{{&pgproto3.AuthenticationOk{}, ready}, {
			&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("version")}}},
			&pgproto3.DataRow{Values: [][]byte{[]byte("PgCat 1.2.0")}}, &pgproto3.CommandComplete{}, ready,
		}} {
			for _, message := range answer {
				backend.Send(message)
			}
			if err == nil && backend.Flush() == nil {
				_, err = backend.Receive()
			}
		}
	}()
	return listener.Addr().String()
}

func TestWhatIsNoConsoleIsNamed(t *testing.T) {
	t.Parallel()
	bouncer, server := startBouncer(t), pgtest.Shared(t).DSN("postgres")
	for _, c := range []struct {
		dsn, want    string
		notPgBouncer bool
	}{
		{as("app", bouncer.Address, ""), "add app to stats_users", false},
		{strings.Replace(as("stats", bouncer.Address, ""), "hunter2", "hunter22", 1), "check the role and its password", false},
		{server, "a PostgreSQL server answered", true},
		{as("stats", otherPooler(t), ""), `"PgCat 1.2.0"`, true},
	} {
		_, err := Open(t.Context(), Config{DSN: c.dsn})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || errors.Is(err, ErrNotPgBouncer) != c.notPgBouncer {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	direct, _ := url.Parse(server)
	for dsn, want := range map[string]bool{
		server: false, "postgres://" + direct.Host: false, as("app", bouncer.Address, "plain"): true, "postgres://" + bouncer.Address: true,
	} {
		if got := InFront(t.Context(), dsn); got != want {
			t.Errorf("InFront(%s) = %t", dsn, got)
		}
	}
}
