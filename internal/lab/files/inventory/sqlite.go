package inventory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The write-ahead log lets lookups go on beside a write, and an immediate
// transaction waits for its turn where a deferred one would fail.
const sqliteOptions = "_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)&_txlock=immediate"

const (
	openAttempts = 100
	openPause    = 20 * time.Millisecond
)

// OpenSQLite opens the inventory in the file at path with a pool of that many
// connections, and creates it if need be.
func OpenSQLite(ctx context.Context, path string, pool int) (Inventory, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: sqliteOptions}
	for attempt := 1; ; attempt++ {
		db, err := sql.Open("sqlite", uri.String())
		if err != nil {
			return nil, err
		}
		inventory, err := open(ctx, db, pool)
		if err == nil {
			return inventory, nil
		}
		// Switching a new file to the write-ahead log ignores the busy timeout.
		if !isBusy(err) || attempt == openAttempts {
			return nil, fmt.Errorf("open the inventory %s: %w", path, err)
		}
		time.Sleep(openPause)
	}
}

func isBusy(err error) bool {
	var failure *sqlite.Error
	return errors.As(err, &failure) && failure.Code()&0xff == sqlite3.SQLITE_BUSY
}
