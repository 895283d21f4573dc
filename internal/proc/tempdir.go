package proc

import (
	"fmt"
	"os"
	"path/filepath"
)

// TempDir is a folder for a child's files. It goes when this program does,
// even if that is killed.
type TempDir struct {
	Path    string
	release func()
}

// NewTempDir makes a temporary folder named after pattern, as os.MkdirTemp
// does. It stays this program's; reader, unless nil, can reach files in it
// that it is given.
func NewTempDir(pattern string, reader *User) (*TempDir, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || !reader.CanEnter(parent) {
		parent = "/tmp"
	}
	path, err := os.MkdirTemp(parent, pattern)
	if err != nil {
		return nil, fmt.Errorf("make a temporary folder: %w", err)
	}
	dir := &TempDir{Path: path}
	if reader != nil {
		err = os.Chmod(path, 0o711)
	}
	if err == nil {
		dir.release, err = guardDir(path)
	}
	if err != nil {
		os.Remove(path)
		return nil, fmt.Errorf("make a temporary folder: %w", err)
	}
	return dir, nil
}

// Remove deletes the folder and all in it. Call it once.
func (d *TempDir) Remove() error {
	defer d.release()
	return os.RemoveAll(d.Path)
}
