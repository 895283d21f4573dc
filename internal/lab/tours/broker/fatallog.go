package broker

import (
	"fmt"
	"sync/atomic"
)

// fatalLog keeps the server's first fatal message, which is the only place
// where it says why it could not start, and drops the rest of its log.
type fatalLog struct{ err atomic.Pointer[error] }

func (l *fatalLog) first() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *fatalLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.err.CompareAndSwap(nil, &err)
}

func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
