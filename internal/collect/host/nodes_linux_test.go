package host

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func addressOf(t *testing.T, dsn string) string {
	u, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	return u.Host
}

// serverNode holds a connection until the test ends, as a sampler does.
func serverNode(t *testing.T, name, dsn string) Node {
	conn, err := pgx.Connect(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	n := Node{Name: name, Kind: record.KindServer, Addresses: []string{addressOf(t, dsn)}}
	if err := conn.QueryRow(t.Context(), "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()").Scan(&n.BackendPID, &n.BackendStarted); err != nil {
		t.Fatal(err)
	}
	return n
}

const holding = connecting + `
held = [connect(to) for to in sys.argv[1:]]
while True: time.sleep(0.02)`

func TestFurtherNodesAreCountedWhenWatchedAndNoticedWhenNot(t *testing.T) {
	primary := pgtest.Server(t, pglocal.Options{})
	standby := pgtest.Standby(t, primary, pglocal.StandbyOptions{})
	pooled := addressOf(t, pgtest.Pooler(t, primary.DSN("postgres"), 2))
	database, replica := serverNode(t, "", primary.DSN("postgres")), serverNode(t, "standby-1", standby.DSN("postgres"))
	standbyPID := postmastersOf(replica.BackendPID, replica.BackendStarted)[0]
	poolerPIDs, err := findPooler([]string{pooled})
	if err != nil {
		t.Fatal(err)
	}
	config := Config{BackendPID: database.BackendPID, BackendStarted: database.BackendStarted, DatabaseAddresses: database.Addresses}

	t.Run("watched", func(t *testing.T) {
		reader, writer := startAs(t, "reader", holding, replica.Addresses[0]), startAs(t, "writer", holding, pooled)
		config := config
		config.Nodes = []Node{
			replica, {Name: "pooler-1", Kind: record.KindPooler, Addresses: []string{pooled}},
			{Name: "database-2", Kind: record.KindServer, BackendPID: replica.BackendPID, BackendStarted: replica.BackendStarted.Add(time.Minute)},
		}
		o := observe(t, config)
		c := o.await("both clients", func(c record.CPU) bool { return programOf(c, reader).Client && programOf(c, writer).Client })
		if len(c.Nodes) != 2 || c.Database == nil || !strings.Contains(o.notices, "database-2") {
			t.Fatalf("the nodes are %+v, and the notices %q", c.Nodes, o.notices)
		}
		for i, pid := range []int{replica.BackendPID, poolerPIDs[0]} {
			if n := c.Nodes[i]; n.Node != config.Nodes[i].Name || n.Used <= 0 || !slices.ContainsFunc(n.Threads, func(t record.Thread) bool { return t.PID == pid }) {
				t.Errorf("%+v lacks process %d", n, pid)
			}
		}
		if programOf(c, standbyPID).PID != 0 || programOf(c, poolerPIDs[0]).PID != 0 {
			t.Errorf("a node is a program too: %+v", c.Programs)
		}
	})

	tap := acceptAll(t, "tcp", "127.0.0.1:0")
	for name, c := range map[string]struct {
		calls []string
		want  string
	}{
		"the standby is called":               {replica.Addresses, "server true true, pooler false"},
		"the pooler is called":                {[]string{pooled}, "server true false, pooler true"},
		"the pooler is called, through a tap": {[]string{tap}, "server true false, pooler true"},
	} {
		t.Run(name, func(t *testing.T) {
			config := config
			config.ServicePIDs, config.Taps = []int{startAs(t, "shop", holding, c.calls...)}, map[string]string{tap: pooled}
			observe(t, config).await(c.want, func(reading record.CPU) bool {
				server, pooler := programOf(reading, standbyPID), programOf(reading, poolerPIDs[0])
				// Servers of other tests may crowd an uncalled one off the list.
				return fmt.Sprintf("server %t %t, pooler %t", server.Server || server.PID == 0, server.Called, pooler.Pooler && pooler.Called && (pooler.Calls > 0) == (c.calls[0] == pooled)) == c.want
			})
		})
	}
}

func TestAPoolerIsFoundAtItsUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), socketName+"6432")
	pooler := startAs(t, "pgbouncer", relaying, acceptAll(t, "tcp", "127.0.0.1:0"), path)
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if pids, err := findPooler([]string{path}); slices.Equal(pids, []int{pooler}) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("found %v, %v", pids, err)
		}
	}
}

func TestOnlyAServerPassesForOne(t *testing.T) {
	for name, want := range map[string]bool{"postgres": true, "postmaster": true, "postgres.exe": true, "postgres: ann": true, "postgrest": false, "postgres_export": false} {
		if isPostgres(process{name: name}) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
