// Package alarm owns waiting for a moment more exactly than the runtime's
// timers do, which wake up to a millisecond late when the process is idle. It
// knows nothing of what is scheduled.
package alarm

import (
	"sync"
	"time"
)

// Alarm wakes one goroutine.
type Alarm interface {
	// Sleep returns after d, or as soon as the alarm is closed.
	Sleep(d time.Duration)
	// Close may be called from any goroutine, and more than once.
	Close()
}

type timer struct {
	timer  *time.Timer
	closed chan struct{}
	once   sync.Once
}

// Portable returns an alarm on the runtime's timers.
func Portable() Alarm {
	return &timer{timer: time.NewTimer(0), closed: make(chan struct{})}
}

func (t *timer) Sleep(d time.Duration) {
	t.timer.Reset(d)
	select {
	case <-t.timer.C:
	case <-t.closed:
	}
}

func (t *timer) Close() { t.once.Do(func() { close(t.closed) }) }
