package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// system is a primary and its standby, each with a PgBouncer, and a service's address.
type system struct {
	primary, standby             *pglocal.Server
	pooledPrimary, pooledStandby string
	service                      *httptest.Server
}

func startSystem(t *testing.T) system {
	s := system{primary: pgtest.Server(t, pglocal.Options{})}
	s.standby = pgtest.Standby(t, s.primary, pglocal.StandbyOptions{})
	s.pooledPrimary, s.pooledStandby = pgtest.Pooler(t, s.primary.DSN("postgres"), 3), pgtest.Pooler(t, s.standby.DSN("postgres"), 5)
	s.service = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "process_cpu_seconds_total 1.5")
	}))
	t.Cleanup(s.service.Close)
	return s
}

func hostOf(dsn string) string {
	u, _ := url.Parse(dsn)
	return u.Host
}

func byName(dsn string) string { return strings.Replace(dsn, "127.0.0.1", "localhost", 1) }

// stream keeps a run's records.
type stream struct {
	mu      sync.Mutex
	records []record.Record
}

func (s *stream) add(r record.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = append(s.records, r)
}

// await returns a node's first record that is wanted; "" is the node of those not wrapped.
func (s *stream) await(t *testing.T, node, what string, wanted func(record.Record) bool) record.Record {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		records := s.records
		s.mu.Unlock()
		for _, r := range records {
			if r.On != nil && r.On.Node == node && wanted(r.On.Record) {
				return r.On.Record
			} else if node == "" && wanted(r) {
				return r
			}
		}
	}
	t.Fatalf("never saw %s of %q", what, node)
	return record.Record{}
}

func isNotice(kind record.NoticeKind, text string) func(record.Record) bool {
	return func(r record.Record) bool {
		return r.Notice != nil && r.Notice.Kind == kind && strings.Contains(r.Notice.Text, text)
	}
}

func TestASystemOfSeveralNodes(t *testing.T) {
	sys := startSystem(t)
	t.Run("is recorded node by node", sys.isRecorded)
	t.Run("is listed by a check", sys.isChecked)
	t.Run("gives a service each DSN through its tap", sys.isGivenToTheService)
	t.Run("warns of a service that is lent the watching role", sys.warnsOfALentLogin)
	t.Run("keeps another server's keys out when redacted", sys.isRedacted)
	t.Run("refuses what is given wrongly", sys.refusesBadInput)
}

