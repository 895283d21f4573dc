package pgstat

import (
	"time"

	"golang.org/x/sys/unix"
)

// sleepApart sleeps in the kernel. A Go timer fires up to a millisecond late,
// unless a reply to the load generator wakes the runtime first, and so would
// put too many samples at the start of a request.
func sleepApart(d time.Duration) {
	left := unix.NsecToTimespec(int64(d))
	for {
		if err := unix.Nanosleep(&left, &left); err != unix.EINTR {
			return
		}
	}
}
