package pglocal

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	embedded "github.com/fergusstrange/embedded-postgres"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const (
	downloadVersion = embedded.V17
	// mirrorVariable names a Maven repository to use instead of Maven Central.
	mirrorVariable = "CHOKEPOINT_PG_MIRROR"
)

// download fetches the server's programs once, into a cache.
type download struct {
	cacheDir string
	log      io.Writer
}

// cacheDir is the user's cache, or the system's for root, whose home the
// server's account can't enter.
func cacheDir(serverUser *proc.User) string {
	if serverUser != nil {
		return "/var/cache/chokepoint"
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return filepath.Join(os.TempDir(), fmt.Sprintf("chokepoint-cache-%d", os.Getuid()))
	}
	return filepath.Join(dir, "chokepoint")
}

func (d download) binaries(ctx context.Context) (string, error) {
	home := filepath.Join(d.cacheDir, "postgresql-"+string(downloadVersion))
	if !hasServer(home) {
		if d.log != nil {
			fmt.Fprintf(d.log, "No PostgreSQL is installed: downloading %s, once, into %s\n", downloadVersion, home)
		}
		if err := d.fetch(ctx, home); err != nil {
			return "", fmt.Errorf("no PostgreSQL server is installed, and downloading one failed: %w; "+
				"install PostgreSQL %d or later, or set %s to its bin folder", err, oldestMajor, binVariable)
		}
	}
	return filepath.Join(home, "bin"), nil
}

func hasServer(home string) bool {
	_, err := os.Stat(filepath.Join(home, "bin", "initdb"))
	return err == nil
}

// fetch unpacks beside home and then renames, so that home is whole or absent.
func (d download) fetch(ctx context.Context, home string) error {
	if err := os.MkdirAll(d.cacheDir, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(d.cacheDir, "download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	unpacked := filepath.Join(work, "unpacked")
	config := embedded.DefaultConfig().Version(downloadVersion).Port(0).Logger(io.Discard).
		CachePath(work).RuntimePath(filepath.Join(work, "runtime")).BinariesPath(unpacked).
		// The library has no call that only downloads. A data folder that can't
		// exist stops it right after, before it starts an unsupervised server.
		DataPath(filepath.Join(os.DevNull, "data"))
	if mirror := os.Getenv(mirrorVariable); mirror != "" {
		config = config.BinaryRepositoryURL(mirror)
	}
	ended := make(chan error, 1)
	go func() { ended <- embedded.NewDatabase(config).Start() }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-ended:
		if !hasServer(unpacked) {
			return err
		}
	}
	// The rename fails when another process got there first, which is as good.
	if err := os.Rename(unpacked, home); err != nil && !hasServer(home) {
		return err
	}
	return nil
}