func (sys system) isRecorded(t *testing.T) {
	var seen stream
	session, err := Start(t.Context(), Config{Observe: seen.add, Scenario: &scenario.Scenario{
		Database: sys.primary.DSN("postgres"),
		Tap:      &scenario.Tap{Upstream: "postgres://" + hostOf(sys.pooledPrimary)},
		OtherDatabases: []scenario.OtherDatabase{
			{DSN: sys.pooledPrimary}, {DSN: sys.standby.DSN("postgres"), Tap: &scenario.Tap{}},
			{DSN: pgtest.Shared(t).DSN("postgres")}, {DSN: byName(sys.standby.DSN("template1"))},
		},
		Poolers: []string{sys.pooledPrimary, byName(sys.pooledPrimary), sys.pooledStandby},
		CPU:     []scenario.CPUSource{{Node: "standby", URL: sys.service.URL}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close(t.Context(), nil) }()

	header := seen.await(t, "", "the header", func(r record.Record) bool { return r.Header != nil }).Header
	var names []string
	for _, node := range header.Nodes {
		names = append(names, node.Name)
	}
	if !slices.Equal(names, []string{"standby-1", "database-2", "pooler-1", "pooler-2"}) {
		t.Fatalf("the nodes are %q", names)
	}
	if header.Format != record.FormatWithNodes {
		t.Errorf("a release that knows one server would open format %d", header.Format)
	}
	standbyTap := header.Nodes[0].Tap
	if !header.Tap.Pooled || standbyTap == nil || standbyTap.Pooled {
		t.Fatalf("the taps are %+v and %+v", header.Tap, standbyTap)
	}
	for _, text := range []string{"same server as database,", `same server as standby-1,`, `not in "template1"`, "same pooler as pooler-1,"} {
		seen.await(t, "", text, isNotice(record.NoticeWarning, text))
	}

	standby := sys.standby.DSN("postgres")
	for _, dsn := range []string{strings.Replace(standby, hostOf(standby), standbyTap.Listen, 1), sys.pooledPrimary, sys.pooledStandby} {
		conn, err := pgx.Connect(t.Context(), dsn)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		if _, err := conn.Exec(t.Context(), "SELECT 1"); err != nil {
			t.Fatal(err)
		}
	}
	seen.await(t, "standby-1", "a tapped statement", func(r record.Record) bool { return r.Tap != nil && r.Tap.Statements > 0 })
	seen.await(t, "database-2", "a sample", func(r record.Record) bool { return r.Activity != nil })
	seen.await(t, "", "the standby, named", func(r record.Record) bool {
		return r.Replication != nil && len(r.Replication.Standbys) == 1 && r.Replication.Standbys[0].Node == "standby-1"
	})
	for pooler, server := range map[string]string{"pooler-1": "database", "pooler-2": "standby-1"} {
		seen.await(t, pooler, "a pool on "+server, func(r record.Record) bool {
			return r.Pooler != nil && len(r.Pooler.Pools) == 1 && r.Pooler.Pools[0].Server == server
		})
	}
	seen.await(t, "", "remote CPU", func(r record.Record) bool { return r.RemoteCPU != nil && r.RemoteCPU.Node == "standby-1" })
	if runtime.GOOS == "linux" {
		seen.await(t, "", "each node's CPU", func(r record.Record) bool { return r.CPU != nil && len(r.CPU.Nodes) == 4 })
	}

	if err := sys.standby.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	seen.await(t, "standby-1", "the loss", isNotice(record.NoticeLost, ""))
	seen.await(t, "standby-1", "the return", isNotice(record.NoticeBack, ""))
}

func (sys system) isChecked(t *testing.T) {
	sc, err := scenario.FromURL(sys.service.URL)
	if err != nil {
		t.Fatal(err)
	}
	sc.Database, sc.CPU = sys.pooledPrimary, []scenario.CPUSource{{Node: hostOf(sys.service.URL), URL: sys.service.URL + "/metrics"}}
	awaitNodes := func(want ...string) *result.Check {
		t.Helper()
		// The standby may still be on its way back from a restart.
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			check, err := Check(t.Context(), Config{Scenario: sc})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, n := range check.Nodes {
				if n.Watched {
					got = append(got, n.Name)
				} else {
					got = append(got, n.Add)
				}
			}
			if slices.Equal(got, want) {
				return check
			} else if time.Now().After(deadline) {
				t.Fatalf("the nodes are %q, want %q", got, want)
			}
		}
	}
	check := awaitNodes("service", "database", "--pooler DSN", "--also-db DSN")
	if endpoints := check.Nodes[0].CPUEndpoints; len(endpoints) != 1 || !check.Nodes[1].Activity || check.Nodes[2].Address != hostOf(sys.pooledPrimary) {
		t.Errorf("got %+v", check.Nodes)
	}
	sc.Poolers, sc.OtherDatabases = []string{byName(sys.pooledPrimary)}, []scenario.OtherDatabase{{DSN: sys.standby.DSN("postgres")}}
	if check := awaitNodes("service", "pooler-1", "database", "standby-1"); check.Nodes[3].Kind != result.NodeStandby {
		t.Errorf("got %+v", check.Nodes[3])
	}
}

func (sys system) isGivenToTheService(t *testing.T) {
	dir := t.TempDir()
	_, err := Start(t.Context(), Config{Scenario: &scenario.Scenario{
		Dir: dir, Database: sys.primary.DSN("postgres"),
		Service: &scenario.Service{Command: `echo "$PLAIN $TAPPED" >given`, Env: map[string]string{"TAPPED": "postgres://app@" + hostOf(sys.pooledStandby) + "/own"}},
		OtherDatabases: []scenario.OtherDatabase{
			{DSN: sys.pooledPrimary, Env: "PLAIN"}, {DSN: sys.standby.DSN("postgres"), Env: "TAPPED", Tap: &scenario.Tap{}},
		},
	}})
	given, _ := os.ReadFile(filepath.Join(dir, "given"))
	plain, tapped, _ := strings.Cut(string(given), " ")
	if plain != sys.pooledPrimary || !regexp.MustCompile(`^postgres://app@127.0.0.1:\d+/own`).MatchString(tapped) || strings.Contains(tapped, hostOf(sys.pooledStandby)) {
		t.Errorf("the service got %q, and then %v", given, err)
	}
}

func (sys system) warnsOfALentLogin(t *testing.T) {
	var notes strings.Builder
	standby := sys.standby.DSN("postgres")
	_, _ = Start(t.Context(), Config{Notes: &notes, Scenario: &scenario.Scenario{ // the service exits at once
		Database:       sys.primary.DSN("postgres"),
		Service:        &scenario.Service{Command: "true", Database: "postgres://app@" + hostOf(sys.pooledPrimary), Env: map[string]string{"OWN": "postgres://app@" + hostOf(standby)}},
		OtherDatabases: []scenario.OtherDatabase{{DSN: standby, Env: "LENT"}, {DSN: standby, Env: "OWN"}},
	}})
	if got := notes.String(); !strings.Contains(got, "LENT gives the service the watching role") || strings.Contains(got, "OWN") {
		t.Errorf("got %q", got)
	}
}

func (sys system) isRedacted(t *testing.T) {
	other := pgtest.Database(t)
	for _, sql := range []string{"CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('ACME'); COMMIT; BEGIN; UPDATE t SET n = 1", ""} {
		conn, err := pgx.Connect(t.Context(), other)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.PgConn().Conn().Close()
		if sql == "" {
			conn.PgConn().Exec(context.Background(), "UPDATE t SET n = 2") // waits for the row
		} else if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	var plain, redacted stream
	sc := &scenario.Scenario{Database: sys.primary.DSN("postgres"), OtherDatabases: []scenario.OtherDatabase{{DSN: other}}}
	for _, config := range []Config{{Scenario: sc, Observe: redacted.add, Redact: true}, {Scenario: sc, Observe: plain.add}} {
		session, err := Start(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = session.Close(t.Context(), nil) }()
	}
	plain.await(t, "database-2", "the row's key", func(r record.Record) bool { return r.Row != nil && strings.Contains(r.Row.Key, "ACME") })
	sightings := map[time.Duration]bool{}
	redacted.await(t, "database-2", "the row, often enough to be named", func(r record.Record) bool {
		if r.Row != nil {
			t.Fatalf("the key is recorded: %+v", r.Row)
		}
		if r.Activity != nil && r.Activity.Locks != nil && len(r.Activity.Locks.Waits) > 0 {
			sightings[r.At] = true
		}
		return len(sightings) > 10
	})
}

func (sys system) refusesBadInput(t *testing.T) {
	port, err := proc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	closed := fmt.Sprintf("127.0.0.1:%d", port)
	cpuOf := func(node string) []scenario.CPUSource {
		return []scenario.CPUSource{{Node: node, URL: sys.service.URL}}
	}
	for _, c := range []struct {
		sc      scenario.Scenario
		mistake bool
		want    []string
	}{
		{scenario.Scenario{OtherDatabases: []scenario.OtherDatabase{{DSN: "postgres://u:hunter2@" + closed}}}, false, []string{"--also-db", closed}},
		{scenario.Scenario{OtherDatabases: []scenario.OtherDatabase{{DSN: "u:hunter2@db"}}}, true, []string{"--also-db", "not valid"}},
		{scenario.Scenario{Poolers: []string{sys.pooledPrimary, "postgres://u:hunter2@" + closed}}, false, []string{"--pooler number 2", closed}},
		{scenario.Scenario{Poolers: []string{sys.standby.DSN("postgres")}}, true, []string{"a PostgreSQL server answered"}},
		{scenario.Scenario{OtherDatabases: []scenario.OtherDatabase{{DSN: strings.Replace(sys.pooledPrimary, hostOf(sys.pooledPrimary)+"/postgres", hostOf(sys.pooledPrimary)+"/pgbouncer", 1)}}}, false, []string{"give it as --pooler"}},
		{scenario.Scenario{CPU: []scenario.CPUSource{{Node: "primary", URL: "http://u:hunter2@" + closed}}}, false, []string{"--cpu", closed}},
		{scenario.Scenario{CPU: cpuOf("standby")}, true, []string{`no node is called "standby"`, "service, database ("}},
		{scenario.Scenario{CPU: cpuOf("pooler"), Poolers: []string{sys.pooledPrimary, sys.pooledStandby}}, true, []string{"pooler-1", "pooler-2"}},
	} {
		c.sc.Database = sys.primary.DSN("postgres")
		_, err := Start(t.Context(), Config{Scenario: &c.sc})
		if err == nil {
			t.Fatalf("no error, want %q", c.want)
		}
		_, mistake := errors.AsType[*InputError](err)
		missing := slices.ContainsFunc(c.want, func(text string) bool { return !strings.Contains(err.Error(), text) })
		if mistake != c.mistake || missing || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %q (a mistake: %t), want %q", err, mistake, c.want)
		}
	}
}
