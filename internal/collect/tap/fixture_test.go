package tap

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// fixture is a tap in front of a database, and all that it has emitted.
type fixture struct {
	Handle
	t              testing.TB
	direct, tapped string // DSNs

	mu      sync.Mutex
	records []record.Record
}

func newFixture(t testing.TB) *fixture {
	dsn := pgtest.Database(t)
	return open(t, dsn, Config{Upstream: dsn})
}

func open(t testing.TB, dsn string, config Config) *fixture {
	t.Helper()
	handle, err := Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, handle.Close()) })
	f := &fixture{Handle: handle, t: t, direct: dsn}
	f.tapped, err = redirect(dsn, handle.Addr())
	check(t, err)
	handle.Collect(func(r record.Record) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.records = append(f.records, r)
	})
	return f
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t testing.TB, dsn string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), dsn)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func execute(t testing.TB, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql, args...)
	check(t, err)
}

// run runs a program and returns its standard output.
func run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return string(output)
}

// client returns the path of one of the server's own client programs.
func client(t testing.TB, name string) string { return filepath.Join(pgtest.Shared(t).BinDir(), name) }

func writeFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "script.sql")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// seen is the sum of some records.
type seen struct {
	record.Tap
	shapes map[string]int64            // transactions by their steps, such as "BEGIN, INSERT INTO t ×10, COMMIT"
	keys   map[string]map[uint32]int64 // by a statement's label
	json   string
}

// seen sums all that was emitted so far, and checks what must hold of any record.
func (f *fixture) seen() seen {
	f.t.Helper()
	f.Flush()
	f.mu.Lock()
	defer f.mu.Unlock()
	encoded, err := json.Marshal(f.records)
	check(f.t, err)
	s := seen{Tap: record.Tap{Errors: map[string]int64{}}, shapes: map[string]int64{}, keys: map[string]map[uint32]int64{}, json: string(encoded)}
	labels := map[record.StatementID]string{}
	for _, r := range f.records {
		if r.Statement != nil {
			labels[r.Statement.ID] = sqltext.Describe(r.Statement.Text).Label
		}
		if r.Tap != nil {
			s.add(f.t, r.Tap, labels)
		}
	}
	return s
}

func (s *seen) add(t testing.TB, tap *record.Tap, labels map[record.StatementID]string) {
	s.Open = tap.Open
	s.Connects += tap.Connects
	s.ConnectTime += tap.ConnectTime
	s.Transactions += tap.Transactions
	s.Statements += tap.Statements
	s.RoundTrips += tap.RoundTrips
	s.Overhead += tap.Overhead
	s.Delayed += tap.Delayed
	s.Injected += tap.Injected
	s.Injections += tap.Injections
	s.Dropped += tap.Dropped
	for code, n := range tap.Errors {
		s.Errors[code] += n
	}
	for _, kind := range tap.Kinds {
		var names []string
		var total time.Duration
		for _, step := range kind.Steps {
			label, announced := labels[step.Statement]
			if !announced {
				t.Errorf("statement %d was used before its text was sent", step.Statement)
			}
			if s.keys[label] == nil {
				s.keys[label] = map[uint32]int64{}
			}
			for _, key := range step.Keys {
				s.keys[label][key.Hash] += key.Count
			}
			if step.Calls != kind.Count {
				label += fmt.Sprintf(" ×%d", step.Calls/kind.Count)
			}
			names, total = append(names, label), total+step.Gap+step.Server+step.Delay
		}
		if total != kind.Total {
			t.Errorf("%v: the steps sum to %v, and the total is %v", names, total, kind.Total)
		}
		s.shapes[strings.Join(names, ", ")] += kind.Count
	}
}

// expect checks that nothing was dropped, and that a kind of transaction ran count times.
func (f *fixture) expect(shape string, count int64) seen {
	f.t.Helper()
	s := f.seen()
	if s.shapes[shape] != count || s.Dropped != 0 {
		f.t.Errorf("want %d of %q and none dropped; dropped %d and saw %v", count, shape, s.Dropped, s.shapes)
	}
	return s
}

// redirect has a name that the tests' own variables do not hide.
var redirect = dsn.Redirect
