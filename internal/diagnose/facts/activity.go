package facts

import (
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// Busy reports whether a backend is running a statement or is in a transaction.
func Busy(b record.Backend) bool {
	return b.State == record.StateActive || b.State == record.StateIdleTx || b.State == record.StateAborted
}

// Part names what a busy backend's time goes to, as one of result's Part names.
func Part(b record.Backend) string {
	class, name, _ := strings.Cut(b.Wait, ":")
	switch {
	case b.State != record.StateActive, class == "Client":
		return result.PartIdleTx
	case b.Wait == "":
		return result.PartCPU
	case class == "Lock":
		return lockPart(name)
	}
	switch name {
	case "walsync", "walwrite", "walinitsync", "walinitwrite", "syncrep", "commitdelay":
		return result.PartCommit
	case "pgsleep":
		return result.PartSleep
	case "executegather", "bgworkershutdown", "bgworkerstartup", "parallelfinish", "messagequeuereceive":
		return result.PartCPU // a parallel query's leader, waiting for workers that run
	case "bufferio":
		return result.PartIO
	}
	if class == "IO" {
		return result.PartIO
	}
	return result.PartInternal
}

// IsLockPart reports whether a Part is a wait for a lock.
func IsLockPart(part string) bool {
	return part == result.PartRowLock || part == result.PartTableLock || part == result.PartOtherLock
}

func lockPart(lockType string) string {
	switch lockType {
	case "tuple", "transactionid", "spectoken":
		return result.PartRowLock
	case "relation":
		return result.PartTableLock
	case "extend", "page", "frozenid":
		return result.PartInternal
	}
	return result.PartOtherLock
}
