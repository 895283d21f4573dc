package pgxgate

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/gate/internal/ledger"
)

// Problem is a misuse of the pool that lowers its ceiling or can lock it up.
type Problem struct {
	Kind Kind
	// Held is how long the connection had been out, and Stack who borrowed it.
	Held  time.Duration
	Stack string
	// SecondStack is where a SecondAcquire asked for another.
	SecondStack string
}

// Kind names a kind of [Problem].
type Kind string

const (
	// HeldTooLong is reported once, when a connection has been out for MaxHold.
	HeldTooLong Kind = "held-too-long"
	// SecondAcquire is a request that asks for a connection while it holds one
	// of the same pool. Once MaxConns requests do so together, none can go on.
	// See [WithRequest].
	SecondAcquire Kind = "second-acquire"
)

// String describes the problem for a log.
func (p Problem) String() string {
	text := fmt.Sprintf("pgxgate: %s: a connection has been out for %s, borrowed at\n%s", p.Kind, p.Held.Round(time.Millisecond), p.Stack)
	if p.SecondStack != "" {
		text += "and the same request asks for another at\n" + p.SecondStack
	}
	return text
}

func problem(kind Kind, loan *ledger.Loan) Problem {
	return Problem{Kind: kind, Held: time.Since(loan.Since), Stack: formatStack(loan.Callers)}
}

// reportSecondAcquire runs before the wait, which may never end.
func (g *Guard) reportSecondAcquire(ctx context.Context) {
	if g.config.Report == nil {
		return
	}
	if first := ledger.From(ctx).Holding(g); first != nil {
		p := problem(SecondAcquire, first)
		p.SecondStack = formatStack(callers())
		g.config.Report(p)
	}
}

const maxFrames = 48

func callers() []uintptr {
	pcs := make([]uintptr, maxFrames)
	return pcs[:runtime.Callers(2, pcs)]
}

// formatStack starts at the pool's Acquire; the frames above it are our own.
func formatStack(pcs []uintptr) string {
	var text strings.Builder
	frames := runtime.CallersFrames(pcs)
	for more := len(pcs) > 0; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasSuffix(frame.Function, "pgxpool.(*Pool).Acquire") {
			text.Reset()
		}
		fmt.Fprintf(&text, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
	}
	return text.String()
}
