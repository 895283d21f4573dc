package investigate

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
	"github.com/chokepoint/chokepoint/internal/tried"
)

// shop holds one row while it sleeps, and counts the requests that saw an index on its items.
type shop struct {
	*scenario.Scenario
	direct           *pgxpool.Pool
	served, indexSaw atomic.Int64
}

const countIndexes = "SELECT count(*) FROM pg_index WHERE indrelid = 'items'::regclass"

func newShop(t *testing.T) *shop {
	database := pgtest.Database(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listen := free.Addr().String()
	_ = free.Close() // the tap takes its place
	tapped, _ := dsn.Redirect(database, listen)
	open := func(address string) *pgxpool.Pool {
		pool, err := pgxpool.New(t.Context(), address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(pool.Close)
		return pool
	}
	s, pool := &shop{direct: open(database)}, open(tapped)
	if _, err := s.direct.Exec(t.Context(), "CREATE TABLE stock AS SELECT 0 AS sold; CREATE TABLE items (name text)"); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		ctx := context.Background()
		var indexes int64
		if err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "UPDATE stock SET sold = sold + $1", 1); err != nil {
				return err
			}
			time.Sleep(15 * time.Millisecond)
			return tx.QueryRow(ctx, countIndexes).Scan(&indexes)
		}); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		s.served.Add(1)
		s.indexSaw.Add(indexes)
	}))
	t.Cleanup(server.Close)
	s.Scenario = &scenario.Scenario{
		Target: server.URL, Database: database, Tap: &scenario.Tap{Listen: listen}, Requests: []scenario.Request{{Name: "buy", Method: "GET", Path: "/"}},
		Load: scenario.Load{Users: []int{4}, Duration: 500 * time.Millisecond},
	}
	return s
}

// tryFixes tries fixes of the test's own, so as not to rest on a verdict.
func tryFixes(ctx context.Context, t *testing.T, sc *scenario.Scenario, try Try, trials int, fixes ...result.Trial) (attempts []*record.Attempt, live *result.Result, err error) {
	dir := t.TempDir()
	try.StateDir = t.TempDir()
	live, err = conduct(ctx, Options{Scenario: sc, OutDir: dir, Try: &try}, func(v *investigation) error {
		if err := v.loadSteps(ctx); err != nil {
			return err
		}
		diagnosis := &result.Result{Steps: []result.Step{v.lastStep()}}
		for _, trial := range fixes {
			trial.Node = record.NodeDatabase
			diagnosis.Fixes = append(diagnosis.Fixes, result.Fix{Trial: &trial})
		}
		trier := v.newTrier()
		trier.trials = tried.MaxTrials - trials
		return trier.climb(ctx, diagnosis)
	})
	steps := 0
	if err := record.Read(nil, []string{dir}, func(r record.Record) {
		if r.Trial != nil && r.Trial.Attempt != nil {
			attempts = append(attempts, r.Trial.Attempt)
		} else if r.Step != nil {
			steps++
		}
	}); err != nil || steps != 1 {
		t.Fatalf("the recording has %d steps, and gave %v", steps, err)
	}
	replayed, _ := Replay(dir)
	a, _ := json.Marshal(live)
	if b, _ := json.Marshal(replayed); string(a) != string(b) {
		t.Errorf("the run gave\n%s\nand its recording\n%s", a, b)
	}
	return attempts, live, err
}

// try leaves room for two trials, and checks that the data is whole afterwards.
func (s *shop) try(ctx context.Context, t *testing.T, try Try, fixes ...result.Trial) ([]*record.Attempt, *result.Result, error) {
	attempts, live, err := tryFixes(ctx, t, s.Scenario, try, 2, fixes...)
	var sold, indexes int64
	if err := s.direct.QueryRow(t.Context(), "SELECT sold, ("+countIndexes+") FROM stock").Scan(&sold, &indexes); err != nil || indexes > 0 || ctx.Err() == nil && sold != s.served.Load() {
		t.Errorf("%d indexes and %d sales of %d were left: %v", indexes, sold, s.served.Load(), err)
	}
	return attempts, live, err
}

var (
	lockLast = result.Trial{Rehearsal: &result.Rehearsal{Kind: result.LockLast, Statement: "UPDATE stock SET sold = sold + ?"}}
	index    = result.Trial{Indexes: []string{"CREATE INDEX CONCURRENTLY ON items (name)"}}
)

func TestARehearsalIsMeasuredInTurnsAndItsRecordingAgrees(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	attempts, live, err := s.try(t.Context(), t, Try{DisposableData: true}, index, lockLast)
	if err != nil || len(attempts) < 2 || !strings.Contains(attempts[0].Obstacle, "--allow-changes") || s.indexSaw.Load() > 0 {
		t.Fatalf("got %v and %+v", err, attempts)
	}
	measured, void := tried.Judge(attempts[1])
	if measured == nil || len(attempts[1].Blocks) != 7 || !strings.Contains(measured.Variant, "role:") {
		t.Fatalf("got %+v: %s", measured, void)
	}
	t.Logf("%+v\n%+v", measured, live.Try)
	if kept := len(live.Try.Steps) > 0; kept != beats(measured, nil) {
		t.Errorf("the steps are %+v after %+v", live.Try.Steps, measured)
	}
}

// One test has the server, since a second would be refused its lock.
func TestAnIndexIsBuiltMeasuredAndDroppedAlsoAtCtrlC(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var first int64
	second := func(title string) {
		if title != "trial 4" {
			return
		}
		first = s.indexSaw.Load()
		go func() {
			for s.indexSaw.Load() == first && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			interrupt()
		}()
	}
	other := result.Trial{Indexes: []string{"CREATE INDEX ON items (lower(name))"}}
	attempts, live, err := s.try(ctx, t, Try{AllowChanges: true, Announce: second}, lockLast, index, other)
	if err == nil || len(attempts) != 3 || !strings.Contains(attempts[0].Obstacle, "--disposable-data") ||
		!strings.Contains(attempts[2].Obstacle, "interrupted") || live.Run.Ended != "interrupted" {
		t.Fatalf("got %v and %+v", err, attempts)
	}
	if measured, void := tried.Judge(attempts[1]); measured == nil || first != attempts[1].Blocks[1].Ended {
		t.Errorf("%d requests saw the index in %+v: %s", first, attempts[1].Blocks, void)
	}
}
