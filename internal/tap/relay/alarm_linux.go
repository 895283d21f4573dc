package relay

import (
	"context"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// alarm wakes one goroutine at a time, until its context ends. It uses a
// timerfd, because the runtime's timers wait in epoll by whole milliseconds.
type alarm struct {
	ctx   context.Context
	timer *os.File // nil until the first wait
	raw   syscall.RawConn
}

// Waking takes tens of microseconds, so the timer is set early by earlyBy, and
// what is left of the wait is spun away. earlyBy follows the quickest quarter
// of wake-ups, which leaves little to spin.
var earlyBy atomic.Int64

const (
	maxEarly  = 100 * time.Microsecond
	earlyStep = 500 * time.Nanosecond
)

func newAlarm(ctx context.Context) *alarm { return &alarm{ctx: ctx} }

func (a *alarm) wait(due time.Duration) {
	early := time.Duration(earlyBy.Load())
	if sleep := due - early - now(); sleep > 0 {
		if err := a.sleep(sleep); err != nil {
			sleepUntil(a.ctx, due) // late, but better than no delay when descriptors run out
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

func (a *alarm) sleep(d time.Duration) error {
	if a.raw == nil {
		fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
		if err != nil {
			return err
		}
		timer := os.NewFile(uintptr(fd), "timerfd")
		closeWith(a.ctx, timer)
		if a.raw, err = timer.SyscallConn(); err != nil {
			return err
		}
		a.timer = timer
	}
	var failure error
	if err := a.raw.Control(func(fd uintptr) {
		failure = unix.TimerfdSettime(int(fd), 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	}); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	var expirations [8]byte
	_, err := a.timer.Read(expirations[:])
	return err
}
