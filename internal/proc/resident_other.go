//go:build !linux

package proc

// ReleaseStartupPages has nothing to go by without Linux's /proc, and leaves the pages.
func ReleaseStartupPages() {}
