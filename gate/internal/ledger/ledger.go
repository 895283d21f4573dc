// Package ledger owns what one request has waited for and holds in connection
// pools. It travels in the request's context, so that httpgate and pgxgate can
// share it without importing each other.
package ledger

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Ledger is one request's account. Its methods do nothing on nil, which is the
// ledger of work outside any request.
type Ledger struct {
	mu       sync.Mutex // a request may use several goroutines
	usedPool bool
	waited   time.Duration
	held     time.Duration // by the loans that have ended
	loans    []*Loan
}

// Loan is a connection that is out of its pool.
type Loan struct {
	Pool  any
	Since time.Time
	// Callers is the borrower's stack, if anyone wants it.
	Callers []uintptr
}

type contextKey struct{}

// Open returns ctx with a ledger: the one it has, or else a new one.
func Open(ctx context.Context) (context.Context, *Ledger) {
	if l := From(ctx); l != nil {
		return ctx, l
	}
	l := &Ledger{}
	return context.WithValue(ctx, contextKey{}, l), l
}

// From returns the ledger of ctx, or nil.
func From(ctx context.Context) *Ledger {
	l, _ := ctx.Value(contextKey{}).(*Ledger)
	return l
}

func (l *Ledger) locked(f func()) {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		f()
	}
}

// Waited adds a wait for a connection, however it ended.
func (l *Ledger) Waited(d time.Duration) {
	l.locked(func() { l.usedPool, l.waited = true, l.waited+d })
}

// Borrow starts a loan.
func (l *Ledger) Borrow(loan *Loan) {
	l.locked(func() { l.loans = append(l.loans, loan) })
}

// Return ends a loan.
func (l *Ledger) Return(loan *Loan) {
	l.locked(func() {
		l.held += time.Since(loan.Since)
		l.loans = slices.DeleteFunc(l.loans, func(other *Loan) bool { return other == loan })
	})
}

// Holding returns the oldest open loan from pool, or nil.
func (l *Ledger) Holding(pool any) (loan *Loan) {
	l.locked(func() {
		if i := slices.IndexFunc(l.loans, func(other *Loan) bool { return other.Pool == pool }); i >= 0 {
			loan = l.loans[i]
		}
	})
	return loan
}

// Totals returns the time waited and held so far, open loans included.
func (l *Ledger) Totals() (waited, held time.Duration, usedPool bool) {
	l.locked(func() {
		waited, held, usedPool = l.waited, l.held, l.usedPool
		for _, loan := range l.loans {
			held += time.Since(loan.Since)
		}
	})
	return waited, held, usedPool
}
