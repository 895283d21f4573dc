//go:build unix

package tap

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// controlDirs lists the folders for this user's control sockets. /tmp comes
// first because a tap and a run often differ in TMPDIR, and because a socket's
// path is limited to about 100 bytes.
func controlDirs() []string {
	name := fmt.Sprintf("chokepoint-taps-%d", os.Geteuid())
	return slices.Compact([]string{filepath.Join("/tmp", name), filepath.Join(os.TempDir(), name)})
}

// checkPrivate makes sure that no other user can reach or replace a socket in dir.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a folder private to this user: remove it, or set TMPDIR", dir)
	}
	return nil
}
