package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/chokepoint/chokepoint/internal/pglocal"
	"github.com/chokepoint/chokepoint/internal/proc"
)

// workspace is a temporary folder, and the things that end with it.
type workspace struct {
	dir string
	// server is nil unless the workspace started one.
	server   *pglocal.Server
	cleanups []func() error
}

// path names a place in the folder, which it makes on first use.
func (w *workspace) path(name string) (string, error) {
	if w.dir == "" {
		temp, err := proc.NewTempDir("chokepoint-lab-", nil)
		if err != nil {
			return "", fmt.Errorf("make a temporary folder: %w", err)
		}
		w.dir = temp.Path
		w.OnClose(temp.Remove)
	}
	return filepath.Join(w.dir, name), nil
}

// startDatabase starts a throwaway PostgreSQL, and returns the DSN of an empty
// database in it.
func (w *workspace) startDatabase(ctx context.Context, log io.Writer) (dsn string, err error) {
	if w.server, err = pglocal.Start(ctx, pglocal.Options{Log: log}); err != nil {
		return "", err
	}
	w.OnClose(w.server.Stop)
	return w.server.CreateDatabase(ctx, "lab")
}

// OnClose adds to what Close does.
func (w *workspace) OnClose(cleanup func() error) { w.cleanups = append(w.cleanups, cleanup) }

// Close stops and removes everything, the newest first. It may be called again.
func (w *workspace) Close() error {
	var errs []error
	for _, cleanup := range slices.Backward(w.cleanups) {
		errs = append(errs, cleanup())
	}
	w.cleanups = nil
	return errors.Join(errs...)
}
