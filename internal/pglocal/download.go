package pglocal

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const (
	// downloadVersion is ahead of the library's: before 17.8, the builds for arm64
	// don't load where memory pages are larger than 4 KiB.
	downloadVersion embedded.PostgresVersion = "17.9.0"
	downloadTimeout                          = 10 * time.Minute
	// mirrorVariable names a Maven repository to use instead of Maven Central.
	mirrorVariable = "CHOKEPOINT_PG_MIRROR"
)

// download fetches the server's programs once, into a cache.
type download struct {
	cacheDir string
	timeout  time.Duration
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
	unpacked, runtime := filepath.Join(work, "unpacked"), filepath.Join(work, "runtime")
	config := embedded.DefaultConfig().Version(downloadVersion).Port(0).Logger(io.Discard).
		CachePath(work).RuntimePath(runtime).BinariesPath(unpacked).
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
	case <-time.After(d.timeout):
		return fmt.Errorf("it had not ended after %v", d.timeout)
	case err := <-ended:
		// So Start always fails. It makes the runtime folder only once all is unpacked.
		if _, incomplete := os.Stat(runtime); incomplete != nil || !hasServer(unpacked) {
			return err
		}
	}
	// The rename fails when another process got there first, which is as good.
	if err := os.Rename(unpacked, home); err != nil && !hasServer(home) {
		return err
	}
	return nil
}
