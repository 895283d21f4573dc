package pgxgate_test

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/pgxgate"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	// budget is for a test that wants it to run out.
	budget = 10 * time.Millisecond
	// ampleBudget is for one that also needs an acquire to be admitted under it.
	ampleBudget = 500 * time.Millisecond
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// guarded returns a pool of one connection, not yet opened.
func guarded(t *testing.T, config pgxgate.Config, adjust ...func(*pgxpool.Config)) (*pgxpool.Pool, *pgxgate.Guard) {
	t.Helper()
	poolConfig, err := pgxpool.ParseConfig(pgtest.Shared(t).DSN("postgres"))
	check(t, err)
	poolConfig.MaxConns = 1
	for _, f := range adjust {
		f(poolConfig)
	}
	guard, err := pgxgate.Install(poolConfig, config)
	check(t, err)
	pool, err := pgxpool.NewWithConfig(t.Context(), poolConfig)
	check(t, err)
	t.Cleanup(pool.Close)
	return pool, guard
}

// borrow takes a connection that the test needs out of the way. No budget applies,
// since a goroutine that is not run in time looks like one that queues.
func borrow(t *testing.T, pool *pgxpool.Pool) *pgxpool.Conn {
	t.Helper()
	conn, err := pool.Acquire(pgxgate.Bypass(t.Context()))
	check(t, err)
	t.Cleanup(conn.Release)
	return conn
}

func inBackground(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitWaiter(t *testing.T, guard *pgxgate.Guard) {
	t.Helper()
	await(t, "a waiter", func() bool { return guard.Stats().Waiting == 1 })
}

func wantRefusal(t *testing.T, err error, reason gate.Reason) gate.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*gate.Refusal](err)
	if !ok || refusal.Reason != reason || !errors.Is(err, gate.ErrRefused) {
		t.Fatalf("got %v, want a refusal that is %s", err, reason)
	}
	return *refusal
}
