package cli

import (
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestASignalThatComesTwiceAtOnceCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals := make(chan os.Signal)
		ctx, insisted := interruptions(signals)
		for i, after := range []time.Duration{time.Minute, time.Millisecond, time.Second} {
			time.Sleep(after)
			signals <- os.Interrupt
			synctest.Wait()
			closed := false
			select {
			case <-insisted:
				closed = true
			default:
			}
			if ctx.Err() == nil || closed != (i == 2) {
				t.Errorf("after signal %d: %v, insisted %v", i+1, ctx.Err(), closed)
			}
		}
	})
}
