package record

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// FileName is what a recording is called in a run's folder.
const FileName = "recording.jsonl.gz"

// flushEvery bounds what a killed run loses.
const flushEvery = time.Second

// Writer writes a recording. It is safe for concurrent use.
type Writer struct {
	name string
	stop chan struct{}

	mu      sync.Mutex     // guards the fields below
	file    io.WriteCloser // nil when only a log gets the recording
	log     *logWriter     // nil when none does
	zip     *gzip.Writer
	encoder *json.Encoder
	err     error // the first failure; nothing is written after it
	closed  bool
}

// Create starts a recording at path, replacing any file there.
func Create(path string) (*Writer, error) { return create(path, os.O_TRUNC, nil) }

// Start starts a recording in a run's folder, unless dir is "", and as lines of
// text on log, unless that is nil. With neither it returns nil. It never
// replaces a recording, which may be that of a run that began at the same time.
func Start(dir string, log io.Writer) (*Writer, error) {
	switch {
	case dir != "":
		return create(filepath.Join(dir, FileName), os.O_EXCL, log)
	case log != nil:
		return newWriter("to the log", nil, log), nil
	}
	return nil, nil
}

func create(path string, ifExists int, log io.Writer) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|ifExists, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot start the recording: %w", err)
	}
	return newWriter(path, file, log), nil
}

// NewWriter starts a recording on out, which Close closes. Errors call it name.
func NewWriter(name string, out io.WriteCloser) *Writer { return newWriter(name, out, nil) }

func newWriter(name string, file io.WriteCloser, log io.Writer) *Writer {
	w := &Writer{name: name, stop: make(chan struct{}), file: file}
	var outs []io.Writer
	if log != nil {
		w.log = newLogWriter(log)
		outs = append(outs, w.log)
	}
	if file != nil {
		outs = append(outs, file)
	}
	// The fastest level: the writer shares its cores with what it measures.
	w.zip, _ = gzip.NewWriterLevel(io.MultiWriter(outs...), gzip.BestSpeed) // the level is valid
	w.encoder = json.NewEncoder(w.zip)
	w.encoder.SetEscapeHTML(false)
	go w.flushUntilClosed()
	return w
}

// Write appends a record. Once a write has failed, every call returns that error.
func (w *Writer) Write(r Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.fail(w.encoder.Encode(r))
	}
	if w.err == nil && r.Header != nil {
		w.flush(w.zip.Flush)
	}
	return w.err
}

// Close ends the file, and returns the first error that the writer met.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.closed = true
		close(w.stop)
		w.flush(w.zip.Close)
		if w.file != nil {
			w.fail(w.file.Close())
		}
	}
	return w.err
}

func (w *Writer) flushUntilClosed() {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-w.stop:
			return
		case <-ticker.C:
		}
		w.mu.Lock()
		if w.err == nil && !w.closed {
			w.flush(w.zip.Flush)
		}
		w.mu.Unlock()
	}
}

// flush has pack empty the compressor, and passes what came out on to the log.
func (w *Writer) flush(pack func() error) {
	w.fail(pack())
	if w.log != nil {
		w.fail(w.log.flush())
	}
}

func (w *Writer) fail(err error) {
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("cannot write the recording %s: %w", w.name, err)
	}
}
