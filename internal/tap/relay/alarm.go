package relay

import (
	"context"
	"time"
)

// sleepUntil waits on the runtime's timers until due, or until ctx ends.
func sleepUntil(ctx context.Context, due time.Duration) {
	timer := time.NewTimer(due - now())
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
