package record

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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

	mu      sync.Mutex // guards the fields below
	out     io.WriteCloser
	zip     *gzip.Writer
	encoder *json.Encoder
	err     error // the first failure; nothing is written after it
	closed  bool
}

// Create starts a recording at path, replacing any file there.
func Create(path string) (*Writer, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("cannot start the recording: %w", err)
	}
	return NewWriter(path, file), nil
}

// NewWriter starts a recording on out, which Close closes. Errors call it name.
func NewWriter(name string, out io.WriteCloser) *Writer {
	// The fastest level: the writer shares its cores with what it measures.
	zip, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // the level is valid
	w := &Writer{name: name, stop: make(chan struct{}), out: out, zip: zip, encoder: json.NewEncoder(zip)}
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
		w.fail(w.zip.Flush())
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
		w.fail(errors.Join(w.zip.Close(), w.out.Close()))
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
			w.fail(w.zip.Flush())
		}
		w.mu.Unlock()
	}
}

func (w *Writer) fail(err error) {
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("cannot write the recording %s: %w", w.name, err)
	}
}
