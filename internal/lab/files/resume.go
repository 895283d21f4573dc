package files

import (
	"errors"
	"io"
	"sync"
)

// resumingReader reads a cached copy, and carries on from the same byte of a
// replacement if that fails. An object in a bucket can be evicted after the
// reply's headers have gone out, when it is too late to start again.
type resumingReader struct {
	sizeBytes int64

	// mu guards the rest: for a request with several ranges, ServeContent reads
	// in a goroutine that may outlive it.
	mu     sync.Mutex
	source io.ReadSeekCloser
	// replace opens the replacement. It is nil once used.
	replace func(cause error) (io.ReadSeekCloser, error)
	// offset is where the next Read starts, and sourceOffset where source is.
	offset, sourceOffset int64
}

// Seek touches no source, so that only Read can fail.
func (r *resumingReader) Seek(offset int64, whence int) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.sizeBytes
	}
	if offset < 0 {
		return 0, errors.New("seek before the start")
	}
	r.offset = offset
	return offset, nil
}

func (r *resumingReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offset >= r.sizeBytes {
		return 0, io.EOF
	}
	n, err := r.readSource(p)
	if err == nil || r.replace == nil {
		return n, err
	}
	replacement, err := r.replace(err)
	r.replace = nil
	if err != nil {
		return n, err
	}
	_ = r.source.Close() // it has failed already
	r.source, r.sourceOffset = replacement, 0
	if n > 0 {
		return n, nil
	}
	return r.readSource(p)
}

func (r *resumingReader) readSource(p []byte) (int, error) {
	if r.sourceOffset != r.offset {
		if _, err := r.source.Seek(r.offset, io.SeekStart); err != nil {
			return 0, err
		}
	}
	n, err := r.source.Read(p)
	r.offset += int64(n)
	r.sourceOffset = r.offset
	switch {
	case r.offset >= r.sizeBytes:
		return n, nil
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *resumingReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replace = nil
	return r.source.Close()
}
