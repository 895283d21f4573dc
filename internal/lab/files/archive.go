package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const maxIDBytes = 1024

// validID accepts ID/PATH with nothing in it that could climb, on any system.
func validID(id string) bool {
	return len(id) <= maxIDBytes && fs.ValidPath(id) && strings.Contains(id, "/") && !strings.ContainsAny(id, "\\\x00")
}

// archive is the long-term store. Its root refuses what validID cannot see: a
// symbolic link that leads outside.
type archive struct{ root *os.Root }

// open returns a regular file. Anything else is fs.ErrNotExist.
func (a archive) open(id string) (*os.File, error) {
	// Look first, since opening a named pipe would block.
	if info, err := a.root.Stat(id); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return a.root.Open(id)
}

// each visits every file that a request could name.
func (a archive) each(visit func(id string) error) error {
	return fs.WalkDir(a.root.FS(), ".", func(id string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !validID(id) {
			return err
		}
		return visit(id)
	})
}

// SampleObjects is how many ids a sample archive has, counting from 1.
const SampleObjects = 27

// WriteSamples writes the file ID/name of sizeBytes for each sample id. The
// bytes are random, and depend only on the id and the name.
func WriteSamples(dir, name string, sizeBytes int64) error {
	for n := 1; n <= SampleObjects; n++ {
		if err := writeSample(dir, fmt.Sprintf("%d/%s", n, name), sizeBytes); err != nil {
			return fmt.Errorf("write the sample archive: %w", err)
		}
	}
	return nil
}

func writeSample(dir, id string, sizeBytes int64) error {
	path := filepath.Join(dir, filepath.FromSlash(id))
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.NewChaCha8(sha256.Sum256([]byte(id))), sizeBytes)
	return errors.Join(err, file.Close())
}
