package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/investigate"
	"github.com/chokepoint/chokepoint/internal/record"
)

// What commands write into --out, as patterns. A run's files move together,
// so that a result stays with its recording.
var (
	resultFiles = []string{resultFile, pageFile}
	runFiles    = []string{record.FileName, resultFile, pageFile, "replica-*.log", investigate.RestartsFolder + "/*/replica-*.log", "trials/*/*/" + record.FileName}
)

// held returns the entries of dir that are, or hold, a file that matches a
// pattern, and when the last of those files was written.
func held(dir string, patterns []string) (names []string, written time.Time) {
	for _, pattern := range patterns {
		paths, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are valid
		for _, path := range paths {
			info, err := os.Stat(filepath.Join(dir, path))
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			if name, _, _ := strings.Cut(path, "/"); !slices.Contains(names, name) {
				names = append(names, name)
			}
			if info.ModTime().After(written) {
				written = info.ModTime()
			}
		}
	}
	return names, written
}

// setAside moves what dir holds of the patterns to a new folder within it, and
// returns that, or "" if there was nothing.
func setAside(dir string, patterns []string) (string, error) {
	names, written := held(dir, patterns)
	if names == nil {
		return "", nil
	}
	earlier, err := newFolder(filepath.Join(dir, "earlier-"+written.Format(folderTime)))
	if err != nil {
		return "", err
	}
	if err := move(names, dir, earlier); err != nil {
		return "", fmt.Errorf("moving them to %s: %w", earlier, err)
	}
	return earlier, nil
}

// putBack undoes setAside, unless dir has new files, and reports whether it did.
func putBack(earlier, dir string) bool {
	if fresh, _ := held(dir, runFiles); fresh != nil {
		return false
	}
	names, _ := held(earlier, runFiles)
	return move(names, earlier, dir) == nil && os.Remove(earlier) == nil
}

func move(names []string, from, to string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
