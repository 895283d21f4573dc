package proc

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// ReleaseStartupPages unmaps the pages of this program's file that starting it
// has brought in. The initialisers of every linked library run at each start,
// though most commands never call them again, and their code would count as
// resident for good. A page that is needed after all comes back from the
// kernel's cache.
func ReleaseStartupPages() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps") // without it the pages stay
	for _, m := range pristineMappings(string(smaps), program) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, m.start, m.end-m.start, syscall.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// pristineMappings returns the read-only mappings of a file that still equal
// it. One that the loader or a debugger has written to has private pages, in
// memory or in swap, and unmapping those would lose them.
func pristineMappings(smaps, file string) []mapping {
	var found []mapping
	var current mapping
	var pristine bool
	for line := range strings.Lines(smaps) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case !strings.HasSuffix(name, ":"):
			_, err := fmt.Sscanf(name, "%x-%x", &current.start, &current.end)
			pristine = err == nil && strings.HasPrefix(rest, "r-") && strings.HasSuffix(rest, " "+file)
		case name == "Anonymous:" || name == "Swap:":
			pristine = pristine && strings.TrimSpace(rest) == "0 kB"
			if pristine && name == "Swap:" { // the later of the two
				found = append(found, current)
			}
		}
	}
	return found
}
