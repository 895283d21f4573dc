package pgxgate

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

const (
	// loansKey finds the loans in a connection's custom data. Kept there and not
	// in the guard, they go to the garbage with a connection that is hijacked.
	loansKey = "chokepoint/pgxgate"
	// meanWindow is the number of holds over which the mean forgets.
	meanWindow = 16
)

// loan is a connection that is out of the pool, as one guard sees it.
type loan struct {
	ledger.Loan
	guard *Guard
	ctx   context.Context
	alarm *time.Timer
	next  *loan // of another guard on the same pool
}

func (g *Guard) lend(ctx context.Context, conn *pgx.Conn) {
	l := &loan{Loan: ledger.Loan{Pool: g, Since: time.Now()}, guard: g, ctx: ctx}
	if g.config.Report != nil {
		l.Callers = callers()
	}
	if g.config.MaxHold > 0 {
		l.alarm = time.AfterFunc(g.config.MaxHold, func() { g.config.Report(problem(HeldTooLong, &l.Loan)) })
	}
	ledger.From(ctx).Borrow(&l.Loan)
	data := conn.PgConn().CustomData()
	l.next, _ = data[loansKey].(*loan)
	data[loansKey] = l
}

func (tracer) TraceRelease(_ *pgxpool.Pool, data pgxpool.TraceReleaseData) { endLoans(data.Conn) }

// Hijack is conn.Hijack, and tells the guard so. The method is safe too, but to
// the guard it looks like a connection that never came back: a [Problem].
func Hijack(conn *pgxpool.Conn) *pgx.Conn {
	taken := conn.Hijack()
	endLoans(taken)
	return taken
}

func endLoans(conn *pgx.Conn) {
	data := conn.PgConn().CustomData()
	l, _ := data[loansKey].(*loan)
	delete(data, loansKey)
	for ; l != nil; l = l.next {
		l.end()
	}
}

func (l *loan) end() {
	if l.alarm != nil {
		l.alarm.Stop()
	}
	ledger.From(l.ctx).Return(&l.Loan)
	g, hold := l.guard, time.Since(l.Since)
	g.mu.Lock()
	g.holds = min(g.holds+1, meanWindow)
	g.stats.MeanHold += (hold - g.stats.MeanHold) / g.holds
	g.mu.Unlock()
	g.observe(l.ctx, gate.Event{Phase: gate.PoolHold, Start: l.Since, Duration: hold})
}
