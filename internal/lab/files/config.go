package files

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
)

// Backend names the database that holds the inventory.
type Backend string

// The inventory's databases.
const (
	Postgres Backend = "postgres"
	SQLite   Backend = "sqlite"
)

// Config holds the service's switches.
type Config struct {
	// Archive is the folder of originals, as ID/PATH. They must never change.
	Archive string
	// Cache is a folder, or a bucket as http(s)://host/bucket[/prefix].
	Cache string
	S3    volume.Credentials
	// CacheBytes is the size that eviction keeps the cache under; 0 is no bound.
	CacheBytes int64
	// Preload caches the whole archive before the service answers.
	Preload bool

	Inventory Backend
	// Database is the DSN for Postgres, and SQLiteFile the path for SQLite.
	Database, SQLiteFile string
	// Lock is the first fault: one mutex around every lookup.
	Lock bool
	// Pool is the inventory's connections. The second fault is inventory.NoPool.
	Pool int

	// Log gets what goes wrong; nil discards it.
	Log *slog.Logger
}

// Megabyte is the unit of the sizes that users give.
const Megabyte = 1_000_000

const maxPool = 1000

// Validate reports the first switch that makes no sense. Places that are still
// empty pass, so that a caller can check before it fills them in.
func (c Config) Validate() error {
	switch {
	case c.Inventory != Postgres && c.Inventory != SQLite:
		return fmt.Errorf("the inventory must be postgres or sqlite, not %q", c.Inventory)
	case c.Pool < 0 || c.Pool > maxPool:
		return fmt.Errorf("the pool must have 1 to %d connections, or 0 for one per query, not %d", maxPool, c.Pool)
	case c.CacheBytes < 0:
		return errors.New("the cache's size must not be negative")
	}
	if c.Archive != "" {
		if info, err := os.Stat(c.Archive); err != nil || !info.IsDir() {
			return fmt.Errorf("the archive %s is not a folder that can be read", c.Archive)
		}
	}
	if c.Inventory == Postgres && c.Database != "" {
		if err := inventory.CheckDSN(c.Database); err != nil {
			return err
		}
	}
	if volume.IsBucket(c.Cache) {
		return volume.CheckBucket(c.Cache)
	}
	return nil
}

func (c Config) openInventory(ctx context.Context) (inventory.Inventory, error) {
	if c.Inventory == SQLite {
		return inventory.OpenSQLite(ctx, c.SQLiteFile, c.Pool)
	}
	return inventory.OpenPostgres(ctx, c.Database, c.Pool)
}

func (c Config) openVolume() (volume.Volume, error) {
	switch {
	case c.Cache == "":
		return nil, errors.New("the cache needs a folder or a bucket")
	case volume.IsBucket(c.Cache):
		return volume.OpenBucket(c.Cache, c.S3)
	default:
		return volume.OpenFolder(c.Cache)
	}
}
