//go:build !linux

package relay

import (
	"context"
	"time"
)

// alarm wakes one goroutine at a time, until its context ends. Outside Linux
// the runtime's own timers are not rounded to a millisecond.
type alarm struct{ ctx context.Context }

func newAlarm(ctx context.Context) *alarm { return &alarm{ctx} }

func (a *alarm) wait(due time.Duration) { sleepUntil(a.ctx, due) }
