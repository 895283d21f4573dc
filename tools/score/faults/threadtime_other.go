//go:build !unix

package faults

import (
	"errors"
	"time"
)

func threadTime() (time.Duration, error) {
	return 0, errors.New("a thread's CPU time can be read only on Unix")
}
