package pgxgate_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/pgxgate"
)

// This pins what pgx does not promise: that the pool returns its context's Err.
func TestEveryWayIntoThePoolReturnsTheTypedRefusal(t *testing.T) {
	t.Parallel()
	pool, guard := guarded(t, pgxgate.Config{MaxWait: ampleBudget})
	conn, ctx := borrow(t, pool), t.Context()
	_, acquireErr := pool.Acquire(ctx)
	_, execErr := pool.Exec(ctx, "SELECT 1")
	_, beginErr := pool.Begin(ctx)
	errs := []error{acquireErr, execErr, beginErr, pool.QueryRow(ctx, "SELECT 1").Scan(nil), pool.SendBatch(ctx, &pgx.Batch{}).Close()}
	for _, err := range errs {
		wantRefusal(t, err, gate.TimedOut)
	}
	if s := guard.Stats(); s.Refused != 5 || s.RefusedWait < 5*ampleBudget || s.InUse != 1 || s.Waiting != 0 {
		t.Errorf("got %+v", s)
	}
	conn.Release()
	_, err := pool.Exec(ctx, "SELECT pg_sleep($1)", 1.5*ampleBudget.Seconds()) // the budget is not the query's
	check(t, err)
}

func TestAFullQueueRefusesAndACancellationStaysOne(t *testing.T) {
	pool, guard := guarded(t, pgxgate.Config{MaxQueue: 1})
	borrow(t, pool)
	ctx, cancel := context.WithCancel(t.Context())
	waiter := inBackground(func() error { return pool.Ping(ctx) })
	awaitWaiter(t, guard)
	wantRefusal(t, pool.Ping(ctx), gate.QueueFull)
	cancel()
	if err := <-waiter; !errors.Is(err, context.Canceled) || guard.Stats().Canceled != 1 {
		t.Errorf("got %v and %+v", err, guard.Stats())
	}
}

func TestPredictiveRefusesOnArrivalButNeverWhenIdle(t *testing.T) {
	t.Parallel()
	pool, guard := guarded(t, pgxgate.Config{MaxWait: ampleBudget, Predictive: true})
	conn := borrow(t, pool)
	wantRefusal(t, pool.Ping(t.Context()), gate.TimedOut) // no hold is known, so this is the backstop
	conn.Release()
	before := guard.Stats().RefusedWait
	conn, err := pool.Acquire(t.Context())
	check(t, err)
	defer conn.Release()
	refusal := wantRefusal(t, pool.Ping(t.Context()), gate.Predicted)
	if after := guard.Stats().RefusedWait; before < 2*ampleBudget || after != before || refusal.RetryAfter < 2*ampleBudget {
		t.Errorf("the backstop came after %s, and %+v after %s", before, refusal, after-before)
	}
}

func TestHijackDoesNotLockThePoolUp(t *testing.T) {
	pool, guard := guarded(t, pgxgate.Config{MaxWait: time.Minute, Predictive: true, MaxQueue: 1})
	for range 3 {
		conn, err := pool.Acquire(t.Context())
		check(t, err)
		defer conn.Hijack().Close(t.Context())
	}
	if s := guard.Stats(); s.InUse != 0 {
		t.Errorf("got %+v", s)
	}
	check(t, pool.Ping(t.Context()))
}

func TestOpeningOrCheckingAConnectionIsNotQueueing(t *testing.T) {
	t.Parallel()
	hooks := 0
	slow := func() { hooks++; time.Sleep(ampleBudget * 3 / 2) }
	pool, guard := guarded(t, pgxgate.Config{MaxWait: ampleBudget}, func(c *pgxpool.Config) {
		c.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { slow(); return nil }
	})
	check(t, pool.Ping(t.Context()))
	if hooks != 1 || guard.Stats().Refused != 0 {
		t.Errorf("got %d calls of the hook, and %+v", hooks, guard.Stats())
	}

	pool, _ = guarded(t, pgxgate.Config{MaxWait: ampleBudget}, func(c *pgxpool.Config) {
		c.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { slow(); return true }
	})
	check(t, pool.Ping(t.Context()))
	check(t, pool.Ping(t.Context()))
	if hooks != 3 {
		t.Errorf("got %d calls of the hooks, want 3", hooks)
	}
}

func TestBehindAColdConnectIsQueueing(t *testing.T) {
	entered, proceed := make(chan struct{}), make(chan struct{})
	pool, _ := guarded(t, pgxgate.Config{MaxWait: budget}, func(c *pgxpool.Config) {
		c.AfterConnect = func(context.Context, *pgx.Conn) error { close(entered); <-proceed; return nil }
	})
	first := inBackground(func() error { return pool.Ping(pgxgate.Bypass(t.Context())) })
	<-entered
	err := pool.Ping(t.Context())
	close(proceed)
	wantRefusal(t, err, gate.TimedOut)
	check(t, <-first)
}

