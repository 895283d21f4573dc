//go:build !linux

package pgstat

import "time"

func sleepApart(d time.Duration) { time.Sleep(d) }
