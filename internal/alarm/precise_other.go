//go:build !linux

package alarm

// Precise returns the most exact alarm that this system has.
func Precise() Alarm { return Portable() }