func TestAHealthCheckOutwaitsTheBudget(t *testing.T) {
	pool, guard := guarded(t, pgxgate.Config{MaxWait: budget})
	conn := borrow(t, pool)
	health := inBackground(func() error { return pool.Ping(pgxgate.Bypass(t.Context())) })
	awaitWaiter(t, guard)
	for range 2 {
		wantRefusal(t, pool.Ping(t.Context()), gate.TimedOut)
	}
	conn.Release()
	check(t, <-health)
}

// diary is an application's own tracer.
type diary struct{ entries []string }

type spanKey struct{}

func (d *diary) note(entry string) { d.entries = append(d.entries, entry) }

func (d *diary) TraceQueryStart(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryStartData) context.Context {
	d.note(data.SQL)
	return ctx
}
func (d *diary) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
func (d *diary) TraceRelease(*pgxpool.Pool, pgxpool.TraceReleaseData)            { d.note("release") }

func (d *diary) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	return context.WithValue(ctx, spanKey{}, "acquire")
}

func (d *diary) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, data pgxpool.TraceAcquireEndData) {
	entry, _ := ctx.Value(spanKey{}).(string)
	if errors.Is(data.Err, gate.ErrRefused) {
		entry += " refused"
	}
	d.note(entry)
}

func TestAnExistingTracerKeepsWorkingBesideTheObserver(t *testing.T) {
	d := &diary{}
	observe := func(_ context.Context, e gate.Event) { d.note(string(e.Phase)) }
	pool, _ := guarded(t, pgxgate.Config{MaxWait: budget, Observe: observe}, func(c *pgxpool.Config) { c.ConnConfig.Tracer = d })
	conn := borrow(t, pool)
	_, err := conn.Exec(t.Context(), "SELECT 1")
	check(t, err)
	wantRefusal(t, pool.Ping(t.Context()), gate.TimedOut)
	conn.Release()
	want := []string{"acquire", "pool-wait", "SELECT 1", "acquire refused", "pool-wait", "release", "pool-hold"}
	if !slices.Equal(d.entries, want) {
		t.Errorf("got %q, want %q", d.entries, want)
	}
}

func TestDatabaseSQLIsCoveredUnlessItHasALimitOfItsOwn(t *testing.T) {
	pool, guard := guarded(t, pgxgate.Config{MaxWait: budget})
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	check(t, pgxgate.CheckDB(db))
	conn, err := db.Conn(pgxgate.Bypass(t.Context()))
	check(t, err)
	defer conn.Close()
	wantRefusal(t, db.PingContext(t.Context()), gate.TimedOut)

	db.SetMaxOpenConns(1)
	ctx, cancel := context.WithTimeout(t.Context(), 5*budget)
	defer cancel()
	if err := db.PingContext(ctx); !errors.Is(err, context.DeadlineExceeded) || guard.Stats().Refused != 1 {
		t.Errorf("got %v and %+v, want a wait that the guard never saw", err, guard.Stats())
	}
	if pgxgate.CheckDB(db) == nil {
		t.Error("CheckDB missed SetMaxOpenConns")
	}

	db.SetMaxOpenConns(0)
	db.SetMaxIdleConns(1)
	check(t, conn.Close())
	if pgxgate.CheckDB(db) == nil {
		t.Error("CheckDB missed an idle connection")
	}
}

func TestTheBooksBalanceAfterAStorm(t *testing.T) {
	pool, guard := guarded(t, pgxgate.Config{MaxWait: budget, Predictive: true, MaxQueue: 20}, func(c *pgxpool.Config) { c.MaxConns = 3 })
	const calls = 300
	var all sync.WaitGroup
	for i := range calls {
		all.Go(func() {
			time.Sleep(time.Duration(i) * time.Millisecond / 2)
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i%30)*time.Millisecond)
			defer cancel()
			err := pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { time.Sleep(3 * time.Millisecond); return nil })
			if err != nil && !errors.Is(err, gate.ErrRefused) && !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	await(t, "abandoned connects", func() bool { return guard.Stats().InUse == 0 })
	if s := guard.Stats(); s.Admitted+s.Refused+s.Canceled != calls {
		t.Errorf("got %+v", s)
	}
	borrow(t, pool)
}

func TestInstallRejectsWhatCannotWork(t *testing.T) {
	pool, err := pgxpool.ParseConfig("")
	check(t, err)
	for _, config := range []pgxgate.Config{{MaxWait: -1}, {MaxQueue: -1}, {MaxHold: -1}, {MaxHold: time.Second}} {
		if _, err := pgxgate.Install(pool, config); err == nil {
			t.Errorf("accepted %+v", config)
		}
	}
	if _, err := pgxgate.Install(nil, pgxgate.Config{}); err == nil {
		t.Error("accepted no pool")
	}
}
