package proc

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileCanRestoreAreReleased(t *testing.T) {
	entry := func(heading string, anonymousKB, swapKB int) string {
		return fmt.Sprintf("%s\nRss:  64 kB\nAnonymous:  %d kB\nSwap:  %d kB\nVmFlags: rd mr\n", heading, anonymousKB, swapKB)
	}
	smaps := entry("1000-2000 r-xp 00000000 fe:00 7   /opt/my tools/app", 0, 0) +
		entry("2000-3000 r--p 00001000 fe:00 7   /opt/my tools/app", 4, 0) +
		entry("3000-4000 r--p 00002000 fe:00 7   /opt/my tools/app", 0, 4) +
		entry("4000-5000 rw-p 00003000 fe:00 7   /opt/my tools/app", 0, 0) +
		entry("5000-6000 r--p 00004000 fe:00 7   /opt/my tools/app", 0, 0) +
		entry("6000-7000 r-xp 00000000 fe:00 8   /lib/libc.so.6", 0, 0) +
		entry("7000-8000 r--p 00000000 00:00 0", 0, 0)
	want := []mapping{{0x1000, 0x2000}, {0x5000, 0x6000}}
	if got := pristineMappings(smaps, "/opt/my tools/app"); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
