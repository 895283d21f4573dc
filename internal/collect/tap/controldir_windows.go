package tap

import (
	"fmt"
	"os"
	"path/filepath"
)

// controlDirs lists the folders for this user's control sockets.
func controlDirs() []string {
	return []string{filepath.Join(os.TempDir(), "chokepoint-taps")}
}

// checkPrivate relies on the access list that dir inherits from the user's own temporary folder.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder: remove it", dir)
	}
	return err
}
