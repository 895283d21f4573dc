package pgxgate_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/pgxgate"
)

func TestAConnectionHeldTooLongIsReportedWithItsBorrower(t *testing.T) {
	problems := make(chan pgxgate.Problem, 1)
	pool, _ := guarded(t, pgxgate.Config{MaxHold: budget, Report: func(p pgxgate.Problem) { problems <- p }})
	borrow(t, pool)
	p := <-problems
	if p.Kind != pgxgate.HeldTooLong || p.Held < budget || !strings.Contains(p.String(), t.Name()) || strings.Contains(p.Stack, "TraceAcquireEnd") {
		t.Errorf("got %v", p)
	}
}

func TestASecondAcquireIsReportedOnlyWhileTheSameRequestHoldsOne(t *testing.T) {
	t.Parallel()
	var problems []pgxgate.Problem
	config := pgxgate.Config{MaxWait: ampleBudget, Report: func(p pgxgate.Problem) { problems = append(problems, p) }}
	pool, _ := guarded(t, config)
	otherPool, _ := guarded(t, config)
	request := pgxgate.WithRequest(t.Context())

	check(t, pool.Ping(request))
	conn, err := pool.Acquire(request)
	check(t, err)
	check(t, pgxgate.Hijack(conn).Close(request))
	check(t, pool.AcquireFunc(request, func(*pgxpool.Conn) error {
		wantRefusal(t, pool.Ping(pgxgate.WithRequest(t.Context())), gate.TimedOut)
		return otherPool.Ping(request)
	}))
	if len(problems) != 0 {
		t.Fatalf("false alarms: %v", problems)
	}

	wantRefusal(t, pool.AcquireFunc(request, func(*pgxpool.Conn) error { return pool.Ping(request) }), gate.TimedOut)
	if len(problems) != 1 || problems[0].Kind != pgxgate.SecondAcquire ||
		strings.Contains(problems[0].Stack, "Ping") || !strings.Contains(problems[0].SecondStack, "Ping") {
		t.Errorf("got %v", problems)
	}
}
