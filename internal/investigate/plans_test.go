package investigate

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// withItems returns a database whose one table is slow to scan, and a connection to it.
func withItems(t *testing.T) (string, *pgx.Conn) {
	database := pgtest.Database(t)
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	if _, err := conn.Exec(t.Context(), `CREATE TABLE items AS SELECT md5(n::text) AS name FROM generate_series(1, 50000) n; ANALYZE items`); err != nil {
		t.Fatal(err)
	}
	return database, conn
}

// The statement is longer than the server keeps, so that only the tap has its
// table, its value and its tags.
func TestACutStatementGetsItsPlanAndItsLineFromTheTap(t *testing.T) {
	t.Parallel()
	database, _ := withItems(t)
	sql := "SELECT " + strings.Repeat("items.name, ", 100) + "'zzsecret' FROM items WHERE name LIKE $1 /*file='shop.py:41',user='zzsecret'*/"

	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listen := free.Addr().String()
	_ = free.Close() // the tap takes its place
	tapped, err := dsn.Redirect(database, listen)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var service sync.WaitGroup
	defer service.Wait()
	defer stop()
	var records []record.Record
	_, err = Watch(ctx, WatchOptions{Duration: 3 * time.Second, Options: Options{
		Scenario: &scenario.Scenario{Database: database, Tap: &scenario.Tap{Listen: listen}},
		Observe: func(r record.Record) {
			if records = append(records, r); r.Step == nil {
				return
			}
			service.Go(func() {
				conn, err := pgx.Connect(ctx, tapped)
				for err == nil { // until the tap closes
					_, err = conn.Exec(ctx, sql, "%zzsecret")
				}
			})
		},
	}})
	if err != nil {
		t.Fatal(err)
	}
	first := slices.IndexFunc(records, func(r record.Record) bool { return r.Plan != nil })
	if first < 0 {
		t.Fatal("no plan was read")
	}
	plan := records[first].Plan
	all, _ := json.Marshal(records) // records always encode
	if plan.Root == nil || plan.Generic || !plan.Root.Unanchored || !plan.AsService {
		t.Errorf("got %+v", plan)
	}
	for what, wanted := range map[string]func(record.Record) bool{
		"completion": func(r record.Record) bool { return r.Completion != nil && r.Completion.Whole == plan.Statement },
		"origin": func(r record.Record) bool {
			return r.Origin != nil && r.Origin.Statement == plan.Statement && r.Origin.Code == record.Code{File: "shop.py", Line: 41}
		},
		"table":     func(r record.Record) bool { return r.Table != nil && r.Table.Name == "public.items" },
		"catalogue": func(r record.Record) bool { return r.Catalogue != nil },
	} {
		if !slices.ContainsFunc(records, wanted) {
			t.Errorf("no %s was recorded", what)
		}
	}
	for _, unwanted := range []string{"zzsecret", "EXPLAIN", "pg_class"} {
		if strings.Contains(string(all), unwanted) {
			t.Errorf("the recording has %s", unwanted)
		}
	}
}

// It runs alone, since a watch sees the statements of every database on the server.
func TestAWatchThatIsInterruptedReadsItsPlans(t *testing.T) {
	database, conn := withItems(t)
	ctx, interrupt := context.WithCancel(t.Context())
	var service sync.WaitGroup
	defer service.Wait()
	defer interrupt()
	var notes strings.Builder
	planned := false
	r, err := Watch(ctx, WatchOptions{Options: Options{
		Scenario: &scenario.Scenario{Database: database}, Notes: &notes,
		Observe: func(r record.Record) {
			if planned = planned || r.Plan != nil && r.Plan.Root != nil; r.Step == nil {
				return
			}
			service.Go(func() {
				defer interrupt()
				for start := time.Now(); time.Since(start) < 3*time.Second; {
					_, _ = conn.Exec(ctx, "SELECT * FROM items WHERE name LIKE '%x'") // a failure shows as no plan
				}
			})
		},
	}})
	if !errors.Is(err, context.Canceled) || r == nil || !planned || !strings.Contains(notes.String(), "Ctrl-C again") {
		t.Errorf("planned %v, with %v and the notes %q", planned, err, &notes)
	}
}
