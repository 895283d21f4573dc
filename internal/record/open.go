package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

var gzipMagic = []byte{0x1f, 0x8b}

// ReadFiles sends the records of one run to sink, the header first and with At
// as recorded. Each path is a recording, a run's folder or a log that holds
// recordings; several recordings are the shards of one run.
func ReadFiles(paths []string, sink Sink) error { return Read(nil, paths, sink) }

// Read is ReadFiles in which the path "-" stands for stdin, unless that is nil.
func Read(stdin io.Reader, paths []string, sink Sink) error {
	var readers []*Reader
	for _, path := range paths {
		name, in := "stdin", stdin
		if path != "-" || stdin == nil {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				if path, err = recordingOf(path); err != nil {
					return err
				}
			}
			file, err := os.Open(path)
			if err != nil {
				return fmt.Errorf("cannot read the recording: %w", err)
			}
			defer file.Close()
			name, in = path, file
		}
		found, err := recordingsIn(name, bufio.NewReaderSize(in, 64<<10))
		if err != nil {
			return err
		}
		readers = append(readers, found...)
	}
	return merge(readers, sink)
}

// recordingOf returns the recording in a run's folder. For a folder of runs or
// of an experiment's trials, its error points to one of those.
func recordingOf(dir string) (string, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	for _, pattern := range []string{"trials/*/*/", "*/"} {
		if below, _ := fs.Glob(os.DirFS(dir), pattern+FileName); len(below) > 0 { // the patterns are valid
			return "", fmt.Errorf("%s holds no recording of its own; give the folder of one run, such as %s",
				dir, filepath.Join(dir, filepath.Dir(below[0])))
		}
	}
	return path, nil
}

func recordingsIn(name string, in *bufio.Reader) ([]*Reader, error) {
	// An error here comes back with the first read.
	if start, _ := in.Peek(len(gzipMagic)); !bytes.Equal(start, gzipMagic) {
		return readLog(name, textfile.NewReader(in)) // PowerShell saves a log as UTF-16
	}
	reader, err := NewReader(name, in)
	return []*Reader{reader}, err
}
