package facts

import (
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/internal/waits"
)

// Busy reports whether a backend is running a statement or is in a transaction.
func Busy(b record.Backend) bool {
	return b.State == record.StateActive || b.State == record.StateIdleTx || b.State == record.StateAborted
}

// Part names what a busy backend's time goes to, as one of result's Part names.
func Part(b record.Backend) string {
	switch {
	case b.State != record.StateActive:
		return result.PartIdleTx
	case b.Wait == "":
		return result.PartCPU
	}
	return waits.Part(b.Wait)
}

// IsLockPart reports whether a Part is a wait for a lock.
func IsLockPart(part string) bool {
	return part == result.PartRowLock || part == result.PartTableLock || part == result.PartOtherLock
}
