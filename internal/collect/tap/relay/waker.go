package relay

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/chokepoint/chokepoint/internal/alarm"
)

// waker wakes one goroutine at a time on the microsecond, until its context ends.
type waker struct {
	ctx   context.Context
	alarm alarm.Alarm // nil until the first wait, as it takes a descriptor
}

// Waking takes tens of microseconds, so the alarm is set early by earlyBy, and
// what is left of the wait is spun away. earlyBy follows the quickest quarter
// of wake-ups, which leaves little to spin.
var earlyBy atomic.Int64

const (
	maxEarly  = 100 * time.Microsecond
	earlyStep = 500 * time.Nanosecond
)

func (w *waker) wait(due time.Duration) {
	early := time.Duration(earlyBy.Load())
	if sleep := due - early - now(); sleep > 0 {
		if w.alarm == nil {
			w.alarm = alarm.Precise()
			context.AfterFunc(w.ctx, w.alarm.Close)
		}
		if w.alarm.Sleep(sleep); w.ctx.Err() != nil {
			return
		}
		if now() > due {
			earlyBy.Store(int64(min(early+earlyStep, maxEarly)))
		} else {
			earlyBy.Store(int64(max(early-3*earlyStep, 0)))
		}
	}
	for now() < due {
		continue
	}
}
