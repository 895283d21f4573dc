package alarm

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timerFile waits in the network poller, which a timerfd wakes on time.
type timerFile struct {
	file    *os.File
	raw     syscall.RawConn
	attempt func(fd uintptr) bool // made once, since a closure for each call would allocate
	setting unix.ItimerSpec
	armed   bool
	ticks   [8]byte
}

// Precise returns the most exact alarm that this system has.
func Precise() Alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return Portable()
	}
	t := &timerFile{file: os.NewFile(uintptr(fd), "timerfd")}
	if t.raw, err = t.file.SyscallConn(); err != nil {
		t.Close()
		return Portable()
	}
	t.attempt = t.try
	return t
}

func (t *timerFile) Sleep(d time.Duration) {
	if d <= 0 {
		return // zero would disarm the timer
	}
	t.setting.Value, t.armed = unix.NsecToTimespec(int64(d)), false
	_ = t.raw.Read(t.attempt) // fails once the alarm is closed, which ends the sleep
}

// try reports whether the sleep is over.
func (t *timerFile) try(fd uintptr) bool {
	if !t.armed {
		t.armed = true
		return unix.TimerfdSettime(int(fd), 0, &t.setting, nil) != nil
	}
	_, err := unix.Read(int(fd), t.ticks[:])
	return !errors.Is(err, unix.EAGAIN)
}

func (t *timerFile) Close() { _ = t.file.Close() }
