// Package bulk owns what keeps a large input, a body or a data file, in memory
// once and not several times. It imports no other part of the tool.
package bulk

import (
	"os"
	"runtime"
	"runtime/debug"
	"unsafe"
)

const (
	largeBytes = 32 << 20
	gcPercent  = 25
)

// String returns b without copying it. Nothing may change b while the string is in use.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns s without copying it, for reading only.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Hold is told the size of an input that the process will keep. The collector
// lets garbage grow as large as what is live, which would double a large one;
// collecting sooner costs little, since there is no pointer in it to follow.
func Hold(bytes int) {
	if bytes >= largeBytes && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

// MakeRoom is told the size of a copy that is about to be made, so that a large
// one takes the place of the one before it.
func MakeRoom(bytes int) {
	if bytes >= largeBytes {
		runtime.GC()
	}
}
