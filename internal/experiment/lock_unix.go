//go:build unix

package experiment

import (
	"errors"
	"os"
	"syscall"
)

// tryLock locks a file until it is closed, and returns false if another process
// has. On a file system without locks it returns true.
func tryLock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
