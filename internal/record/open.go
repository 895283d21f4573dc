package record

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
				path = filepath.Join(path, FileName)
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

func recordingsIn(name string, in *bufio.Reader) ([]*Reader, error) {
	// An error here comes back with the first read.
	if start, _ := in.Peek(len(gzipMagic)); !bytes.Equal(start, gzipMagic) {
		return readLog(name, in)
	}
	reader, err := NewReader(name, in)
	return []*Reader{reader}, err
}
