package volume

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	partialPrefix = ".chokepoint-partial-"
	// abandonedAfter is how long a partial file must have been still before it
	// counts as a crash's, and not as another instance's work in progress.
	abandonedAfter = 10 * time.Minute
)

type folder struct {
	root *os.Root
	name string
}

// OpenFolder opens the volume in dir, which it creates if need be, and clears
// it of what crashes left half written.
func OpenFolder(dir string) (Volume, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("create the cache folder: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the cache folder: %w", err)
	}
	f := &folder{root: root, name: host + ":" + dir}
	f.sweep()
	return f, nil
}

// sweep does its best: a file that stays only wastes space.
func (f *folder) sweep() {
	names, _ := fs.Glob(f.root.FS(), partialPrefix+"*")
	for _, name := range names {
		if info, err := f.root.Stat(name); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = f.root.Remove(name)
		}
	}
}

func (f *folder) Name() string { return f.name }

// Open returns an *os.File, which net/http hands to sendfile.
func (f *folder) Open(_ context.Context, id string) (io.ReadSeekCloser, int64, error) {
	file, err := f.root.Open(objectName(id))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func (f *folder) Put(_ context.Context, id string, content io.Reader, sizeBytes int64) error {
	partial := partialPrefix + rand.Text()
	file, err := f.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(file, content, sizeBytes); err == nil {
		err = file.Sync() // or a power cut could leave the name without the bytes
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = f.root.Rename(partial, objectName(id))
	}
	if err != nil {
		return errors.Join(err, f.root.Remove(partial))
	}
	return nil
}

func (f *folder) Delete(_ context.Context, id string) error {
	if err := f.root.Remove(objectName(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *folder) Close() error { return f.root.Close() }
